#include "cli/map/shell_text.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace gangway::cli::map {

using namespace std::string_view_literals;

std::string shell_quoted(std::string_view text) {
  const auto is_plain = [](unsigned char byte) {
    return std::isalnum(byte) != 0 || byte >= 0x80 || contains("_-+./,:@%="sv, static_cast<char>(byte));
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string{text};
  std::string word = "'";
  for (const char byte : text) {
    if (byte == '\'') word += "'\\'";
    word += byte;
  }
  return word + '\'';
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
