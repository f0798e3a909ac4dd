#include "cluster/job_update.h"

#include <algorithm>

#include "cluster/admission.h"
#include "cluster/attempts.h"
#include "cluster/authority.h"
#include "cluster/dependencies.h"
#include "cluster/queries.h"
#include "cluster/reserved_jobs.h"
#include "cluster/rivals.h"
#include "cluster/waiting.h"

namespace gangway::cluster {
namespace {

template <class T>
void set_if(T& field, const std::optional<T>& value) {
  if (value) field = *value;
}

bool changes_request(const JobChanges& changes) {
  return changes.min_time || !changes.partitions.empty() || !changes.groups.empty() || changes.account ||
         changes.priority_class || changes.reservation || changes.nice || changes.pools;
}

bool needs_waiting_job(const JobChanges& changes) {
  return changes_request(changes) || changes.not_before || changes.deadline || changes.dependencies ||
         changes.work_dir || changes.input || changes.output || changes.error || changes.expected_run;
}

Result<std::optional<Duration>> new_time_limit(const Job& job, const JobChanges& changes) {
  std::optional<Duration> limit = changes.time_limit;
  if (changes.time_limit_change) {
    if (job.terms->time_limit == kUnlimited) {
      return fail(Fault::TimeLimitTooLong, "it has no time limit to add to or take from",
                  "give the whole limit");
    }
    if (auto sane =
            check_length(std::chrono::abs(std::max(*changes.time_limit_change, -kUnlimited)), "change");
        !sane) {
      return fail(sane.error());
    }
    limit = *changes.time_limit_change == kUnlimited ? kUnlimited
                                                     : job.terms->time_limit + *changes.time_limit_change;
  }
  if (auto sane = check_length(limit.value_or(kUnlimited), "time limit"); !sane) return fail(sane.error());
  return limit;
}

Result<> check_rights(const ClusterState& state, const Caller& caller, const Job& job,
                      const JobChanges& changes, std::optional<Duration> time_limit) {
  if (time_limit && job.state != State::Pending && *time_limit > job.terms->time_limit) {
    return require_operator(state, caller, "give a running job more time");
  }
  const Duration cpu_time = job.rules->cpu_time;
  if (changes.cpu_time && job.state != State::Pending && cpu_time != Duration{} &&
      (*changes.cpu_time > cpu_time || *changes.cpu_time == Duration{})) {
    return require_operator(state, caller, "give a running job more CPU time");
  }
  if (changes.nice && *changes.nice < std::min(job.request->nice, 0)) {
    return require_operator(state, caller, "give a negative nice value");
  }
  if (changes.priority.value_or(0) != 0) return require_operator(state, caller, "set a job's priority");
  return {};
}

void change_description(Job& job, const JobChanges& changes) {
  set_if(job.name, changes.name);
  job.program.edit([&](Program& program) {
    set_if(program.comment, changes.comment);
    set_if(program.work_dir, changes.work_dir);
    set_if(program.input, changes.input);
    set_if(program.output, changes.output);
    set_if(program.error, changes.error);
  });
  set_record_entries(job, changes.record);
  job.rules.edit([&](Rules& rules) {
    if (changes.may_requeue && job.kind == JobKind::Batch) rules.may_requeue = changes.may_requeue;
    set_if(rules.deadline, changes.deadline);
    set_if(rules.cpu_time, changes.cpu_time);
    set_if(rules.expected_run, changes.expected_run);
    set_if(rules.reserves_its_nodes, changes.reserves_its_nodes);
  });
  set_if(job.predicted, changes.expected_run);
  set_if(job.not_before, changes.not_before);
}

void change_priority(Job& job, bool by_operator, std::uint32_t priority) {
  if (priority != 0) {
    job.fixed_priority = priority;
    job.holds = {};
  } else {
    (by_operator ? job.holds.by_operator : job.holds.by_user) = true;
  }
}

Dependencies joined(Dependencies own, const Dependencies& more) {
  own.terms.insert(own.terms.end(), more.terms.begin(), more.terms.end());
  own.awaited -= static_cast<std::uint32_t>(std::min<std::size_t>(own.awaited, more.terms.size()));
  return own;
}

void change_request(Request& request, const JobChanges& changes, std::optional<Duration> time_limit) {
  if (time_limit) request.time_limit = time_limit;
  if (changes.min_time) request.min_time = changes.min_time;
  if (!changes.partitions.empty()) request.partitions = changes.partitions;
  if (!changes.groups.empty()) request.groups = changes.groups;
  set_if(request.account, changes.account);
  set_if(request.priority_class, changes.priority_class);
  set_if(request.reservation, changes.reservation);
  set_if(request.nice, changes.nice);
  set_if(request.pools, changes.pools);
}

}  // namespace

Result<Job> with_changes(ClusterState& state, const Caller& caller, Job job, const JobChanges& changes) {
  const bool waits = job.state == State::Pending;
  if (!waits && needs_waiting_job(changes))
    return fail(Fault::JobNotPending, "that can be changed only while the job waits");
  if (changes.array_throttle && !job.array.is_set()) return fail(Fault::BadArray, "it is not an array");
  const auto time_limit = new_time_limit(job, changes);
  if (!time_limit) return fail(time_limit.error());
  if (*time_limit && job.state == State::Completing) return fail(Fault::JobEnded, "it is ending");
  const Result<> allowed =
      check_rights(state, caller, job, changes, *time_limit)
          .and_then([&] { return check_name(changes.name.value_or("")); })
          .and_then([&] {
            return check_times_given(state, caller, changes.cpu_time.value_or(Duration{}),
                                     changes.expected_run.value_or(Duration{}));
          });
  if (!allowed) return fail(allowed.error());

  change_description(job, changes);
  if (changes.priority)
    change_priority(job, !owns(caller, *job.user) && is_operator(state, caller), *changes.priority);
  if (changes.dependencies) {
    auto dependencies = admit_dependencies(state, *changes.dependencies);
    if (!dependencies) return fail(dependencies.error());
    if (auto open = check_no_cycle(state, job, *dependencies); !open) return fail(open.error());
    if (changes.adds_dependencies) *dependencies = joined(*job.dependencies, *dependencies);
    if (changes.adds_dependencies) dependencies->rivals = changes.dependencies->rivals;
    if (auto known = admit_rivals(state, job, *dependencies); !known) return fail(known.error());
    const bool has_none =
        dependencies->terms.empty() && dependencies->awaited == 0 && dependencies->rivals.empty();
    job.dependencies = has_none ? Shared<Dependencies>{} : std::move(*dependencies);
  }
  if (*time_limit || changes_request(changes)) {
    job.request.edit([&](Request& request) { change_request(request, changes, *time_limit); });
    if (!waits) {
      job.terms.edit([&](Terms& terms) { terms.time_limit = **time_limit; });
    } else if (auto admitted = admit(state, caller, job); !admitted) {
      return fail(admitted.error());
    }
  }
  if (changes.reserves_its_nodes.value_or(false)) {
    if (auto may = check_may_reserve(state, caller, job); !may) return fail(may.error());
  }
  state.jobs.intern(job);
  return job;
}

void set_record_entries(Job& job, const DialectRecord& entries) {
  job.program.edit([&](Program& program) {
    for (const DialectRecord::Entry& entry : entries.entries) program.record.set(entry.key, entry.value);
  });
}

void replace_job(ClusterState& state, Record& record, Job changed) {
  const Job before = record.job;
  changed.id = before.id;
  changed.array = before.array;
  change_job(state, record, [&](Job& job) { job = std::move(changed); });
  if (before.name != record.job.name) wake_namesakes(state, before);
  if (before.dependencies->rivals != record.job.dependencies->rivals) link_rivals(state, record.job);
  if (!holds_resources(before.state)) return;
  if (before.terms->time_limit != record.job.terms->time_limit ||
      before.rules->cpu_time != record.job.rules->cpu_time)
    retime(state, record);
  if (record.job.rules->reserves_its_nodes) reserve_nodes_of(state, record);
}

void set_throttle(ClusterState& state, JobId array, std::uint32_t throttle) {
  // Each record of the array is updated in turn, and the first has done it for all.
  if (std::exchange(state.jobs.array(array).throttle_set, throttle) == throttle) return;
  for (const Record* member : records_named(state, {.id = array})) {
    change_job(state, *state.jobs.find(member->job.id),
               [&](Job& job) { job.array.edit([&](ArrayPart& part) { part.throttle = throttle; }); });
  }
}

}  // namespace gangway::cluster
