#pragma once

#include <array>
#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "cli/map/command_template.h"
#include "cli/map/job_log.h"
#include "cli/map/record.h"
#include "cli/map/screen.h"
#include "cli/map/settings.h"

namespace gangway::cli::map {

// Prints tasks' output as the options ask, and writes the job log. Output waits in the record, not in memory.
class Printer {
 public:
  Printer(const Settings& settings, const CommandSpec& command, Record& record, Screen& screen, JobLog& log);

  [[nodiscard]] bool wants_output_at_once() const { return prints_at_once_; }
  // In rising order, once for each task.
  void expect(TaskNumber task);
  void hear(const Row& row, const Printed& printed);
  // Of one try, which `offset` finds in the record. Only a last one is printed.
  void add(TaskResult result, std::uint64_t offset, bool is_last);

  // Call it when the record has been flushed. At the end, nothing waits for tasks that have not ended.
  Result<> catch_up(bool is_end);

 private:
  static constexpr std::uint64_t kNotEnded = UINT64_MAX;
  struct Turn {
    TaskNumber task = 0;
    std::uint64_t offset = kNotEnded;
  };
  // A task's standard output and standard error.
  struct OpenLines {
    std::array<std::string, 2> held;
    std::array<bool, 2> has_begun{};
  };

  [[nodiscard]] std::string tag_for(const Filling& filling) const;
  void write_tagged(bool is_error, std::string_view tag, std::string_view bytes, bool& has_begun);
  void print(const TaskResult& result);

  const Settings& settings_;
  CommandTemplate command_;
  std::optional<CommandTemplate> tag_;
  Record& record_;
  Screen& screen_;
  JobLog& log_;
  bool prints_at_once_;
  std::vector<TaskResult> ended_;
  std::deque<Turn> turns_;
  std::unordered_map<TaskNumber, OpenLines> open_lines_;
};

}  // namespace gangway::cli::map
