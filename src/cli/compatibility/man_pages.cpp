#include <fmt/core.h>

#include "base/text.h"
#include "base/version.h"
#include "cli/common/command.h"
#include "cli/common/terminal.h"
#include "cli/compatibility/manual.h"
#include "os/files.h"

namespace gangway::cli {
namespace {

constexpr std::string_view kUsage = R"(Usage: gangway manual DIR

Writes a man page for each command to DIR/man/man1, and the shells' completions to
DIR/bash-completion/completions and DIR/zsh/site-functions. The build does this for its own share/.
)";

std::string roff(std::string_view text) {
  std::string line = "\\&";
  for (const char letter : text) {
    switch (letter) {
      case '\\': line += "\\e"; break;
      case '-': line += "\\-"; break;
      case '\'': line += "\\(aq"; break;
      case '`': line += "\\(ga"; break;
      default: line += letter;
    }
  }
  return line;
}

// Slurm's and PBS's own pages may be installed too.
std::string page_name(const HelpedCommand& command) {
  return command.name.empty() ? "gangway" : "gangway-" + command.name;
}

// Indented lines are lists and examples, and keep their layout.
std::string description_of(const HelpedCommand& command) {
  std::string text;
  bool is_filled = true;
  bool has_gap = false;
  for (const std::string& line : command.description) {
    if (line.empty()) {
      has_gap = !text.empty();
      continue;
    }
    if (std::exchange(has_gap, false)) text += ".PP\n";
    if (const bool fills = !line.starts_with(' '); std::exchange(is_filled, fills) != fills)
      text += fills ? ".fi\n" : ".nf\n";
    text += roff(line) + '\n';
  }
  return text + (is_filled ? "" : ".fi\n");
}

std::string page_of(const HelpedCommand& command) {
  std::string page = fmt::format(
      ".TH {} 1 \"\" \"Gangway {}\" \"Gangway's commands\"\n.nh\n.ad l\n.SH NAME\n{} \\- {}\n.SH SYNOPSIS\n",
      upper_case(page_name(command)), version(), page_name(command), roff(command.summary));
  for (const std::string& usage : command.usages) page += roff(usage) + "\n.br\n";
  page += ".SH DESCRIPTION\n" + description_of(command);
  if (!command.options.empty()) page += ".SH OPTIONS\n";
  for (const HelpedOption& option : command.options)
    page += fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(option.synopsis), roff(option.help));
  return page + ".SH SEE ALSO\n" +
         (command.name.empty() ? "\\fBgangway\\-\\fICOMMAND\\fR(1) for each command.\n"
                               : ".BR gangway (1)\n");
}

Result<> write_all_pages(const std::string& directory, const std::vector<HelpedCommand>& commands) {
  std::vector<std::pair<std::string, std::string>> files{
      {"bash-completion/completions/gangway", bash_completion(commands)},
      {"zsh/site-functions/_gangway", zsh_completion(commands)}};
  for (const HelpedCommand& command : commands)
    files.emplace_back(fmt::format("man/man1/{}.1", page_name(command)), page_of(command));
  for (const auto& [name, text] : files) {
    const std::string path = fmt::format("{}/{}", directory, name);
    if (auto made = os::make_directories(os::parent_directory(path), 0755); !made) return made;
    if (auto written = os::replace_file(path, text, 0644); !written) return written;
  }
  return {};
}

}  // namespace

int manual_main(int argc, char** argv) {
  const std::string_view word = argc == 2 ? argv[1] : "";
  if (word == "--help" || word == "-h") {
    print(kUsage);
    return 0;
  }
  if (word.empty() || word.starts_with('-')) {
    print_error("gangway manual: name one directory to write to");
    return 2;
  }
  return exit_status("gangway manual",
                     helped_commands().and_then([&](const std::vector<HelpedCommand>& commands) {
                       return write_all_pages(std::string{word}, commands);
                     }));
}

}  // namespace gangway::cli
