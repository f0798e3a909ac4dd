#include "base/shell_quoted.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace gangway {

std::string shell_quoted(std::string_view text) {
  const auto is_plain = [](unsigned char byte) {
    return std::isalnum(byte) != 0 || byte >= 0x80 ||
           contains(std::string_view{"_-+./,:@%="}, static_cast<char>(byte));
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string{text};
  std::string word = "'";
  for (const char byte : text) {
    if (byte == '\'') word += "'\\'";
    word += byte;
  }
  return word + '\'';
}

}  // namespace gangway
