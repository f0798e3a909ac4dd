#include "dialect/pbs/job_environment.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/environment_block.h"
#include "base/text.h"
#include "dialect/pbs/request.h"
#include "dialect/pbs/staging.h"

namespace gangway::pbs {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kHostFileVariable = "OMPI_MCA_orte_default_hostfile";
// The node sets those of them that apply.
constexpr std::array kOfAnotherJob{"PBS_ACCOUNT"sv,  "PBS_ARRAY_INDEX"sv, "PBS_ARRAY_ID"sv, "PBS_ARRAYID"sv,
                                   "PBS_WALLTIME"sv, "ENVIRONMENT"sv,     "HOSTNAME"sv,     "PWD"sv,
                                   "OLDPWD"sv,       kHostFileVariable};
constexpr std::array kGpuVariables{"CUDA_VISIBLE_DEVICES"sv, "ROCR_VISIBLE_DEVICES"sv, "GPU_DEVICE_ORDINAL"sv,
                                   "ZE_AFFINITY_MASK"sv};

void describe_identity(Variables& out, const Job& job, const Host& host) {
  const bool is_interactive = job.program->record.find(kInteractiveKey).has_value();
  const std::string& reservation = job.request->reservation;
  const std::string& queue = reservation.empty() ? job.run->partition : reservation;
  out.set("PBS_JOBID", job_id_text(job, host.cluster));
  out.set("PBS_JOBNAME", job.name);
  out.set("PBS_QUEUE", queue);
  out.set("PBS_O_QUEUE", job.request->partitions.empty() ? queue : job.request->partitions.front());
  out.set("PBS_ENVIRONMENT", is_interactive ? "PBS_INTERACTIVE" : "PBS_BATCH");
  if (!is_interactive) out.set("ENVIRONMENT", "BATCH");
  if (!job.terms->account.empty()) out.set("PBS_ACCOUNT", job.terms->account);
  if (job.terms->time_limit != kUnlimited)
    out.set("PBS_WALLTIME", job.terms->time_limit / std::chrono::seconds{1});
  // There is no task manager to show these to, but programs look for them to tell that they run under PBS.
  out.set("PBS_JOBCOOKIE",
          fmt::format("{:016X}{:016X}", number(job.id), job.run->start.time_since_epoch().count()));
  out.set("PBS_MOMPORT", "0");
  if (!job.array.is_set()) return;
  out.set("PBS_ARRAY_ID", fmt::format("{}[].{}", number(job.array->array), host.cluster));
  out.set("PBS_ARRAY_INDEX", job.array->indices.front());
  out.set("PBS_ARRAYID", job.array->indices.front());
}

void describe_node(Variables& out, const std::vector<Share>& shares, std::string_view node) {
  std::uint32_t chunks_before = 0;
  for (const Share& share : shares) {
    if (share.node == node) {
      out.set("PBS_NODENUM", chunks_before);
      for (const char* name : {"NCPUS", "OMP_NUM_THREADS"})
        out.set(name, std::max(share.chunk.threads(), 1U));
      return;
    }
    chunks_before += share.chunk.count;
  }
}

void describe_size(Variables& out, const Job& job, const std::vector<Share>& shares) {
  std::uint64_t ranks = 0;
  for (const Share& share : shares) ranks += std::uint64_t{share.chunk.count} * share.chunk.ranks();
  out.set("PBS_NP", ranks);
  out.set("PBS_NUM_NODES", node_names(job.run->slots).size());
  out.set("PBS_NUM_PPN", shares.front().chunk.ranks());
}

// Under PBS, mpirun finds the job's nodes and reaches them by itself. The user's own settings stand.
void guide_mpirun(Variables& out, std::string_view submitted, const Host& host) {
  const std::string launcher = fmt::format("{}/pbs_tmrsh", host.commands);
  const auto suggest = [&](std::string_view name, std::string_view value) {
    if (!find_variable(submitted, name)) out.set(name, value);
  };
  suggest("OMPI_MCA_plm_rsh_agent", launcher);
  suggest("OMPI_MCA_plm_rsh_no_tree_spawn", "1");
  // A daemon that left its task would be killed with the step.
  suggest("OMPI_MCA_orte_leave_session_attached", "1");
  suggest("HYDRA_LAUNCHER", "rsh");
  suggest("HYDRA_LAUNCHER_EXEC", launcher);
}

}  // namespace

std::string node_file_text(const Job& job) {
  std::string text;
  for (const Share& share : shares_of(job)) {
    for (std::uint64_t left = std::uint64_t{share.chunk.count} * share.chunk.ranks(); left > 0; --left)
      text.append(share.node).push_back('\n');
  }
  return text.empty() ? job.run->slots.front().node + '\n' : text;
}

std::string shell_of(const Job& job, const Host& host) {
  std::string shell{host.shell};
  for (const std::string& choice : split_list(job.program->record.find(kShellKey).value_or(""))) {
    const std::size_t at = choice.find('@');
    if (at == std::string::npos) shell = choice;
    if (at != std::string::npos && choice.substr(at + 1) == host.node) return choice.substr(0, at);
  }
  return shell;
}

std::string job_environment(std::string_view submitted, const Job& job, const Host& host) {
  const std::vector<Share> shares = shares_of(job);
  Variables out;
  describe_identity(out, job, host);
  describe_node(out, shares, host.node);
  describe_size(out, job, shares);
  out.set("PBS_NODEFILE", host.node_file);
  out.set(kTaskVariable, 1);
  out.set(kLineVariable, 0);
  const std::string sandbox = sandbox_of(job, host.home, host.cluster);
  out.set("PBS_JOBDIR", sandbox.empty() ? host.home : sandbox);
  out.set("HOME", host.home);
  out.set("SHELL", shell_of(job, host));
  out.set("USER", job.user->name);
  out.set("LOGNAME", job.user->name);
  // The keeper puts the job's own directory in its place.
  out.set("TMPDIR", "/tmp");
  guide_mpirun(out, submitted, host);
  if (job.run->slots.front().node != job.run->slots.back().node) out.set(kHostFileVariable, host.node_file);
  return out.over(submitted, [](std::string_view name) {
    return contains(kOfAnotherJob, name) || contains(kGpuVariables, name);
  });
}

std::string step_environment(std::string_view inherited, const Job& job, std::string_view node) {
  Variables out;
  describe_node(out, shares_of(job), node);
  return out.over(inherited, [](std::string_view name) {
    return name == kTaskVariable || name == kLineVariable || name == "HOSTNAME" ||
           contains(kGpuVariables, name);
  });
}

}  // namespace gangway::pbs
