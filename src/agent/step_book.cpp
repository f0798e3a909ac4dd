#include "agent/step_book.h"

#include <fmt/core.h>

#include "base/overloaded.h"
#include "os/clock.h"

namespace gangway::agent {
namespace {

// A script that no job holds is kept a moment for the next job, which often has the same.
constexpr Duration kBetweenSweeps = std::chrono::seconds{1};
constexpr std::size_t kMostUnheldScripts = 64;

LaunchStep& launch_in(wire::Order& order) { return std::get<LaunchStep>(order.order); }

}  // namespace

StepBook::StepBook(net::Loop& loop, KeeperLink& keeper, LaunchSite site, const std::string& spool)
    : keeper_{keeper},
      site_{std::move(site)},
      scripts_{spool + "/scripts"},
      sweep_{loop},
      users_{loop, [this] { launch_waiting(); }} {}

void StepBook::start_from(wire::Inventory inventory) {
  spool_id_ = std::move(inventory.spool_id);
  scripts_.adopt(inventory.running);
  running_.clear();
  exited_.clear();
  for (wire::KeptStep& step : inventory.running) running_[step.key] = std::move(step.spooled_script);
  for (const StepExited& exit : inventory.exited) exited_[exit.key] = exit;
}

NodeReport StepBook::report(const NodeSpec& spec) const {
  NodeReport report{.spec = spec, .spool_id = spool_id_};
  for (const auto& [key, waiting] : waiting_) report.running.push_back(key);
  for (const auto& [key, script] : running_) report.running.push_back(key);
  for (const auto& [key, exit] : exited_) report.exited.push_back(exit);
  return report;
}

void StepBook::obey(wire::Order order) {
  std::visit(Overloaded{
                 [&](const LaunchStep&) { admit(std::move(order)); },
                 [&](const StopStep& stop) {
                   // The keeper answers for a step that it never had with an exit.
                   waiting_.erase(stop.key);
                   if (!exited_.contains(stop.key)) running_.try_emplace(stop.key);
                   keeper_.send(stop);
                 },
                 [&](const SignalStep& signal) { pass_on(signal.key, signal); },
                 [&](const AdjustStep& adjust) { pass_on(adjust.key, adjust); },
                 [&](const ForgetStep& forget) {
                   exited_.erase(forget.key);
                   // A step's client waits for this.
                   if (forget.key.step == kBatchStep) {
                     keeper_.send_unhurried(forget);
                   } else {
                     keeper_.send(forget);
                   }
                 },
             },
             order.order);
}

void StepBook::pass_on(const StepKey& key, wire::ToKeeper order) {
  if (const auto waiting = waiting_.find(key); waiting != waiting_.end()) {
    waiting->second.later_orders.push_back(std::move(order));
  } else {
    keeper_.send(order);
  }
}

void StepBook::admit(wire::Order order) {
  const StepKey key = launch_in(order).step.key;
  const User& owner = *launch_in(order).job.user;
  if (waiting_.contains(key) || running_.contains(key) || exited_.contains(key)) return;
  if (!owner.uid || !owner.gid) {
    running_.try_emplace(key);
    keeper_.send(plan_refusal(launch_in(order), fmt::format("user {} has no uid", owner.name)));
  } else if (const LocalUser* user = users_.find(owner)) {
    launch(order, *user);
  } else {
    waiting_.emplace(key, Waiting{.order = std::move(order), .since = os::monotonic_now()});
  }
}

void StepBook::launch_waiting() {
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    const auto entry = next++;
    auto& [order, since, later_orders] = entry->second;
    const LocalUser* user = users_.find(*launch_in(order).job.user);
    if (user == nullptr) continue;
    if (Duration& left = launch_in(order).time_left; left != kUnlimited) left -= os::monotonic_now() - since;
    launch(order, *user);
    for (const wire::ToKeeper& later : later_orders) keeper_.send(later);
    waiting_.erase(entry);
  }
}

void StepBook::launch(const wire::Order& order, const LocalUser& user) {
  const auto& step = std::get<LaunchStep>(order.order);
  Result<std::string> script;
  if (step.step.key.step == kBatchStep)
    script = scripts_.hold(user.credentials, step.job.program->script_digest, order.script);
  running_[step.step.key] = script.value_or("");
  keeper_.send(script ? plan_launch(step, order.environment, *script, user, site_)
                      : plan_refusal(step, script.error().text()));
}

void StepBook::record(const StepExited& exit) {
  if (const auto step = running_.extract(exit.key)) release_script(step.mapped());
  exited_[exit.key] = exit;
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
