#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "kube/api/kinds.h"
#include "kube/objects/amounts.h"

// What a Volcano Job asks for, with the defaults that Volcano's webhook would have filled in.
namespace gangway::kube::vcjob {

enum class Event : std::uint8_t {
  Any,
  PodFailed,
  PodEvicted,
  PodPending,
  TaskCompleted,
  TaskFailed,
  Unknown
};
enum class Action : std::uint8_t {
  RestartJob,
  RestartTask,
  RestartPod,
  AbortJob,
  TerminateJob,
  CompleteJob,
  ResumeJob,
};

std::string_view name_of(Event event);
std::string_view name_of(Action action);
std::optional<Action> action_named(std::string_view name);

struct Policy {
  std::vector<Event> events;
  std::optional<int> exit_code;
  Action action = Action::RestartJob;
  std::optional<Duration> timeout;
};

struct Task {
  std::string name;
  int replicas = 0;
  int min_available = 0;
  // Restarts of its containers; negative is no limit.
  int max_retry = 0;
  Json pod;
  Needs needs;
  std::vector<Policy> policies;
  std::vector<std::string> depends_on;
  bool depends_on_any = false;
};

struct Volume {
  std::string mount_path;
  std::string claim_name;
  // The spec of the claim to make, or null for one that exists.
  Json claim;
};

struct Spec {
  ObjectRef object;
  std::int64_t generation = 0;
  Labels labels;
  Labels annotations;
  std::string scheduler_name;
  std::string queue;
  std::string priority_class;
  int min_available = 0;
  std::optional<int> min_success;
  int max_retry = 0;
  std::optional<Duration> time_to_live;
  std::vector<Task> tasks;
  std::vector<Policy> policies;
  std::vector<Volume> volumes;
  // With those that others imply, and with every option that each has.
  std::map<std::string, Labels, std::less<>> plugins;
  // A sentence for each field that has no effect.
  std::vector<std::string> ignored;

  // Null if there is none.
  [[nodiscard]] const Task* task(std::string_view name) const;
  [[nodiscard]] int replicas() const;
  // Otherwise the tasks' own minimums count for nothing.
  [[nodiscard]] bool covers_task_minimums() const;
  [[nodiscard]] std::string pod_name(const Task& task, int index) const;
};

// An error's place is the field.
Result<Spec> read_spec(JsonView job);

}  // namespace gangway::kube::vcjob
