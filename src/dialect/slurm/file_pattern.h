#pragma once

// Where the standard streams of a job or a task go: -i, -o and -e, with their % patterns.

#include <cstdint>
#include <string>
#include <string_view>

#include "model/job.h"

namespace gangway::slurm {

enum class Stream : std::uint8_t { Input, Output, Error };

// Which task of a job a name is for.
struct TaskPlace {
  StepId step = kBatchStep;
  // Empty leaves %N as it is.
  std::string_view node;
  std::uint32_t node_index = 0;
  std::uint32_t rank = 0;
};

std::string expand_file_pattern(std::string_view pattern, const Job& job, const TaskPlace& place);

// The absolute path of a batch job's StdIn, StdOut or StdErr, in any state, with the defaults applied.
std::string batch_file(const Job& job, Stream stream);

// Keys in a step's Program::record by which srun tells the nodes how it wants the tasks' streams.
inline constexpr std::string_view kLabelKey = "label";
inline constexpr std::string_view kUnbufferedKey = "unbuffered";
// Its value is "ROWS,COLUMNS".
inline constexpr std::string_view kTerminalKey = "pty";
// The client forwards its X display. Its value is "NODES,SCREEN", with NODES as for --x11.
inline constexpr std::string_view kDisplayKey = "x11-display";

struct StreamRoute {
  enum class Kind : std::uint8_t {
    Nowhere,
    // To or from srun's own stream of the same name.
    Srun,
    // Through srun, which opens `path`.
    FileAtSrun,
    // The task opens `path` itself.
    FileAtNode,
  };
  Kind kind = Kind::Nowhere;
  // Absolute.
  std::string path;
};

// For a task of a step. srun and the nodes both ask this, so they agree.
StreamRoute route_stream(const Job& job, const Program& step, Stream stream, const TaskPlace& place);

}  // namespace gangway::slurm
