#pragma once

#include <regex.h>

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "base/result.h"
#include "cli/map/settings.h"
#include "os/descriptor.h"

namespace gangway::cli::map {

// One file, or one list of words, as rows of columns.
class Source {
 public:
  // "-" is standard input.
  static Result<Source> of_file(const std::string& path, const InputFormat& format);
  static Result<Source> of_words(const Words& words, const InputFormat& format);

  // One read, which may block.
  Result<> read();
  [[nodiscard]] bool has_ended() const { return !file_; }
  // Negative unless a read may block.
  [[nodiscard]] int stream_descriptor() const { return is_stream_ ? file_.get() : -1; }

  // Read and not yet taken.
  std::deque<Words> rows;
  // It goes side by side with the source before it.
  bool is_linked = false;

 private:
  Result<> compile_column_separator();
  Result<> check_beginning();
  Result<> cut_lines();
  Result<> add_line(std::string_view line);
  // Empty while quotes are open.
  std::optional<Words> take_csv_row(std::string_view line);
  void warn_of_slips(std::string_view line, const Words& columns);
  [[nodiscard]] std::string_view trimmed(std::string_view line) const;
  [[nodiscard]] Words columns_of(std::string_view line) const;
  [[nodiscard]] tl::unexpected<Error> refuse_line(std::string problem, std::string fix) const;

  std::string name_;
  InputFormat format_;
  std::shared_ptr<regex_t> column_separator_;
  os::Descriptor file_;
  bool is_stream_ = false;
  std::string unread_;
  std::uint64_t lines_ = 0;
  bool follows_carriage_return_ = false;
  // The lines so far of a row that goes on between quotes, and the number of its first.
  std::string open_row_;
  std::uint64_t open_row_line_ = 0;
  std::size_t headings_ = 0;
  bool has_warned_ = false;
};

}  // namespace gangway::cli::map
