#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "base/environment_block.h"
#include "base/text.h"
#include "cli/compatibility/manual.h"
#include "os/descriptor.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/paths.h"
#include "os/site_program.h"

namespace gangway::cli {
namespace {

// Where `describe_options` begins the help texts.
constexpr std::size_t kHelpColumn = 32;

Result<std::string> help_of(const std::string& directory, const std::string& name) {
  std::vector<std::string> command{directory + "/gangway", name, "--help"};
  std::erase(command, "");
  const os::Descriptor output{::memfd_create("help", MFD_CLOEXEC)};
  // Other variables could change the help, but gangwayd may need this one to start.
  Variables environment;
  if (const auto libraries = os::variable("LD_LIBRARY_PATH")) environment.set("LD_LIBRARY_PATH", *libraries);
  const Result<pid_t> child = os::start_site_program(command, environment.block(), output.get());
  if (!child) return fail(child.error());
  int status = 0;
  if (::waitpid(*child, &status, 0) < 0 || status != 0)
    return fail(Fault::System,
                fmt::format("`{}` failed: {}", join(command, " "), os::last_words(output.get())));
  ::lseek(output.get(), 0, SEEK_SET);
  return os::read_all(output.get(), "its help");
}

bool is_plain_word(std::string_view word) {
  return !word.empty() && word.front() != '-' &&
         word.find_first_not_of("abcdefghijklmnopqrstuvwxyz_-") == std::string_view::npos;
}

HelpedOption option_in(std::string_view line) {
  const std::string_view row = trim(line);
  const std::size_t gap = row.find("  ");
  HelpedOption option{.synopsis = std::string{row.substr(0, gap)},
                      .help = std::string{gap == std::string_view::npos ? "" : trim(row.substr(gap))}};
  std::string_view rest = option.synopsis;
  if (!rest.starts_with("--")) {
    option.letter = rest.substr(0, 2);
    rest.remove_prefix(rest.substr(2).starts_with(", ") ? 4 : 2);
  }
  if (rest.starts_with("--")) option.name = rest.substr(0, rest.find_first_of("=[ "));
  rest.remove_prefix(option.name.size());
  if (rest.starts_with('=') || rest.starts_with(' ')) option.value = rest.substr(1);
  return option;
}

void add_actions(HelpedCommand& command, std::string_view words) {
  words.remove_prefix(std::min(words.find_first_not_of('['), words.size()));
  for (const std::string_view word : split(words.substr(0, words.find_first_of(" ]")), '|')) {
    if (is_plain_word(word) && word != "gangway" && !contains(command.actions, word))
      command.actions.emplace_back(word);
  }
}

HelpedCommand read_help(HelpedCommand command, std::string_view help) {
  enum class Part : std::uint8_t { Usage, Option, Text } part = Part::Usage;
  const std::string own_name = ' ' + command.name + ' ';
  for (std::string_view line : split(help, '\n')) {
    const std::size_t indent = line.find_first_not_of(' ');
    if (part == Part::Usage && !line.empty()) {
      if (equal_ignoring_case(line.substr(0, 6), "usage:")) line.remove_prefix(6);
      command.usages.emplace_back(trim(line));
      if (const std::size_t name = line.find(own_name);
          name != std::string_view::npos && !command.name.empty())
        add_actions(command, line.substr(name + own_name.size()));
    } else if ((indent == 2 || indent == 6) && line.size() > indent + 1 && line[indent] == '-' &&
               line[indent + 1] != ' ') {
      command.options.push_back(option_in(line));
      part = Part::Option;
    } else if (part == Part::Option && indent == kHelpColumn) {
      std::string& text = command.options.back().help;
      text += fmt::format("{}{}", text.empty() ? "" : " ", trim(line));
    } else {
      // A heading over options would be left with nothing under it.
      if (part == Part::Option && !command.description.empty() && command.description.back().ends_with(':'))
        command.description.pop_back();
      command.description.emplace_back(line);
      part = Part::Text;
      if (indent == 2) add_actions(command, line.substr(indent));
    }
  }
  return command;
}

}  // namespace

Result<std::vector<HelpedCommand>> helped_commands() {
  const Result<std::string> directory = os::program_directory();
  const auto overview = directory.and_then([](const std::string& own) { return help_of(own, {}); });
  if (!overview) return fail(overview.error());
  std::vector<HelpedCommand> commands{
      read_help({.is_program = true, .summary = "a batch scheduler"}, *overview)};
  for (const std::string_view line : split(*overview, '\n')) {
    if (!line.starts_with("  ")) continue;
    const std::string_view row = trim(line);
    const std::string name{row.substr(0, row.find(' '))};
    const auto help = help_of(*directory, name);
    if (!help) return fail(help.error());
    commands.push_back(read_help({.name = name,
                                  .is_program = os::link_target(*directory + '/' + name).has_value(),
                                  .summary = std::string{trim(row.substr(name.size()))}},
                                 *help));
  }
  return commands;
}

}  // namespace gangway::cli
