#include "agent/step_book.h"

#include <fmt/core.h>

#include "agent/hook_plan.h"
#include "agent/login_plan.h"
#include "agent/pbs_plan.h"
#include "base/overloaded.h"
#include "model/early_opening.h"
#include "os/clock.h"

namespace gangway::agent {
namespace {

// A script that no job holds is kept a moment for the next job, which often has the same.
constexpr Duration kBetweenSweeps = std::chrono::seconds{1};
constexpr std::size_t kMostUnheldScripts = 64;
constexpr Duration kWaitWorthTelling{500};

LaunchStep& launch_in(wire::Order& order) { return std::get<LaunchStep>(order.order); }

}  // namespace

StepBook::StepBook(net::Loop& loop, KeeperLink& keeper, Machine& machine, HealthMonitor& health,
                   const LaunchSite& site, std::function<void(const StepExited&)> on_exit)
    : keeper_{keeper},
      machine_{machine},
      health_{health},
      site_{site},
      on_exit_{std::move(on_exit)},
      scripts_{site.spool + "/scripts"},
      sweep_{loop},
      users_{loop, site.rules.execution.user_cache, [this] { launch_waiting(); }} {}

void StepBook::start_from(wire::Inventory inventory) {
  spool_id_ = std::move(inventory.spool_id);
  scripts_.adopt(inventory.running);
  running_.clear();
  exited_.clear();
  for (wire::KeptStep& step : inventory.running) running_[step.key] = std::move(step.spooled_script);
  for (StepExited& exit : inventory.exited) {
    if (is_hook(exit.key.step)) judge_hook(exit, site_);
    exited_[exit.key] = exit;
  }
  open_jobs_ = {inventory.open_jobs.begin(), inventory.open_jobs.end()};
  // A job with no step here outlives a keeper.
  for (const auto& [key, job] : opened_) {
    if (open_jobs_.insert(key).second) keeper_.send(job);
  }
}

NodeReport StepBook::report(const NodeSpec& spec) const {
  NodeReport report{.spec = spec, .spool_id = spool_id_};
  for (const auto& [key, waiting] : waiting_) report.running.push_back(key);
  for (const auto& [key, script] : running_) report.running.push_back(key);
  for (const auto& [key, exit] : exited_) report.exited.push_back(exit);
  for (const auto& [key, later_orders] : checking_) report.running.push_back(key);
  report.open_jobs.assign(open_jobs_.begin(), open_jobs_.end());
  return report;
}

void StepBook::obey(wire::Order order) {
  std::visit(Overloaded{
                 [&](const LaunchStep&) { admit(std::move(order)); },
                 [&](const StopStep& stop) {
                   // The keeper answers for a step that it never had with an exit.
                   waiting_.erase(stop.key);
                   checking_.erase(stop.key);
                   if (!exited_.contains(stop.key)) running_.try_emplace(stop.key);
                   keeper_.send(stop);
                 },
                 [&](const SignalStep& signal) { pass_on(signal.key, signal); },
                 [&](const AdjustStep& adjust) { pass_on(adjust.key, adjust); },
                 [&](const ForgetStep& done) { forget(done); },
                 [&](const CloseJob& close) {
                   open_jobs_.erase(close);
                   opened_.erase(close);
                   keeper_.send(close);
                 },
                 [](const RollNode&) {},
             },
             order.order);
}

void StepBook::forget(const ForgetStep& order) {
  const auto exit = exited_.extract(order.key);
  // What a hook printed as it failed stays, for the administrator.
  if (exit && is_hook(order.key.step) && exit.mapped().node_fault.empty())
    remove_hook_output(order.key, site_);
  if (order.key.step == kBatchStep || is_hook(order.key.step)) return keeper_.send_unhurried(order);
  // The step's client waits for this.
  keeper_.send(order);
}

void StepBook::pass_on(const StepKey& key, wire::ToKeeper order) {
  // A hook keeps to its own clock.
  if (is_hook(key.step)) return;
  if (const auto waiting = waiting_.find(key); waiting != waiting_.end()) {
    waiting->second.later_orders.push_back(std::move(order));
  } else if (const auto checked = checking_.find(key); checked != checking_.end()) {
    checked->second.push_back(std::move(order));
  } else {
    keeper_.send(order);
  }
}

void StepBook::admit(wire::Order order) {
  const StepKey key = launch_in(order).step.key;
  if (waiting_.contains(key) || running_.contains(key) || exited_.contains(key) || checking_.contains(key))
    return;
  if (key.step == kPrologStep) return prepare(launch_in(order));
  if (key.step == kEpilogStep) return run_hook(launch_in(order));
  if (key.step == kBatchStep && health_.last_result() != "") {
    checking_.try_emplace(key);
    return health_.check_for_job([this, key, order = std::move(order)](const std::string& fault) {
      end_check(key, [&] { fault.empty() ? admit_script(order) : turn_down(key, fault); });
    });
  }
  key.step == kBatchStep ? admit_script(std::move(order)) : admit_users_step(std::move(order));
}

void StepBook::admit_script(wire::Order order) {
  const auto kept = std::make_shared<wire::Order>(std::move(order));
  check_devices(launch_in(*kept), [this, kept] { admit_users_step(std::move(*kept)); });
}

void StepBook::check_devices(const LaunchStep& order, std::function<void()> then) {
  const StepKey key = order.step.key;
  checking_.try_emplace(key);
  machine_.check_devices(order, [this, key, then = std::move(then)](const std::string& fault) {
    end_check(key, [&] { fault.empty() ? then() : turn_down(key, fault, true); });
  });
}

void StepBook::end_check(const StepKey& key, const std::function<void()>& then) {
  auto checked = checking_.extract(key);
  if (!checked) return;
  then();
  for (wire::ToKeeper& later : checked.mapped()) pass_on(key, std::move(later));
}

void StepBook::admit_users_step(wire::Order order) {
  const StepKey key = launch_in(order).step.key;
  const User& owner = *launch_in(order).job.user;
  if (key.step == kBatchStep) {
    if (const std::string fault = health_.check_quickly(); !fault.empty()) return turn_down(key, fault);
  } else {
    open_job(launch_in(order));
  }
  if (!owner.uid || !owner.gid) {
    running_.try_emplace(key);
    keeper_.send(plan_refusal(launch_in(order), fmt::format("user {} has no uid", owner.name)));
  } else if (const LocalUser* user = users_.find(owner)) {
    launch(order, *user);
  } else {
    waiting_.emplace(key, Waiting{.order = std::move(order), .since = os::monotonic_now()});
  }
}

void StepBook::open_job(const LaunchStep& order) {
  const CloseJob key{order.job.id, order.job.attempt};
  open_jobs_.insert(key);
  if (!opened_.contains(key)) keeper_.send(opened_[key] = plan_logins(order, site_));
}

void StepBook::prepare(const LaunchStep& order) {
  checking_.try_emplace(order.step.key);
  // A hook is never stopped, so the job may be closed before the checks are over, or before this order came.
  const CloseJob job{order.job.id, order.job.attempt};
  if (opens_before_steps(order.job) && order.job.state != State::Completing) open_jobs_.insert(job);
  health_.check_for_job([this, order, job](const std::string& fault) {
    if (checking_.erase(order.step.key) == 0) return;
    if (!fault.empty()) return turn_down(order.step.key, fault);
    check_devices(order, [this, order, job] {
      if (open_jobs_.contains(job)) open_job(order);
      run_hook(order);
    });
  });
}

// An end that the keeper has no part in needs no record: if it is lost, the order comes again.
void StepBook::run_hook(const LaunchStep& order) {
  const StepKey& key = order.step.key;
  const bool was_turned_down = turned_down_.erase({key.job, key.attempt}) != 0;
  if (was_turned_down || hook_program(key.step, site_).empty()) return record({.key = key, .end = os::now()});
  running_.try_emplace(key);
  keeper_.send(plan_hook(order, site_));
}

void StepBook::turn_down(const StepKey& key, const std::string& fault, bool is_from_stray) {
  const bool had_prolog = key.step == kBatchStep && !hook_program(kPrologStep, site_).empty();
  if (!had_prolog && !hook_program(kEpilogStep, site_).empty()) turned_down_.insert({key.job, key.attempt});
  record({.key = key,
          .end = os::now(),
          .node_fault = fault,
          .fault_is_from_check = !is_from_stray,
          .fault_is_from_stray = is_from_stray});
}

void StepBook::launch_waiting() {
  std::vector<StepKey> overdue;
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    const auto entry = next++;
    auto& [order, since, later_orders] = entry->second;
    const LocalUser* user = users_.find(*launch_in(order).job.user);
    const Duration waited = os::monotonic_now() - since;
    if (user == nullptr && waited >= kWaitWorthTelling) overdue.push_back(entry->first);
    if (user == nullptr) continue;
    // The controller gives a batch job back the time that its script has waited.
    if (Duration& left = launch_in(order).time_left; left != kUnlimited && entry->first.step != kBatchStep)
      left -= waited;
    launch(order, *user);
    for (const wire::ToKeeper& later : later_orders) keeper_.send(later);
    waiting_.erase(entry);
  }
  if (on_user_waits_) on_user_waits_(std::move(overdue));
}

