#include "agent/hook_plan.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "agent/site_program.h"
#include "base/environment_block.h"
#include "dialect/slurm/hook_environment.h"
#include "os/descriptor.h"
#include "os/files.h"

namespace gangway::agent {
namespace {

constexpr Duration kHookGrace = std::chrono::seconds{2};

std::string output_path(const StepKey& key, const LaunchSite& site) {
  return fmt::format("{}/hooks/{}.{}.{}", site.spool, number(key.job), key.attempt,
                     key.step == kPrologStep ? "prolog" : "epilog");
}

}  // namespace

const std::string& hook_program(StepId hook, const LaunchSite& site) {
  const Hooks& hooks = site.rules.execution.hooks;
  return hook == kPrologStep ? hooks.prolog : hooks.epilog;
}

wire::KeeperLaunch plan_hook(const LaunchStep& order, const LaunchSite& site) {
  const StepKey& key = order.step.key;
  const wire::TaskStream output{.kind = wire::TaskStream::Kind::File, .path = output_path(key, site)};
  // If this fails, so does the hook, and says why.
  static_cast<void>(os::make_directories(os::parent_directory(output.path), 0700));
  const std::string facts = slurm::hook_environment(order.job, key.step, order.cluster_name, site.node);
  const std::string own = site_environment(site);
  return {.key = key,
          .user = {.uid = ::geteuid(), .gid = ::getegid()},
          .command = {hook_program(key.step, site)},
          .environment =
              own + Variables{}.over(
                        facts, [&](std::string_view name) { return find_variable(own, name).has_value(); }),
          .work_dir = "/",
          .tasks = {{.output = output, .error = output}},
          .limits = {.step_time = site.rules.execution.hooks.timeout, .kill_grace = kHookGrace}};
}

void judge_hook(StepExited& exit, const LaunchSite& site) {
  const bool was_too_slow = exit.stopped_for == StopCause::StepTimeLimit;
  if (exit.lost || (!was_too_slow && (exit.exit.ok() || exit.stopped_for != StopCause::None))) return;
  const os::Descriptor output{::open(output_path(exit.key, site).c_str(), O_RDONLY | O_CLOEXEC)};
  const std::string cause = was_too_slow ? "it took longer than hooks.timeout"
                            : exit.start_error.empty()
                                ? os::failure_words(exit.exit, os::last_words(output.get()))
                                : exit.start_error;
  // Sites search for Slurm's two words.
  exit.node_fault = fmt::format("{} error: {}", exit.key.step == kPrologStep ? "Prolog" : "Epilog", cause);
}

void remove_hook_output(const StepKey& key, const LaunchSite& site) {
  ::unlink(output_path(key, site).c_str());
}

}  // namespace gangway::agent
