// The checks that are made as things happen.

#include "faults/audit.h"

#include <algorithm>

#include "faults/messages.h"

namespace gangway::faults {
namespace {

void count_state(State state) {
  switch (state) {
    case State::Suspended: return world().count(Case::Suspended);
    case State::Completed: return world().count(Case::Completed);
    case State::Cancelled: return world().count(Case::Cancelled);
    case State::TimedOut: return world().count(Case::TimedOut);
    case State::Requeued: return world().count(Case::Requeued);
    case State::Preempted: return world().count(Case::Preempted);
    case State::NodeFailed: return world().count(Case::NodeFailed);
    default: return;
  }
}

bool is_over_or_ending(const Job* job) { return job->state >= State::Completing; }

}  // namespace

const Submission& Audit::submission_of(const Job& job) const {
  return submissions.at(parse_number<std::size_t>(std::string_view{job.name}.substr(1)).value());
}

std::vector<const Job*> Audit::latest_rows(const Submission& job) const {
  std::vector<const Job*> rows;
  for (const auto& [key, row] : jobs_) {
    if (row.name != job.spec.name) continue;
    if (!rows.empty() && rows.back()->id == row.id) rows.pop_back();
    rows.push_back(&row);
  }
  return rows;
}

JobId Audit::id_of(const Submission& job) const {
  const std::vector<const Job*> rows = latest_rows(job);
  return rows.empty() ? JobId{} : submission_id(*rows.front());
}

void Audit::stored(const store::Batch& batch) {
  std::vector<const Job*> begun;
  for (const Changes& changes : batch.changes) {
    for (const Job& row : changes.jobs) {
      const auto before = jobs_.find({row.id, row.attempt});
      if (row.run.is_set() && (before == jobs_.end() || !before->second.run.is_set())) begun.push_back(&row);
      take_row(row);
    }
    for (const Step& step : changes.steps) {
      world().trace("stores step {} as {}", label(step.key), state_name(step.state));
      steps_.insert_or_assign(step.key, step);
      check_released(step);
    }
    for (const Node& node : changes.nodes) nodes_.insert_or_assign(node.spec.name, node);
  }
  for (const Job* job : begun) check_start(*job);
  if (!begun.empty()) check_stored_room();
}

void Audit::take_row(const Job& row) {
  if (world().traces) {
    world().trace("stores {} ({}.{}, {}) as {} {} {}", job_label(row), number(row.id), row.attempt, row.name,
                  state_name(row.state), join(node_names(row.run->slots), ","), row.outcome->detail);
  }
  const auto [entry, is_new] = jobs_.try_emplace({row.id, row.attempt}, row);
  const Job& before = entry->second;
  world().expect(before.name == row.name, "{} and {} have the id {}", before.name, row.name, number(row.id));
  world().expect(!has_ended(before.state) || before.state == row.state, "job {} was {}, and is {}",
                 number(row.id), state_name(before.state), state_name(row.state));
  const Submission& job = submission_of(row);
  world().expect(!job.cancel_was_acknowledged || job.was_requeued || is_over_or_ending(&row),
                 "job {} is {} after it was cancelled", number(row.id), state_name(row.state));
  world().expect(may_lose_jobs || row.state != State::NodeFailed,
                 "job {} is given up though its node is well", number(row.id));
  if (is_new || before.state != row.state) count_state(row.state);
  if (row.state == State::Suspended || !row.run->stretches.empty()) ever_suspended_.insert(entry->first);
  entry->second = row;
}

void Audit::check_start(const Job& job) const {
  const Submission& asked = submission_of(job);
  world().expect(!asked.spec.held || asked.was_released, "job {} starts while held", number(job.id));
  if (job.run->slots.size() > 1) world().count(Case::WideJob);
  if (job.array.is_set()) {
    world().count(Case::ArrayTask);
    const std::uint32_t throttle = asked.spec.array_throttle;
    const auto running = std::ranges::count(latest_rows(asked), State::Running, &Job::state);
    world().expect(throttle == 0 || running <= throttle, "job {} is past its array's throttle",
                   number(job.id));
  }
  if (asked.depends_on == nullptr || asked.depends_on->was_requeued) return;
  world().count(Case::DependencyMet);
  const bool needs_success = asked.spec.dependencies.terms.front().kind == DependencyKind::Succeeded;
  for (const Job* target : latest_rows(*asked.depends_on)) {
    world().expect(needs_success ? target->state == State::Completed : has_ended(target->state),
                   "job {} starts though job {}, on which it depends, is {}", number(job.id),
                   number(target->id), state_name(target->state));
  }
}

// Only a node that was given up may still have it.
void Audit::check_released(const Step& step) const {
  if (step.outcome.state == State::NodeFailed) return;
  for (const Slot& slot : step.slots) {
    const auto run = runs_.find({step.key, slot.node});
    if (slot.released && run != runs_.end() && run->second.is_running)
      world().expect(false, "{} runs on {}, and the store says that it is over", label(step.key), slot.node);
  }
}

// A job that is ending lets go of each node as its steps there exit.
bool Audit::holds(const Job& job, const std::string& node) const {
  if (job.state != State::Completing) return holds_resources(job.state);
  for (auto step = steps_.lower_bound({job.id, job.attempt});
       step != steps_.end() && step->first.job == job.id; ++step) {
    const auto is_held = [&](const Slot& slot) { return slot.node == node && !slot.released; };
    if (std::ranges::any_of(step->second.slots, is_held)) return true;
  }
  return false;
}

void Audit::check_room(const std::string& node, const std::vector<const Job*>& jobs,
                       std::string_view where) const {
  IndexSet cpus;
  IndexSet gpus;
  std::uint64_t memory = 0;
  const Resources& capacity = nodes_.at(node).spec.capacity;
  for (const Job* job : jobs) {
    const auto slot = std::ranges::find(job->run->slots, node, &Slot::node);
    if (slot == job->run->slots.end()) continue;
    const auto take = [&](IndexSet& taken, const IndexSet& ids, Quantity all, std::string_view what) {
      world().expect((taken & ids).empty() && (ids.empty() || ids.back() < all.whole()),
                     "{}, job {} has a {} of {} that is not free", where, number(job->id), what, node);
      taken = taken | ids;
    };
    // A suspended job lends its CPUs, and an operator may resume it regardless.
    if (!ever_suspended_.contains({job->id, job->attempt})) take(cpus, slot->cpu_ids, capacity.cpus, "CPU");
    for (const DeviceIds& held : slot->device_ids) take(gpus, held.ids, capacity.devices_of(kGpu), "GPU");
    memory += slot->resources.memory.count;
  }
  world().expect(memory <= capacity.memory.count, "{}, jobs have more memory than {} has", where, node);
}

void Audit::check_stored_room() const {
  std::uint64_t licences_held = 0;
  for (const auto& [key, job] : jobs_) {
    if (holds_resources(job.state) && !job.request->pools.empty())
      licences_held += job.request->pools[0].count;
  }
  world().expect(licences_held <= licences, "jobs hold {} licences of {}", licences_held, licences);
  for (const auto& [name, node] : nodes_) {
    std::vector<const Job*> here;
    for (const auto& [key, job] : jobs_) {
      if (holds(job, name)) here.push_back(&job);
    }
    check_room(name, here, "in the store");
  }
}

void Audit::started(const std::string& node, const StepKey& key, const std::string& script) {
  const std::string name = label(key);
  world().trace("starts {}", name);
  world().count(key.step == kBatchStep || is_hook(key.step) ? Case::Start : Case::StepStart);
  world().expect(runs_.try_emplace({key, node}).second, "{} starts twice on {}", name, node);
  const auto step = steps_.find(key);
  if (step == steps_.end() || std::ranges::count(step->second.slots, node, &Slot::node) == 0)
    return world().expect(false, "{} starts on {}, and the store does not know of it", name, node);
  check_released(step->second);

  std::vector<const Job*> here;
  for (const auto& [place, run] : runs_) {
    if (!run.is_running || place.second != node) continue;
    const Job* job = &jobs_.at({place.first.job, place.first.attempt});
    if (!contains(here, job)) here.push_back(job);
  }
  check_room(node, here, "on the node");
  if (key.step != kBatchStep) return;

  const Job& job = jobs_.at({key.job, key.attempt});
  world().expect(script == job.name, "{} is {}, and runs the script of {}", name, job.name, script);
  const Submission& asked = submission_of(job);
  const auto times = std::ranges::count_if(runs_, [&](const auto& run) {
    return run.first.first.job == key.job && run.first.first.step == kBatchStep;
  });
  world().expect(times == 1 || *job.rules->may_requeue || job.rules->retries > 0,
                 "job {} must not run twice, and does", number(key.job));
  on_script(asked, key.job);
}

void Audit::exited(const std::string& node, const StepExited& exit) {
  runs_.at({exit.key, node}) = {.is_running = false, .exit = exit};
}

void Audit::processes_gone(const std::string& node) {
  for (auto& [place, run] : runs_) run.is_running = run.is_running && place.second != node;
}

void Audit::acknowledged(Submission& job, JobId id) const {
  world().trace("is told that {} is job {}", job.spec.name, number(id));
  job.acknowledged_as = id;
  world().expect(id_of(job) == id, "{} is acknowledged as job {}, which the store does not have",
                 job.spec.name, number(id));
}

void Audit::acknowledged(const Step& step) const {
  const auto stored = steps_.find(step.key);
  world().expect(stored != steps_.end() && stored->second.spec->name == step.spec->name,
                 "step {} is acknowledged, and the store does not have it", label(step.key));
}

void Audit::acknowledged_cancel(Submission& job) const {
  job.cancel_was_acknowledged = true;
  world().expect(job.was_requeued || std::ranges::all_of(latest_rows(job), is_over_or_ending),
                 "the cancellation of {} is acknowledged, and is not in the store", job.spec.name);
}

void Audit::told_of_end(const Submission& job, std::uint64_t tasks) const {
  const bool has_ended_in_store = std::ranges::all_of(latest_rows(job), has_ended, &Job::state);
  world().expect(job.was_requeued || has_ended_in_store, "a wait for {} returns before its end is stored",
                 job.spec.name);
  world().expect(tasks == std::max<std::uint64_t>(job.spec.array_indices.size(), 1),
                 "a wait for {} tells of {} tasks", job.spec.name, tasks);
}

}  // namespace gangway::faults
