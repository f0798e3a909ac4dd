#include "cli/common/sheet.h"

#include <fmt/core.h>

#include "base/text.h"
#include "cli/common/terminal.h"

namespace gangway::cli {
namespace {

// Nine places tell milliseconds apart in hours.
std::string decimal(double value) {
  std::string text = fmt::format("{:.9f}", value);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

}  // namespace

std::string csv_text(std::string_view text) {
  const std::size_t first = text.find_first_not_of(' ');
  const bool is_formula =
      first != std::string_view::npos && contains(std::string_view{"=+-@\t\r\n"}, text[first]);
  // Some spreadsheets part cells at a semicolon or a tab.
  if (!is_formula && text.find_first_of(",;\t\"\r\n") == std::string_view::npos) return std::string{text};
  std::string cell = is_formula ? "\"'" : "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

void SheetRow::add(std::string_view key, std::string_view heading, Align align, std::string csv,
                   std::string shown) {
  const bool is_table = format_ == SheetFormat::Table;
  if (format_ == SheetFormat::Json || (is_table ? heading : key).empty()) return;
  columns_.push_back({std::string{is_table ? heading : key}, align});
  cells_.push_back(is_table ? std::move(shown) : std::move(csv));
}

SheetRow& SheetRow::only_in_json(std::string_view key, const Json& value) {
  if (format_ == SheetFormat::Json && !key.empty()) json_.set(key, value);
  return *this;
}

SheetRow& SheetRow::text(std::string_view key, std::string_view heading, std::string_view text) {
  add(key, heading, Align::Left, csv_text(text), std::string{text});
  return format_ == SheetFormat::Json ? only_in_json(key, text) : *this;
}

SheetRow& SheetRow::number(std::string_view key, std::string_view heading, std::optional<double> value,
                           std::string shown) {
  add(key, heading, Align::Right, value ? decimal(*value) : "", shown.empty() ? "-" : std::move(shown));
  return only_in_json(key, value);
}

SheetRow& SheetRow::count(std::string_view key, std::string_view heading, std::uint64_t count) {
  add(key, heading, Align::Right, std::to_string(count), std::to_string(count));
  return only_in_json(key, count);
}

SheetRow& SheetRow::plain(std::string_view key, std::string_view heading, const Json& value,
                          std::string shown) {
  std::string csv = value.text() == "null" ? "" : value.text();
  std::erase(csv, '"');
  add(key, heading, Align::Left, std::move(csv), std::move(shown));
  return only_in_json(key, value);
}

SheetRow& SheetRow::numbers(std::string_view key, const std::vector<std::pair<std::string, double>>& values) {
  Json object = Json::object();
  for (const auto& [name, value] : values) {
    object.set(name, value);
    add(fmt::format("{}.{}", key, name), {}, Align::Right, decimal(value), {});
  }
  return only_in_json(key, object);
}

Sheet::Sheet(const SheetRow& sample, bool with_headings)
    : format_{sample.format_}, with_headings_{with_headings}, table_{sample.columns_} {
  if (format_ != SheetFormat::Csv || !with_headings) return;
  std::vector<std::string> headings;
  headings.reserve(sample.columns_.size());
  for (const Table::Column& column : sample.columns_) headings.push_back(csv_text(column.heading));
  print_line(printable(join(headings, ",")));
}

void Sheet::add(SheetRow row) {
  format_ == SheetFormat::Csv ? print_line(printable(join(row.cells_, ",")))
                              : table_.add_row(std::move(row.cells_));
}

void Sheet::finish() const {
  if (format_ == SheetFormat::Table) print(table_.text(with_headings_));
}

}  // namespace gangway::cli
