#pragma once

// Rows that are defined once, and shown as a table, as CSV or as JSON.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/common/json.h"
#include "cli/common/table.h"

namespace gangway::cli {

enum class SheetFormat : std::uint8_t { Table, Csv, Json };

// A spreadsheet takes it as the text that it is, and never as a formula.
std::string csv_text(std::string_view text);

// All the rows of a sheet must get the same keys and headings, in the same order. An empty key leaves a value
// out of CSV and JSON, and an empty heading leaves it out of the table.
class SheetRow {
 public:
  explicit SheetRow(SheetFormat format) : format_{format} {}

  SheetRow& text(std::string_view key, std::string_view heading, std::string_view text);
  // `shown` is for the table.
  SheetRow& number(std::string_view key, std::string_view heading, std::optional<double> value,
                   std::string shown = {});
  SheetRow& count(std::string_view key, std::string_view heading, std::uint64_t count);
  // CSV has it as JSON writes it, without quotes. It must not be users' text.
  SheetRow& plain(std::string_view key, std::string_view heading, const Json& value, std::string shown = {});
  // An object in JSON, and in CSV a column KEY.NAME for each.
  SheetRow& numbers(std::string_view key, const std::vector<std::pair<std::string, double>>& values);
  SheetRow& only_in_json(std::string_view key, const Json& value);

  [[nodiscard]] const Json& json() const { return json_; }

 private:
  friend class Sheet;
  void add(std::string_view key, std::string_view heading, Align align, std::string csv, std::string shown);

  SheetFormat format_;
  std::vector<Table::Column> columns_;
  std::vector<std::string> cells_;
  Json json_ = Json::object();
};

// Prints rows as a table or as CSV.
class Sheet {
 public:
  // `sample` is any row, and gives the headings.
  Sheet(const SheetRow& sample, bool with_headings);

  void add(SheetRow row);
  void finish() const;

 private:
  SheetFormat format_;
  bool with_headings_;
  Table table_;
};

}  // namespace gangway::cli
