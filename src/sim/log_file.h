#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace gangway::sim {

// A text file, plain or gzipped, line by line.
class LogFile {
 public:
  static Result<LogFile> read(const std::string& path);
  LogFile(std::string name, std::string text);

  // Without the blanks around it. Blank lines are passed over.
  std::optional<std::string_view> next();
  // The line that `next` would give.
  [[nodiscard]] std::string_view peek() const;
  [[nodiscard]] const std::string& name() const { return name_; }
  // About the line last given.
  [[nodiscard]] tl::unexpected<Error> damage(std::string problem,
                                             std::string fix = "correct or remove the line") const;

 private:
  std::string name_;
  std::string text_;
  std::size_t offset_ = 0;
  std::uint64_t line_ = 0;
};

// Rows under a line of headings.
class LogTable {
 public:
  // Reads the headings, whose case does not matter.
  LogTable(LogFile& file, char separator);

  // The first of these that the table has.
  [[nodiscard]] std::optional<std::size_t> column(std::initializer_list<std::string_view> headings) const;
  // False at the end.
  Result<bool> next_row();
  // Empty for a column that the table lacks.
  [[nodiscard]] std::string_view cell(std::optional<std::size_t> column) const {
    return column ? cells_[*column] : "";
  }
  // A whole number from zero; `blank` if the cell is empty and that is allowed.
  [[nodiscard]] Result<std::int64_t> count(std::optional<std::size_t> column,
                                           std::optional<std::int64_t> blank = {}) const;
  [[nodiscard]] tl::unexpected<Error> bad_cell(std::size_t column, std::string_view expected) const;

 private:
  void split_row(std::string_view line);

  LogFile* file_;
  char separator_;
  std::vector<std::string> headings_;
  std::vector<std::string_view> cells_;
};

}  // namespace gangway::sim
