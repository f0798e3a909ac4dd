#include "cli/map/screen.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>

#include "cli/common/terminal.h"
#include "cli/native/job_words.h"
#include "os/clock.h"

namespace gangway::cli::map {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{64} << 10U;
constexpr Duration kBetweenBars{100};
constexpr Duration kBetweenLines = std::chrono::seconds{5};
// A map that is over by then needs no bar.
constexpr Duration kTimeBeforeBar{300};
constexpr Duration kTimeForReader = std::chrono::seconds{1};
constexpr std::size_t kBarCells = 24;

std::string progress_text(const Standing& standing, std::size_t columns) {
  const std::uint64_t total = std::max<std::uint64_t>(standing.total, 1);
  std::string words =
      fmt::format("{}/{}{}", standing.ended, standing.total, standing.total_may_grow ? "+" : "");
  if (standing.failed > 0) words += fmt::format(", {} failed", standing.failed);
  if (standing.running > 0) words += fmt::format(", {} running", standing.running);
  if (standing.running == 0 || standing.total_may_grow || standing.ended == 0) {
    words += ", " + length_text(standing.elapsed);
  } else {
    const double share_left =
        static_cast<double>(total - standing.ended) / static_cast<double>(standing.ended);
    words += fmt::format(", {} left",
                         length_text(std::chrono::ceil<std::chrono::seconds>(standing.elapsed * share_left)));
  }
  const std::size_t filled = kBarCells * standing.ended / total;
  std::string text = fmt::format("job {} [{}{}] {:3}% {}", standing.job, std::string(filled, '#'),
                                 std::string(kBarCells - filled, '.'), 100 * standing.ended / total, words);
  if (text.size() >= columns) text = fmt::format("job {}: {}", standing.job, words);
  return text.substr(0, columns - 1);
}

std::size_t terminal_columns() {
  winsize size{};
  ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  return size.ws_col > 0 ? size.ws_col : SIZE_MAX;
}

// A job in the background must not draw over the shell's prompt.
bool is_in_background() {
  const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != ::getpgrp();
}

os::Descriptor watch_for_end() {
  sigset_t ending;
  ::sigemptyset(&ending);
  for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP}) ::sigaddset(&ending, signal);
  return os::Descriptor{::signalfd(-1, &ending, SFD_CLOEXEC)};
}

}  // namespace

Screen::Screen(std::optional<bool> shows_progress)
    : signals_{watch_for_end()},
      output_is_terminal_{::isatty(STDOUT_FILENO) == 1},
      error_is_terminal_{::isatty(STDERR_FILENO) == 1},
      shows_progress_{shows_progress.value_or(error_is_terminal_)},
      next_show_{os::monotonic_now() + (shows_progress ? Duration{} : kTimeBeforeBar)} {
  struct stat status{};
  output_is_file_ = ::fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode);
}

void Screen::write(bool is_error, std::string_view bytes) {
  if (is_error != unwritten_is_error_) flush();
  unwritten_is_error_ = is_error;
  if (unwritten_.append(bytes).size() >= kBlockBytes) flush();
}

void Screen::say(std::string_view text) {
  flush();
  write(true, fmt::format("{}gangway map: {}\n", line_is_open_ && error_is_terminal_ ? "\n" : "",
                          without_controls(text)));
  flush();
}

void Screen::flush() {
  if (unwritten_.empty()) return;
  // What is at the other end of a pipe may well print on the same terminal.
  if (unwritten_is_error_ || !output_is_file_) erase_bar();
  if (unwritten_is_error_ || output_is_terminal_) line_is_open_ = !unwritten_.ends_with('\n');
  write_now(unwritten_is_error_, unwritten_);
  unwritten_.clear();
}

void Screen::write_now(bool is_error, std::string_view bytes) {
  const int stream = is_error ? STDERR_FILENO : STDOUT_FILENO;
  const bool may_block = is_error || !output_is_file_;
  while (!bytes.empty() && (is_error || failure_ == 0)) {
    std::array watched{pollfd{.fd = stream, .events = POLLOUT},
                       pollfd{.fd = signals_.get(), .events = POLLIN}};
    if (may_block && ::poll(watched.data(), watched.size(), -1) > 0 && watched[0].revents == 0 &&
        ::poll(watched.data(), 1, static_cast<int>(kTimeForReader.count())) == 0) {
      if (!is_error) failure_ = EINTR;
      return;
    }
    const ssize_t count =
        ::write(stream, bytes.data(), std::min(bytes.size(), may_block ? PIPE_BUF : bytes.size()));
    if (count < 0 && errno != EAGAIN && errno != EINTR) {
      if (!is_error) failure_ = errno;
      return;
    }
    bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }
}

void Screen::erase_bar() {
  if (std::exchange(bar_is_drawn_, false)) write_now(true, "\r\033[K");
}

Duration Screen::show(const Standing& standing) {
  if (!shows_progress_) return kUnlimited;
  const Duration now = os::monotonic_now();
  if (now < next_show_) return next_show_ - now;
  const Duration pause = error_is_terminal_ ? kBetweenBars : kBetweenLines;
  next_show_ = now + pause;
  if (line_is_open_ || is_in_background()) return pause;
  const std::string text = progress_text(standing, terminal_columns());
  write_now(true, error_is_terminal_ ? fmt::format("\r{}\033[K", text) : text + '\n');
  bar_is_drawn_ = error_is_terminal_;
  was_shown_ = true;
  return pause;
}

void Screen::conclude(const Standing& standing) {
  flush();
  erase_bar();
  if (was_shown_ && !line_is_open_) write_now(true, progress_text(standing, terminal_columns()) + '\n');
}

}  // namespace gangway::cli::map
