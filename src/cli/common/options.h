#pragma once

#include <cstdint>
#include <iterator>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace gangway::cli {

struct OptionName {
  // Null for an option that has only a letter.
  const char* name = nullptr;
  char letter = 0;
  // As help shows it: empty if it takes none, and in brackets, as in "[SECONDS]", if it may be left out.
  std::string_view value;
  // Empty leaves the option out of the help, as for a second spelling.
  std::string_view help;
};

// A row of a command's table:
//   {{"time", 't', "TIME", "how long it may run"}, [](Settings& s, std::string_view value) -> Result<> {...}}
// A value that was left out has a null data().
template <class Settings>
struct Option : OptionName {
  Result<> (*apply)(Settings&, std::string_view value) = nullptr;
};

template <class Settings, bool Settings::* Flag>
Result<> set_flag(Settings& settings, std::string_view /*value*/) {
  settings.*Flag = true;
  return {};
}

// The error with `place` in front, such as the option whose value was refused.
Error at(std::string_view place, Error error);

enum class Operands : std::uint8_t {
  // Options may follow them.
  Anywhere,
  // The first one ends the options, as for a command and its arguments.
  EndOptions,
};

struct GivenOption {
  std::size_t row = 0;
  std::string_view value;
};

struct CommandLine {
  std::vector<GivenOption> options;
  std::vector<std::string> operands;
  // getopt_long has named the cause on stderr, and `options` holds those before it.
  bool malformed = false;
};

// The program's name in getopt_long's messages is argv[0].
CommandLine scan_options(int argc, char** argv, std::span<const OptionName* const> table, Operands operands);
// One line or more for each option, with the help texts in a column.
std::string describe_options(std::span<const OptionName* const> table);

template <class Table>
std::vector<const OptionName*> option_names(const Table& table) {
  std::vector<const OptionName*> names;
  names.reserve(std::size(table));
  for (const OptionName& option : table) names.push_back(&option);
  return names;
}

template <class Table>
std::string option_help(const Table& table) {
  return describe_options(option_names(table));
}

// Applies the options in the order given and returns the operands. An error with no `problem` means that
// getopt_long has already named the cause on stderr.
template <class Table, class Settings>
Result<std::vector<std::string>> read_options(int argc, char** argv, const Table& table, Settings& settings,
                                              Operands operands = Operands::Anywhere) {
  CommandLine line = scan_options(argc, argv, option_names(table), operands);
  for (const GivenOption& given : line.options) {
    if (auto applied = table[given.row].apply(settings, given.value); !applied) return fail(applied.error());
  }
  if (line.malformed) return fail(Error{});
  return std::move(line.operands);
}

}  // namespace gangway::cli
