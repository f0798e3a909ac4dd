#include "dialect/slurm/hook_environment.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/environment_block.h"
#include "base/text.h"
#include "dialect/slurm/file_pattern.h"
#include "dialect/slurm/job_environment.h"

namespace gangway::slurm {
namespace {

void describe_gpus_for_hook(Variables& out, const Job& job, std::string_view node) {
  std::vector<std::string> gpus;
  for (const Slot& slot : job.run->slots) {
    const auto held = std::ranges::find(slot.device_ids, kGpu, &DeviceIds::kind);
    if (slot.node == node && held != slot.device_ids.end())
      held->ids.for_each([&](IndexSet::Index id) { gpus.push_back(std::to_string(id)); });
  }
  if (gpus.empty()) return;
  for (const char* name :
       {"SLURM_JOB_GPUS", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"})
    out.set(name, join(gpus, ","));
}

// As wait(2) gives it.
std::uint32_t wait_status(ExitStatus exit) { return exit.code << 8U | exit.signal; }

}  // namespace

std::string hook_environment(const Job& job, StepId hook, std::string_view cluster, std::string_view node) {
  Variables out;
  out.set("SLURM_SCRIPT_CONTEXT", hook == kPrologStep ? "prolog_slurmd" : "epilog_slurmd");
  out.set("SLURMD_NODENAME", node);
  out.set("SLURM_JOB_USER", job.user->name);
  out.set("SLURM_JOB_GROUP", job.user->group);
  for (const char* name : {"SLURM_JOB_UID", "SLURM_UID"}) out.set(name, job.user->uid.value_or(0));
  out.set("SLURM_JOB_GID", job.user->gid.value_or(0));
  out.set("SLURM_JOB_WORK_DIR", job.program->work_dir);
  out.set("SLURM_JOB_RESTART_COUNT", restart_count(job));
  if (!job.program->comment.empty()) out.set("SLURM_JOB_COMMENT", job.program->comment);
  if (const auto key = job.program->record.find("wckey")) out.set("SLURM_WCKEY", *key);
  if (const auto extra = job.program->record.find("extra")) out.set("SLURM_JOB_EXTRA", *extra);
  for (const Group& group : job.request->groups) {
    if (!group.constraint.empty()) out.set("SLURM_JOB_CONSTRAINTS", group.constraint);
    out.set("SLURM_JOB_OVERSUBSCRIBE", group.sharing == Sharing::Shared      ? "OK"
                                       : group.sharing == Sharing::Exclusive ? "NO"
                                                                             : "USER");
  }
  if (job.kind == JobKind::Batch) {
    out.set("SLURM_JOB_STDIN", batch_file(job, Stream::Input));
    out.set("SLURM_JOB_STDOUT", batch_file(job, Stream::Output));
    out.set("SLURM_JOB_STDERR", batch_file(job, Stream::Error));
  }
  describe_gpus_for_hook(out, job, node);
  if (hook == kEpilogStep) {
    const ExitStatus exit = job.outcome->exit;
    out.set("SLURM_JOB_EXIT_CODE", wait_status(exit));
    out.set("SLURM_JOB_EXIT_CODE2", fmt::format("{}:{}", exit.code, exit.signal));
    out.set("SLURM_JOB_DERIVED_EC", wait_status(job.outcome->worst_step_exit));
  }
  return out.over(allocation_environment({}, job, cluster));
}

}  // namespace gangway::slurm
