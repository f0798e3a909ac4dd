#include "agent/login_plan.h"

#include "agent/confinement_plan.h"
#include "base/environment_block.h"
#include "dialect/pbs/values.h"
#include "dialect/slurm/job_environment.h"
#include "os/files.h"

namespace gangway::agent {
namespace {

// slurm::batch_environment sets those of slurm::allocation_environment in one run, and then the node's.
std::string allocation_variables(const LaunchStep& order, std::string_view of_script) {
  const char* first = nullptr;
  const char* end = nullptr;
  for_each_variable(of_script, [&](std::string_view name, std::string_view entry) {
    if (name == "SLURM_CLUSTER_NAME") first = entry.data();
    if (name == "SLURMD_NODENAME" && first != nullptr) end = entry.data();
  });
  if (end != nullptr && first < end) return {first, end};
  return slurm::allocation_environment({}, order.job, order.cluster_name);
}

}  // namespace

wire::OpenJob plan_logins(const LaunchStep& order, const LaunchSite& site, std::string_view of_script) {
  const Job& job = order.job;
  wire::OpenJob open{.key = {job.id, job.attempt},
                     .label = job_label(job),
                     .start = job.run->start,
                     .user = {.uid = job.user->uid.value_or(0), .gid = job.user->gid.value_or(0)}};
  Variables own;
  own.set("GANGWAY_SOCKET", site.command_socket);
  if (job.program->dialect == Dialect::Pbs) {
    open.label = pbs::job_id_text(job, order.cluster_name);
    own.set("PBS_JOBID", open.label);
    own.set("PBS_JOBNAME", job.name);
  } else {
    own.set("SLURMD_NODENAME", site.node);
    open.environment = allocation_variables(order, of_script);
  }
  open.enclosure = plan_whole_job(own, job, site);
  open.environment += own.block();
  return open;
}

Result<> record_operators(const std::string& path, const std::vector<std::string>& operators) {
  std::string lines;
  for (const std::string& entry : operators) lines += entry + '\n';
  if (os::read_file(path).value_or("") == lines) return {};
  return os::replace_file(path, lines, 0644);
}

}  // namespace gangway::agent
