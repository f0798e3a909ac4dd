#pragma once

// What a map tells its workers and hears from them, and what it keeps on disk. All are encoded as the
// messages of wire/ are, so fields and alternatives are only ever added, at the end.

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/time.h"
#include "base/units.h"
#include "model/attempt.h"

namespace gangway::cli::map {

using Words = std::vector<std::string>;
// Counts from 1, in the order of the input.
using TaskNumber = std::uint64_t;

// One task's input. In the file of inputs, one with no number marks the end.
struct Row {
  TaskNumber task = 0;
  Words values;
};

struct CommandSpec {
  // With their placeholders.
  Words words;
  // So many at the front were added to reach a shell, and are not shown to people.
  std::uint32_t hidden_words = 0;
  // What stands for the whole input.
  std::string whole = "{}";
  // From --header.
  Words column_names;
};

struct Setup {
  CommandSpec command;
  std::string work_dir;
  // This node's slots are numbered from `first_slot`.
  std::uint32_t slots = 0;
  std::uint32_t first_slot = 0;
  // Zero is none.
  Duration timeout{};
  Quantity cpus_per_task;
  Quantity gpus_per_task;
  bool sends_output_at_once = false;
  // It gives back tasks that have waited for a slot, since other nodes may be idle.
  bool has_peers = false;
};

// The end of these tells the worker to stop what still runs, and to leave.
using ToWorker = std::variant<Setup, Row>;

struct Printed {
  TaskNumber task = 0;
  bool is_error = false;
  std::string bytes;
  std::uint32_t slot = 0;
};

struct Ended {
  TaskNumber task = 0;
  ExitStatus exit;
  Instant start;
  Duration run_time{};
  std::uint32_t slot = 0;
  bool timed_out = false;
  // The map or its job was stopped first, so the exit says nothing of the task.
  bool was_stopped = false;

  [[nodiscard]] bool ok() const { return exit.ok() && !timed_out && !was_stopped; }
};

struct GivenBack {
  TaskNumber task = 0;
};

struct Leaving {};

// A task prolog may print before the greeting, and an epilog after Leaving.
inline constexpr std::string_view kGreeting = "\001gangway map worker 1\n";
using FromWorker = std::variant<Printed, Ended, GivenBack, Leaving>;

// A stretch of the file of output.
struct Piece {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  bool is_error = false;
};

// One try of one task. The last that is kept for a task stands.
struct TaskResult {
  Ended ended;
  std::string node;
  Words values;
  std::vector<Piece> pieces;
};

struct TypedOption {
  std::string name;
  std::string value;
};

// All that a retry needs to run tasks as the first run did.
struct Plan {
  std::vector<TypedOption> options;
  CommandSpec command;
  // Where the map was started.
  std::string directory;
  std::string environment;
};

}  // namespace gangway::cli::map
