// What is wrong with a script as text, whichever scheduler it is for.

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/spelling.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/lint/review.h"
#include "dialect/slurm/look_alikes.h"

namespace gangway::cli {
namespace {

constexpr std::string_view kSlurm = "#SBATCH";
constexpr std::string_view kPbs = "#PBS";

bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }

// The prefix that a line such as "# sbatch -n 4", "#SBACTH -n 4" or "PBS -l ncpus=4" was meant to have. A
// second '#' is how people turn a directive off.
std::optional<std::string_view> meant_prefix(std::string_view line) {
  if (line.starts_with("##")) return std::nullopt;
  const bool is_comment = line.starts_with('#');
  const std::size_t dash = std::min(line.find('-'), line.find("\xE2\x80"));
  if (dash == std::string_view::npos) return std::nullopt;
  // A letter of another alphabet counts as one wrong letter.
  std::string word;
  for (const char c : line.substr(0, dash)) {
    if (std::isalpha(static_cast<unsigned char>(c)) != 0) word += c;
    if (c == '\xD0' || c == '\xCE') word += '?';
    if (is_ascii(c) && std::isalpha(c) == 0 && !contains(std::string_view{"#!$: \t"}, c)) return std::nullopt;
  }
  if (line.substr(1, dash).find('#') != std::string_view::npos) return std::nullopt;
  // "sbatch -n 4 next.sh" is a command, in a comment or not, and "#BSUB" is another scheduler's.
  const bool is_close = is_comment && line.size() > 1 && line[1] != ' ';
  if (word == "BSUB" || (word != upper_case(word) && !is_close && word != "pbs")) return std::nullopt;
  if (equal_ignoring_case(word, "SLURM"))
    return is_comment && !line.starts_with("#SLURM") && word == "SLURM" ? std::optional{kSlurm}
                                                                        : std::nullopt;
  const auto meant =
      is_comment ? nearest_word(word, {"sbatch", "pbs"}) : std::optional<std::string_view>{word};
  if (meant && equal_ignoring_case(*meant, "sbatch")) return kSlurm;
  if (meant && equal_ignoring_case(*meant, "pbs")) return kPbs;
  return std::nullopt;
}

bool has_open_quote(std::string_view options, std::string_view prefix) {
  std::vector<slurm::DirectiveWord> words;
  return !append_words(words, options, 1,
                       prefix == kPbs ? slurm::Comments::AtStartOfWord : slurm::Comments::Anywhere);
}

void check_line_ends(Review& review) {
  std::string& text = review.text;
  const std::size_t first = text.find("\r\n");
  if (first != std::string::npos) {
    const auto line = 1 + std::count(text.begin(), text.begin() + static_cast<std::ptrdiff_t>(first), '\n');
    review.flaws.push_back({static_cast<std::size_t>(line), "line_ends",
                            "the script has Windows line ends, and will be refused",
                            R"(convert it with dos2unix, or sed -i 's/\r$//')"});
    std::erase(text, '\r');
  } else if (text.find('\r') < text.find('\n')) {
    review.flaws.push_back({1, "line_ends", "the script has old Mac line ends, so it is all one line",
                            R"(convert it with tr '\r' '\n')"});
    std::ranges::replace(text, '\r', '\n');
  }
}

void check_lines(Review& review) {
  std::size_t number = 0;
  std::size_t first_command = 0;
  // What ends the here-document that is under way, which may be a script for another job.
  std::string delimiter;
  bool goes_on = false;
  for (const std::string_view whole : split(review.text, '\n')) {
    ++number;
    const std::string_view line = trim(whole);
    // For qsub, a backslash at the end of a directive joins the next line to it.
    const bool is_rest = goes_on && !line.starts_with(kPbs);
    goes_on = first_command == 0 && (is_rest || line.starts_with(kPbs)) && line.ends_with('\\');
    if (is_rest) continue;
    if (!delimiter.empty()) {
      if (line == delimiter) delimiter.clear();
      continue;
    }
    const bool is_exact =
        line.starts_with(kSlurm) ||
        (line.starts_with(kPbs) && contains(std::string_view{" \t-"}, line.size() > 4 ? line[4] : ' '));
    const auto prefix =
        is_exact ? std::optional{line.starts_with(kSlurm) ? kSlurm : kPbs} : meant_prefix(line);
    if (prefix) (*prefix == kSlurm ? review.is_for_slurm : review.is_for_pbs) = true;
    if (prefix && !is_exact) {
      review.add(
          number, "look_alike", fmt::format("'{:.40}' is not a directive, and is not read", line),
          fmt::format("begin the line with {} and a space, or with #{} to turn it off", *prefix, *prefix));
    } else if (prefix && first_command != 0) {
      review.add(
          number, "after_command",
          fmt::format("this directive is not read, since it follows the command on line {}", first_command),
          "move it above that line");
    } else if (prefix && !goes_on && has_open_quote(line.substr(prefix->size()), *prefix)) {
      review.add(number, "bad_option", "a quote is not closed", "close it, or put a backslash before it");
    } else if (prefix == kSlurm && !whole.starts_with(kSlurm)) {
      review.add(number, "indented", "this directive is not read, since it is indented",
                 "remove the blanks before it");
    }
    if (line.empty() || line.starts_with('#') || (number == 1 && line.starts_with(':'))) continue;
    if (first_command == 0) first_command = number;
    if (const std::size_t mark = line.find("<<");
        mark != std::string_view::npos && !line.substr(mark).starts_with("<<<") && line.find("((") > mark) {
      const std::string_view rest =
          line.substr(std::min(line.find_first_not_of("<- \t'\"\\", mark), line.size()));
      if (!rest.empty() && std::isdigit(static_cast<unsigned char>(rest.front())) == 0)
        delimiter = rest.substr(0, rest.find_first_of(" \t'\";|&)>"));
    }
  }
}

}  // namespace

