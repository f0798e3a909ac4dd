#include "agent/container_plan.h"

#include <fmt/core.h>

#include "container/launcher.h"
#include "dialect/slurm/container_syntax.h"

namespace gangway::agent {
namespace {

bool names_container(const DialectRecord& record) {
  return record.find("container-image") || record.find("container-name");
}

// salloc runs nothing on a node itself, so its container is for the steps that name none.
DialectRecord options_for(const LaunchStep& order) {
  const DialectRecord& job = order.job.program->record;
  const DialectRecord& own = order.step.key.step == kBatchStep ? job : order.step.spec->program.record;
  const bool inherits = !names_container(own) && order.job.kind != JobKind::Batch && names_container(job);
  DialectRecord options;
  if (!inherits && !names_container(own)) return options;
  for (const DialectRecord* record : {inherits ? &job : &own, &own}) {
    for (const auto& [key, value] : record->entries) {
      if (key.starts_with(slurm::kContainerKeyPrefix)) options.set(key, value);
    }
  }
  return options;
}

}  // namespace

bool seems_root_in_container(const LaunchStep& order) {
  return options_for(order).find("container-remap-root") == "yes";
}

void plan_container(wire::KeeperLaunch& launch, const LaunchStep& order, std::uint32_t /*slot*/,
                    const LaunchSite& site) {
  const DialectRecord options = options_for(order);
  if (options.entries.empty()) return;
  std::vector<std::string> launcher{site.command_directory + "/gangway",
                                    std::string{container::kLaunchCommand}};
  for (const auto& [key, value] : options.entries) launcher.push_back(fmt::format("{}={}", key, value));
  if (const ContainerRuntime runtime = site.rules.execution.container_runtime;
      runtime != ContainerRuntime::Any)
    launcher.emplace_back(runtime == ContainerRuntime::Podman ? "runtime=podman" : "runtime=apptainer");
  if (!launch.spooled_script.empty()) launcher.push_back("script=" + launch.spooled_script);
  launcher.emplace_back("--");

  launch.task_epilog.insert(launch.task_epilog.begin(),
                            {launcher.front(), std::string{container::kLeaveCommand}});
  launch.command.insert(launch.command.begin(), launcher.begin(), launcher.end());
  for (wire::TaskLaunch& task : launch.tasks) {
    if (!task.command.empty()) task.command.insert(task.command.begin(), launcher.begin(), launcher.end());
  }
}

}  // namespace gangway::agent
