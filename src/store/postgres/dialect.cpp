#include "store/postgres/dialect.h"

#include <fmt/core.h>

#include <algorithm>

namespace gangway::store::postgres {
namespace {

constexpr std::size_t kNowhere = std::string::npos;

std::size_t closing_bracket(const std::string& text, std::size_t opening) {
  std::size_t at = opening;
  for (int depth = 1; depth > 0;) {
    at = text.find_first_of("()", at + 1);
    depth += text.at(at) == '(' ? 1 : -1;
  }
  return at;
}

}  // namespace

std::string translated(std::string_view shared) {
  constexpr std::string_view kIndex = " INDEXED BY ";
  std::string text{shared};
  std::ranges::replace(text, '?', '$');
  for (std::size_t at = 0; (at = text.find(kIndex)) != kNowhere;)
    text.erase(at, text.find_first_of(" \n", at + kIndex.size()) - at);
  // As an array it is worked out first and then sought in the index, in order, which is what SQLite does.
  for (std::size_t at = 0; (at = text.find(" IN (SELECT ")) != kNowhere;) {
    text.insert(closing_bracket(text, text.find('(', at)), ")");
    text.replace(at, std::string_view{" IN "}.size(), " = ANY (ARRAY");
  }
  return text;
}

std::string joined(std::string_view first, std::string_view fallback) {
  const std::size_t conflict = fallback.find("ON CONFLICT");
  return fmt::format("WITH first AS ({} RETURNING 1) {} AND NOT EXISTS (SELECT FROM first) {}", first,
                     fallback.substr(0, conflict), fallback.substr(conflict));
}

}  // namespace gangway::store::postgres
