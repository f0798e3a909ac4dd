#include "cli/common/options.h"

#include <fmt/core.h>
#include <getopt.h>

#include "base/text.h"

namespace gangway::cli {
namespace {

// getopt_long's code for a row that has no letter; letters are their own codes.
constexpr int kFirstRowCode = 256;
constexpr std::size_t kHelpColumn = 32;
constexpr std::size_t kHelpWidth = 100;

int argument_kind(const OptionName& option) {
  if (option.value.empty()) return no_argument;
  return option.value.starts_with('[') && option.value.find(']') + 1 == option.value.size()
             ? optional_argument
             : required_argument;
}

std::size_t row_of(int code, std::span<const OptionName* const> table) {
  if (code >= kFirstRowCode) return static_cast<std::size_t>(code - kFirstRowCode);
  std::size_t row = 0;
  while (table[row]->letter != code) ++row;
  return row;
}

std::string synopsis(const OptionName& option) {
  const bool has_name = option.name != nullptr;
  std::string text =
      option.letter != 0 ? fmt::format("  -{}{}", option.letter, has_name ? ", " : "") : "      ";
  if (has_name) text += fmt::format("--{}", option.name);
  switch (argument_kind(option)) {
    case required_argument: return fmt::format("{}{}{}", text, has_name ? "=" : " ", option.value);
    case optional_argument: return fmt::format("{}[{}{}", text, has_name ? "=" : "", option.value.substr(1));
    default: return text;
  }
}

void append_description(std::string& out, const OptionName& option) {
  std::string line = synopsis(option);
  const auto end_line = [&] {
    out += line + '\n';
    line.clear();
  };
  if (line.size() >= kHelpColumn - 1) end_line();
  for (const std::string_view word : split(option.help, ' ')) {
    if (line.size() > kHelpColumn && line.size() + word.size() >= kHelpWidth) end_line();
    line.resize(line.size() < kHelpColumn ? kHelpColumn : line.size() + 1, ' ');
    line += word;
  }
  end_line();
}

}  // namespace

Error at(std::string_view place, Error error) {
  error.place = error.place.empty() ? std::string{place} : fmt::format("{}: {}", place, error.place);
  return error;
}

CommandLine scan_options(int argc, char** argv, std::span<const OptionName* const> table, Operands operands) {
  std::string letters = operands == Operands::EndOptions ? "+" : "";
  std::vector<option> names;
  names.reserve(table.size() + 1);
  for (std::size_t row = 0; row < table.size(); ++row) {
    const OptionName& entry = *table[row];
    const int kind = argument_kind(entry);
    if (entry.letter != 0) letters.append(1, entry.letter).append(static_cast<std::size_t>(kind), ':');
    const int code = entry.letter != 0 ? entry.letter : kFirstRowCode + static_cast<int>(row);
    if (entry.name != nullptr) names.push_back({entry.name, kind, nullptr, code});
  }
  names.push_back({});

  CommandLine line;
  optind = 0;  // Zero, not one, makes getopt_long forget an earlier scan.
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  for (int code = 0; (code = ::getopt_long(argc, argv, letters.c_str(), names.data(), nullptr)) != -1;) {
    if (code == '?') {
      line.malformed = true;
      return line;
    }
    line.options.push_back({row_of(code, table), optarg != nullptr ? optarg : std::string_view{}});
  }
  if (optind < argc) line.operands.assign(argv + optind, argv + argc);
  return line;
}

std::string describe_options(std::span<const OptionName* const> table) {
  std::string text;
  for (const OptionName* option : table) {
    if (!option->help.empty()) append_description(text, *option);
  }
  return text;
}

}  // namespace gangway::cli
