#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kube/volcano/job_spec.h"

// What to do next for a Volcano Job. It does no I/O. A policy's effect is written to the status before any
// pod is touched, so the next step follows from what the API server holds.
namespace gangway::kube::vcjob {

enum class PodPhase : std::uint8_t { Pending, Running, Succeeded, Failed, Unknown };

struct Member {
  std::string uid;
  std::string task;
  int index = 0;
  PodPhase phase = PodPhase::Pending;
  // When it entered that phase.
  Instant since;
  // It has succeeded, or runs with every container ready.
  bool is_ready = false;
  int restarts = 0;
  std::vector<int> exit_codes;
  // Of it, or of the pod that it stands in for until it runs.
  std::optional<Instant> evicted;
  bool is_terminating = false;
  // It is remembered until another takes its place.
  bool is_gone = false;
  // Its deletion is the Job's own doing.
  bool is_dismissed = false;

  // With the times that the pod gives, or else `now`.
  static Member of(JsonView pod, Instant now);
  bool operator==(const Member&) const = default;
};

// By name.
using Members = std::map<std::string, Member>;

struct Situation {
  // Empty without a PodGroup, or while that has none.
  std::string group_phase;
  Instant group_since;
  Members members;
  // The generation of the spec for which the claims and the plugins' objects have been made.
  std::optional<std::int64_t> supplied;
  // Of a Command.
  std::optional<Action> order;
};

struct Step {
  struct Missing {
    const Task* task;
    int index;
    std::optional<Instant> evicted;
  };

  // All of it, as it should be.
  Json status;
  // Members that are gone, and whose going a restart has dealt with.
  std::vector<std::string> to_forget;
  // Then there is nothing else to do in this step.
  std::optional<Notice> new_phase;
  // Names of pods.
  std::vector<std::string> to_delete;
  std::vector<Missing> to_create;
  bool needs_group = false;
  bool needs_supplies = false;
  // The Job has ended and no pod is left running, so its PodGroup and its plugins' objects may go.
  bool is_over = false;
  bool has_expired = false;
  Instant look_again = kNever;
};

Step next_step(const Spec& spec, JsonView status, const Situation& situation, Instant now);
// What the status tells a Gangway that has just started: what is supplied, and which pods have vanished.
void recover(const Spec& spec, JsonView status, Situation& situation, Instant now);

}  // namespace gangway::kube::vcjob
