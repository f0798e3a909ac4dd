#include "cli/native/full_screen.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/utf8.h"
#include "cli/common/terminal.h"

namespace gangway::cli {
namespace {

// What follows the escape and its '[' or 'O'.
constexpr auto kNamedKeys = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"A", "up"},
    {"B", "down"},
    {"H", "home"},
    {"F", "end"},
    {"1~", "home"},
    {"4~", "end"},
    {"5~", "page up"},
    {"6~", "page down"},
});

std::vector<std::string> keys_in(std::string_view typed) {
  std::vector<std::string> keys;
  while (!typed.empty()) {
    if (!typed.starts_with("\x1b[") && !typed.starts_with("\x1bO")) {
      keys.emplace_back(typed.front() == '\x1b' ? "escape" : typed.substr(0, 1));
      typed.remove_prefix(1);
      continue;
    }
    const std::size_t last = std::min(typed.find_first_not_of("0123456789;", 2), typed.size() - 1);
    for (const auto& [code, name] : kNamedKeys) {
      if (code == typed.substr(2, last - 1)) keys.emplace_back(name);
    }
    typed.remove_prefix(last + 1);
  }
  return keys;
}

}  // namespace

bool FullScreen::is_possible() {
  const char* kind = std::getenv("TERM");
  return output_is_terminal() && ::isatty(STDIN_FILENO) == 1 && kind != nullptr &&
         std::string_view{kind} != "dumb";
}

FullScreen::Size FullScreen::size() {
  winsize window{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_row == 0 || window.ws_col == 0) return {};
  return {window.ws_row, window.ws_col};
}

void FullScreen::show(const std::vector<Line>& lines, std::size_t columns) {
  print("\x1b[H");
  for (const Line& line : lines) {
    if (&line != lines.data()) print("\r\n");
    const std::string safe = without_controls(line.text);
    print("\x1b[2K");
    if (line.is_reversed) print("\x1b[7m");
    print(cut_to_columns(line.is_reversed ? safe + std::string(columns, ' ') : safe, columns));
    if (line.is_reversed) print("\x1b[m");
  }
  flush_output();
}

FullScreen::FullScreen() {
  sigset_t wanted{};
  sigemptyset(&wanted);
  for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGTSTP, SIGWINCH}) sigaddset(&wanted, signal);
  ::sigprocmask(SIG_BLOCK, &wanted, &saved_signals_);
  signals_ = os::Descriptor{::signalfd(-1, &wanted, SFD_CLOEXEC)};
  ::tcgetattr(STDIN_FILENO, &saved_);
  enter();
}

FullScreen::~FullScreen() {
  leave();
  ::sigprocmask(SIG_SETMASK, &saved_signals_, nullptr);
}

void FullScreen::enter() {
  termios by_key = saved_;
  by_key.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
  by_key.c_cc[VMIN] = 1;
  by_key.c_cc[VTIME] = 0;
  ::tcsetattr(STDIN_FILENO, TCSANOW, &by_key);
  // The other screen, with no cursor, and no wrapping of lines whose characters are wide.
  print("\x1b[?1049h\x1b[?25l\x1b[?7l");
}

void FullScreen::leave() {
  print("\x1b[?7h\x1b[?25h\x1b[?1049l");
  flush_output();
  ::tcsetattr(STDIN_FILENO, TCSANOW, &saved_);
}

std::vector<std::string> FullScreen::read_keys(Duration patience) {
  std::array waiting{pollfd{.fd = STDIN_FILENO, .events = POLLIN},
                     pollfd{.fd = signals_.get(), .events = POLLIN}};
  if (::poll(waiting.data(), waiting.size(), static_cast<int>(patience.count())) <= 0) return {};
  if (signalfd_siginfo signal{};
      waiting[1].revents != 0 && ::read(signals_.get(), &signal, sizeof signal) > 0) {
    if (signal.ssi_signo == SIGWINCH) return {};
    if (signal.ssi_signo != SIGTSTP) return {std::string{kQuit}};
    leave();
    ::kill(::getpid(), SIGSTOP);
    enter();
    return {};
  }
  std::array<char, 256> typed{};
  const ssize_t count = ::read(STDIN_FILENO, typed.data(), typed.size());
  if (count <= 0) return {std::string{kQuit}};
  return keys_in({typed.data(), static_cast<std::size_t>(count)});
}

std::string_view cut_to_columns(std::string_view text, std::size_t columns) {
  for (std::size_t end = 0; end < text.size(); ++end) {
    if (!continues_character(text[end]) && columns-- == 0) return text.substr(0, end);
  }
  return text;
}

}  // namespace gangway::cli
