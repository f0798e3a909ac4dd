#pragma once

#include "cli/common/command.h"

namespace gangway::cli {

// The subcommands of `gangway`, in the order of its help.
std::span<const Command> native_commands();

struct CommandSet {
  // For `gangway --help`.
  std::string_view title;
  std::span<const Command> commands;
};

// `gangway` itself: runs the subcommand, or the command of another dialect, that argv[1] names.
int gangway_main(int argc, char** argv, std::span<const CommandSet> dialects);

int up_main(int argc, char** argv);
int down_main(int argc, char** argv);
// For the commands that gangwayd carries out.
int gangwayd_command_main(int argc, char** argv);
int submit_main(int argc, char** argv);
int jobs_main(int argc, char** argv);
int why_main(int argc, char** argv);
int account_main(int argc, char** argv);
int nodes_main(int argc, char** argv);
int top_main(int argc, char** argv);
int clusters_main(int argc, char** argv);
int node_main(int argc, char** argv);
int cancel_main(int argc, char** argv);
int wait_main(int argc, char** argv);
int logs_main(int argc, char** argv);
int events_main(int argc, char** argv);
int token_main(int argc, char** argv);
int web_main(int argc, char** argv);

}  // namespace gangway::cli
