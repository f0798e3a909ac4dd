#include "cli/slurm/submit_threads.h"

#include <algorithm>

#include "base/text.h"
#include "client/client.h"
#include "dialect/slurm/binding_syntax.h"
#include "os/environment.h"

namespace gangway::cli {
namespace {

// A job hands its --threads-per-core down in a variable, and a step's own hint wins over that.
bool hint_wins(const Submission& submission) {
  const Given* hint = submission.find("hint");
  const Given* threads = submission.find("threads-per-core");
  return hint != nullptr && (threads == nullptr || hint->origin > threads->origin);
}

std::uint32_t threads_asked(const Submission& submission) {
  if (hint_wins(submission)) return slurm::threads_asked(submission.find("hint")->value, "");
  const Given* threads = submission.find("threads-per-core");
  return threads != nullptr ? slurm::threads_asked("", threads->value) : 0;
}

// Those that it names or, for a step, that its job has. Empty is any.
std::vector<std::string> named_nodes(const Submission& submission) {
  const bool is_step = submission.job.id != JobId{};
  const std::string list =
      is_step ? os::variable("SLURM_JOB_NODELIST").value_or("") : std::string{submission.node_list};
  return slurm::parse_hosts(list).value_or(std::vector<std::string>{});
}

// Of the nodes that it may run on. If the cluster does not answer, neither will it take the request.
std::uint32_t most_threads_per_core(const Submission& submission) {
  const auto info = Client{}.call(wire::DescribeCluster{.with_nodes = true});
  if (!info) return 1;
  std::vector<std::string> partitions = split_list(submission.partitions);
  for (const Partition& partition : info->cluster.policy.partitions) {
    if (submission.partitions.empty() && partition.is_default) partitions.push_back(partition.name);
  }
  const std::vector<std::string> named = named_nodes(submission);
  std::uint32_t most = 1;
  for (const NodeView& view : info->cluster.nodes) {
    const bool may_run_there =
        named.empty() ? std::ranges::find_first_of(view.partitions, partitions) != view.partitions.end()
                      : contains(named, view.node.spec.name);
    if (may_run_there) most = std::max(most, view.node.spec.threads_per_core);
  }
  return most;
}

std::uint32_t factor_of(const Submission& submission) {
  const std::uint32_t asked = threads_asked(submission);
  if (asked == 0) return 1;
  // A command makes one request.
  static const std::uint32_t kThreads = most_threads_per_core(submission);
  return (kThreads + asked - 1) / asked;
}

// Such a step holds one CPU for each task and no more. With no count of tasks, a count of CPUs would mean as
// many tasks as fit.
bool is_exact_step_without_cpus(const Submission& submission) {
  const bool is_exact = submission.exact || (!submission.whole && submission.sharing != Sharing::Shared);
  return submission.job.id != JobId{} && is_exact && submission.tasks != 0 && submission.cpus_per_task == 0 &&
         submission.cpus_per_gpu == 0 && submission.task_resources.empty();
}

}  // namespace

void count_idle_threads(Group& group, const Submission& submission) {
  const std::uint32_t factor = factor_of(submission);
  if (factor == 1) return;
  if (is_exact_step_without_cpus(submission)) group.per_task.cpus = Quantity::of(1);
  group.per_task.cpus.thousandths *= factor;
  group.per_node.cpus.thousandths *= factor;
  group.cpus_per_gpu = static_cast<std::uint32_t>(
      std::min<std::uint64_t>(std::uint64_t{group.cpus_per_gpu} * factor, INT32_MAX));
  group.memory_per_cpu.count /= factor;
}

void record_threads(DialectRecord& record, const Submission& submission) {
  if (hint_wins(submission))
    std::erase_if(record.entries, [](const auto& entry) { return entry.key == "threads-per-core"; });
  const std::uint32_t factor = factor_of(submission);
  if (factor == 1) return;
  record.set(slurm::kCpuFactorKey, std::to_string(factor));
  if (is_exact_step_without_cpus(submission)) record.set(slurm::kImpliedCpusKey, "");
}

void give_tasks_whole_cores(Group& group, DialectRecord& record) {
  const std::uint32_t factor = slurm::cpu_factor(record);
  if (factor == 1 || group.per_task.cpus != Quantity{} || group.cpus_per_gpu != 0) return;
  group.per_task.cpus = Quantity::of(factor);
  record.set(slurm::kImpliedCpusKey, "");
}

}  // namespace gangway::cli
