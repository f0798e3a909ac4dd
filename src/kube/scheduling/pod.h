#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "kube/api/kinds.h"
#include "kube/scheduling/constraints.h"

namespace gangway::kube {

// On a pod that was steered through its gate: the node that it was sent to.
inline constexpr std::string_view kNodeAnnotation = "gangway/node";
inline constexpr std::string_view kKueueGate = "kueue.x-k8s.io/admission";
inline constexpr std::string_view kKueueFinalizer = "kueue.x-k8s.io/managed";

// What a pod or a template asks for.
struct PodSpec {
  std::string name_space;
  Labels labels;
  // Only those that some scheduler reads.
  Labels annotations;
  std::string scheduler;
  Needs needs;
  Constraints constraints;
  std::vector<std::string> claims;
  // Unset in a template, which has only the class.
  std::optional<std::int32_t> priority;
  std::string priority_class;
  bool never_preempts = false;
  std::optional<std::int64_t> deadline_seconds;
  // Not empty if it cannot be placed as it is written, as a sentence.
  std::string fault;
  // For a pod on a worker cluster.
  std::string cluster;

  static PodSpec parse(JsonView pod, const std::string& name_space);
};

enum class Phase : std::uint8_t { Pending, Running, Succeeded, Failed };

// As the API server has it.
struct PodFacts {
  ObjectRef object;
  PodSpec spec;
  std::string version;
  Instant created;
  std::string node;
  Phase phase = Phase::Pending;
  std::uint32_t exit_code = 0;
  bool is_ready = false;
  bool is_leaving = false;
  bool has_owner = false;
  bool has_kueue_finalizer = false;
  // Its scheduler has found no node for it.
  bool is_unschedulable = false;
  // Those that Gangway lifts, and one of the others.
  std::vector<std::string> own_gates;
  std::string other_gate;
  // As written, while it waits and a flavor may add to them.
  Json tolerations;
  // The message of PodScheduled=False.
  std::string complaint;

  static PodFacts parse(JsonView pod, const std::string& cluster = {});
  [[nodiscard]] bool has_ended() const { return phase >= Phase::Succeeded; }
};

// Of any object.
Labels scheduling_annotations(JsonView metadata);
Instant creation_time(JsonView metadata);

}  // namespace gangway::kube
