#pragma once

// Lines and cells as editors and spreadsheets save them.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gangway {

// Takes the first line off `text`, with its end: Unix's, Windows' or an old Mac's.
std::string_view take_line(std::string_view& text);
// Empty ones are kept, and a byte order mark is dropped.
std::vector<std::string_view> lines_of(std::string_view text);

// Without the blanks around each. Double quotes around a cell hide separators, and two of them inside it are
// one. Empty if the row ends between quotes.
std::optional<std::vector<std::string>> cells_of(std::string_view row, char separator);

}  // namespace gangway
