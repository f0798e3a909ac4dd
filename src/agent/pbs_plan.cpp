#include "agent/pbs_plan.h"

#include <fmt/core.h>

#include "agent/script_spool.h"
#include "base/environment_block.h"
#include "base/text.h"
#include "dialect/pbs/job_environment.h"

namespace gangway::agent {
namespace {

const Program& program_of(const LaunchStep& order) {
  return order.step.key.step == kBatchStep ? *order.job.program : order.step.spec->program;
}

bool is_script_or_session(const LaunchStep& order) {
  return order.step.key.step == kBatchStep || program_of(order).record.find(pbs::kInteractiveKey);
}

// Profiles look at these to tell a job from a person's login.
void show_job_to_profiles(wire::Login& login, std::string_view environment) {
  Variables own;
  for_each_variable(environment, [&](std::string_view name, std::string_view entry) {
    if ((name.starts_with("PBS_") || name == "ENVIRONMENT" || name == "SHELL") && entry.size() > name.size())
      own.set(name, entry.substr(name.size() + 1));
  });
  login.environment = own.over(login.environment);
}

}  // namespace

bool is_from_pbs(const LaunchStep& order) { return program_of(order).dialect == Dialect::Pbs; }

std::string node_file_for(const LaunchStep& order) {
  return is_from_pbs(order) && is_script_or_session(order) ? pbs::node_file_text(order.job) : "";
}

void plan_pbs(wire::KeeperLaunch& launch, const LaunchStep& order, std::string_view environment,
              const LocalUser& user, const LaunchSite& site) {
  const Job& job = order.job;
  const Program& program = program_of(order);
  launch.pid_variable.clear();
  launch.error_prefix = "=>> PBS: ";
  launch.notice = {};
  if (!program.record.find(pbs::kDirectoryKey)) launch.work_dir = user.home;
  if (!is_script_or_session(order)) {
    launch.environment = pbs::step_environment(environment, job, site.node);
    const std::uint64_t first =
        parse_number<std::uint32_t>(find_variable(environment, pbs::kLineVariable).value_or("")).value_or(0);
    for (wire::TaskLaunch& task : launch.tasks) {
      Variables own;
      // The script is task 1.
      own.set(pbs::kTaskVariable, first + task.rank + 2);
      own.set(pbs::kLineVariable, first + task.rank);
      task.environment = own.block();
    }
    return;
  }
  const std::string node_file = ScriptSpool::node_file_beside(launch.spooled_script);
  const pbs::Host host{order.cluster_name, site.node, user.home,
                       user.shell,         node_file, site.command_directory};
  launch.environment = pbs::job_environment(environment, job, host);
  launch.tasks.front().environment.clear();
  launch.notice.at_time_limit = fmt::format("{}job killed: walltime {} exceeded limit {}\n",
                                            launch.error_prefix, wire::kRunBlank, wire::kLimitBlank);
  launch.login.shell = pbs::shell_of(job, host);
  show_job_to_profiles(launch.login, launch.environment);
  if (program.record.find(pbs::kNeedsShellKey))
    launch.command.insert(launch.command.begin(), launch.login.shell);
}

}  // namespace gangway::agent
