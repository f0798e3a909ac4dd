#pragma once

// Man pages and shell completion. Both are made from what each command's --help prints of its option table,
// so a new command or option needs no entry here.

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace gangway::cli {

struct HelpedOption {
  // "-t" and "--time"; either may be empty.
  std::string letter;
  std::string name;
  // As help shows it: "-t, --time=TIME".
  std::string synopsis;
  // "TIME"; empty if it takes none, or may go without.
  std::string value;
  std::string help;
};

struct HelpedCommand {
  // Empty for `gangway` itself.
  std::string name;
  // It runs under its own name too, as sbatch does.
  bool is_program = false;
  std::string summary;
  std::vector<std::string> usages;
  // The lines that are neither usage nor options.
  std::vector<std::string> description;
  // What its first operand may be: "drain", "resume".
  std::vector<std::string> actions;
  std::vector<HelpedOption> options;
};

// `gangway` first, then all that it lists.
Result<std::vector<HelpedCommand>> helped_commands();

int completion_main(int argc, char** argv);
int manual_main(int argc, char** argv);
std::string bash_completion(const std::vector<HelpedCommand>& commands);
std::string zsh_completion(const std::vector<HelpedCommand>& commands);

}  // namespace gangway::cli
