#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>

#include "cluster/account_tree.h"
#include "cluster/cluster.h"
#include "cluster/forecast.h"
#include "cluster/job_table.h"
#include "cluster/scaling.h"
#include "model/outbox.h"
#include "model/policy.h"
#include "sched/scheduler.h"

namespace gangway {
namespace cluster {

struct NodeRecord {
  Node node;
  bool connected = false;
  // When it counts as lost, unless its agent is back by then.
  Instant lost_at = kNever;
  // How often that has been put off, because many nodes were silent.
  std::uint32_t reprieves = 0;
  // The steps whose exit it has yet to report.
  std::set<StepKey> launches;
  // Steps of attempts that were given up, which hold CPUs and devices there until they are gone.
  std::set<StepKey> strays;
  // When each user's job last failed at once here, since the last success.
  std::map<std::string, Instant> failures;
  // Or a suspicion from before a restart.
  bool has_failures = false;
  // When it must be back from its roll.
  Instant roll_due = kNever;
  // It is Kubernetes', and is not stored; and what pods of no job take of it.
  bool takes_pods = false;
  Resources load;

  [[nodiscard]] bool is_pod() const { return node.pod_of != JobId{}; }
};

// A waiting job's interest in another job: in one index of an array, or in one of the two below.
struct Watch {
  JobId target{};
  std::uint64_t index = 0;
  JobId waiter{};

  static constexpr std::uint64_t kWhole = std::uint64_t{1} << 32U;
  static constexpr std::uint64_t kEachTask = kWhole + 1;
  auto operator<=>(const Watch&) const = default;
};

}  // namespace cluster

struct ClusterState {
  // The file's with the additions, and an index over its accounts.
  Policy policy;
  Policy file_policy;
  Additions additions;
  cluster::AccountTree accounts;
  bool has_limits_on_time = false;
  // The time of the call that is being applied.
  Instant now;
  cluster::JobTable jobs;
  // Those that have not ended.
  std::map<StepKey, Step> steps;
  std::unordered_map<std::string, cluster::NodeRecord> nodes;
  sched::Scheduler scheduler;
  // Null without Kubernetes.
  sched::Platform* platform = nullptr;
  // The scheduler has yet to hear of a change in the nodes' sizes or labels.
  bool hosts_changed = true;
  std::uint64_t node_edits = 0;
  std::size_t nodes_with_failures = 0;
  // On how many nodes in a row the prolog has failed, for each job or array.
  std::map<JobId, std::uint32_t> prolog_failures;
  // Where it is a pod that has failed to start: the latest cause.
  std::map<JobId, std::string> pod_failures;
  // Launches that wait for the user directory, each with its node, and since when that has not been made up
  // for.
  std::map<std::pair<StepKey, std::string>, Instant> user_waits;
  std::set<std::string> rolling;
  Instant next_roll_turn = kNever;
  cluster::Forecast forecast;
  cluster::Scaling scaling;

  // Waiting jobs that have changed or were woken. No pass runs until each has found its place.
  std::deque<JobId> unsettled;
  // Of forgotten targets, kept while any job is unsettled.
  std::map<JobId, Fate> fates;
  std::set<cluster::Watch> watches;
  // How many waiting jobs have an unfulfilled singleton dependency.
  std::size_t singletons = 0;
  cluster::Timers job_timers;
  std::set<std::pair<Instant, std::string>> node_timers;

  std::set<StepKey> unsaved_steps;
  std::set<std::string> unsaved_nodes;
  Outbox outbox;
};

}  // namespace gangway
