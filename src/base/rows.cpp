#include "base/rows.h"

#include <algorithm>

#include "base/text.h"
#include "base/utf8.h"

namespace gangway {

std::string_view take_line(std::string_view& text) {
  const std::string_view line{text.begin(),
                              std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; })};
  text.remove_prefix(line.size());
  if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  return line;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  text = without_byte_order_mark(text);
  std::vector<std::string_view> lines;
  while (!text.empty()) lines.push_back(take_line(text));
  return lines;
}

std::optional<std::vector<std::string>> cells_of(std::string_view row, char separator) {
  std::vector<std::string> cells;
  while (true) {
    std::string& cell = cells.emplace_back();
    while (separator != ' ' && row.starts_with(' ')) row.remove_prefix(1);
    while (row.starts_with('"')) {
      const std::size_t close = row.find('"', 1);
      if (close == std::string_view::npos) return std::nullopt;
      cell += row.substr(1, close - 1);
      row.remove_prefix(close + 1);
      if (row.starts_with('"')) cell += '"';
    }
    const std::size_t end = row.find(separator);
    cell += trim(row.substr(0, end));
    if (end == std::string_view::npos) return cells;
    row.remove_prefix(end + 1);
  }
}

}  // namespace gangway
