#include "agent/launch_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "agent/confinement_plan.h"
#include "agent/container_plan.h"
#include "agent/display_plan.h"
#include "agent/pbs_plan.h"
#include "agent/pmi_plan.h"
#include "base/environment_block.h"
#include "base/text.h"
#include "dialect/slurm/file_pattern.h"
#include "dialect/slurm/job_environment.h"
#include "dialect/slurm/multi_prog.h"
#include "dialect/slurm/resource_limits.h"
#include "model/retry.h"
#include "os/files.h"

namespace gangway::agent {
namespace {

using Kind = wire::TaskStream::Kind;
using slurm::Stream;

constexpr std::string_view kErrorPrefix = "slurmstepd: error: ";
// A warning that is due from the start would kill a program before it could set its handler.
constexpr Duration kTimeToSetHandlers = std::chrono::seconds{10};

bool is_batch(const LaunchStep& order) { return order.step.key.step == kBatchStep; }

wire::Limits limits_for(const LaunchStep& order) {
  wire::Limits limits{.job_time_left = order.time_left,
                      .kill_grace = order.kill_grace,
                      .cpu_time = order.job.rules->cpu_time,
                      .cpu_time_used = order.job.run->usage.user_cpu + order.job.run->usage.system_cpu};
  if (!is_batch(order)) limits.step_time = order.step.spec->time_limit.value_or(kUnlimited);
  const std::optional<Warning>& warning = order.job.rules->warning;
  const SignalTarget spares_this = is_batch(order) ? SignalTarget::Steps : SignalTarget::Script;
  if (!warning || warning->target == spares_this) return limits;

  limits.warning_signal = warning->signal;
  limits.warning_lead = warning->lead;
  limits.warn_whole_tree = warning->target != SignalTarget::Script;
  const Duration job_has_run = run_time(order.job, order.step.start);
  if (order.time_left != kUnlimited) {
    const Duration limit = job_has_run + order.time_left;
    const Duration earliest = limit <= warning->lead ? std::min(kTimeToSetHandlers, limit / 2) : Duration{};
    limits.warning_hold = std::max(Duration{}, earliest - job_has_run);
    limits.warned = limits.warning_hold == Duration{} && order.time_left <= warning->lead;
  }
  return limits;
}

std::string closing_for(StopCause cause) {
  switch (cause) {
    case StopCause::JobTimeLimit:
    case StopCause::StepTimeLimit: return " DUE TO TIME LIMIT ***\n";
    case StopCause::Requeued: return " DUE TO JOB REQUEUE ***\n";
    case StopCause::NodeFailure: return " DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS ***\n";
    default: return " ***\n";
  }
}

wire::StopNotice notice_for(const StepKey& key, std::string_view node) {
  const std::string what = key.step == kBatchStep
                               ? fmt::format("JOB {}", number(key.job))
                               : fmt::format("STEP {}.{}", number(key.job), number(key.step));
  wire::StopNotice notice{.opening = fmt::format("{}*** {} ON {} CANCELLED AT ", kErrorPrefix, what, node)};
  for (std::uint8_t cause = 0; cause <= number(StopCause::Preempted); ++cause)
    notice.closings.push_back(closing_for(StopCause{cause}));
  return notice;
}

// What login(1) sets before the shell reads its profiles.
wire::Login login_for(const std::string& name, const LocalUser& user, const LaunchSite& site) {
  Variables start;
  start.set("HOME", user.home);
  start.set("SHELL", user.shell);
  start.set("USER", name);
  start.set("LOGNAME", name);
  start.set("PATH", "/usr/local/bin:/usr/bin:/bin");
  start.set("TMPDIR", "/tmp");
  return {.shell = user.shell,
          .home = user.home,
          .environment = start.block(),
          .commands = site.command_directory};
}

wire::TaskStream batch_stream(const Job& job, Stream stream) {
  return {.kind = Kind::File, .path = slurm::batch_file(job, stream)};
}

void plan_script(wire::KeeperLaunch& launch, const Job& job, const std::string& script_path) {
  launch.command = job.program->arguments;
  launch.command.insert(launch.command.begin(), script_path);
  launch.tasks.push_back({.input = batch_stream(job, Stream::Input),
                          .output = batch_stream(job, Stream::Output),
                          .error = batch_stream(job, Stream::Error)});
}

wire::TaskStream task_stream(const Job& job, const Program& program, Stream stream,
                             const slurm::TaskPlace& place) {
  using Route = slurm::StreamRoute::Kind;
  slurm::StreamRoute route = slurm::route_stream(job, program, stream, place);
  if (route.kind == Route::Nowhere) return {};
  if (route.kind == Route::FileAtNode) return {.kind = Kind::File, .path = std::move(route.path)};
  if (program.record.find(slurm::kTerminalKey)) return {.kind = Kind::Terminal};
  const bool is_bare = stream == Stream::Output && program.record.find(slurm::kUnbufferedKey);
  return {.kind = is_bare ? Kind::BareTerminal : Kind::Pipe};
}

bool srun_opens_file(const Job& job, const Program& program, const slurm::TaskPlace& place) {
  return std::ranges::any_of(std::array{Stream::Input, Stream::Output, Stream::Error}, [&](Stream stream) {
    return slurm::route_stream(job, program, stream, place).kind == slurm::StreamRoute::Kind::FileAtSrun;
  });
}

void plan_terminal(wire::KeeperLaunch& launch, const Program& program) {
  const std::vector<std::string_view> size =
      split(program.record.find(slurm::kTerminalKey).value_or(""), ',');
  launch.terminal_rows = parse_number<std::uint16_t>(size.front()).value_or(0);
  launch.terminal_columns = parse_number<std::uint16_t>(size.back()).value_or(0);
}

std::string program_named_by(std::string_view option, const Program& program) {
  const std::string_view typed = program.record.find(option).value_or("");
  if (typed.empty() || equal_ignoring_case(typed, "none")) return {};
  return os::absolute_path(typed, program.work_dir);
}

// The site's prolog comes before the user's, and its epilog after.
void plan_task_hooks(wire::KeeperLaunch& launch, const Program& program, const Hooks& site) {
  launch.task_prologs = {site.task_prolog, program_named_by("task-prolog", program)};
  launch.task_epilog = {program_named_by("task-epilog", program), site.task_epilog};
  std::erase(launch.task_prologs, "");
  std::erase(launch.task_epilog, "");
  if (launch.task_epilog.size() > 1)
    launch.task_epilog.insert(launch.task_epilog.begin(), {"/bin/sh", "-c", R"("$0"; exec "$1")"});
}

void plan_tasks(wire::KeeperLaunch& launch, const LaunchStep& order, std::uint32_t slot) {
  const Step& step = order.step;
  const Program& program = step.spec->program;
  launch.command = program.arguments;
  launch.has_client = true;
  plan_terminal(launch, program);
  step.ranks[slot].for_each([&](std::uint32_t rank) {
    const slurm::TaskPlace place{
        .step = step.key.step, .node = step.slots[slot].node, .node_index = slot, .rank = rank};
    const auto local_rank = static_cast<std::uint32_t>(launch.tasks.size());
    launch.tasks.push_back({.rank = rank,
                            .environment = slurm::task_environment(local_rank, rank),
                            .input = task_stream(order.job, program, Stream::Input, place),
                            .output = task_stream(order.job, program, Stream::Output, place),
                            .error = task_stream(order.job, program, Stream::Error, place)});
    launch.waits_for_client = launch.waits_for_client || srun_opens_file(order.job, program, place);
  });

  const std::optional<std::string_view> table = program.record.find(slurm::kMultiProgKey);
  if (!table) return;
  const auto commands = slurm::commands_by_rank(*table, program.arguments, total_tasks(step.slots));
  if (!commands) launch.refusal = commands.error().text();
  for (wire::TaskLaunch& task : launch.tasks) {
    if (commands) task.command = commands->at(task.rank);
  }
}

}  // namespace

wire::KeeperLaunch plan_launch(const LaunchStep& order, std::string_view environment,
                               const std::string& script_path, const LocalUser& user,
                               const LaunchSite& site) {
  const Job& job = order.job;
  const Step& step = order.step;
  const auto slot =
      static_cast<std::uint32_t>(std::ranges::find(step.slots, site.node, &Slot::node) - step.slots.begin());
  if (slot == step.slots.size() || (!is_batch(order) && slot >= step.ranks.size()))
    return plan_refusal(order, "the step has no tasks on " + site.node);

  const Program& program = is_batch(order) ? *job.program : step.spec->program;
  wire::KeeperLaunch launch{.key = step.key,
                            .user = user.credentials,
                            .pid_variable = std::string{slurm::kTaskPidVariable},
                            .work_dir = program.work_dir,
                            .umask = program.umask,
                            .append = program.append,
                            .limits = limits_for(order),
                            .error_prefix = std::string{kErrorPrefix},
                            .spooled_script = script_path};
  if (slot == 0) launch.notice = notice_for(step.key, site.node);
  if (program.login_environment && (is_batch(order) || is_from_pbs(order)))
    launch.login = login_for(job.user->name, user, site);
  for (const slurm::SoftLimit& limit : slurm::recorded_limits(program.record))
    launch.soft_limits.push_back({limit.resource, limit.value});

  if (is_batch(order)) {
    plan_script(launch, job, script_path);
  } else {
    plan_tasks(launch, order, slot);
    launch.relay_patience = site.rules.node_timeout;
    // Gangway may be installed in another place here than where the map was started.
    if (program.record.find(kMapKey) && !launch.command.empty())
      launch.command.front() = site.command_directory + "/gangway";
  }
  const slurm::Host host{.cluster = order.cluster_name, .node = site.node, .has_gpus = site.has_gpus};
  if (is_from_pbs(order)) {
    plan_pbs(launch, order, environment, user, site);
  } else {
    launch.environment = is_batch(order) ? slurm::batch_environment(environment, job, host)
                                         : slurm::step_environment(environment, job, step, slot, host);
  }
  plan_pbs_limits(launch, order, site.node);
  Variables own;
  own.set("GANGWAY_SOCKET", site.command_socket);
  launch.environment = own.over(launch.environment);
  plan_task_hooks(launch, program, site.rules.execution.hooks);
  plan_confinement(launch, order, slot, site);
  plan_display(launch, order, site);
  plan_pmi(launch, order, slot, site);
  plan_container(launch, order, slot, site);
  return launch;
}

wire::KeeperLaunch plan_refusal(const LaunchStep& order, std::string cause) {
  wire::KeeperLaunch launch{.key = order.step.key, .refusal = std::move(cause)};
  launch.tasks.emplace_back();
  return launch;
}

}  // namespace gangway::agent
