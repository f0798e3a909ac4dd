#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/limits.h"
#include "base/time.h"
#include "base/time_zone.h"
#include "base/units.h"
#include "model/account.h"
#include "model/execution.h"
#include "model/node_group.h"
#include "model/request.h"
#include "model/reservation.h"
#include "model/resources.h"

namespace gangway {

enum class PartitionState : std::uint8_t {
  Up,
  // It takes jobs and starts none.
  Down,
  // It starts the jobs that it has and takes no more.
  Draining,
  // Neither.
  Inactive,
};

struct Partition {
  std::string name;
  // Single names; empty means every node.
  std::vector<std::string> nodes;
  bool is_default = false;
  PartitionState state = PartitionState::Up;
  // Empty means `max_time`.
  std::optional<Duration> default_time;
  Duration max_time = kUnlimited;
  Bytes default_memory_per_cpu;
  // Zero is no limit.
  std::uint32_t max_nodes = 0;

  // Every job of a higher tier goes before any of a lower one, and may displace it.
  std::int32_t tier = 0;
  // Empty leaves it to Preemption::action.
  std::optional<WhenPreempted> when_preempted;
  // Each is everyone if empty. An account stands for those below it too.
  AccessList users;
  std::vector<std::string> accounts;
  std::vector<std::string> priority_classes;
  Limits limits;
  Limits each_user;
  // A job must ask for this much or more.
  Amounts narrowest_job;
  // Empty takes Policy::billing.
  std::vector<Rate> billing;
  // Not empty for a partition that runs nothing itself: a job goes to the first of these that would take it.
  std::vector<std::string> routes;
  // So many of its nodes take no other partition's jobs while it has jobs, and for a time after the last.
  std::uint32_t keep_free_nodes = 0;
  Duration keep_free_for = std::chrono::minutes{30};
  // Such as "gpu@a100": its jobs' use of the resource also counts under this name, which accounts may limit.
  std::vector<std::string> flavored_resources;
  // Its jobs share their nodes no more than this, whatever they ask for.
  Sharing sharing = Sharing::Shared;
};

inline std::vector<Partition> default_partitions() { return {{.name = "batch", .is_default = true}}; }

// What the site says of some nodes, beside what their agents find.
struct NodeSettings {
  std::vector<std::string> names;
  std::vector<std::string> labels;
  // Higher is used first; zero where no entry gives one.
  std::optional<std::int32_t> priority;
  // Each gives the nodes a label, kDataLabel with its name.
  std::vector<std::string> data_sets;
  std::optional<CpuUnit> cpu;
  std::string gpu_model;
  std::vector<DeviceFiles> devices;
  std::optional<std::uint32_t> reserved_cpus;
  std::optional<Bytes> reserved_memory;
  std::optional<GpuHiding> hide_gpus;
};

inline constexpr std::string_view kDataLabel = "data:";

// Nodes that are close to one another, such as a rack. Of two sets, one holds the other or they do not meet.
struct PlacementSet {
  std::string name;
  std::vector<std::string> nodes;
};

// What a job of several nodes does while no placement set has room for it.
enum class WhenSetsAreFull : std::uint8_t {
  Span,
  // It spans them only if none could ever hold it.
  Wait,
  // It waits, and is refused if none could ever hold it.
  NeverSpan,
};

struct Placement {
  std::vector<PlacementSet> sets;
  // How long a job that prefers a data set waits for the nodes that hold it.
  Duration data_wait = std::chrono::minutes{10};
  WhenSetsAreFull when_sets_are_full = WhenSetsAreFull::Span;
};

// One of the clusters that share the queue. A job runs whole in one.
struct MemberCluster {
  std::string name;
  // For a worker cluster of Kubernetes, whose nodes are called NAME/NODE. An empty context is the file's own.
  std::string kubeconfig;
  std::string context;
  // It has the nodes of the Kubernetes cluster that `gangway kube` was started on.
  bool is_managing = false;
  // Single names of nodes with agents.
  std::vector<std::string> nodes;
  // A job goes where it costs least.
  std::vector<Rate> cost;
  std::vector<std::string> data_sets;
  // Why it gets no new jobs; the driver fills it in.
  std::string trouble;
};

enum class Predictor : std::uint8_t {
  // A job is expected to run to its limit.
  None,
  // The mean of the user's last two runs, fixed at submission.
  LastTwo,
  // From the user's latest runs with the same limit and width, as long as the job waits.
  Similar,
};

// Within one tier and priority class, a job's priority is how long it has waited, plus credits, which are
// times too. With all of these zero, jobs start in the order in which they came.
struct Ordering {
  // The credit for a fair-share factor of one. Empty takes `fair_share_credit`'s default.
  std::optional<Duration> fair_share;
  // Waiting earns credit: `width` thousandths of the wait for a job as large as its partition, and as much as
  // the wait for one that is predicted to run for `short_run`. Together they stop at `most_credit`.
  std::uint32_t width = 2000;
  Duration short_run = std::chrono::seconds{300};
  Duration most_credit = std::chrono::seconds{50'000};
  // A job that has waited this long goes before all that have not.
  Duration overdue = std::chrono::seconds{200'000};
};

enum class BackfillOrder : std::uint8_t { Priority, ShortestFirst };
enum class PlanBasis : std::uint8_t { Limits, Predictions };

struct Scheduling {
  Ordering order;
  // Of usage, for fair share; kUnlimited never forgets.
  Duration half_life = std::chrono::days{7};
  Predictor predictor = Predictor::Similar;
  // How many blocked jobs in each partition have nodes reserved; at least one.
  std::uint32_t reserved_jobs = 1;
  PlanBasis plan_on = PlanBasis::Limits;
  BackfillOrder backfill_order = BackfillOrder::ShortestFirst;
  // For ShortestFirst: thousandths of a job's wait by which it counts as shorter.
  std::uint32_t backfill_ageing = 100;
};

struct Preemption {
  bool enabled = false;
  WhenPreempted action = WhenPreempted::Requeue;
  // Sent to all of a job's processes `grace` before it is requeued or cancelled, unless it names a warning of
  // its own.
  std::uint32_t signal = 15;
  Duration grace = std::chrono::minutes{1};
  // Nobody is displaced for a job that running jobs' limits let start within this time anyway.
  Duration worth_waiting = std::chrono::minutes{5};
  // Nor is a job displaced before it has run this long, or more often than this.
  Duration protected_for{};
  std::uint32_t most_times = 3;
};

// How people and the site hear of jobs' starts and ends. Programs are absolute paths on the controller's
// host; an empty one is none.
struct Notifications {
  // It is run as `PROGRAM -s SUBJECT ADDRESS`, with the text as its input.
  std::string mail_command;
  // For addresses that have none.
  std::string mail_domain;
  std::string hook;
  Duration timeout = std::chrono::seconds{30};
};

enum class WhenHookFails : std::uint8_t { Refuse, Accept };

// The site's program that sees each submission and each change to a job.
struct SubmitHook {
  // An absolute path on the controller's host; empty is none.
  std::string program;
  // For one answer.
  Duration timeout = std::chrono::seconds{5};
  WhenHookFails when_it_fails = WhenHookFails::Refuse;
};

struct UserLimits {
  std::string user;
  // In place of Policy::each_user.
  Limits limits;
};

inline std::vector<Rate> default_billing() { return {{std::string{kCpus}, 1000}}; }

// All that `gangway.yaml` tells the core. The defaults make a working cluster.
struct Policy {
  std::string cluster_name = "gangway";
  // Never empty; exactly one is the default.
  std::vector<Partition> partitions = default_partitions();
  std::vector<NodeSettings> nodes;
  // They may act on any job and node, and change accounts and reservations.
  AccessList operators;
  // From SIGTERM to SIGKILL.
  Duration kill_grace = std::chrono::seconds{30};
  // A node silent for this long is lost.
  Duration node_timeout = std::chrono::minutes{5};
  // How long an ended job stays in queue listings that ask for ended jobs. History keeps it for good.
  Duration keep_ended = std::chrono::minutes{5};
  std::uint32_t max_array_tasks = kMaxArrayTasks;
  bool requeue_by_default = true;
  bool backfill = true;
  // The pause before a job that someone requeued may start again. After a node's failure there is none.
  Duration requeue_delay = std::chrono::seconds{10};

  // Operators who may also change priority classes.
  AccessList administrators;
  // While there are none, a job may name any account, as a label. Likewise for classes.
  std::vector<Account> accounts;
  std::vector<PriorityClass> priority_classes;
  std::string default_priority_class{kNormalClass};
  // Otherwise a user who is in no account submits to the root.
  bool require_account = false;
  // Of each user's jobs in the whole cluster.
  Limits each_user;
  std::vector<UserLimits> users;
  std::vector<Rate> billing = default_billing();
  std::vector<PoolCount> pools;
  std::vector<Reservation> reservations;
  Scheduling scheduling;
  Placement placement;
  Preemption preemption;
  // The controller's; the driver fills it in.
  TimeZone zone;
  Execution execution;
  // HOST:PORT, for hosts that have joined. It is read when the controller starts.
  std::string listen = "127.0.0.1:7420";
  Duration certificate_life = std::chrono::days{365};
  // They may make reservations that disturb nobody's jobs, and remove their own.
  AccessList reservers;
  // A leader that is silent for this long is replaced. It is read when the controller starts.
  Duration leader_timeout = std::chrono::seconds{3};
  Elastic elastic;
  // In the order of preference. The controller's own, `cluster_name`, is first unless it is listed.
  std::vector<MemberCluster> clusters;
  // The jobs of a worker cluster that is silent for this long move.
  Duration cluster_timeout = std::chrono::minutes{15};
  Notifications notifications;
  SubmitHook submit_hook;
};

// What commands have made. It is stored whole, and the core works with the file's policy and these together.
struct Additions {
  // Rises with each change.
  std::uint64_t revision = 0;
  std::vector<Account> accounts;
  std::vector<PriorityClass> priority_classes;
  std::vector<Reservation> reservations;
};

// Where the file has something of the same name, the file's stands. An account whose parent is gone goes to
// the root.
Policy with_additions(Policy file, const Additions& additions);

// A site that defines accounts wants their shares kept, whatever the wait. Without them, fair share only
// breaks up one user's flood.
Duration fair_share_credit(const Policy& policy);

const Limits& limits_of_user(const Policy& policy, std::string_view user);

template <class Visit>
void for_each_limits(const Policy& policy, const Visit& visit) {
  const auto visit_both = [&](const auto& holders) {
    for (const auto& holder : holders) {
      visit(holder.limits);
      visit(holder.each_user);
    }
  };
  visit_both(policy.partitions);
  visit_both(policy.accounts);
  visit_both(policy.priority_classes);
  for (const Account& account : policy.accounts) {
    for (const Member& member : account.members) visit(member.limits);
  }
  visit(policy.each_user);
  for (const UserLimits& user : policy.users) visit(user.limits);
}

// What the entries of Policy::nodes add up to for one node.
struct NodeTraits {
  std::vector<std::string> labels;
  std::int32_t priority = 0;
  // Empty for the controller's own.
  std::string cluster;

  auto operator<=>(const NodeTraits&) const = default;
};
std::unordered_map<std::string, NodeTraits> traits_by_node(const Policy& policy);

NodeRules rules_of_node(const Policy& policy, const std::string& node);

// Whether any access list names a group.
bool names_groups(const Policy& policy);

// Null if there is none of that name.
template <class Named>
const Named* find_named(const std::vector<Named>& all, std::string_view name) {
  for (const Named& one : all) {
    if (one.name == name) return &one;
  }
  return nullptr;
}

}  // namespace gangway
