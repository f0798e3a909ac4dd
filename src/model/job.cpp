#include "model/job.h"

#include <fmt/core.h>

#include <algorithm>

namespace gangway {
namespace {

// Short stepped ranges read better spelled out.
constexpr std::uint64_t kMostIndicesSpelledOut = 10;

std::string range_text(const IndexSet& indices) {
  const IndexSet::Index step =
      indices.size() > kMostIndicesSpelledOut ? indices.uniform_step().value_or(1) : 1;
  return step > 1 ? fmt::format("{}-{}:{}", indices.front(), indices.back(), step) : indices.to_string();
}

}  // namespace

std::string job_label(const Job& job) {
  if (!job.array.is_set()) return std::to_string(number(job.id));
  const ArrayPart& part = *job.array;
  if (part.is_task) return fmt::format("{}_{}", number(part.array), part.indices.front());
  if (part.throttle == 0) return fmt::format("{}_[{}]", number(part.array), range_text(part.indices));
  return fmt::format("{}_[{}%{}]", number(part.array), range_text(part.indices), part.throttle);
}

JobId submission_id(const Job& job) { return job.array.is_set() ? job.array->array : job.id; }

Duration run_time(const Job& job, Instant now) {
  if (!job.run.is_set()) return {};
  Instant until = now;
  if (job.outcome.is_set()) until = job.outcome->end;
  if (job.state == State::Suspended) until = job.run->suspended_since;
  return std::max(Duration{}, until - job.run->start - job.run->suspended_for);
}

Instant limit_reached_at(const Job& job) {
  if (job.state == State::Suspended) return kNever;
  return after(job.run->start + job.run->suspended_for, job.terms->time_limit);
}

std::string_view reason_code(WaitReason reason) {
  switch (reason) {
    case WaitReason::None: return "none";
    case WaitReason::Priority: return "priority";
    case WaitReason::Resources: return "resources";
    case WaitReason::Dependency: return "dependency";
    case WaitReason::DependencyNeverSatisfied: return "dependency_never_satisfied";
    case WaitReason::HeldByUser: return "held_by_user";
    case WaitReason::HeldByOperator: return "held_by_operator";
    case WaitReason::BeginTime: return "begin_time";
    case WaitReason::ArrayThrottle: return "array_throttle";
    case WaitReason::NodesUnavailable: return "nodes_unavailable";
    case WaitReason::PartitionDown: return "partition_down";
    case WaitReason::Unsatisfiable: return "unsatisfiable";
    case WaitReason::Limit: return "limit";
    case WaitReason::Reservation: return "reservation";
    case WaitReason::NodesReserved: return "nodes_reserved";
    case WaitReason::Pool: return "pool";
    case WaitReason::Preempting: return "preempting";
    case WaitReason::PreferredNodes: return "preferred_nodes";
    case WaitReason::Platform: return "kubernetes";
    case WaitReason::NodesStarting: return "nodes_starting";
    case WaitReason::StrayProcess: return "stray_process";
    case WaitReason::UserLookup: return "user_lookup";
  }
  return "unknown";
}

}  // namespace gangway
