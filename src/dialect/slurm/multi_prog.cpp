#include "dialect/slurm/multi_prog.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/index_set.h"
#include "base/rows.h"
#include "base/text.h"

namespace gangway::slurm {
namespace {

using Command = std::vector<std::string>;

constexpr std::string_view kBlanks = " \t";

// Single quotes and backslashes keep blanks and percent signs as they are.
Result<Command> words_for(std::string_view text, std::uint32_t rank, std::uint32_t offset) {
  Command words;
  bool is_quoted = false;
  bool is_between = true;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    const char next = at + 1 < text.size() ? text[at + 1] : '\0';
    const bool is_blank = !is_quoted && kBlanks.find(letter) != std::string_view::npos;
    if (std::exchange(is_between, is_blank) && !is_blank) words.emplace_back();
    if (is_blank) continue;
    if (letter == '\'') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && letter == '\\' && next != '\0') {
      words.back() += text[++at];
    } else if (!is_quoted && letter == '%' && (next == 't' || next == 'o')) {
      words.back() += std::to_string(text[++at] == 't' ? rank : offset);
    } else {
      words.back() += letter;
    }
  }
  if (is_quoted) return fail(Fault::Invalid, "a quote is not closed", "add the closing '");
  if (words.empty())
    return fail(Fault::Invalid, "no program follows the ranks", "write RANKS PROGRAM [ARGUMENT...]");
  return words;
}

// In the order written, since %o counts in it.
Result<std::vector<std::uint32_t>> ranks_named(std::string_view list, const std::vector<Command>& commands) {
  std::vector<std::uint32_t> ranks;
  if (list == "*") {
    for (std::uint32_t rank = 0; rank < commands.size(); ++rank) {
      if (commands[rank].empty()) ranks.push_back(rank);
    }
    return ranks;
  }
  for (const std::string_view part : split(list, ',')) {
    const Result<IndexSet> run = IndexSet::parse(part);
    if (!run || run->empty())
      return fail(Fault::Invalid, fmt::format("'{}' is not a list of ranks", list), "write it as 0,2-5 or *");
    if (!commands.empty() && run->back() >= commands.size()) {
      return fail(Fault::Invalid, fmt::format("there is no task {} among {}", run->back(), commands.size()),
                  "ask for more tasks with -n");
    }
    if (!commands.empty()) run->for_each([&](std::uint32_t rank) { ranks.push_back(rank); });
  }
  return ranks;
}

Result<> read_line(std::string_view line, std::vector<Command>& commands) {
  const std::string_view list = line.substr(0, line.find_first_of(kBlanks));
  const std::string_view rest = line.substr(list.size());
  const auto ranks = ranks_named(list, commands);
  if (!ranks) return fail(ranks.error());
  if (const Result<Command> any = words_for(rest, 0, 0); !any) return fail(any.error());
  std::uint32_t offset = 0;
  for (const std::uint32_t rank : *ranks) {
    if (!commands[rank].empty())
      return fail(Fault::Invalid, fmt::format("task {} already has a program", rank), "name each rank once");
    commands[rank] = *words_for(rest, rank, offset++);
  }
  return {};
}

}  // namespace

Result<std::vector<Command>> commands_by_rank(std::string_view table, const Command& words,
                                              std::uint32_t tasks) {
  const std::string file = words.empty() ? "" : words.front();
  std::vector<Command> commands(tasks);
  std::string whole;
  std::size_t line_number = 0;
  std::vector<std::string_view> lines = lines_of(table);
  // It ends a last line that has a backslash.
  lines.emplace_back();
  for (const std::string_view part : lines) {
    ++line_number;
    whole += part;
    if (whole.ends_with('\\')) {
      whole.pop_back();
      continue;
    }
    const std::string line{trim(std::exchange(whole, {}))};
    if (line.empty() || line.starts_with('#')) continue;
    if (Result<> read = read_line(line, commands); !read) {
      read.error().place = fmt::format("{}:{}", file, line_number);
      return fail(read.error());
    }
  }
  for (std::uint32_t rank = 0; rank < tasks; ++rank) {
    if (commands[rank].empty()) {
      return fail(Error{.place = file,
                        .problem = fmt::format("no line names task {}", rank),
                        .fix = "add one, or a last line that begins with *"});
    }
    if (!words.empty()) commands[rank].insert(commands[rank].end(), words.begin() + 1, words.end());
  }
  return commands;
}

}  // namespace gangway::slurm
