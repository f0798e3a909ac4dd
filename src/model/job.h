#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

#include "base/ids.h"
#include "base/index_set.h"
#include "base/shared.h"
#include "base/time.h"
#include "model/attempt.h"
#include "model/dependency.h"
#include "model/life_cycle.h"
#include "model/program.h"
#include "model/request.h"
#include "model/user.h"

namespace gangway {

enum class JobKind : std::uint8_t {
  // Ends with its script.
  Batch,
  // Ends when its client releases it or goes away.
  Allocation,
  // Ends with its first step, or when its client goes away.
  SingleStep,
  // An allocation with no client: it ends only when cancelled or at its limit.
  DetachedAllocation,
  // Kubernetes runs it, and its driver says what it holds and when it ends.
  Pods,
};

enum class SignalTarget : std::uint8_t { Steps, Script, Everything };

struct Warning {
  std::uint32_t signal = 0;
  // How long before the time limit.
  Duration lead{};
  SignalTarget target = SignalTarget::Steps;

  auto operator<=>(const Warning&) const = default;
};

// What happens around a job's end, and when it cannot begin.
struct Rules {
  // Empty takes the site's default; the core fills it in.
  std::optional<bool> may_requeue;
  // Otherwise it waits until someone changes or cancels it.
  bool cancel_if_dependency_fails = false;
  std::optional<Warning> warning;
  // It is dropped once it can no longer end by then.
  Instant deadline;
  // How often it runs again after failing. The pause before that doubles each time.
  std::uint32_t retries = 0;
  Duration retry_delay = std::chrono::seconds{10};
  // It is stopped once its processes have used so much CPU time; zero is no limit.
  Duration cpu_time{};
  // In place of a prediction, for plans; zero is not set. Only operators give it.
  Duration expected_run{};
  // It is cancelled if it still waits when its reservation is over, and its limit follows that one's end.
  bool ends_with_reservation = false;
  // At its start its nodes become a reservation for its owner, until its limit, and it moves into that.
  bool reserves_its_nodes = false;

  auto operator<=>(const Rules&) const = default;
};

struct Holds {
  bool by_user = false;
  bool by_operator = false;
  // Only the platform's driver sets or lifts it.
  bool by_platform = false;
  // A second one for operators, which they set and lift apart from the first.
  bool by_system = false;

