#pragma once

// From files, standard input and the words after ::: to each task's values.

#include <functional>
#include <memory>
#include <vector>

#include "base/result.h"
#include "cli/map/settings.h"

namespace gangway::cli::map {

class Source;

// One source is read as its tasks are needed. Several are held in memory, and their combinations are not.
class Inputs {
 public:
  using Take = std::function<void(Words values)>;

  // Takes ::: and all after it off `operands`. Reads as far as the header, if there is one.
  static Result<Inputs> open(Words& operands, const InputFormat& format);
  ~Inputs();
  Inputs(Inputs&&) noexcept;

  [[nodiscard]] const Words& column_names() const { return column_names_; }
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  // Of a pipe or a terminal, on which `read` may block. Otherwise negative.
  [[nodiscard]] int descriptor() const;
  // There is one warning, of the first row that has fewer.
  void expect_columns(std::size_t count) { expected_columns_ = count; }
  // Gives some more tasks, or none yet. After a failure it has ended.
  Result<> read(const Take& take);

 private:
  Inputs();
  Result<> hold_all(std::vector<Source>& sources, bool links_all);
  void give(Words row, const Take& take);
  void give_combinations(const Take& take);

  std::unique_ptr<Source> only_;
  // For each source, or each run of linked ones: its rows, and which of them is next.
  std::vector<std::vector<Words>> held_;
  std::vector<std::size_t> places_;
  Words column_names_;
  std::size_t expected_columns_ = 0;
  std::uint32_t rows_per_task_ = 1;
  Words gathered_;
  std::uint32_t gathered_rows_ = 0;
  bool has_ended_ = false;
};

}  // namespace gangway::cli::map