void Review::add(std::size_t line, std::string_view code, std::string problem, std::string fix) {
  if (line == 0 || flawed_lines.insert(line).second)
    flaws.push_back({line, code, std::move(problem), std::move(fix)});
}

void Review::add_open_quote(std::string problem, std::string fix) {
  if (std::ranges::count(flaws, "bad_option", &Flaw::code) == 0)
    add(0, "bad_option", std::move(problem), std::move(fix));
}

bool check_text(Review& review) {
  std::string& text = review.text;
  if (contains(text, '\0') || trim(text).empty()) {
    review.add(0, "not_a_script", trim(text).empty() ? "it is empty" : "it is UTF-16, or not text",
               "save a job script there, as UTF-8");
    return false;
  }
  if (text.starts_with(kByteOrderMark)) {
    review.add(1, "first_line", "a byte order mark comes before #!", "save the script as UTF-8 without one");
    text.erase(0, kByteOrderMark.size());
  }
  check_line_ends(review);
  check_lines(review);
  // qsub gives a script without one to the user's shell.
  if (!text.starts_with("#!") && (review.is_for_slurm || !review.is_for_pbs))
    review.add(1, "first_line", "the script does not begin with #!, and sbatch will refuse it",
               "make #!/bin/bash its very first line");
  return true;
}

void check_words(Review& review, std::span<const slurm::DirectiveWord> words) {
  std::string_view previous;
  for (const auto& [word, line] : words) {
    if (const LookAlike* odd = slurm::look_alike_in(word)) {
      review.add(line, "look_alike", fmt::format("'{:.60}' has {}", word, odd->name),
                 fmt::format("put {} in its place", odd->meant));
    }
    // A shell does read this one.
    if (word.starts_with("--wrap=") || std::exchange(previous, word) == "--wrap") continue;
    const std::size_t dollar = word.find('$');
    const char next = dollar == std::string::npos ? ' ' : word[dollar + 1];
    if (std::isalpha(static_cast<unsigned char>(next)) != 0 ||
        contains(std::string_view{"_{(123456789"}, next) || contains(word, '`')) {
      review.add(line, "shell_variable",
                 fmt::format("no shell reads a directive, so '{:.60}' is taken letter for letter", word),
                 "write the value out, or give the option on the command line");
    } else if (word.starts_with("~/") || word.find("=~/") != std::string::npos) {
      review.add(line, "shell_variable",
                 fmt::format("no shell reads a directive, so the ~ in '{:.60}' is not your home", word),
                 "write the whole path");
    }
  }
}

}  // namespace gangway::cli
