#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "kube/api/client.h"
#include "kube/objects/amounts.h"
#include "kube/objects/selectors.h"
#include "model/policy.h"

// The queues of Kueue, Volcano and YuniKorn, as the core's accounts and partitions. It does no I/O.
namespace gangway::kube {

inline constexpr std::string_view kQueueLabel = "kueue.x-k8s.io/queue-name";

inline constexpr std::string_view kKueueGroup = "kueue.x-k8s.io";
inline constexpr std::array<std::string_view, 2> kKueueVersions{"v1beta2", "v1beta1"};
inline constexpr Kind kResourceFlavor{kKueueGroup, kKueueVersions, "ResourceFlavor", "resourceflavors"};
inline constexpr Kind kClusterQueue{kKueueGroup, kKueueVersions, "ClusterQueue", "clusterqueues"};
inline constexpr Kind kCohort{kKueueGroup, kKueueVersions, "Cohort", "cohorts"};
inline constexpr Kind kLocalQueue{kKueueGroup, kKueueVersions, "LocalQueue", "localqueues"};
inline constexpr Kind kWorkloadPriorityClass{kKueueGroup, kKueueVersions, "WorkloadPriorityClass",
                                             "workloadpriorityclasses"};
inline constexpr Kind kAdmissionCheck{kKueueGroup, kKueueVersions, "AdmissionCheck", "admissionchecks"};
inline constexpr Kind kMultiKueueConfig{kKueueGroup, kKueueVersions, "MultiKueueConfig", "multikueueconfigs"};
inline constexpr Kind kMultiKueueCluster{kKueueGroup, kKueueVersions, "MultiKueueCluster",
                                         "multikueueclusters"};
// As a workload's `managedBy`, and as an AdmissionCheck's controller.
inline constexpr std::string_view kMultiKueue = "kueue.x-k8s.io/multikueue";
inline constexpr Kind kVolcanoQueue{"scheduling.volcano.sh", {"v1beta1"}, "Queue", "queues"};

// A pod, a gang or a suspended job that wants a queue.
struct Applicant {
  std::string name_space;
  Labels namespace_labels;
  // Of the suspended job, or else of the first pod.
  Labels labels;
  Labels annotations;
  std::string scheduler;
  // Set for a Volcano PodGroup: its queue.
  std::optional<std::string> volcano_queue;
  // Of all its pods together.
  Needs needs;
  // It has nodes already, so no limit on applications holds it back.
  bool is_running = false;
  Labels namespace_annotations;
};

// What YuniKorn calls a pod's application; empty if it names none.
std::string_view application_id(const Labels& labels, const Labels& annotations);
// YuniKorn takes an application's queue and user from its first pod, so the others need not name them.
void inherit_from_first_pod(const Labels& labels, const Labels& annotations, Applicant& applicant);

// One of Kueue's. It holds for the pods that ask for any of `resources`.
struct Flavor {
  std::string name;
  std::vector<std::string> resources;
  Labels node_labels;
  // Pods must tolerate these, with their own tolerations or the flavor's.
  std::vector<Taint> node_taints;
  Json tolerations;
};

// One flavor from each resource group that the applicant draws on.
struct Choice {
  std::string partition;
  std::vector<Flavor> flavors;
};

struct Queueing {
  // Empty leaves it to gangway.yaml.
  std::string account;
  // Empty where the queue's system names no user.
  std::string user;
  // In the order to try. With none it goes to the default partition.
  std::vector<Choice> choices;
  // From a WorkloadPriorityClass.
  std::optional<std::int32_t> priority;
  // Not empty if it may not start: a sentence that names the object at fault, and the fix.
  std::string obstacle;
  // It may not go on running either.
  bool must_stop = false;
  // Only the account's first waiting job may start.
  bool is_strict = false;
  // What YuniKorn's limits on applications count it as; to be handed back in QueuedJob.
  std::string application;
  // Set for a queue with MultiKueue's check: the worker clusters that it sends its jobs to.
  std::optional<std::vector<std::string>> workers;
};

// A job, as far as displacing goes.
struct Party {
  std::string_view account;
  std::int32_t priority = 0;
};

// For what the queues let one job displace another.
struct Displacing {
  bool by_priority = false;
  bool by_guarantee = false;
  // `by_priority` holds only while the victim's account has more than its guarantee.
  bool only_if_borrowed = false;
};

// One unfinished job, for the queues' status.
struct QueuedJob {
  std::string account;
  std::string name_space;
  // Its kQueueLabel.
  std::string local_queue;
  // Empty while it waits.
  std::string partition;
  // What it holds.
  Needs needs;
  // Its Volcano PodGroup is not yet Inqueue.
  bool is_pending = false;
  // Queueing::application.
  std::string application;
};

// While a site moves one namespace at a time. It is empty if Gangway has the whole cluster.
struct Division {
  std::function<bool(const std::string& name_space)> serves;
  bool volcano_has_groups = false;
};

struct WatchedKind {
  const Kind* kind = nullptr;
  WatchScope scope;
};

class Queues {
 public:
  static std::span<const WatchedKind> kinds();

  Queues();
  ~Queues();

  // A malformed one keeps its last good meaning. The notices name that field, and those without effect.
  std::vector<Notice> set(const Kind& kind, JsonView object);
  void remove(const ObjectRef& object);
  // Of all nodes together. It may raise the revision.
  void set_capacity(Needs capacity);
  // Rises when `place` or `extend` may answer differently, and so not for a change of status.
  [[nodiscard]] std::uint64_t revision() const;

  // It may make a queue, as YuniKorn's rules do, and raise the revision.
  Queueing place(const Applicant& applicant);
  // "namespace/name" of the LocalQueues whose jobs go to worker clusters.
  [[nodiscard]] std::set<std::string> dispatching_queues() const;
  // Adds the accounts and partitions that `place` names.
  void extend(Policy& policy) const;
  // An account that is not one of these goes by priority, and reclaims from no higher priority.
  [[nodiscard]] Displacing displacing(Party by, Party victim) const;
  // Why a Volcano PodGroup that needs this much must stay Pending; empty if it may be Inqueue.
  [[nodiscard]] std::string why_not_inqueue(const std::string& queue, const Needs& needs) const;

  // The patches for each queue whose status is not as these jobs make it. They must be all the jobs that
  // were placed and have not ended: an application that is not among them gives up its place, which may
  // raise the revision. The status of a queue that the old scheduler still uses is left to that.
  std::vector<Call> status_changes(const std::vector<QueuedJob>& jobs, Instant now,
                                   const Division& division = {});

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace gangway::kube
