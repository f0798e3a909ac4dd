#pragma once

// What people ask of the core, whatever edge they come by. Each command names the type of its reply.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/result.h"
#include "model/job.h"
#include "model/job_filter.h"
#include "model/node.h"
#include "model/policy.h"
#include "model/step.h"

namespace gangway {

struct Done {};

struct Admitted {
  // In a dry run, the number that it would have got.
  JobId id{};
  // The rest is for dry runs. `expected_start` is kNever behind a job with no limit.
  Instant expected_start;
  std::string partition;
  std::vector<Slot> slots;
  // Always set, since some dialects' ids have it in them.
  std::string cluster_name;
};

struct SubmitJob {
  using Reply = Admitted;
  JobSpec spec;
  // Check and estimate, and make no job.
  bool dry_run = false;
};

// All of them are admitted, under numbers in a row, or none. An error's place is that of its job in the list.
struct SubmitJobs {
  // The first number.
  using Reply = JobId;
  struct Entry {
    JobSpec spec;
    // More terms, whose targets are places in the list, from 0, that come before its own.
    std::vector<Dependency> on_earlier;
  };
  std::vector<Entry> jobs;
};

// Only what is set changes.
struct JobChanges {
  std::optional<std::string> name;
  std::optional<std::string> comment;
  std::optional<Duration> time_limit;
  // Added to the present limit; may be negative.
  std::optional<Duration> time_limit_change;
  std::optional<bool> may_requeue;
  std::optional<std::uint32_t> array_throttle;
  // Entries to set.
  DialectRecord record;

  // The rest is for waiting jobs only.
  std::optional<Duration> min_time;
  std::optional<Instant> not_before;
  std::optional<Instant> deadline;
  std::optional<Dependencies> dependencies;
  // Empty leaves them.
  std::vector<std::string> partitions;
  std::vector<Group> groups;
  std::optional<std::string> account;
  std::optional<std::string> priority_class;
  std::optional<std::string> reservation;
  std::optional<std::int32_t> nice;
  // Zero holds the job.
  std::optional<std::uint32_t> priority;
  std::optional<std::string> work_dir;
  std::optional<std::string> input;
  std::optional<std::string> output;
  std::optional<std::string> error;
  std::optional<std::vector<PoolCount>> pools;
  // `dependencies` come on top of the job's own, as terms that it has awaited.
  bool adds_dependencies = false;
  // As in Rules. The last is also for a running job.
  std::optional<Duration> cpu_time;
  std::optional<Duration> expected_run;
  std::optional<bool> reserves_its_nodes;
  // Of a job that has ended, however long ago, `record` is set and nothing else.
  bool also_if_ended = false;
};

namespace action {
// Of the step alone, where the reference names one.
struct Cancel {};
struct Signal {
  std::uint32_t signal = 0;
  // Ignored where the reference names a step.
  SignalTarget target = SignalTarget::Steps;
};
// An operator's hold on another's job is one that its owner cannot lift, unless `as_user` is set.
struct Hold {
  bool as_user = false;
  // Exactly these, whoever asks.
  std::optional<Holds> which;
};
struct Release {
  // Otherwise all.
  std::optional<Holds> which;
};
struct Requeue {
  bool hold = false;
};
struct Suspend {};
struct Resume {};
// Ahead of its owner's other waiting jobs.
struct MoveToTop {};
struct Update {
  JobChanges changes;
};
}  // namespace action

// The positions are sent: add at the end.
using JobAction = std::variant<action::Cancel, action::Signal, action::Hold, action::Release, action::Requeue,
                               action::Suspend, action::Resume, action::MoveToTop, action::Update>;

struct JobFailure {
  // As the filter named it, or the job's label where the filter named none.
  std::string job;
  Error error;
};

struct Controlled {
  // Job records acted on; a range counts once.
  std::uint64_t count = 0;
  // A job that the filter names by id and that is unknown, another's or in the wrong state is a failure.
  // Jobs matched only by attributes fail only when they are another's and the filter names users.
  std::vector<JobFailure> failures;
};

struct ControlJobs {
  using Reply = Controlled;
  JobFilter filter;
  JobAction action;
};

struct StartedStep {
  Job job;
  Step step;
  // NodeSpec::stream_address of each of the step's slots.
  std::vector<std::string> stream_addresses;
  // Proves to those nodes that its holder may attach. The driver fills it in.
  std::string ticket;
};

// Fails with Fault::Busy while other steps hold what it needs, or the job is suspended.
struct StartStep {
  using Reply = StartedStep;
  JobId job{};
  StepSpec spec;
};

// Ends a job that is not a batch job, as Completed or Failed.
struct ReleaseAllocation {
  using Reply = Done;
  JobId job{};
  ExitStatus exit;
};

enum class NodeAction : std::uint8_t {
  None,
  Drain,
  Undrain,
  Down,
  Resume,
  Remove,
  Roll,
  CancelRoll,
  Interrupt
};

struct ControlNodes {
  using Reply = Done;
  // Single names.
  std::vector<std::string> nodes;
  NodeAction action = NodeAction::None;
  std::optional<std::string> reason;
  std::optional<std::string> comment;
  // For Roll.
  std::uint32_t at_once = 1;
  bool expects_reboot = true;
};

// Changes what commands own, all or nothing. Each thing given is made, or replaces the one of its name.
struct EditPolicy {
  using Reply = Done;
  // The ClusterView::revision that the edit rests on. After another change it fails with Fault::Stale.
  std::uint64_t revision = 0;
  std::vector<Account> accounts;
  std::vector<PriorityClass> priority_classes;
  std::vector<Reservation> reservations;
  std::vector<std::string> removed_accounts;
  std::vector<std::string> removed_priority_classes;
  std::vector<std::string> removed_reservations;
  // A reservation may begin before running jobs' limits end, and may overlap another.
  bool ignore_jobs = false;
  bool allow_overlap = false;
};

struct ClusterView {
  // With what commands have added.
  Policy policy;
  // In the order of node lists.
  std::vector<NodeView> nodes;
  JobId next_job{};
  std::uint64_t revision = 0;
  std::vector<PoolCount> pools_in_use;
};

// Where a job, an array or some of its tasks stand as a whole.
struct Progress {
  // Counts of tasks.
  std::uint64_t unfinished = 0;
  std::uint64_t failed = 0;
};

}  // namespace gangway
