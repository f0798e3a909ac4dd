#include "cluster/waiting.h"

#include <algorithm>

#include "cluster/attempts.h"
#include "cluster/dependencies.h"
#include "cluster/reserved_jobs.h"

namespace gangway::cluster {
namespace {

std::pair<IndexSet::Index, JobId> throttle_key(const Job& job) {
  return {job.array->indices.front(), job.id};
}

bool has_room_under_throttle(const Array& array, std::uint32_t throttle, std::uint32_t promised = 0) {
  return throttle == 0 || array.running + array.in_line + promised < throttle;
}

void join_line(ClusterState& state, Record& record) {
  if (record.job.array.is_set()) {
    Array& array = state.jobs.array(record.job.array->array);
    if (!has_room_under_throttle(array, record.job.array->throttle)) {
      array.throttled.insert(throttle_key(record.job));
      record.queueing = Queueing::Throttled;
      return;
    }
    ++array.in_line;
  }
  record.ticket = state.scheduler.enqueue(record.job, is_patient(state, record.job));
  record.queueing = Queueing::InLine;
  state.scaling.is_stale = true;
}

Instant next_moment_of_note(const ClusterState& state, const Job& job) {
  const Instant now = state.now;
  Instant next = std::min(after(latest_start(job), Duration{1}), expiry_of(state, job));
  for (const Instant moment : {job.not_before, job.eligible == Instant{} ? now : patient_until(state, job)}) {
    if (moment > now) next = std::min(next, moment);
  }
  for (const Dependency& term : job.dependencies->terms) {
    if (term.status == DependencyStatus::Unfulfilled && term.due > now) next = std::min(next, term.due);
  }
  return next;
}

void set_eligible(ClusterState& state, Record& record, bool eligible) {
  if (eligible == (record.job.eligible != Instant{})) return;
  record.job.eligible = eligible ? state.now : Instant{};
  state.jobs.mark_unsaved(record);
}

}  // namespace

void set_timer(ClusterState& state, Record& record, Instant when) {
  if (record.timer) state.job_timers.erase(*std::exchange(record.timer, std::nullopt));
  if (when != kNever) record.timer = state.job_timers.emplace(when, record.job.id).first;
}

Instant latest_start(const Job& job) {
  if (job.rules->deadline == Instant{}) return kNever;
  const Duration needed = job.request->min_time.value_or(job.terms->time_limit);
  return job.rules->deadline - (needed == kUnlimited ? Duration{1} : needed);
}

Instant patient_until(const ClusterState& state, const Job& job) {
  const auto prefers_data = [](const Group& group) {
    return group.preference.find(kDataLabel) != std::string::npos;
  };
  if (std::ranges::none_of(job.request->groups, prefers_data)) return {};
  return after(job.eligible == Instant{} ? state.now : job.eligible, state.policy.placement.data_wait);
}

bool is_patient(const ClusterState& state, const Job& job) { return state.now < patient_until(state, job); }

void withdraw(ClusterState& state, Record& record) {
  const Queueing was = std::exchange(record.queueing, Queueing::Outside);
  if (was == Queueing::InLine) state.scheduler.dequeue(record.ticket);
  if (was != Queueing::Outside && record.job.array.is_set()) {
    Array& array = state.jobs.array(record.job.array->array);
    if (was == Queueing::InLine) --array.in_line;
    array.throttled.erase(throttle_key(record.job));
  }
  stop_watching(state, record);
  set_timer(state, record, kNever);
}

void unsettle(ClusterState& state, Record& record) {
  if (!std::exchange(record.unsettled, true)) state.unsettled.push_back(record.job.id);
}

void settle(ClusterState& state, Record& record) {
  const Job& job = record.job;
  withdraw(state, record);
  // A range that has split is settled again, in its parts.
  if (split_by_corresponding_tasks(state, record)) return;
  update_dependencies(state, record);
  const DependencyStatus dependencies = job.dependencies->status();
  if (dependencies == DependencyStatus::Failed && job.rules->cancel_if_dependency_fails) {
    stop_job(state, record, {.state = State::Cancelled, .detail = "its dependency can never be satisfied"});
    return;
  }
  if (state.now >= expiry_of(state, job)) {
    stop_job(state, record, {.state = State::Cancelled, .detail = "its reservation is over"});
    return;
  }
  if (state.now > latest_start(job)) {
    stop_job(state, record,
             {.state = State::MissedDeadline, .detail = "it could no longer end by its deadline"});
    return;
  }

  if (dependencies == DependencyStatus::Unfulfilled) start_watching(state, record);
  const bool eligible =
      !job.holds.any() && dependencies == DependencyStatus::Met && job.not_before <= state.now;
  set_eligible(state, record, eligible);
  set_timer(state, record, next_moment_of_note(state, job));
  if (eligible) join_line(state, record);
  if (job.array.is_set()) loosen_throttle(state, job.array->array);
}

void loosen_throttle(ClusterState& state, JobId array_id) {
  const Array& array = state.jobs.array(array_id);
  std::uint32_t promised = 0;
  for (const auto& [index, id] : array.throttled) {
    Record& record = *state.jobs.find(id);
    if (!has_room_under_throttle(array, record.job.array->throttle, promised++)) break;
    unsettle(state, record);
  }
}

Record& add_job(ClusterState& state, Job&& job) {
  Record& record = state.jobs.insert(std::move(job));
  state.jobs.mark_unsaved(record);
  unsettle(state, record);
  return record;
}

Record& split_off(ClusterState& state, Record& range, const IndexSet& indices) {
  const bool single = indices.size() == 1;
  if (indices.size() == range.job.array->indices.size()) {
    if (single && !range.job.array->is_task) {
      change_job(state, range,
                 [](Job& job) { job.array.edit([](ArrayPart& part) { part.is_task = true; }); });
    }
    return range;
  }
  Job part = range.job;
  part.id = state.jobs.issue_id();
  part.array.edit([&](ArrayPart& own) {
    own.indices = indices;
    own.is_task = single;
  });
  change_job(state, range, [&](Job& job) {
    job.array.edit([&](ArrayPart& rest) { rest.indices = rest.indices - part.array->indices; });
  });
  return add_job(state, std::move(part));
}

WaitReason reason_outside_line(const Record& record, Instant now) {
  const Job& job = record.job;
  if (job.holds.needs_operator()) return WaitReason::HeldByOperator;
  if (job.holds.by_user) return WaitReason::HeldByUser;
  if (job.holds.by_platform) return WaitReason::Platform;
  const DependencyStatus dependencies = job.dependencies->status();
  if (dependencies == DependencyStatus::Failed) return WaitReason::DependencyNeverSatisfied;
  if (dependencies == DependencyStatus::Unfulfilled) return WaitReason::Dependency;
  if (job.not_before > now) return WaitReason::BeginTime;
  return record.queueing == Queueing::Throttled ? WaitReason::ArrayThrottle : WaitReason::None;
}

}  // namespace gangway::cluster
