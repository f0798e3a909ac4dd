#include "cluster/dependencies.h"

#include <fmt/core.h>

#include <algorithm>

#include "cluster/waiting.h"

namespace gangway::cluster {
namespace {

using Kind = DependencyKind;
using Status = DependencyStatus;

constexpr std::size_t kMostTerms = 100'000;

// How far a job, a task or a whole array has come.
struct Standing {
  // Also set for one that ended without running.
  std::optional<Instant> started;
  bool ended = false;
  // Empty where the store no longer knows.
  std::optional<bool> succeeded;
  // Known only of a single job that is still in memory.
  bool never_ran = false;
};

// An array's indices by their fate, whether it is in memory or was looked up.
struct ArrayFate {
  const IndexSet* all;
  const IndexSet* unfinished;
  const IndexSet* failed;
  Instant last_start;
};

const Fate* find_fate(const ClusterState& state, JobId id) {
  const auto found = state.fates.find(id);
  return found == state.fates.end() ? nullptr : &found->second;
}

std::optional<ArrayFate> find_array_fate(const ClusterState& state, JobId id) {
  static const IndexSet kNone;
  if (const Array* array = state.jobs.find_array(id)) {
    return ArrayFate{&array->indices, &array->unfinished, &array->failed, array->last_start};
  }
  const Fate* fate = find_fate(state, id);
  if (fate == nullptr || fate->indices.empty()) return std::nullopt;
  return ArrayFate{&fate->indices, &kNone, &fate->failed, fate->started};
}

Standing standing_of(const Job& job) {
  if (job.state == State::Pending || (job.run->is_preparing && !has_ended(job.state))) return {};
  return {job.run.is_set() ? job.run->start : job.outcome->end, has_ended(job.state),
          job.state == State::Completed, !job.run.is_set() && restart_count(job) == 0};
}

Standing standing_of_task(const ClusterState& state, JobId array_id, const ArrayFate& fate,
                          IndexSet::Index index) {
  if (const Array* array = state.jobs.find_array(array_id)) {
    const auto task = array->tasks.find(index);
    if (task != array->tasks.end()) return standing_of(state.jobs.find(task->second)->job);
  }
  if (fate.unfinished->contains(index)) return {};
  return {fate.last_start, true, !fate.failed->contains(index)};
}

Standing standing_of(const ClusterState& state, JobId target, std::optional<IndexSet::Index> index) {
  if (const auto fate = find_array_fate(state, target)) {
    if (index) return standing_of_task(state, target, *fate, *index);
    const Array* array = state.jobs.find_array(target);
    const bool all_started = array == nullptr || array->waiting == 0;
    return {all_started ? std::optional{fate->last_start} : std::nullopt, fate->unfinished->empty(),
            fate->failed->empty()};
  }
  if (const Record* record = state.jobs.find(target)) return standing_of(record->job);
  if (const Fate* fate = find_fate(state, target)) return {fate->started, true, fate->succeeded};
  return {Instant{}, true, std::nullopt};
}

// The target's indices that the job's own correspond to. With none, it waits for the target as a whole.
IndexSet counterparts(const ClusterState& state, const Job& job, const Dependency& term) {
  if (term.kind != Kind::SameIndexSucceeded || term.index || !job.array.is_set()) return {};
  const auto fate = find_array_fate(state, term.target);
  return fate ? job.array->indices & *fate->all : IndexSet{};
}

Status judge_ending(Kind kind, const Standing& standing) {
  if (!standing.ended) return Status::Unfulfilled;
  if (kind == Kind::Ended) return Status::Met;
  return standing.succeeded == (kind != Kind::Failed) ? Status::Met : Status::Failed;
}

// A range's counterparts share one fate by now, so the first speaks for all.
Dependency judged(ClusterState& state, const Job& job, Dependency term) {
  if (term.kind == Kind::Singleton) {
    if (state.jobs.is_first_of_name(job)) term.status = Status::Met;
    return term;
  }
  if (term.due == Instant{}) {
    const IndexSet same = counterparts(state, job, term);
    const Standing standing = standing_of(state, term.target, same.empty() ? term.index : same.front());
    if (standing.never_ran && job.dependencies->targets_must_run) {
      term.status = Status::Failed;
    } else if (term.kind != Kind::Started) {
      term.status = judge_ending(term.kind, standing);
    } else if (standing.started) {
      term.due = std::max(after(*standing.started, term.delay), Instant{Duration{1}});
    }
  }
  if (term.due != Instant{} && term.due <= state.now) term.status = Status::Met;
  return term;
}

bool is_open(const Dependency& term) { return term.status == Status::Unfulfilled; }

template <class Visit>
void for_each_watch(const Job& job, const Visit& visit) {
  for (const Dependency& term : job.dependencies->terms) {
    if (!is_open(term) || term.kind == Kind::Singleton) continue;
    visit(Watch{term.target, term.index ? *term.index : Watch::kWhole, job.id});
    if (term.kind == Kind::SameIndexSucceeded && job.array.is_set()) {
      visit(Watch{term.target, job.array->is_task ? job.array->indices.front() : Watch::kEachTask, job.id});
    }
  }
}

bool awaits_turn(const Job& job) {
  return std::ranges::any_of(job.dependencies->terms, [](const Dependency& term) {
    return term.kind == Kind::Singleton && is_open(term);
  });
}

void wake_watchers(ClusterState& state, JobId target, std::uint64_t first, std::uint64_t last) {
  for (auto watch = state.watches.lower_bound({target, first, {}});
       watch != state.watches.end() && watch->target == target && watch->index <= last; ++watch) {
    unsettle(state, *state.jobs.find(watch->waiter));
  }
}

bool names(const Dependency& term, const Job& job) {
  if (term.index)
    return job.array.is_set() && term.target == job.array->array && job.array->indices.contains(*term.index);
  return term.target == job.id || term.target == submission_id(job);
}

// The waiting records that a term could be waiting for.
std::vector<const Job*> waiting_targets(const ClusterState& state, const Dependency& term) {
  std::vector<const Job*> jobs;
  const auto add = [&](JobId id) {
    const Record* record = state.jobs.find(id);
    if (record != nullptr && record->job.state == State::Pending && names(term, record->job))
      jobs.push_back(&record->job);
  };
  if (const Array* array = state.jobs.find_array(term.target)) {
    for (const JobId id : array->ranges) add(id);
    for (const auto& [index, id] : array->tasks) add(id);
  } else {
    add(term.target);
  }
  return jobs;
}

}  // namespace

std::vector<JobId> forgotten_targets(const ClusterState& state, const Dependencies& dependencies) {
  std::vector<JobId> ids;
  for (const Dependency& term : dependencies.terms) {
    if (term.target != JobId{} && term.target < state.jobs.next_id() &&
        state.jobs.find(term.target) == nullptr && state.jobs.find_array(term.target) == nullptr) {
      ids.push_back(term.target);
    }
  }
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

void remember_fates(ClusterState& state, const std::vector<Fate>& fates) {
  for (const Fate& fate : fates) state.fates.insert_or_assign(fate.id, fate);
}

Result<Dependencies> admit_dependencies(const ClusterState& state, Dependencies asked) {
  if (asked.terms.size() > kMostTerms) {
    return fail(Fault::TooLarge,
                fmt::format("it depends on {} jobs, and the most is {}", asked.terms.size(), kMostTerms),
                "make them an array and depend on that");
  }
  for (Dependency& term : asked.terms) {
    if (term.kind > Kind::Singleton || term.delay < Duration{})
      return fail(Fault::BadDependency, "a dependency is malformed");
    term = {.kind = term.kind, .target = term.target, .index = term.index, .delay = term.delay};
    if (term.kind == Kind::Singleton) continue;
    const auto array = find_array_fate(state, term.target);
    if (!array && state.jobs.find(term.target) == nullptr && find_fate(state, term.target) == nullptr) {
      return fail(Fault::BadDependency,
                  fmt::format("it depends on job {}, and there is no such job", number(term.target)),
                  "check the id");
    }
    if (term.index && (!array || !array->all->contains(*term.index))) {
      return fail(
          Fault::BadDependency,
          fmt::format("it depends on {0}_{1}, and job {0} has no task {1}", number(term.target), *term.index),
          "check the index");
    }
    term.target_is_array = array.has_value();
  }
  return asked;
}

Result<> check_no_cycle(const ClusterState& state, const Job& job, const Dependencies& dependencies) {
  std::vector<const Dependencies*> unvisited{&dependencies};
  std::set<JobId> seen;
  while (!unvisited.empty()) {
    const Dependencies& next = *unvisited.back();
    unvisited.pop_back();
    for (const Dependency& term : next.terms) {
      if (!is_open(term) || term.kind == Kind::Singleton) continue;
      if (names(term, job)) {
        return fail(Fault::CircularDependency, fmt::format("job {} would wait for itself", job_label(job)),
                    "drop one dependency of the circle");
      }
      for (const Job* target : waiting_targets(state, term)) {
        if (seen.insert(target->id).second) unvisited.push_back(&*target->dependencies);
      }
    }
  }
  return {};
}

bool split_by_corresponding_tasks(ClusterState& state, Record& record) {
  const Job& job = record.job;
  if (!job.array.is_set() || job.array->is_task) return false;
  for (const Dependency& term : job.dependencies->terms) {
    const IndexSet same = is_open(term) ? counterparts(state, job, term) : IndexSet{};
    if (same.empty()) continue;
    const ArrayFate target = *find_array_fate(state, term.target);
    const IndexSet ended = same - *target.unfinished;
    const IndexSet failed = ended & *target.failed;
    for (const IndexSet& part : {ended - failed, failed, job.array->indices - same}) {
      if (part.empty() || part.size() == job.array->indices.size()) continue;
      split_off(state, record, part);
      return true;
    }
  }
  return false;
}

void update_dependencies(ClusterState& state, Record& record) {
  if (record.job.dependencies->status() != Status::Unfulfilled) return;
  Dependencies updated = *record.job.dependencies;
  bool changed = false;
  for (Dependency& term : updated.terms) {
    if (!is_open(term)) continue;
    const Instant due = term.due;
    term = judged(state, record.job, term);
    changed = changed || !is_open(term) || term.due != due;
  }
  if (!changed) return;
  record.job.dependencies = std::move(updated);
  state.jobs.mark_unsaved(record);
}

void start_watching(ClusterState& state, Record& record) {
  record.watching = true;
  for_each_watch(record.job, [&](const Watch& watch) { state.watches.insert(watch); });
  if (awaits_turn(record.job)) ++state.singletons;
}

void stop_watching(ClusterState& state, Record& record) {
  if (!std::exchange(record.watching, false)) return;
  for_each_watch(record.job, [&](const Watch& watch) { state.watches.erase(watch); });
  if (awaits_turn(record.job)) --state.singletons;
}

void wake_dependents(ClusterState& state, const Job& job) {
  if (state.watches.empty()) return;
  if (!job.array.is_set() || job.id != job.array->array)
    wake_watchers(state, job.id, Watch::kWhole, Watch::kWhole);
  if (!job.array.is_set()) return;
  const ArrayPart& part = *job.array;
  wake_watchers(state, part.array, part.indices.front(), part.indices.back());
  if (has_ended(job.state)) wake_watchers(state, part.array, Watch::kEachTask, Watch::kEachTask);
  // Those that wait for the whole array care only for its last start and its last end.
  const Array& array = *state.jobs.find_array(part.array);
  const bool left_the_queue = !has_ended(job.state) || !job.run.is_set();
  if (array.unfinished.empty() || (array.waiting == 0 && left_the_queue)) {
    wake_watchers(state, part.array, Watch::kWhole, Watch::kWhole);
  }
}

void wake_namesakes(ClusterState& state, const Job& job) {
  if (state.singletons == 0) return;
  for (const JobId id : state.jobs.first_of_name(job)) {
    Record& record = *state.jobs.find(id);
    if (awaits_turn(record.job)) unsettle(state, record);
  }
}

}  // namespace gangway::cluster
