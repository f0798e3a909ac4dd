#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"
#include "os/descriptor.h"

namespace gangway::cli::map {

struct Standing {
  std::string_view job;
  std::uint64_t ended = 0;
  std::uint64_t failed = 0;
  std::uint64_t running = 0;
  std::uint64_t total = 0;
  bool total_may_grow = false;
  Duration elapsed{};
};

// A map's standard output and error, with the progress bar kept below whatever is printed.
class Screen {
 public:
  // A write that blocks is given up when a held signal asks the map to end.
  explicit Screen(std::optional<bool> shows_progress);

  void write(bool is_error, std::string_view bytes);
  // "gangway map: text".
  void say(std::string_view text);
  void flush();
  // The errno of a failure to write standard output, or zero.
  [[nodiscard]] int failure() const { return failure_; }

  // Not more often than is worth it. Returns the time until it is again.
  Duration show(const Standing& standing);
  // Leaves the last state, if any was shown.
  void conclude(const Standing& standing);

 private:
  void write_now(bool is_error, std::string_view bytes);
  void erase_bar();

  // Only ever polled: the signals are left for their holder to read.
  os::Descriptor signals_;
  bool output_is_terminal_;
  bool error_is_terminal_;
  bool output_is_file_ = false;
  bool shows_progress_;
  std::string unwritten_;
  bool unwritten_is_error_ = false;
  int failure_ = 0;
  Duration next_show_{};
  bool bar_is_drawn_ = false;
  bool was_shown_ = false;
  // The bar would wipe out what is on it.
  bool line_is_open_ = false;
};

}  // namespace gangway::cli::map
