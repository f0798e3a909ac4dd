#include "cli/common/table.h"

#include <algorithm>
#include <cassert>

#include "base/utf8.h"
#include "cli/common/terminal.h"

namespace gangway::cli {
namespace {

void append_padded(std::string& line, std::string_view text, std::size_t padding, Align align) {
  if (align == Align::Right) line.append(padding, ' ');
  line += text;
  if (align == Align::Left) line.append(padding, ' ');
}

void append_fitted(std::string& line, std::string_view text, Cell cell) {
  if (cell.width == 0 || text.size() <= cell.width) {
    append_padded(line, text, cell.width - std::min(cell.width, text.size()), cell.align);
    return;
  }
  line += text.substr(0, cell.width);
  if (cell.overflow == Overflow::Mark) line.back() = '+';
}

std::size_t count_characters(std::string_view utf8) {
  return utf8.size() - std::ranges::count_if(utf8, continues_character);
}

}  // namespace

void append_cell(std::string& line, std::string_view text, Cell cell) {
  static const bool kOnTerminal = output_is_terminal();
  if (kOnTerminal) {
    append_fitted(line, without_controls(text), cell);
  } else {
    append_fitted(line, text, cell);
  }
}

void Table::add_row(std::vector<std::string> texts) {
  assert(texts.size() == columns_.size());
  for (std::string& text : texts) text = without_controls(text);
  rows_.push_back(std::move(texts));
}

std::string Table::text(bool with_headings) const {
  std::vector<std::string> headings;
  std::vector<std::size_t> widths;
  for (const Column& column : columns_) {
    headings.push_back(column.heading);
    widths.push_back(with_headings ? count_characters(column.heading) : 0);
  }
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], count_characters(row[i]));
  }

  std::string out;
  const auto append_row = [&](const std::vector<std::string>& row) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      append_padded(out, row[i], widths[i] - count_characters(row[i]), columns_[i].align);
      out += "  ";
    }
    out.erase(out.find_last_not_of(' ') + 1);
    out += '\n';
  };
  if (with_headings) append_row(headings);
  for (const auto& row : rows_) append_row(row);
  return out;
}

}  // namespace gangway::cli
