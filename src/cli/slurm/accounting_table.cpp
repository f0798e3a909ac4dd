#include "cli/slurm/accounting_table.h"

#include <cstdlib>

#include "base/text.h"
#include "cli/common/terminal.h"

namespace gangway::cli {

void AccountingTable::add_column(std::string_view heading, int usual, std::string_view item) {
  const std::vector<std::string_view> parts = split(item, '%');
  const int typed = parts.size() > 1 ? parse_number<std::int16_t>(parts[1]).value_or(0) : 0;
  const int width = typed == 0 ? usual : typed;
  cells_.push_back(
      {static_cast<std::size_t>(std::abs(width)), width < 0 ? Align::Left : Align::Right, Overflow::Mark});
  headings_.emplace_back(style_.parsable ? heading : heading.substr(0, cells_.back().width));
}

void AccountingTable::print_headings() const {
  if (style_.no_header) return;
  print_row(headings_);
  if (style_.parsable) return;
  std::vector<std::string> rules;
  rules.reserve(cells_.size());
  for (const Cell& cell : cells_) rules.emplace_back(cell.width, '-');
  print_row(rules);
}

void AccountingTable::print_row(const std::vector<std::string>& texts) const {
  std::string line;
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    append_cell(line, texts[i], style_.parsable ? Cell{} : cells_[i]);
    line += style_.parsable ? '|' : ' ';
  }
  if (style_.parsable && !style_.ends_with_bar && !line.empty()) line.pop_back();
  print_line(line);
}

}  // namespace gangway::cli
