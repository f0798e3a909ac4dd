#include "cli/map/shell_text.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/base_name.h"
#include "base/text.h"

namespace gangway::cli::map {

using namespace std::string_view_literals;

namespace {

constexpr std::array kShells{"sh"sv, "bash"sv, "dash"sv, "ksh"sv, "mksh"sv, "zsh"sv, "ash"sv};
constexpr std::array kShellsOfOtherSyntax{"csh"sv, "tcsh"sv, "fish"sv};
// They take one operand at most, and hand what follows -c to a shell.
constexpr std::array kShellStarters{"su"sv, "runuser"sv, "sg"sv, "flock"sv, "script"sv};
constexpr std::string_view kWrap = "--wrap=";

bool is_option(std::string_view word) { return word.starts_with('-') || word.starts_with('+'); }

bool is_name_byte(unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_'; }

bool ends_in_starter(std::span<const std::string> words) {
  int operands = 0;
  for (std::size_t place = words.size(); place-- > 0 && operands <= 1;) {
    if (contains(kShellStarters, base_name(words[place]))) return true;
    if (!is_option(words[place]) && !parse_number<double>(words[place])) ++operands;
  }
  return false;
}

}  // namespace

bool is_shell(std::string_view program) { return contains(kShells, base_name(program)); }

std::size_t script_offset(std::string_view word) { return word.starts_with(kWrap) ? kWrap.size() : 0; }

Reading reading_of_last(std::span<const std::string> words) {
  const auto before = words.first(words.size() - 1);
  if (before.empty()) return Reading::Argument;
  if ((before.back() == "--wrap" || script_offset(words.back()) != 0) &&
      std::ranges::any_of(before, [](const std::string& word) { return base_name(word) == "sbatch"; }))
    return Reading::Script;
  if (is_option(words.back())) return Reading::Argument;
  if ((before.back() == "-c" || before.back() == "--command") && ends_in_starter(before))
    return Reading::Script;
  bool has_c = false;
  for (std::size_t place = before.size(); place-- > 0;) {
    const std::string& word = words[place];
    if (has_c && is_shell(word)) return Reading::Script;
    if (has_c && contains(kShellsOfOtherSyntax, base_name(word))) return Reading::ScriptOfOtherSyntax;
    // As in -euo pipefail.
    const std::string_view option = place > 0 && is_option(words[place - 1]) ? words[place - 1] : ""sv;
    const bool is_value = option.ends_with('o') || option.ends_with('O') || option == "--rcfile";
    if (!is_option(word) && !is_value) break;
    has_c = has_c || (!is_value && !word.starts_with("--") && contains(word, 'c'));
  }
  return Reading::Argument;
}

bool ends_in_second_script(std::string_view script) {
  ShellReader shell;
  std::vector<std::string> words(1);
  for (std::size_t at = 0, length = 0; at < script.size(); at += length) {
    const bool was_bare = shell.context() == ShellReader::Context::Bare;
    length = shell.read(script, at);
    const std::string_view text = script.substr(at, length);
    if (text == "$(" || (was_bare && contains(";|&(\n"sv, text.front()))) {
      words.assign(1, "");
    } else if (!was_bare || !contains(" \t"sv, text.front())) {
      words.back() += text;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  // `sh -c {}` asks in so many words for the input to be run.
  const bool has_begun = words.back().find_first_not_of("'\"") != std::string::npos;
  return has_begun && reading_of_last(words) != Reading::Argument;
}

bool has_command_in_subscript(std::string_view value) {
  const std::string_view subscript = value.substr(std::min(value.find('['), value.size()));
  return std::ranges::any_of(
      std::array{"$("sv, "${"sv, "`"sv, "<("sv, ">("sv},
      [&](std::string_view opening) { return subscript.find(opening) != std::string_view::npos; });
}

bool may_evaluate_variables(std::string_view script) {
  const auto has = [&](std::string_view text) { return script.find(text) != std::string_view::npos; };
  constexpr std::array kTests{" -eq "sv, " -ne "sv, " -lt "sv, " -le "sv, " -gt "sv, " -ge "sv};
  constexpr std::array kSigns{"(("sv, "$["sv, "${!"sv, "]="sv, "[ -v "sv, "test -v "sv, "printf -v "sv};
  constexpr std::array kCommands{"let"sv, "declare"sv, "typeset"sv, "local"sv, "unset"sv};
  if (std::ranges::any_of(kSigns, has) || (has("[[") && std::ranges::any_of(kTests, has))) return true;
  for (std::size_t at = 0; at < script.size(); ++at) {
    const std::size_t start = at;
    while (at < script.size() && is_name_byte(static_cast<unsigned char>(script[at]))) ++at;
    const std::string_view rest = script.substr(at);
    if (rest.starts_with(' ') && contains(kCommands, script.substr(start, at - start))) return true;
    // ${list[index]} and ${text:offset}, but not ${name:-default}.
    const bool has_offset = rest.size() > 1 && rest.front() == ':' && !contains("-=+?"sv, rest[1]);
    if (script.substr(0, start).ends_with("${") && (rest.starts_with('[') || has_offset)) return true;
  }
  return false;
}

std::size_t ShellReader::enter(Context context, std::size_t length) {
  open_.push_back(context);
  return length;
}

std::size_t ShellReader::leave(std::size_t length) {
  // A pattern of `case` ends in a bracket that nothing opened.
  if (open_.size() > 1) open_.pop_back();
  return length;
}

std::size_t ShellReader::read(std::string_view script, std::size_t at) {
  const std::string_view rest = script.substr(at);
  switch (context()) {
    case Context::SingleQuotes: return rest.front() == '\'' ? leave(1) : 1;
    case Context::EscapingQuotes:
      if (rest.front() == '\'') return leave(1);
      return rest.front() == '\\' && rest.size() > 1 ? 2 : 1;
    case Context::DoubleQuotes: return rest.front() == '"' ? leave(1) : read_expansion(rest);
    case Context::Arithmetic:
      if (rest.front() == '(') return enter(Context::Arithmetic, 1);
      return rest.front() == ')' ? leave(1) : read_expansion(rest);
    case Context::Comment: return rest.size() > 1 && rest[1] == '\n' ? leave(1) : 1;
    case Context::Document:
    case Context::QuotedDocument:
      if (script[at - 1] == '\n' && trim(rest.substr(0, rest.find('\n'))) == document_end_) {
        document_end_.clear();
        return leave(1);
      }
      return context() == Context::Document ? read_expansion(rest) : 1;
    default: return read_command(script, at);
  }
}

std::size_t ShellReader::read_expansion(std::string_view rest) {
  // The brace of ${1} begins no placeholder, and nor does one after a backslash.
  if (rest.starts_with("${") || rest.starts_with("$$") || (rest.front() == '\\' && rest.size() > 1)) return 2;
  if (rest.starts_with("$((")) return enter(Context::Arithmetic, enter(Context::Arithmetic, 3));
  if (rest.starts_with("$(")) return enter(Context::Bare, 2);
  return rest.front() == '`' ? enter(Context::Backticks, 1) : 1;
}

std::size_t ShellReader::read_command(std::string_view script, std::size_t at) {
  const std::string_view rest = script.substr(at);
  if (rest.starts_with("$'")) return enter(Context::EscapingQuotes, 2);
  if (rest.starts_with("<<<")) return 3;
  if (rest.starts_with("<<")) return read_document_opening(rest);
  if (rest.starts_with("((")) return enter(Context::Arithmetic, enter(Context::Arithmetic, 2));
  const bool begins_word = at == 0 || contains(" \t\n;"sv, script[at - 1]);
  switch (rest.front()) {
    case '\'': return enter(Context::SingleQuotes, 1);
    case '"': return enter(Context::DoubleQuotes, 1);
    case '(': return enter(Context::Bare, 1);
    case ')': return leave(1);
    case '`': return context() == Context::Backticks ? leave(1) : enter(Context::Backticks, 1);
    case '#': return begins_word && !rest.starts_with("#\n") ? enter(Context::Comment, 1) : 1;
    case '\n':
      if (document_end_.empty()) return 1;
      return enter(document_is_quoted_ ? Context::QuotedDocument : Context::Document, 1);
    default: return read_expansion(rest);
  }
}

std::size_t ShellReader::read_document_opening(std::string_view rest) {
  const std::size_t start = std::min(rest.find_first_not_of("<- \t"), rest.size());
  const std::size_t end = std::min(rest.find_first_of(" \t\n;|&<>)", start), rest.size());
  document_end_ = rest.substr(start, end - start);
  document_is_quoted_ =
      std::erase_if(document_end_, [](char byte) { return contains("'\"\\"sv, byte); }) != 0;
  return end;
}

}  // namespace gangway::cli::map
