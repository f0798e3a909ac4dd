// The checks that are made when all has ended.

#include <algorithm>

#include "faults/audit.h"
#include "faults/messages.h"

namespace gangway::faults {

std::string Audit::unfinished() const {
  for (const auto& [key, job] : jobs_) {
    if (!has_ended(job.state)) return fmt::format("job {} is {}", number(job.id), state_name(job.state));
  }
  for (const auto& [key, step] : steps_) {
    if (!has_ended(step.state)) return fmt::format("step {} is {}", label(key), state_name(step.state));
  }
  return {};
}

void Audit::close_books(const Snapshot& stored) const {
  std::size_t records = 0;
  for (const Submission& job : submissions) {
    check_records(job);
    records += latest_rows(job).size();
  }
  world().expect(stored.jobs.size() == records && stored.steps.empty(),
                 "the store gives back {} jobs of {}, and {} running steps", stored.jobs.size(), records,
                 stored.steps.size());
  for (const Job& job : stored.jobs) check_ending(job);
  std::set<std::string> step_names;
  for (const auto& [key, step] : steps_) {
    if (is_hook(key.step)) continue;
    check_step(step);
    world().expect(key.step == kBatchStep || step_names.insert(step.spec->name).second,
                   "one srun has made two steps named {}", step.spec->name);
  }
  check_usage(stored);
}

void Audit::check_records(const Submission& job) const {
  const std::vector<const Job*> rows = latest_rows(job);
  const std::string& name = job.spec.name;
  if (rows.empty()) return world().expect(!job.acknowledged_as, "{} was acknowledged, and is lost", name);
  world().expect(!job.was_refused, "{} was refused, and exists", name);
  IndexSet indices;
  for (const Job* row : rows) {
    world().expect(submission_id(*row) == id_of(job), "one submission of {} has made two jobs", name);
    world().expect((indices & row->array->indices).empty(), "{} has a task twice", name);
    indices = indices | row->array->indices;
  }
  world().expect(indices == job.spec.array_indices, "{} has the tasks {}", name, indices.to_string());
}

// Of its last attempt.
void Audit::check_ending(const Job& job) const {
  const Submission& asked = submission_of(job);
  if (job.kind != JobKind::Batch || asked.was_disturbed) return;
  const Work& work = asked.work;
  const State own = work.length > *asked.spec.request.time_limit || work.length >= 1h ? State::TimedOut
                    : work.exit_code == 0                                             ? State::Completed
                                                                                      : State::Failed;
  const auto has_failed = [](const Job* target) { return target->state != State::Completed; };
  const bool is_excused =
      (job.state == State::NodeFailed && !*job.rules->may_requeue) ||
      (job.state == State::TimedOut && may_time_out) || (job.state == State::Preempted && may_preempt) ||
      (job.state == State::Cancelled && asked.depends_on != nullptr && !job.run.is_set() &&
       (asked.depends_on->was_requeued || std::ranges::any_of(latest_rows(*asked.depends_on), has_failed)));
  if (is_excused) return;
  world().expect(job.state == own && (own == State::TimedOut || job.outcome->exit.code == work.exit_code),
                 "job {} should be {} with code {}, and is {} with {}", number(job.id), state_name(own),
                 work.exit_code, state_name(job.state), job.outcome->exit.shell_code());
  world().expect(own == State::TimedOut || steps_.contains({job.id, job.attempt, kBatchStep}),
                 "job {} is {}, and its script never ran", number(job.id), state_name(job.state));
}

void Audit::check_step(const Step& step) const {
  if (step.state == State::NodeFailed) return;
  Duration cpu_time{};
  std::uint32_t code = 0;
  std::size_t exits = 0;
  for (const Slot& slot : step.slots) {
    const auto run = runs_.find({step.key, slot.node});
    if (run == runs_.end()) continue;
    const StepExited exit = run->second.exit.value_or(StepExited{.lost = true});
    world().expect(!exit.lost, "{} was lost on {}, and is {}", label(step.key), slot.node,
                   state_name(step.state));
    cpu_time += exit.usage.user_cpu;
    code = std::max(code, exit.exit.shell_code());
    ++exits;
  }
  world().expect(cpu_time == step.outcome.usage.user_cpu, "{} used {} ms of CPU time, and is charged {}",
                 label(step.key), cpu_time.count(), step.outcome.usage.user_cpu.count());
  if (step.state != State::Completed && step.state != State::Failed) return;
  world().expect(exits == step.slots.size() && code == step.outcome.exit.shell_code(),
                 "{} is {} with code {}, and ran on {} nodes to code {}", label(step.key),
                 state_name(step.state), step.outcome.exit.shell_code(), exits, code);
}

void Audit::check_usage(const Snapshot& stored) const {
  std::map<std::string, std::int64_t> owed;
  for (const auto& [key, job] : jobs_) {
    if (!job.run.is_set()) continue;
    const Duration held = job.outcome->end - job.run->start - job.run->suspended_for;
    owed[job.user->name] += total_resources(job.run->slots).cpus.whole() * std::max(held, 0ms).count();
    Duration cpu_time{};
    for (const auto& [step_key, step] : steps_) {
      if (AttemptKey{step_key.job, step_key.attempt} == key && !is_hook(step_key.step))
        cpu_time += step.outcome.usage.user_cpu;
    }
    world().expect(cpu_time == job.outcome->usage.user_cpu,
                   "the steps of job {} used {} ms, and it is charged {}", number(job.id), cpu_time.count(),
                   job.outcome->usage.user_cpu.count());
  }
  std::map<std::string, std::int64_t> billed;
  for (const UsageRecord& usage : stored.usage) billed[usage.user] += usage.total;
  for (const auto& [user, amount] : billed) owed.try_emplace(user);
  for (const auto& [user, amount] : owed)
    world().expect(billed[user] == amount, "user {} held {} CPU ms, and is billed {}", user, amount,
                   billed[user]);
}

}  // namespace gangway::faults
