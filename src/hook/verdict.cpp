#include "hook/verdict.h"

namespace gangway::hook {
namespace {

template <class Field, class Value>
void set_if(Field& field, const std::optional<Value>& value) {
  if (value) field = *value;  // NOLINT(*-optional-value-conversion): only some fields are optional
}

// The core refuses some changes even where they change nothing.
template <class Value, class Present>
void change_if_other(std::optional<Value>& change, const std::optional<Value>& wanted,
                     const Present& present) {
  if (wanted && *wanted != present) change = wanted;
}

void amend_groups(std::vector<Group>& groups, const Amendment& amendment) {
  for (Group& group : groups) {
    set_if(group.constraint, amendment.constraint);
    if (amendment.exclusive && *amendment.exclusive != (group.sharing == Sharing::Exclusive))
      group.sharing = *amendment.exclusive ? Sharing::Exclusive : Sharing::Shared;
  }
}

// The core refuses those that make no sense.
std::optional<Duration> limit_after(const Job& job, const JobChanges& changes) {
  if (!changes.time_limit_change) return changes.time_limit;
  const Duration limit = job.terms->time_limit;
  return *changes.time_limit_change >= kUnlimited - limit ? kUnlimited : limit + *changes.time_limit_change;
}

template <class Part>
bool same(const Shared<Part>& one, const Shared<Part>& other) {
  return one.shares_with(other) || *one == *other;
}

}  // namespace

Job job_as_asked(const User& owner, const JobSpec& spec) {
  Job job{.kind = spec.kind,
          .holds = {.by_user = spec.held},
          .name = spec.name,
          .user = owner,
          .request = spec.request,
          .program = spec.program,
          .rules = spec.rules};
  if (!spec.array_indices.empty()) {
    job.array = ArrayPart{.throttle = spec.array_throttle,
                          .count = static_cast<std::uint32_t>(spec.array_indices.size())};
  }
  return job;
}

Job job_as_asked(Job job, const JobChanges& changes) {
  set_if(job.name, changes.name);
  job.program.edit([&](Program& program) {
    set_if(program.comment, changes.comment);
    set_if(program.work_dir, changes.work_dir);
  });
  job.rules.edit([&](Rules& rules) { set_if(rules.may_requeue, changes.may_requeue); });
  if (job.array.is_set())
    job.array.edit([&](ArrayPart& part) { set_if(part.throttle, changes.array_throttle); });
  if (changes.priority) job.holds = {.by_user = *changes.priority == 0};
  job.request.edit([&](Request& request) {
    // The start has settled what the request left open.
    if (job.state != State::Pending) request.time_limit = job.terms->time_limit;
    set_if(request.time_limit, limit_after(job, changes));
    if (!changes.partitions.empty()) request.partitions = changes.partitions;
    if (!changes.groups.empty()) request.groups = changes.groups;
    set_if(request.account, changes.account);
    set_if(request.priority_class, changes.priority_class);
    set_if(request.reservation, changes.reservation);
    set_if(request.nice, changes.nice);
    set_if(request.pools, changes.pools);
  });
  return job;
}

bool look_alike(const Job& one, const Job& other) {
  return submission_id(one) == submission_id(other) &&
         (one.state == State::Pending) == (other.state == State::Pending) && one.name == other.name &&
         one.holds.any() == other.holds.any() && same(one.request, other.request) &&
         same(one.terms, other.terms) && same(one.program, other.program) && same(one.rules, other.rules);
}

void amend(JobSpec& spec, const Amendment& amendment) {
  set_if(spec.name, amendment.name);
  set_if(spec.program.comment, amendment.comment);
  set_if(spec.rules.may_requeue, amendment.may_requeue);
  set_if(spec.held, amendment.held);
  if (!spec.array_indices.empty()) set_if(spec.array_throttle, amendment.array_throttle);
  Request& request = spec.request;
  set_if(request.time_limit, amendment.time_limit);
  set_if(request.partitions, amendment.partitions);
  set_if(request.account, amendment.account);
  set_if(request.priority_class, amendment.priority_class);
  set_if(request.reservation, amendment.reservation);
  set_if(request.nice, amendment.nice);
  amend_groups(request.groups, amendment);
}

JobChanges amended(JobChanges changes, const Job& asked, const Amendment& amendment) {
  const Request& request = *asked.request;
  change_if_other(changes.name, amendment.name, asked.name);
  change_if_other(changes.comment, amendment.comment, asked.program->comment);
  change_if_other(changes.may_requeue, amendment.may_requeue, asked.rules->may_requeue);
  if (asked.array.is_set())
    change_if_other(changes.array_throttle, amendment.array_throttle, asked.array->throttle);
  if (amendment.time_limit && amendment.time_limit != request.time_limit) {
    changes.time_limit = amendment.time_limit;
    changes.time_limit_change.reset();
  }
  if (asked.state != State::Pending) return changes;
  if (amendment.partitions && *amendment.partitions != request.partitions)
    changes.partitions = *amendment.partitions;
  change_if_other(changes.account, amendment.account, request.account);
  change_if_other(changes.priority_class, amendment.priority_class, request.priority_class);
  change_if_other(changes.reservation, amendment.reservation, request.reservation);
  change_if_other(changes.nice, amendment.nice, request.nice);
  if (amendment.held.value_or(false) && !asked.holds.any()) changes.priority = 0;
  std::vector<Group> groups = request.groups;
  amend_groups(groups, amendment);
  if (groups != request.groups) changes.groups = std::move(groups);
  return changes;
}

}  // namespace gangway::hook