void StepBook::launch(const wire::Order& order, const LocalUser& user) {
  const auto& step = std::get<LaunchStep>(order.order);
  Result<std::string> script;
  if (const std::string nodes = node_file_for(step); step.step.key.step == kBatchStep || !nodes.empty())
    script = scripts_.hold(user.credentials, step.job.program->script_digest, order.script, nodes);
  running_[step.step.key] = script.value_or("");
  wire::KeeperLaunch plan = script ? plan_launch(step, order.environment, *script, user, site_)
                                   : plan_refusal(step, script.error().text());
  plan.ticket = order.ticket;
  machine_.step_began(step);
  // Both leave in one write. The script's end closes the job.
  if (step.step.key.step == kBatchStep) keeper_.send(plan_logins(step, site_, plan.environment));
  keeper_.send(std::move(plan));
}

void StepBook::record(StepExited exit) {
  const auto step = running_.extract(exit.key);
  if (step) release_script(step.mapped());
  // The keeper has closed the job with its script, and no order to do so may follow.
  if (const CloseJob job{exit.key.job, exit.key.attempt}; step && exit.key.step == kBatchStep) {
    open_jobs_.erase(job);
    opened_.erase(job);
  }
  if (is_hook(exit.key.step)) {
    judge_hook(exit, site_);
  } else {
    machine_.step_ended(exit);
  }
  on_exit_(exited_[exit.key] = exit);
}

void StepBook::release_script(const std::string& path) {
  scripts_.release(path);
  if (scripts_.unheld() > kMostUnheldScripts) scripts_.sweep();
  if (scripts_.unheld() == 0 || std::exchange(sweep_is_set_, true)) return;
  sweep_.after(kBetweenSweeps, [this] {
    sweep_is_set_ = false;
    scripts_.sweep();
  });
}

}  // namespace gangway::agent
