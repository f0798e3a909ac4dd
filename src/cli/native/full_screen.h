#pragma once

#include <termios.h>

#include <csignal>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "os/descriptor.h"

namespace gangway::cli {

// Takes over the terminal, and gives it back as it was.
class FullScreen {
 public:
  struct Size {
    std::size_t rows = 24;
    std::size_t columns = 80;
  };
  struct Line {
    std::string text;
    bool is_reversed = false;
  };
  // The key that an interrupt, a hang-up or a request to end arrives as.
  static constexpr std::string_view kQuit = "quit";

  static bool is_possible();
  static Size size();
  // Control characters in the lines are made harmless.
  static void show(const std::vector<Line>& lines, std::size_t columns);

  FullScreen();
  ~FullScreen();
  FullScreen(const FullScreen&) = delete;
  FullScreen& operator=(const FullScreen&) = delete;

  // Single bytes, or names such as "up", "page down" and "escape". None if the time passes, or the screen
  // must be drawn again.
  std::vector<std::string> read_keys(Duration patience);

 private:
  void enter();
  void leave();

  termios saved_{};
  sigset_t saved_signals_{};
  os::Descriptor signals_;
};

// The first characters of a text in UTF-8.
std::string_view cut_to_columns(std::string_view text, std::size_t columns);

}  // namespace gangway::cli
