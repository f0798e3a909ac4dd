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
  struct Line {
    std::string place;
    std::string text;
  };

  static Result<LogFile> read(const std::string& path);
  LogFile(std::string name, std::string text);

  // Without the blanks around it. Blank lines are passed over.
  std::optional<std::string_view> next();
  // As it stands, even if it is blank.
  std::optional<std::string_view> next_whole();
  // The line that `next` would give.
  [[nodiscard]] std::string_view peek() const;
  // Goes on to the line that has this heading, if that is one of the first. Above it may be a title, or the
  // command that made the file.
  void skip_title_above(std::string_view heading);
  // What that passed over. It may have been a row, so the user must be told.
  [[nodiscard]] const std::vector<Line>& title() const { return title_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  // About the line last given.
  [[nodiscard]] tl::unexpected<Error> damage(std::string problem,
                                             std::string fix = "correct or remove the line") const;

 private:
  std::string name_;
  std::string text_;
  std::size_t offset_ = 0;
  std::uint64_t line_ = 0;
  std::vector<Line> title_;
};

// Rows under a line of headings.
class LogTable {
 public:
  // Reads the headings, whose case does not matter. They show what parts the cells: a '|' as from Slurm's
  // commands, or a comma, semicolon or tab as from a spreadsheet.
  explicit LogTable(LogFile& file);

  [[nodiscard]] const std::vector<std::string>& headings() const { return headings_; }
  // Of the row last read.
  [[nodiscard]] std::string_view line() const { return line_; }
  // The first of these that the table has.
  [[nodiscard]] std::optional<std::size_t> column(std::initializer_list<std::string_view> headings) const;
  // False at the end. After a damaged row, the next can be read.
  Result<bool> next_row();
  // Empty for a column that the table lacks.
  [[nodiscard]] std::string_view cell(std::optional<std::size_t> column) const {
    return column ? std::string_view{cells_[*column]} : "";
  }
  // A whole number from zero; `blank` if the cell is empty and that is allowed.
  [[nodiscard]] Result<std::int64_t> count(std::optional<std::size_t> column,
                                           std::optional<std::int64_t> blank = {}) const;
  [[nodiscard]] tl::unexpected<Error> bad_cell(std::size_t column, std::string_view expected) const;

 private:
  // False if a quote is not closed.
  bool split_row();

  LogFile* file_;
  char separator_;
  std::vector<std::string> headings_;
  // sacct does not escape the separator in this column.
  std::optional<std::size_t> job_name_;
  std::string_view line_;
  std::vector<std::string> cells_;
};

}  // namespace gangway::sim
