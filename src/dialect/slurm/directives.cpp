#include "dialect/slurm/directives.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/text.h"

namespace gangway::slurm {
namespace {

constexpr std::string_view kPrefix = "#SBATCH";
constexpr std::string_view kOldPrefix = "#SLURM";
constexpr std::string_view kBlanks = " \t\r\v\f";
// Slurm looks this many commands into a script for other schedulers' directives.
constexpr std::size_t kCommandsSearched = 100;

// As for a shell, only a line feed ends it.
std::string_view take_script_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

bool is_command(std::string_view line) { return !trim(line).empty() && !trim(line).starts_with('#'); }

}  // namespace

Result<> append_words(std::vector<DirectiveWord>& words, std::string_view text, std::size_t line,
                      Comments comments) {
  std::optional<std::string> word;
  const auto end_word = [&] {
    if (word) words.push_back({std::move(*word), line});
    word.reset();
  };
  char quote = 0;
  std::size_t previous_end = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '#' && quote == 0 && (comments == Comments::Anywhere || !word)) break;
    if (quote == 0 && contains(kBlanks, letter)) {
      if (word) previous_end = at;
      end_word();
      continue;
    }
    // People end a line with one as if the next went on with it.
    if (letter == '\\' && at + 1 == text.size()) break;
    if (!word) word.emplace();
    if (letter == '\\') {
      *word += text.substr(++at, 1);
    } else if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else {
      *word += letter;
    }
  }
  if (quote != 0) {
    return fail(Fault::Invalid,
                fmt::format("line {}: Unmatched `{}` in [{}]", line, quote, text.substr(previous_end)),
                "close the quote, or put a backslash before it");
  }
  end_word();
  return {};
}

Result<Directives> read_directives(std::string_view script) {
  Directives found;
  bool after_command = false;
  for (std::size_t number = 1; !script.empty() && !(after_command && found.passed_over != 0); ++number) {
    const std::string_view line = take_script_line(script);
    const bool is_old = line.starts_with(kOldPrefix);
    if (!after_command && (is_old || line.starts_with(kPrefix))) {
      found.has_old_prefix |= is_old;
      const auto added =
          append_words(found.words, line.substr((is_old ? kOldPrefix : kPrefix).size()), number);
      if (!added) return fail(added.error());
    } else if (trim(line).starts_with(kPrefix)) {
      if (found.passed_over == 0) found.passed_over = number;
    } else if (is_command(line)) {
      after_command = true;
    }
  }
  return found;
}

Result<std::vector<DirectiveWord>> read_foreign_directives(std::string_view script, std::string_view prefix) {
  std::vector<DirectiveWord> words;
  for (std::size_t number = 1, commands = 0; !script.empty() && commands <= kCommandsSearched; ++number) {
    const std::string_view line = take_script_line(script);
    if (is_command(line)) ++commands;
    if (!line.starts_with(prefix)) continue;
    if (auto added = append_words(words, line.substr(prefix.size()), number); !added)
      return fail(added.error());
  }
  return words;
}

}  // namespace gangway::slurm
