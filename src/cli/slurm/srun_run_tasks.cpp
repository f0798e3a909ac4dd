#include "cli/slurm/srun_run_tasks.h"
#include "os/signal_words.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace gangway::cli {
namespace {

std::string tasks_named(const IndexSet& ranks) {
  return fmt::format("task{} {}", ranks.size() == 1 ? "" : "s", ranks.to_string());
}

std::string words_for(ExitStatus exit) {
  if (exit.signal == 0) return fmt::format("Exited with exit code {}", exit.code);
  const std::string words = os::signal_words(exit.signal);
  return !words.empty() ? words : fmt::format("Signal {}", exit.signal);
}

}  // namespace

std::string step_label(const StepKey& key) {
  return fmt::format("StepId={}.{}", number(key.job), number(key.step));
}

TaskTally::TaskTally(const Step& step) : step_{step}, running_{step.ranks} {}

void TaskTally::task_ended(std::size_t slot, std::uint32_t rank, ExitStatus exit) {
  running_[slot].erase(rank);
  (exit.ok() ? succeeded_ : failed_).insert(rank);
  if (!exit.ok()) untold_[{slot, exit}].insert(rank);
  if (std::pair{exit.signal, exit.code} > std::pair{worst_.signal, worst_.code}) worst_ = exit;
}

void TaskTally::node_lost(std::size_t slot) {
  failed_ = failed_ | std::exchange(running_[slot], {});
  if (worst_.ok()) worst_.code = 1;
}

std::string TaskTally::ran_out_of_memory(std::size_t slot) {
  if (worst_.ok()) worst_.code = 1;
  return fmt::format("{}: {}: Out Of Memory", step_.slots[slot].node, tasks_named(step_.ranks[slot]));
}

bool TaskTally::is_running() const { return !std::ranges::all_of(running_, &IndexSet::empty); }

std::vector<std::string> TaskTally::take_failure_lines() {
  std::vector<std::string> lines;
  for (const auto& [where, ranks] : std::exchange(untold_, {})) {
    const auto& [slot, exit] = where;
    lines.push_back(fmt::format("{}: {}: {}", step_.slots[slot].node, tasks_named(ranks), words_for(exit)));
  }
  return lines;
}

std::vector<std::string> TaskTally::state_lines() const {
  IndexSet running;
  for (const IndexSet& ranks : running_) running = running | ranks;
  std::vector<std::string> lines;
  const auto add = [&](const IndexSet& ranks, std::string_view state) {
    if (!ranks.empty())
      lines.push_back(fmt::format("{} {}: {}", step_label(step_.key), tasks_named(ranks), state));
  };
  add(running, "running");
  add(failed_, "exited abnormally");
  add(succeeded_, "exited");
  return lines;
}

int TaskTally::exit_status() const { return static_cast<int>(worst_.shell_code()); }

}  // namespace gangway::cli
