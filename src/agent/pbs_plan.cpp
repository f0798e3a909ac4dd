#include "agent/pbs_plan.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>

#include "agent/script_spool.h"
#include "base/environment_block.h"
#include "base/text.h"
#include "dialect/pbs/job_environment.h"
#include "dialect/pbs/job_files.h"
#include "dialect/pbs/request.h"
#include "dialect/pbs/resources.h"
#include "dialect/pbs/staging.h"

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

void limit_processes(wire::KeeperLaunch& launch, const Job& job) {
  const pbs::ResourceList list = pbs::recorded_resources(job.program->record);
  for (const auto& [name, resource] : {std::pair{"pvmem", RLIMIT_AS}, {"file", RLIMIT_FSIZE}}) {
    if (const auto size = pbs::parse_size(list.find(name).value_or("")); size && size->bytes.count != 0)
      launch.soft_limits.push_back({resource, size->bytes.count});
  }
  const std::int64_t seconds =
      pbs::parse_duration(list.find("pcput").value_or("")).value_or(Duration{}) / std::chrono::seconds{1};
  if (seconds > 0) launch.soft_limits.push_back({RLIMIT_CPU, static_cast<std::uint64_t>(seconds)});
}

std::vector<std::string> stage_command(std::vector<std::string> words, const pbs::Host& host) {
  if (words.empty()) return {};
  words.insert(words.begin(), {fmt::format("{}/gangway", host.commands), std::string{pbs::kStageCommand}});
  words.emplace_back("--");
  return words;
}

void plan_staging(wire::KeeperLaunch& launch, const Job& job, const pbs::Host& host, bool is_spooled) {
  const std::vector<std::string> parent =
      stage_command(pbs::staging_words(job, host.home, host.cluster, is_spooled), host);
  launch.command.insert(launch.command.begin(), parent.begin(), parent.end());
  if (!is_spooled) return;
  wire::TaskLaunch& script = launch.tasks.front();
  for (const auto& [stream, file] :
       {std::pair{pbs::Stream::Output, &script.output}, {pbs::Stream::Error, &script.error}}) {
    if (std::string spool = pbs::spool_file(job, stream); !spool.empty()) file->path = std::move(spool);
  }
  launch.last_command = stage_command(pbs::delivery_words(job), host);
}

Bytes address_space_on(const Job& job, std::string_view node) {
  const auto names_it = [](const DialectRecord::Entry& entry) {
    return entry.key.starts_with(pbs::kResourcePrefix) &&
           (entry.key.ends_with(".vmem") || entry.value.find("vmem=") != std::string::npos);
  };
  if (std::ranges::none_of(job.program->record.entries, names_it)) return {};
  pbs::Size sum;
  for (const auto& [host, chunk] : pbs::shares_of(job)) {
    if (host == node) sum.add(chunk.size_of("vmem"), chunk.count);
  }
  return sum.bytes;
}

}  // namespace

bool is_from_pbs(const LaunchStep& order) { return program_of(order).dialect == Dialect::Pbs; }

std::string node_file_for(const LaunchStep& order) {
  return is_from_pbs(order) && is_script_or_session(order) ? pbs::node_file_text(order.job) : "";
}

void plan_pbs_limits(wire::KeeperLaunch& launch, const LaunchStep& order, std::string_view node) {
  const Job& job = order.job;
  if (job.program->dialect != Dialect::Pbs) return;
  launch.limits.address_space = address_space_on(job, node);
  // On the first node the script is told.
  if (!is_script_or_session(order) && node == job.run->slots.front().node) return;
  const auto notice = [](std::string_view resource, std::string_view unit) {
    return fmt::format("=>> PBS: job killed: {0} {2}{1} exceeded limit {3}{1}\n", resource, unit,
                       wire::kUsedBlank, wire::kAllowedBlank);
  };
  launch.notice.at_cpu_time_limit = notice("cput", "");
  launch.notice.at_address_space_limit = notice("vmem", "kb");
}

void plan_pbs(wire::KeeperLaunch& launch, const LaunchStep& order, std::string_view environment,
              const LocalUser& user, const LaunchSite& site) {
  const Job& job = order.job;
  const Program& program = program_of(order);
  launch.pid_variable.clear();
  launch.error_prefix = "=>> PBS: ";
  launch.notice = {};
  if (!program.record.find(pbs::kDirectoryKey)) launch.work_dir = user.home;
  limit_processes(launch, job);
  if (!is_script_or_session(order)) {
    if (std::string sandbox = pbs::sandbox_of(job, user.home, order.cluster_name); !sandbox.empty())
      launch.work_dir = std::move(sandbox);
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
  // A rerun adds to what the runs before it wrote.
  launch.append = restart_count(job) > 0;
  plan_staging(launch, job, host, site.rules.execution.spools_pbs_output);
}

}  // namespace gangway::agent
