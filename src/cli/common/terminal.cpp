#include "cli/common/terminal.h"

#include <fmt/core.h>
#include <unistd.h>

#include "os/descriptor.h"

namespace gangway::cli {
namespace {

constexpr std::size_t kFlushBytes = std::size_t{64} << 10U;

struct Output {
  std::string waiting;
  bool failed = false;
  bool verbose = false;

  Output() = default;
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output() { flush(); }

  void flush() {
    if (!waiting.empty() && !os::write_all(STDOUT_FILENO, waiting)) failed = true;
    waiting.clear();
  }
};

Output& output() {
  static Output instance;
  return instance;
}

bool error_is_terminal() {
  static const bool kIsTerminal = ::isatty(STDERR_FILENO) == 1;
  return kIsTerminal;
}

std::string replace_controls(std::string_view text, std::string_view kept) {
  std::string safe;
  safe.reserve(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    // UTF-8 writes U+0080 to U+009F as C2 80 to C2 9F.
    const bool is_c1 =
        byte == 0xC2 && i + 1 < text.size() && (static_cast<unsigned char>(text[i + 1]) & 0xE0U) == 0x80;
    const bool is_c0 = (byte < 0x20 || byte == 0x7F) && kept.find(text[i]) == std::string_view::npos;
    safe += is_c0 || is_c1 ? '?' : text[i];
    if (is_c1) ++i;
  }
  return safe;
}

}  // namespace

void print(std::string_view text) {
  Output& out = output();
  out.waiting += text;
  if (out.waiting.size() >= kFlushBytes) out.flush();
}

void print_line(std::string_view line) {
  output().waiting += line;
  print("\n");
}

bool flush_output() {
  output().flush();
  return !output().failed;
}

void print_error(std::string_view line) {
  output().flush();
  os::write_all(STDERR_FILENO,
                (error_is_terminal() ? replace_controls(line, "\n\t") : std::string{line}) + '\n');
}

void set_verbose(bool verbose) { output().verbose = verbose; }

bool wants_advice() { return output().verbose || error_is_terminal(); }

void advise(std::string_view command, std::string_view text) {
  if (!text.empty() && wants_advice()) print_error(fmt::format("{}: {}", command, text));
}

bool output_is_terminal() {
  static const bool kIsTerminal = ::isatty(STDOUT_FILENO) == 1;
  return kIsTerminal;
}

std::string without_controls(std::string_view text) { return replace_controls(text, ""); }

std::string printable(std::string_view text) {
  return output_is_terminal() ? without_controls(text) : std::string{text};
}

}  // namespace gangway::cli
