#pragma once

#include <map>
#include <string>
#include <vector>

#include "kube/queues/kueue_specs.h"
#include "kube/queues/shelf.h"
#include "kube/queues/status.h"

namespace gangway::kube {

// Kueue's part of Queues.
class Kueue {
 public:
  static constexpr std::string_view kPrefix = "kueue.";

  explicit Kueue(std::uint64_t& revision);

  std::vector<Notice> set(const Kind& kind, JsonView object);
  void remove(const ObjectRef& object);
  Queueing place(const Applicant& applicant);
  // Forgets the partitions of flavors that are gone, once no job is in them.
  void keep_only(const std::vector<QueuedJob>& jobs);
  [[nodiscard]] std::set<std::string> dispatching_queues() const;
  void extend(Policy& policy) const;
  // Both are in ClusterQueues.
  [[nodiscard]] Displacing displacing(Party by, Party victim) const;
  void add_status_changes(const std::vector<QueuedJob>& jobs, Instant now, const Division& division,
                          std::vector<Call>& calls) const;

 private:
  // Each resource's flavor.
  using Charging = Labels;

  [[nodiscard]] Activity activity_of_cluster_queue(const std::string& name) const;
  [[nodiscard]] Activity activity_of_local_queue(const std::string& key) const;
  // Of one that is MultiKueue's.
  [[nodiscard]] Activity activity_of_check(const kueue::Checker& checker) const;
  // Null unless the check is MultiKueue's.
  [[nodiscard]] const kueue::Checker* find_dispatcher(const std::string& check) const;
  [[nodiscard]] const kueue::Checker* dispatcher_of(const kueue::ClusterQueue& queue) const;
  // Returns the obstacle, if there is one.
  std::string choose(const std::string& name, const kueue::ClusterQueue& queue, const Needs& needs,
                     std::vector<Choice>& choices);
  std::string partition_for(const std::vector<Flavor>& flavors);
  [[nodiscard]] std::string_view parent_of(std::string_view cohort) const;
  [[nodiscard]] std::string_view top_of(std::string_view cohort) const;

  std::uint64_t* revision_;
  Shelf<Flavor> flavors_;
  Shelf<kueue::ClusterQueue> cluster_queues_;
  Shelf<kueue::Cohort> cohorts_;
  Shelf<kueue::LocalQueue> local_queues_;
  Shelf<std::int32_t> priorities_;
  Shelf<kueue::Checker> checks_;
  Shelf<std::vector<std::string>> worker_lists_;
  // Made when first chosen, since few of the possible mixtures of flavors are ever asked for.
  std::map<std::string, Charging, std::less<>> partitions_;
};

}  // namespace gangway::kube
