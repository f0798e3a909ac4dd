#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kube/queues/fields.h"
#include "kube/queues/queues.h"

// What Kueue's objects say, in either version's spelling.
namespace gangway::kube::kueue {

// Weights are kept in thousandths.
inline constexpr std::uint32_t kUsualWeight = 1000;

struct Quota {
  std::string flavor;
  // Of every resource of its group.
  Needs nominal;
  Needs borrow;
  Needs lend;
};

struct ResourceGroup {
  std::vector<std::string> resources;
  std::vector<Quota> quotas;
};

enum class Stop : std::uint8_t { None, Hold, HoldAndDrain };
enum class Reclaim : std::uint8_t { Never, LowerPriority, Any };

struct AdmissionCheck {
  std::string name;
  // Empty is all.
  std::vector<std::string> flavors;
};

struct ClusterQueue {
  std::string cohort;
  Selector namespaces;
  std::vector<ResourceGroup> groups;
  std::uint32_t weight = kUsualWeight;
  Stop stop = Stop::None;
  bool is_strict = false;
  std::vector<AdmissionCheck> checks;

  bool displaces_own = false;
  Reclaim reclaim = Reclaim::Never;
  // The highest priority that a job may displace in order to borrow; empty if it may not.
  std::optional<std::int32_t> borrows_from;
};

struct Cohort {
  std::string parent;
  std::vector<ResourceGroup> groups;
  std::uint32_t weight = kUsualWeight;
};

struct LocalQueue {
  std::string cluster_queue;
  Stop stop = Stop::None;
};

// An AdmissionCheck itself.
struct Checker {
  std::string controller;
  // For MultiKueue's: the name of a MultiKueueConfig.
  std::string config;
};

// Its name and resources are left empty.
Flavor read_flavor(const Field& spec);
ClusterQueue read_cluster_queue(const Field& spec);
Cohort read_cohort(const Field& spec);
LocalQueue read_local_queue(const Field& spec);
Checker read_checker(const Field& spec);
// Of a MultiKueueConfig.
std::vector<std::string> read_workers(const Field& spec);
std::int32_t read_priority(const Field& value);

}  // namespace gangway::kube::kueue