  [[nodiscard]] bool needs_operator() const { return by_operator || by_system; }
  [[nodiscard]] bool any() const { return by_user || by_platform || needs_operator(); }
};

// The part of an array that one job record stands for: a single task, or a range that has not started.
struct ArrayPart {
  JobId array{};
  IndexSet indices;
  // A task has a record and a number of its own. A range may hold a single index and still be a range.
  bool is_task = false;
  // Most tasks running at once; zero is no limit.
  std::uint32_t throttle = 0;
  // Of the array as submitted.
  std::uint32_t count = 0;
  IndexSet::Index min = 0;
  IndexSet::Index max = 0;
  IndexSet::Index step = 1;
};

// A job as submitted.
struct JobSpec {
  JobKind kind = JobKind::Batch;
  std::string name;
  Request request;
  Program program;
  Rules rules;
  Dependencies dependencies;
  bool held = false;
  Instant not_before;
  // Not empty for an array.
  IndexSet array_indices;
  std::uint32_t array_throttle = 0;
};

// A job during one attempt: a requeue ends this record and begins the next under the same id.
// Like jobs share their large parts, so a copy is cheap.
struct Job {
  JobId id{};
  // Counts from 0.
  std::uint32_t attempt = 0;
  JobKind kind = JobKind::Batch;
  State state = State::Pending;
  Holds holds;
  std::string name;
  Shared<User> user;
  Shared<Request> request;
  Shared<Terms> terms;
  Shared<Program> program;
  Shared<Rules> rules;
  Shared<Dependencies> dependencies;
  // Set for array tasks and ranges.
  Shared<ArrayPart> array;
  // Set by an operator, in place of the computed one; zero is not set.
  std::uint32_t fixed_priority = 0;
  // The number that its next step gets.
  std::uint32_t next_step = 0;
  Instant submitted;
  Instant not_before;
  // Since when only resources and other jobs have kept it waiting; not set before then.
  Instant eligible;
  // Set once it has started.
  Shared<Attempt> run;
  // Set once it is Completing or has ended.
  Shared<Outcome> outcome;
  // How long it is expected to run; zero while that may still change, or if nothing is known.
  Duration predicted{};
  // How often other jobs have displaced it.
  std::uint32_t displacements = 0;
  // Attempts that a node turned down before anything of the user's ran.
  std::uint16_t false_starts = 0;
  std::uint16_t retries_used = 0;
};

inline std::uint32_t restart_count(const Job& job) { return job.attempt - job.false_starts; }
// "12", "12_3", or "12_[4-9%2]" for a range.
std::string job_label(const Job& job);
// The array's number for a task or a range, else the job's own.
JobId submission_id(const Job& job);
// Suspensions do not count.
Duration run_time(const Job& job, Instant now);
// When a started job reaches its limit; kNever without one, and while it is suspended.
Instant limit_reached_at(const Job& job);

enum class WaitReason : std::uint8_t {
  None,
  // Others come first.
  Priority,
  // It is first, and waits for running jobs to end.
  Resources,
  Dependency,
  DependencyNeverSatisfied,
  HeldByUser,
  HeldByOperator,
  BeginTime,
  ArrayThrottle,
  // It needs nodes that are down or drained.
  NodesUnavailable,
  PartitionDown,
  // The cluster has changed since it was admitted, and no longer has what it asks for.
  Unsatisfiable,
  // JobView::limit says which.
  Limit,
  // Its reservation has not begun, or is over.
  Reservation,
  // It would run into a reservation of the nodes that it needs.
  NodesReserved,
  // Too little of a pool is free.
  Pool,
  // Jobs are being displaced for it.
  Preempting,
  // It could start on other nodes, and gives those that it prefers some more time.
  PreferredNodes,
  // Something in Kubernetes is missing or closed: pods of its gang, its queue, a volume.
  Platform,
  // Nodes of a group are being started for it.
  NodesStarting,
  // Processes outside jobs hold the devices that it needs.
  StrayProcess,
  // It has its nodes, and the user directory has yet to tell some of them who its owner is.
  UserLookup,
};
inline constexpr WaitReason kLastWaitReason = WaitReason::UserLookup;

// "priority", "held_by_user": the stable codes in Gangway's own tables and JSON.
std::string_view reason_code(WaitReason reason);

// In minutes of waiting. A job's priority is their sum less `nice`, unless an operator has fixed it.
struct PriorityParts {
  // The same for every job, so that `nice` has something to take from.
  std::int64_t base = 0;
  std::int64_t tier = 0;
  std::int64_t priority_class = 0;
  // Its account is within its guarantee.
  std::int64_t guarantee = 0;
  std::int64_t age = 0;
  std::int64_t overdue = 0;
  std::int64_t fair_share = 0;
  std::int64_t width = 0;
  std::int64_t short_run = 0;
  std::int64_t nice = 0;
  // What two of them rest on: the fair-share factor in millionths, and the predicted run time.
  std::uint32_t factor = 0;
  Duration predicted{};
};

// A job and where it stands now. Only `job` is stored.
struct JobView {
  Job job;
  WaitReason reason = WaitReason::None;
  // Higher goes first; zero while held.
  std::uint32_t priority = 0;
  // Not set where there is no estimate.
  Instant expected_start;
  // A host list: where it is planned to run, or for NodesUnavailable the nodes that it lacks.
  std::string nodes_in_question;
  // Set for WaitReason::Limit.
  Shared<LimitReached> limit;
  // Set where asked for, for jobs in the line.
  Shared<PriorityParts> priority_parts;
};

// What costs more than a plain view.
struct ViewDetail {
  // Play the queue forward with predicted run times. Otherwise only reserved jobs have an expected start.
  bool estimates = false;
  bool priority_parts = false;
};

}  // namespace gangway
