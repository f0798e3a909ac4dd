#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/step.h"

namespace gangway::cli {

// Which of a step's tasks have ended and how, in the words that Slurm's srun uses.
class TaskTally {
 public:
  explicit TaskTally(const Step& step);

  void task_ended(std::size_t slot, std::uint32_t rank, ExitStatus exit);
  // Its tasks that were still running will never be heard of.
  void node_lost(std::size_t slot);
  // The step then fails, whatever its exits. Returns the line that says so.
  std::string ran_out_of_memory(std::size_t slot);

  [[nodiscard]] bool is_running_on(std::size_t slot) const { return !running_[slot].empty(); }
  [[nodiscard]] bool is_running() const;
  [[nodiscard]] bool has_untold_failures() const { return !untold_.empty(); }
  // "n1: tasks 0-2: Exited with exit code 2", for the failures since the last call.
  std::vector<std::string> take_failure_lines();
  // "StepId=12.0 tasks 1-2: running"
  [[nodiscard]] std::vector<std::string> state_lines() const;
  // Death by a signal outranks any exit code.
  [[nodiscard]] int exit_status() const;

 private:
  const Step& step_;
  // By slot.
  std::vector<IndexSet> running_;
  IndexSet succeeded_;
  IndexSet failed_;
  // By slot and exit.
  std::map<std::pair<std::size_t, ExitStatus>, IndexSet> untold_;
  ExitStatus worst_;
};

// "StepId=12.0"
std::string step_label(const StepKey& key);

}  // namespace gangway::cli
