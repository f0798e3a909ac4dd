#include "faults/keeper.h"

#include <algorithm>
#include <csignal>
#include <utility>

#include "base/overloaded.h"
#include "faults/messages.h"
#include "os/clock.h"

namespace gangway::faults {
namespace {

Work work_of_hook() {
  Random& random = world().random;
  return {.length = std::chrono::floor<Duration>(random.up_to(2s)),
          .exit_code = random.one_in(world().odds.failed_hook) ? 1U : 0U};
}

void catch_up(auto& step) {
  const Duration now = os::monotonic_now();
  const Duration passed = step.is_suspended ? 0ms : now - step.as_of;
  for (Duration* left : {&step.limits.job_time_left, &step.limits.step_time}) {
    if (*left != kUnlimited) *left -= passed;
  }
  step.ran += passed;
  step.as_of = now;
}

}  // namespace

Keeper::Keeper(const std::string& socket, Spool& spool, Audit& audit)
    : spool_{spool}, audit_{audit}, listener_{loop_, network().listen(socket), [this](os::Descriptor agent) {
                                                adopt_agent(std::move(agent));
                                              }} {
  for (const StepKey& key : std::exchange(spool_.written.running, {}))
    spool_.written.exited[key] = {.key = key, .end = os::now(), .lost = true};
  spool_.synced = spool_.written;
}

std::string Keeper::leftovers() const {
  if (!steps_.empty()) return "runs " + label(steps_.begin()->first);
  if (!spool_.written.exited.empty())
    return "keeps the exit of " + label(spool_.written.exited.begin()->first);
  if (!open_to_logins_.empty()) return fmt::format("has job {} open", number(open_to_logins_.begin()->job));
  return enclosures_.empty() ? "" : fmt::format("has job {} open", number(enclosures_.begin()->first.job));
}

void Keeper::adopt_agent(os::Descriptor socket) {
  if (agent_ != nullptr) {
    read_agent();
    network().close(*agent_);
  }
  agent_ = &network().find(socket.release());
  agent_->on_ready = [this] { read_agent(); };
  wire::Inventory inventory{.spool_id = spool_.written.spool_id, .unenforced = wire::Unenforced{}};
  for (const auto& [key, step] : steps_) inventory.running.push_back({key, step.script});
  for (const auto& [key, exit] : spool_.written.exited) inventory.exited.push_back(exit);
  for (const auto& [job, enclosure] : enclosures_) {
    if (!enclosure.is_closing) inventory.open_jobs.push_back(job);
  }
  inventory.open_jobs.insert(inventory.open_jobs.end(), open_to_logins_.begin(), open_to_logins_.end());
  tell(inventory);
}

void Keeper::read_agent() {
  while (const std::optional<std::string_view> order = network().receive(*agent_))
    obey(wire::decode<wire::ToKeeper>(*order).value());
}

void Keeper::obey(const wire::ToKeeper& order) {
  std::visit(Overloaded{[&](const wire::KeeperLaunch& one) { launch(one); },
                        [&](const StopStep& one) { stop(one.key, one.cause); },
                        [&](const SignalStep& one) { signal(one.key, one.signal); },
                        [&](const AdjustStep& one) { adjust(one); },
                        [&](const ForgetStep& one) { spool_.written.exited.erase(one.key); },
                        [&](const wire::OpenJob& job) { open_to_logins_.insert(job.key); },
                        [&](const CloseJob& job) {
                          open_to_logins_.erase(job);
                          enclosures_[job].is_closing = true;
                          tidy_enclosures();
                        },
                        [](const auto& /*samples*/) {}},
             order);
}

bool Keeper::knows(const StepKey& key) const {
  return steps_.contains(key) || spool_.written.exited.contains(key);
}

void Keeper::launch(const wire::KeeperLaunch& order) {
  const StepKey& key = order.key;
  world().expect(order.refusal.empty(), "{} cannot start: {}", label(key), order.refusal);
  if (knows(key) || !order.refusal.empty()) return;
  spool_.written.running.insert(key);
  spool_.synced = spool_.written;
  audit_.started(node_, key, order.spooled_script);

  Running& step = steps_.try_emplace(key, loop_).first->second;
  step.work = is_hook(key.step) ? work_of_hook() : Work::in(order.environment);
  step.limits = order.limits;
  step.script = order.spooled_script;
  step.as_of = os::monotonic_now();
  step.is_enclosed = order.enclosure.has_value();
  if (order.enclosure) {
    Enclosure& enclosure = enclosures_[{key.job, key.attempt}];
    ++enclosure.steps;
    enclosure.is_closing = enclosure.is_closing || order.enclosure->ends_with_steps;
  }
  set_alarm(key, step);
}

void Keeper::adjust(const AdjustStep& order) {
  const auto found = steps_.find(order.key);
  if (found == steps_.end() || found->second.stopped_for != StopCause::None) return;
  Running& step = found->second;
  catch_up(step);
  step.limits.job_time_left = order.time_left;
  step.is_suspended = order.suspended;
  set_alarm(order.key, step);
}

void Keeper::set_alarm(const StepKey& key, Running& step) {
  if (step.is_suspended) return step.alarm.cancel();
  const Duration work_left = step.work.length - step.ran;
  const wire::Limits& limits = step.limits;
  if (work_left <= std::min(limits.job_time_left, limits.step_time))
    return step.alarm.after(work_left, [this, key, code = step.work.exit_code] { end(key, {.code = code}); });
  const StopCause cause =
      limits.job_time_left <= limits.step_time ? StopCause::JobTimeLimit : StopCause::StepTimeLimit;
  step.alarm.after(std::min(limits.job_time_left, limits.step_time),
                   [this, key, cause] { stop(key, cause); });
}

void Keeper::stop(const StepKey& key, StopCause cause) {
  if (!knows(key))
    return record({.key = key, .exit = {.signal = SIGTERM}, .end = os::now(), .stopped_for = cause});
  const auto found = steps_.find(key);
  if (found == steps_.end() || found->second.stopped_for != StopCause::None) return;
  Running& step = found->second;
  step.stopped_for = cause;
  const bool holds_out = step.work.ignores_sigterm;
  step.alarm.after(holds_out ? step.limits.kill_grace : 1ms,
                   [this, key, holds_out] { end(key, {.signal = holds_out ? SIGKILL + 0U : SIGTERM + 0U}); });
}

void Keeper::signal(const StepKey& key, std::uint32_t number) {
  const auto found = steps_.find(key);
  if (found == steps_.end()) return;
  if (number == SIGKILL && found->second.stopped_for == StopCause::NodeFailure)
    world().count(Case::StrayKilled);
  if (number == SIGKILL || (number == SIGTERM && !found->second.work.ignores_sigterm))
    end(key, {.signal = number});
}

void Keeper::end(const StepKey& key, ExitStatus status) {
  const auto ended = steps_.extract(key);
  Running& step = ended.mapped();
  catch_up(step);
  const CloseJob job{key.job, key.attempt};
  if (step.is_enclosed) --enclosures_.at(job).steps;
  tidy_enclosures();
  if (step.is_enclosed && !enclosures_.contains(job)) open_to_logins_.erase(job);
  const StepExited exit{.key = key,
                        .exit = status,
                        .end = os::now(),
                        .usage = {.user_cpu = step.ran},
                        .stopped_for = step.stopped_for};
  audit_.exited(node_, exit);
  record(exit);
}

void Keeper::record(const StepExited& exit) {
  if (exit.key.step == kBatchStep) open_to_logins_.erase({exit.key.job, exit.key.attempt});
  spool_.written.running.erase(exit.key);
  spool_.written.exited[exit.key] = exit;
  sync_.after(1s, [this] { spool_.synced = spool_.written; });
  tell(exit);
}

void Keeper::tidy_enclosures() {
  std::erase_if(enclosures_, [](const auto& one) { return one.second.is_closing && one.second.steps == 0; });
}

void Keeper::tell(const wire::FromKeeper& message) {
  if (agent_ != nullptr) network().send(*agent_, wire::frame(message));
}

}  // namespace gangway::faults
