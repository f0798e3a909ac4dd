#include <fmt/core.h>

#include <cstdio>

#include "base/spelling.h"
#include "base/version.h"
#include "cli/native/commands.h"

namespace gangway::cli {
namespace {

void print_help(std::FILE* stream, std::span<const CommandSet> dialects) {
  const auto list = [stream](std::string_view title, std::span<const Command> commands) {
    fmt::print(stream, "\n{}:\n", title);
    for (const Command& command : commands) fmt::print(stream, "  {:<15}{}\n", command.name, command.summary);
  };
  fmt::print(stream, "Usage: gangway COMMAND [ARGUMENT...]\n\nGangway is a batch scheduler.\n");
  list("Commands", native_commands());
  for (const auto& [title, commands] : dialects) list(title, commands);
  fmt::print(stream,
             "\nStart with: eval \"$(gangway up)\"\nFor a command's options: gangway COMMAND --help\n");
}

void refuse_unknown(std::string_view name, std::span<const CommandSet> dialects) {
  std::vector<std::string_view> names;
  for (const Command& command : native_commands()) names.push_back(command.name);
  for (const CommandSet& dialect : dialects) {
    for (const Command& command : dialect.commands) names.push_back(command.name);
  }
  const auto meant = nearest_word(name, names);
  fmt::print(stderr, "gangway: '{}' is not a command; {}\n", name,
             meant ? fmt::format("did you mean '{}'?", *meant) : "see gangway --help");
}

}  // namespace

int gangway_main(int argc, char** argv, std::span<const CommandSet> dialects) {
  if (argc < 2) {
    print_help(stderr, dialects);
    return 2;
  }
  const bool help_on_command = argc > 2 && std::string_view{argv[1]} == "help";
  const std::string_view name = argv[help_on_command ? 2 : 1];
  if (name == "--help" || name == "-h" || name == "help") {
    print_help(stdout, dialects);
    return 0;
  }
  if (name == "--version" || name == "-V" || name == "version") {
    fmt::print("gangway {}\n", version());
    return 0;
  }
  const Command* command = find_command(native_commands(), name);
  for (const CommandSet& dialect : dialects) {
    if (command == nullptr) command = find_command(dialect.commands, name);
  }
  if (command == nullptr) {
    refuse_unknown(name, dialects);
    return 2;
  }
  if (!help_on_command) return command->main(argc - 1, argv + 1);
  std::string option = "--help";
  std::vector<char*> arguments{argv[2], option.data(), nullptr};
  return command->main(2, arguments.data());
}

}  // namespace gangway::cli
