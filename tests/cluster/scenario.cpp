#include "cluster/scenario.h"

#include <algorithm>
#include <stdexcept>

#include "base/host_list.h"
#include "base/overloaded.h"

namespace gangway {

JobSpec spec_of(const Ask& ask) {
  Group group{.nodes = {ask.nodes, ask.nodes}, .per_task = {.cpus = Quantity::of(ask.cpus)}};
  if (ask.cpus == 0 && ask.nodes > 0) group.sharing = Sharing::Exclusive;
  if (ask.gpu_thousandths > 0) group.per_node.devices = {{"gpu", "", {ask.gpu_thousandths}}};
  JobSpec spec{.request = {.groups = {group},
                           .partitions = ask.partitions,
                           .account = ask.account,
                           .priority_class = ask.priority_class,
                           .time_limit = ask.limit}};
  if (ask.more) ask.more(spec);
  return spec;
}

Scenario::Scenario(const std::vector<Machine>& machines, Policy policy) : policy_{std::move(policy)} {
  for (const Machine& machine : machines) {
    for (std::uint32_t count = 0; count < machine.nodes; ++count) {
      NodeSpec& node = nodes_.emplace_back(
          NodeSpec{"n" + std::to_string(nodes_.size() + 1), {Quantity::of(machine.cpus), machine.memory}});
      if (machine.gpus > 0) node.capacity.devices = {{"gpu", machine.model, Quantity::of(machine.gpus)}};
    }
  }
  restart();
}

void Scenario::restart() {
  Snapshot snapshot = stored_;
  for (const auto& [id, job] : jobs_) snapshot.jobs.push_back(job);
  for (const auto& [key, step] : steps_) snapshot.steps.push_back(step);
  for (const JobId id : fates_needed(snapshot.jobs)) {
    Fate& fate = snapshot.fates.emplace_back(Fate{.id = id});
    for (const Job& job : snapshot.jobs) {
      if (job.array->array == id) fate.indices = fate.indices | job.array->indices;
    }
  }
  cluster_ = std::make_unique<Cluster>(policy_, std::move(snapshot), now_);
  for (const NodeSpec& node : nodes_) {
    NodeReport report{.spec = node};
    for (const auto& [key, process] : processes_) {
      if (process.node == node.name) report.running.push_back(key);
    }
    EXPECT_TRUE(cluster_->node_reported(report, now_));
  }
  settle();
}

void Scenario::store(const Changes& changes) {
  for (const Job& job : changes.jobs) {
    if (has_ended(job.state) && job.outcome->requeue) earlier_attempts.push_back(job);
    Job& known = jobs_[job.id];
    if (job.attempt >= known.attempt) known = job;
  }
  for (const Step& step : changes.steps) {
    steps_[step.key] = step;
    if (has_ended(step.state)) steps_.erase(step.key);
  }
  const auto upsert = [](auto& rows, const auto& more, const auto& key_of) {
    for (const auto& row : more) {
      std::erase_if(rows, [&](const auto& old) { return key_of(old) == key_of(row); });
      rows.push_back(row);
    }
  };
  upsert(stored_.nodes, changes.nodes, [](const Node& node) { return std::string_view{node.spec.name}; });
  for (const std::string& name : changes.removed_nodes)
    std::erase_if(stored_.nodes, [&](const Node& node) { return node.spec.name == name; });
  upsert(stored_.usage, changes.usage,
         [](const UsageRecord& row) { return std::tie(row.account, row.user); });
  upsert(stored_.histories, changes.histories,
         [](const RunHistory& row) { return std::string_view{row.user}; });
  stored_.additions = changes.additions.value_or(stored_.additions);
  stored_.next_job = changes.next_job;
}

void Scenario::obey(const Effect& effect) {
  std::visit(
      Overloaded{[&](const LaunchStep& launch) {
                   const Duration left = std::min(run_times_.at(submission_id(launch.job)), launch.time_left);
                   processes_.try_emplace(launch.step.key, Process{effect.node, left, after(now_, left)});
                 },
                 [&](const StopStep& stop) { exit(stop.key, {.signal = 15}, stop.cause); },
                 [&](const SignalStep& signal) { signals.emplace_back(signal.key.job, signal.signal); },
                 [&](const AdjustStep& adjust) {
                   const auto found = processes_.find(adjust.key);
                   if (found == processes_.end()) return;
                   Process& process = found->second;
                   if (process.ends != kNever) process.left = process.ends - now_;
                   process.ends = adjust.suspended ? kNever : after(now_, process.left);
                 },
                 [](const auto& /*needs no answer*/) {}},
      effect.order);
}

void Scenario::exit(const StepKey& key, ExitStatus status, StopCause cause) {
  if (const auto process = processes_.extract(key))
    cluster_->step_exited(process.mapped().node,
                          {.key = process.key(), .exit = status, .end = now_, .stopped_for = cause}, now_);
}

void Scenario::settle() {
  for (int rounds = 0;; ++rounds) {
    if (rounds == 10'000) throw std::runtime_error{"the core does not come to rest"};
    if (cluster_->next_tick() <= now_) cluster_->tick(now_);
    const Outbox outbox = cluster_->take_outbox();
    store(outbox.changes);
    machine_orders.insert(machine_orders.end(), outbox.machine_orders.begin(), outbox.machine_orders.end());
    for (const Effect& effect : outbox.effects) obey(effect);
    if (outbox.effects.empty() && cluster_->next_tick() > now_) break;
  }
  if (on_rest) on_rest();
}

Result<JobId> Scenario::try_submit(const Caller& caller, JobSpec spec, Duration runs) {
  const auto admitted = cluster_->apply(caller, SubmitJob{std::move(spec)}, {}, now_);
  if (!admitted) return fail(admitted.error());
  run_times_[admitted->id] = runs;
  settle();
  return admitted->id;
}

JobId Scenario::submit(const Ask& ask) {
  const Result<JobId> id = try_submit(ask);
  if (!id) throw std::runtime_error{id.error().text()};
  return *id;
}

void Scenario::finish(JobId id, std::uint32_t code) {
  exit({id, job(id).attempt, kBatchStep}, {.code = code}, StopCause::None);
  settle();
}

Result<> Scenario::control(JobId id, JobAction action, const Caller& caller) {
  const auto controlled =
      cluster_->apply(caller, ControlJobs{{.jobs = {{.id = id}}}, std::move(action)}, {}, now_).value();
  settle();
  return controlled.failures.empty() ? Result<>{} : fail(controlled.failures.front().error);
}

Result<> Scenario::edit(EditPolicy command, const Caller& caller) {
  command.revision = stored_.additions.revision;
  const auto done = cluster_->apply(caller, std::move(command), now_);
  settle();
  return done ? Result<>{} : fail(done.error());
}

void Scenario::set_node(const std::string& name, NodeAction action) {
  cluster_->apply(kRoot, ControlNodes{{name}, action}, now_).value();
  settle();
}

void Scenario::set_policy(Policy policy) {
  cluster_->set_policy(policy_ = std::move(policy), now_);
  settle();
}

void Scenario::advance(Duration length) {
  for (const Instant until = now_ + length; now_ < until;) {
    now_ = std::min(until, cluster_->next_tick());
    for (const auto& [key, process] : processes_) now_ = std::min(now_, process.ends);
    cluster_->advance_to(now_);
    std::vector<StepKey> due;
    for (const auto& [key, process] : processes_) {
      if (process.ends == now_) due.push_back(key);
    }
    for (const StepKey& key : due) exit(key, {}, StopCause::None);
    settle();
  }
}

std::string Scenario::nodes(JobId id) const { return fold_host_list(node_names(job(id).run->slots)); }

}  // namespace gangway
