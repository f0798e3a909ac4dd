#pragma once

// srun from the moment that its step has started: streams, signals, messages and exit status.

#include "base/result.h"
#include "model/commands.h"

namespace gangway::cli {

struct LocalDisplay;

// -i, -o, -e and --open-mode are not here: they travel as typed in the step's Program.
struct SrunSettings {
  bool label = false;
  bool unbuffered = false;
  bool pty = false;
  // Program::arguments is then the configuration file and the words after it.
  bool multi_prog = false;
  bool kill_on_bad_exit = false;
  // --wait; zero is no limit.
  Duration wait{};
  bool quiet = false;
  bool disable_status = false;
  bool quit_on_interrupt = false;
  // srun made the job itself.
  bool owns_job = false;
  // For other commands that run steps: what their messages begin with, and whether failed tasks are named.
  std::string_view command = "srun";
  bool tells_failures = true;
  // Null forwards none. The nodes that get it are named as for --x11.
  const LocalDisplay* display = nullptr;
  std::string_view display_nodes;
};

// Before anything is opened: a socket that took a closed stream's number would get the tasks' output.
void fill_closed_streams();

// Before the step is asked for: puts in its program what the nodes must know of the settings.
// Print a failure as "srun: error: " and its text, and exit 1.
Result<> prepare_step(const SrunSettings& settings, Program& program);

// Returns srun's exit status once every task has ended, and by then the controller has the step's end
// unless it is away. It talks only to the nodes, and takes over the process's signals.
int run_step(const StartedStep& started, const SrunSettings& settings);

}  // namespace gangway::cli
