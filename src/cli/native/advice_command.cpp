#include "cli/native/advice_command.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/text.h"
#include "dialect/slurm/display.h"
#include "dialect/slurm/job_values.h"
#include "os/clock.h"

namespace gangway::cli {
namespace {

using Words = std::vector<std::string>;

// scontrol rounds a limit up to a minute, which might no longer fit.
std::string limit_text(Duration limit) {
  using std::chrono::minutes;
  return slurm::duration_text(limit == kUnlimited ? limit
                                                  : std::max(std::chrono::floor<minutes>(limit), minutes{1}));
}

void add_shape(Words& words, const Group& was, const Group& is) {
  const auto add = [&](bool differs, std::string_view key, const auto& value) {
    if (differs) words.push_back(fmt::format("{}={}", key, value));
  };
  add(was.nodes != is.nodes, "NumNodes",
      is.nodes.max > is.nodes.min ? fmt::format("{}-{}", is.nodes.min, is.nodes.max)
                                  : std::to_string(is.nodes.min));
  add(was.tasks != is.tasks, "NumTasks", is.tasks.min);
  add(was.tasks_per_node != is.tasks_per_node, "TasksPerNode", is.tasks_per_node);
  add(was.per_task.cpus != is.per_task.cpus, "CPUsPerTask", cpus_per_task(is).whole());
  add(was.per_node.cpus != is.per_node.cpus, "MinCPUsNode",
      std::max<std::int64_t>(is.per_node.cpus.whole(), 1));
  const bool memory_differs =
      was.per_node.memory != is.per_node.memory || was.memory_per_cpu != is.memory_per_cpu;
  add(memory_differs && is.memory_per_cpu.count > 0, "MinMemoryCPU", is.memory_per_cpu.count >> 20U);
  add(memory_differs && is.per_node.memory.count > 0, "MinMemoryNode", is.per_node.memory.count >> 20U);
  add(was.per_node.devices != is.per_node.devices, "Gres", slurm::devices_text(is.per_node.devices));
  add(was.per_task.devices != is.per_task.devices, "TresPerTask", slurm::devices_text(is.per_task.devices));
  add(was.total.devices != is.total.devices, "TresPerJob", slurm::devices_text(is.total.devices));
  add(was.sharing != is.sharing, "OverSubscribe", is.sharing == Sharing::Shared ? "YES" : "NO");
  add(was.constraint != is.constraint, "Features", is.constraint);
  add(was.preference != is.preference, "Prefer", is.preference);
  add(was.required_nodes != is.required_nodes, "ReqNodeList", fold_host_list(is.required_nodes));
  add(was.excluded_nodes != is.excluded_nodes, "ExcNodeList", fold_host_list(is.excluded_nodes));
}

}  // namespace

Words advice_command(const Advice& advice, const Job& job, const std::string& id) {
  if (!advice.changes) return {"scontrol", "release", id};
  const JobChanges& changes = *advice.changes;
  Words words{"scontrol", "update", "JobId=" + id};
  const auto add = [&](std::string_view key, const auto& value) {
    words.push_back(fmt::format("{}={}", key, value));
  };
  if (changes.time_limit) add("TimeLimit", limit_text(*changes.time_limit));
  if (changes.min_time) add("TimeMin", limit_text(*changes.min_time));
  if (changes.not_before)
    add("StartTime", *changes.not_before <= os::now()
                         ? "now"
                         : fmt::format("uts{}", slurm::epoch_seconds(*changes.not_before)));
  if (changes.dependencies) add("Dependency", "");
  if (changes.array_throttle) add("ArrayTaskThrottle", *changes.array_throttle);
  if (!changes.partitions.empty()) add("Partition", join(changes.partitions, ","));
  if (changes.account) add("Account", *changes.account);
  if (changes.priority_class) add("QOS", *changes.priority_class);
  if (changes.reservation) add("ReservationName", *changes.reservation);
  if (changes.nice) add("Nice", *changes.nice);
  if (changes.pools) add("Licenses", slurm::licenses_text(*changes.pools));
  if (!changes.groups.empty()) add_shape(words, slurm::first_group(job), changes.groups.front());
  return words;
}

std::string shell_line(const Words& words) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyz0123456789_-.,:=/@%+";
  Words quoted;
  for (const std::string& word : words) {
    const bool is_plain = lower_case(word).find_first_not_of(kPlain) == std::string::npos;
    const std::vector<std::string_view> parts = split(word, '\'');
    quoted.push_back(is_plain ? word : "'" + join({parts.begin(), parts.end()}, R"('\'')") + "'");
  }
  return join(quoted, " ");
}

}  // namespace gangway::cli
