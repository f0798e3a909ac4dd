#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gangway::cli {

enum class Align : std::uint8_t { Left, Right };

// What becomes of a text that is longer than its cell.
enum class Overflow : std::uint8_t {
  Cut,
  // Cut, with a '+' in the last place.
  Mark,
};

// A cell of Slurm's listings, whose widths count bytes.
struct Cell {
  // Zero takes the text as it is.
  std::size_t width = 0;
  Align align = Align::Left;
  Overflow overflow = Overflow::Cut;
};

// For standard output: on a terminal, the text's control characters are made harmless.
void append_cell(std::string& line, std::string_view text, Cell cell);

// A listing for people, in columns as wide as their widest text and two spaces apart.
class Table {
 public:
  struct Column {
    std::string heading;
    Align align = Align::Left;
  };

  explicit Table(std::vector<Column> columns) : columns_{std::move(columns)} {}

  // One text for each column. Control characters become '?', so that a row is always one line.
  void add_row(std::vector<std::string> texts);
  [[nodiscard]] bool empty() const { return rows_.empty(); }
  // No line ends in spaces.
  [[nodiscard]] std::string text(bool with_headings = true) const;

 private:
  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace gangway::cli
