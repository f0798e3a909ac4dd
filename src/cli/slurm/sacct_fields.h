#pragma once

// sacct's fields, and its format language: "JobID,JobName%30,State%-12".

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/common/table.h"
#include "cli/slurm/sacct_options.h"
#include "dialect/slurm/accounting.h"

namespace gangway::cli {

struct HistoryRow {
  const HistoryOptions& options;
  ClusterFacts& cluster;
  Instant now;
  const Job& job;
  std::uint32_t priority = 0;
  // Null in the job's own row.
  const Step* step = nullptr;
  slurm::Account account;
};

// The rows in which a field is not empty.
enum class Scope : std::uint8_t { Both, Job, Step };

// What becomes of a value that is longer than its column.
enum class Excess : std::uint8_t {
  // Cut, with a '+'.
  Marked,
  Cut,
  // A number that was cut would be a wrong number.
  Kept,
};

struct HistoryField {
  std::string_view name;
  // Below zero, the text is aligned left.
  int width = 0;
  Scope scope = Scope::Both;
  // Null for a field that is always empty.
  std::string (*text)(const HistoryRow&) = nullptr;
  Excess excess = Excess::Marked;
};

std::span<const HistoryField> history_fields();

class HistoryFormat {
 public:
  static Result<HistoryFormat> parse(const HistoryOptions& options);

  [[nodiscard]] std::string headings() const;
  void append_line(std::string& out, const HistoryRow& row) const;
  [[nodiscard]] bool shows(std::string_view name) const;

 private:
  struct Column {
    const HistoryField* field = nullptr;
    Cell cell;
  };
  Result<> add_columns(std::string_view item);
  template <class Write>
  void append_columns(std::string& out, const Write& write) const;

  std::vector<Column> columns_;
  Separation separation_ = Separation::Columns;
  std::string delimiter_;
};

}  // namespace gangway::cli
