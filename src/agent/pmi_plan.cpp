#include "agent/pmi_plan.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>

#include "agent/container_plan.h"
#include "agent/pbs_plan.h"
#include "base/environment_block.h"
#include "base/text.h"
#include "os/files.h"
#include "os/keeper_paths.h"
#include "wire/codec.h"
#include "wire/pmi_messages.h"

namespace gangway::agent {
namespace {

using namespace std::string_view_literals;

// TaskEnds has it in this place.
constexpr int kSocketNumber = 3;

// What an outer step or mpirun has told the process that submitted this one. Users' settings stay.
bool is_another_launchers(std::string_view name) {
  constexpr std::array kPmiNames{"PMI_FD"sv,    "PMI_RANK"sv, "PMI_SIZE"sv,
                                 "PMI_JOBID"sv, "PMI_PORT"sv, "PMI_ID"sv};
  return name.starts_with("PMIX_") ? !name.starts_with("PMIX_MCA_") : contains(kPmiNames, name);
}

bool is_on_this_machine(const std::string& node, const LaunchSite& site) {
  const os::ClusterDirectory directory{os::parent_directory(os::parent_directory(site.command_socket))};
  return ::access(os::KeeperPaths{directory, node}.stream_socket.c_str(), F_OK) == 0;
}

wire::pmi::Plan plan_for(const LaunchStep& order, std::uint32_t slot, const LaunchSite& site) {
  const Step& step = order.step;
  wire::pmi::Plan plan{
      .program = site.command_directory + "/gangway-pmi",
      .name = fmt::format("gangway.{}.{}.{}", number(step.key.job), step.key.attempt, number(step.key.step)),
      .ranks = step.ranks,
      .slot = slot,
      .tasks_seem_root = seems_root_in_container(order)};
  for (const Slot& each : step.slots) plan.nodes.push_back(each.node);
  plan.shares_machine = plan.nodes.size() > 1 && is_on_this_machine(plan.nodes[slot == 0 ? 1 : 0], site);
  const std::string_view type = step.spec->program.record.find("mpi").value_or("");
  plan.keeps_tasks_apart = type == "none";
  // MPICH needs no help to be a job of one, and would miss the socket if a wrapper closed it.
  plan.gives_sockets = !plan.keeps_tasks_apart && (plan.task_count() > 1 || type == "pmi2");
  return plan;
}

// What libpmix would have the host set, were its server running before the tasks are.
void describe_pmix(Variables& out, const wire::pmi::Plan& plan) {
  out.set("PMIX_NAMESPACE", plan.name);
  out.set("PMIX_HOSTNAME", plan.nodes[plan.slot]);
  out.set("PMIX_SECURITY_MODE", "native");
  // The others share files with the server, which a container would not see.
  out.set("PMIX_GDS_MODULE", "hash");
  out.set("PMIX_BFROP_BUFFER_TYPE", "PMIX_BFROP_BUFFER_NON_DESC");
}

void describe_pmi(Variables& out, const wire::pmi::Plan& plan, const StepKey& key) {
  out.set("PMI_FD", kSocketNumber);
  out.set("PMI_SIZE", plan.task_count());
  out.set("PMI_JOBID", fmt::format("{}.{}", number(key.job), number(key.step)));
}

}  // namespace

void plan_pmi(wire::KeeperLaunch& launch, const LaunchStep& order, std::uint32_t slot,
              const LaunchSite& site) {
  if (launch.environment.find("PMI") != std::string::npos)
    launch.environment = Variables{}.over(launch.environment, is_another_launchers);
  // Under PBS, mpirun starts its own daemons with pbs_tmrsh.
  if (order.step.key.step == kBatchStep || is_from_pbs(order)) return;
  const wire::pmi::Plan plan = plan_for(order, slot, site);
  if (plan.keeps_tasks_apart && plan.task_count() == 1) return;
  launch.pmi = wire::encode(plan);

  Variables shared;
  if (!plan.keeps_tasks_apart) describe_pmix(shared, plan);
  if (plan.gives_sockets) describe_pmi(shared, plan, order.step.key);
  launch.environment += shared.block();
  for (wire::TaskLaunch& task : launch.tasks) {
    Variables own;
    own.set(plan.keeps_tasks_apart ? "PMI_ID" : "PMIX_RANK", task.rank);
    if (plan.gives_sockets) own.set("PMI_RANK", task.rank);
    task.environment += own.block();
  }
}

}  // namespace gangway::agent
