#include "cli/compatibility/pages.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/common/terminal.h"
#include "cli/compatibility/manual.h"
#include "cli/pbs/commands.h"
#include "cli/slurm/submission.h"
#include "dialect/pbs/resources.h"

namespace gangway::cli {
namespace {

using pbs::Support;

constexpr std::string_view kUsage = R"(Usage: gangway compatibility slurm|pbs

Lists that scheduler's options, in Markdown: which work, which have no effect, and which are refused.
)";

constexpr std::string_view kOpening = R"(# {0}'s options in Gangway

`gangway compatibility {1}` prints this page from the tables that the commands parse with.

| Support | Meaning |
|---|---|
| works | It does what the note says. |
| no effect | It is accepted with a warning, unless its value asks for what happens anyway. |
| refused | The command stops with an error, and changes nothing. |

)";

std::string_view words_for(Support support) {
  return support == Support::Works ? "works" : support == Support::NoEffect ? "no effect" : "refused";
}

void print_row(std::initializer_list<std::string_view> cells) {
  std::string line = "|";
  for (const std::string_view cell : cells) {
    line += ' ';
    for (const char letter : cell) {
      if (letter == '|' || (!cell.starts_with('`') && contains(std::string_view{"$*<"}, letter)))
        line += '\\';
      line += letter;
    }
    line += " |";
  }
  print_line(line);
}

std::string code(std::string_view name, char separator, std::string_view value) {
  return value.empty() ? fmt::format("`{}`", name) : fmt::format("`{}{}{}`", name, separator, value);
}

void print_slurm_page() {
  print(fmt::format(fmt::runtime(kOpening), "Slurm", "slurm"));
  print(
      "It covers [sbatch, salloc and srun](slurm-submit.md). The other commands' `--help` lists what works, "
      "and\n"
      "[listings](slurm-listings.md), [control](slurm-control.md) and [policy](policy-commands.md) say what "
      "does not.\n\n"
      "| Option | Commands | Support | Note |\n|---|---|---|---|\n");
  std::vector<const SubmitOption*> options;
  for (const SubmitOption& option : submit_options()) options.push_back(&option);
  std::ranges::stable_sort(options, {},
                           [](const SubmitOption* option) { return std::string_view{option->name}; });
  for (const SubmitOption* option : options) {
    std::vector<std::string> commands;
    for (const Submitter command : {Sbatch, Salloc, Srun}) {
      if ((option->commands & command) != 0) commands.emplace_back(command_name(command));
    }
    const Support support = option->handling == Handling::NoEffect  ? Support::NoEffect
                            : option->handling == Handling::Refused ? Support::Refused
                                                                    : Support::Works;
    const std::string letter = option->letter == 0 ? "" : fmt::format("`-{}`, ", option->letter);
    print_row({letter + code(fmt::format("--{}", option->name), '=', option->value), join(commands, ", "),
               words_for(support), option->help});
  }
}

void print_pbs_page() {
  print(fmt::format(fmt::runtime(kOpening), "PBS", "pbs"));
  print(
      "[PBS's commands](pbs.md) describes how they behave. An option that is not listed is refused as bad "
      "usage.\n");
  for (const pbs::Manual* manual : pbs::manuals()) {
    print(fmt::format("\n## {0}\n\n    {0} {1}\n", manual->name, manual->synopsis));
    if (manual->flags.empty() && manual->attributes.empty()) continue;
    print("\n| Option | Support | Note |\n|---|---|---|\n");
    for (const auto flags : {manual->flags, manual->attributes}) {
      for (const pbs::Flag& flag : flags) {
        const char separator = flags.data() == manual->attributes.data() ? '=' : ' ';
        print_row(
            {code(flag_name(*manual, flag), separator, flag.value), words_for(flag.support), flag.help});
      }
    }
  }
  print(
      "\n## Resources\n\nA site's [own resources](pbs.md#a-sites-own-resources) come on top of these.\n\n"
      "| Resource | Belongs to | Support | Note |\n|---|---|---|---|\n");
  for (const pbs::BuiltIn& resource : pbs::built_in_resources()) {
    print_row({code(resource.name, '=', {}), resource.is_in_chunks ? "a chunk" : "the job",
               words_for(resource.help.empty() ? Support::NoEffect : Support::Works), resource.help});
  }
}

int compatibility_main(int argc, char** argv) {
  const std::string_view word = argc == 2 ? argv[1] : "";
  if (word == "slurm") {
    print_slurm_page();
  } else if (word == "pbs") {
    print_pbs_page();
  } else if (word == "--help" || word == "-h") {
    print(kUsage);
  } else {
    print_error("gangway compatibility: name one scheduler: slurm or pbs");
    return 2;
  }
  return flush_output() ? 0 : 1;
}

}  // namespace

std::span<const Command> compatibility_commands() {
  static constexpr std::array kCommands{
      Command{"compatibility", compatibility_main, "list which of their options work"},
      Command{"completion", completion_main, "print a shell's script for completing commands"},
      Command{"manual", manual_main, "write man pages and completions to a directory"}};
  return kCommands;
}

}  // namespace gangway::cli
