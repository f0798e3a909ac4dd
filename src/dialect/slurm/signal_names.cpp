#include "dialect/slurm/signal_names.h"

#include <fmt/core.h>

#include <array>
#include <csignal>

#include "base/text.h"

namespace gangway::slurm {
namespace {

struct NamedSignal {
  std::string_view name;
  std::uint32_t number;
};

constexpr auto kSignals = std::to_array<NamedSignal>({
    {"HUP", SIGHUP},   {"INT", SIGINT},     {"QUIT", SIGQUIT}, {"ILL", SIGILL},   {"TRAP", SIGTRAP},
    {"ABRT", SIGABRT}, {"BUS", SIGBUS},     {"FPE", SIGFPE},   {"KILL", SIGKILL}, {"USR1", SIGUSR1},
    {"SEGV", SIGSEGV}, {"USR2", SIGUSR2},   {"PIPE", SIGPIPE}, {"ALRM", SIGALRM}, {"TERM", SIGTERM},
    {"CHLD", SIGCHLD}, {"CONT", SIGCONT},   {"STOP", SIGSTOP}, {"TSTP", SIGTSTP}, {"TTIN", SIGTTIN},
    {"TTOU", SIGTTOU}, {"URG", SIGURG},     {"XCPU", SIGXCPU}, {"XFSZ", SIGXFSZ}, {"VTALRM", SIGVTALRM},
    {"PROF", SIGPROF}, {"WINCH", SIGWINCH}, {"IO", SIGIO},     {"PWR", SIGPWR},   {"SYS", SIGSYS},
});

}  // namespace

std::optional<std::uint32_t> parse_signal(std::string_view text) {
  text = trim(text);
  if (const auto number = parse_number<std::uint32_t>(text)) {
    return *number > 0 && *number < NSIG ? number : std::nullopt;
  }
  if (equal_ignoring_case(text.substr(0, 3), "SIG")) text.remove_prefix(3);
  for (const auto& [name, number] : kSignals) {
    if (equal_ignoring_case(text, name)) return number;
  }
  return std::nullopt;
}

std::string signal_name(std::uint32_t signal) {
  for (const auto& [name, number] : kSignals) {
    if (number == signal) return std::string{name};
  }
  return std::to_string(signal);
}

Result<Warning> parse_warning(std::string_view text) {
  const std::size_t colon = text.find(':');
  const std::string flags = colon == std::string_view::npos ? "" : upper_case(text.substr(0, colon));
  const auto parts = split(colon == std::string_view::npos ? text : text.substr(colon + 1), '@');
  const auto signal = parse_signal(parts.front());
  const auto lead = parts.size() == 1 ? 60 : parse_number<std::uint16_t>(parts[1]);
  if (!signal || !lead || parts.size() > 2 || flags.find_first_not_of("BR") != std::string::npos) {
    return fail(Fault::Invalid, fmt::format("'{:.200}' is not a warning signal", text),
                "write [B:]SIGNAL[@SECONDS], such as B:USR1@90, with at most 65535 seconds");
  }
  return Warning{.signal = *signal,
                 .lead = std::chrono::seconds{*lead},
                 .target = contains(flags, 'B') ? SignalTarget::Script : SignalTarget::Steps};
}

}  // namespace gangway::slurm
