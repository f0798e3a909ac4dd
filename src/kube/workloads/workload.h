#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "kube/api/kinds.h"

// Objects that make pods and can be suspended: Job, PyTorchJob, RayJob and so on. It does no I/O.
namespace gangway::kube {

// On an admitted workload's pods: its uid, and their PodSet::name.
inline constexpr std::string_view kWorkloadAnnotation = "gangway/workload";
inline constexpr std::string_view kPodSetAnnotation = "gangway/pod-set";
// On an admitted workload: its partition, and what has been added to its templates.
inline constexpr std::string_view kAdmissionAnnotation = "gangway/admission";
// Keeps another scheduler off a pod until its node has been chosen.
inline constexpr std::string_view kPlacementGate = "gangway/placement";

struct PodSet {
  std::string name;
  // That run at once from here on, which falls as a Job nears its completions. May be zero.
  std::uint32_t count = 0;
  // `metadata` and `spec`, without what admitting it has added.
  Json pod;
};

struct Workload {
  enum class End : std::uint8_t { NotYet, Succeeded, Failed };

  ObjectRef object;
  std::vector<PodSet> sets;
  bool is_suspended = false;
  End end = End::NotYet;
  // Set from the call that admits it until the one that restores it: the partition that it was given. It is
  // "" for a suspended Job that once ran without being admitted, since that must be restored too.
  std::optional<std::string> admitted_to;
  // Its controller still counts pods, which must go before it can be restored or admitted again.
  bool is_active = false;
  // From `activeDeadlineSeconds`.
  std::optional<std::int64_t> deadline_seconds;
  // No operator here acts on it: it runs as a copy on a worker cluster.
  bool is_dispatched = false;
};

// What admitting a workload adds to the pods of one set.
struct Steering {
  Labels node_selector;
  // A list, or null.
  Json tolerations;
  bool gate = false;
};

// Finds an object of one of `template_kinds()`; null if there is none.
using TemplateFinder = std::function<JsonView(const Kind& kind, const std::string& key)>;

std::span<const Kind* const> workload_kinds();
// Null if there is none.
const Kind* find_workload_kind(std::string_view group, std::string_view name);
// Those from which workloads take their pods, such as TrainingRuntime.
std::span<const Kind* const> template_kinds();
// It has a queue's label, and is not another workload's child.
bool is_queued(JsonView object);
// An error's place is the field.
Result<Workload> read_workload(const Kind& kind, JsonView object, const TemplateFinder& find);

// Each is refused with 409 if the object has changed since. `steerings` go with Workload::sets.
Call admission(const Kind& kind, JsonView object, const TemplateFinder& find, const std::string& partition,
               const std::vector<Steering>& steerings);
Call suspension(const Kind& kind, JsonView object);
// The next call that takes a suspended, inactive workload back to how it was before it was admitted.
Call restoration(const Kind& kind, JsonView object);

}  // namespace gangway::kube
