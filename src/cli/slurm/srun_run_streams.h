#pragma once

// srun's own ends of its tasks' standard streams.

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cli/slurm/srun_run.h"
#include "dialect/slurm/file_pattern.h"
#include "os/descriptor.h"

namespace gangway::cli {

// --pty was given, and srun has a terminal.
inline bool has_terminal(const Step& step) {
  return step.spec->program.record.find(slurm::kTerminalKey).has_value();
}

// Writes what tasks print, in whole lines where several share a stream, and with labels if asked.
class TaskOutput {
 public:
  struct Handlers {
    // A signal has interrupted a write. False if a reader that has stalled is no longer worth waiting for.
    std::function<bool()> on_interrupt;
    // Once for each destination. The rest of its output is dropped.
    std::function<void(int error)> on_broken;
  };

  TaskOutput(const StartedStep& started, const SrunSettings& settings, Handlers handlers);
  // Opens the files that srun writes.
  Result<> open();

  void write(std::uint32_t rank, bool is_error, std::string_view bytes);
  // Writes its unfinished lines.
  void end_task(std::uint32_t rank);

 private:
  struct Source {
    // Negative if it goes nowhere, or straight to a file on its node.
    int destination = -1;
    std::string held;
    bool is_in_line = false;
  };

  Result<int> destination_of(slurm::Stream stream, const slurm::TaskPlace& place);
  void put(std::uint32_t rank, Source& source, std::string_view bytes);
  void write_out(int destination, std::string_view bytes);

  const StartedStep& started_;
  bool has_labels_;
  bool holds_lines_;
  Handlers handlers_;
  // By rank: output, then error.
  std::vector<std::array<Source, 2>> sources_;
  std::size_t label_width_;
  std::map<std::string, os::Descriptor> files_;
  std::vector<int> broken_;
};

// What srun has read for its tasks, and some of them have yet to take.
class TaskInput {
 public:
  Result<> open(const StartedStep& started);

  // Negative while nothing should be read.
  [[nodiscard]] int descriptor() const;
  // It is a terminal that belongs to another job of the shell, and reading would stop this process.
  [[nodiscard]] bool is_in_background() const;
  void read();
  void release_up_to(std::uint64_t offset);
  void close() { fd_ = -1; }

  [[nodiscard]] std::string_view held() const { return held_; }
  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  [[nodiscard]] bool has_ended() const { return fd_ < 0; }

 private:
  os::Descriptor file_;
  int fd_ = -1;
  bool is_terminal_ = false;
  std::string held_;
  std::uint64_t offset_ = 0;
};

}  // namespace gangway::cli
