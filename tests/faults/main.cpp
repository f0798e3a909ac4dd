#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <span>

#include "base/text.h"
#include "faults/simulation.h"
#include "faults/stand_ins/logs.h"
#include "os/descriptor.h"

namespace gangway::faults {
namespace {

constexpr std::string_view kUsage = R"(Usage: fault_simulation [OPTION...]

Runs the controller and its agents through seeded faults, and checks what Gangway promises.

  --first SEED         where to begin (default 1)
  --seeds COUNT        how many to run (default 1)
  --trace              print all that happens
  --every-commit       run each seed again for each boundary of a commit, with a crash there
  --crash-at BOUNDARY  one of those runs
  --keep-going         do not stop at the first failure
  --expect-every-case  fail if some kind of fault or ending never came up
)";

struct Options {
  std::uint64_t first = 1;
  std::uint64_t seeds = 1;
  std::uint64_t crash_at = 0;
  bool traces = false;
  bool every_commit = false;
  bool keeps_going = false;
  bool expects_every_case = false;
};

std::optional<Options> parse_options(std::span<char*> words) {
  Options options;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string_view name = *word;
    bool* flag = name == "--trace"               ? &options.traces
                 : name == "--every-commit"      ? &options.every_commit
                 : name == "--keep-going"        ? &options.keeps_going
                 : name == "--expect-every-case" ? &options.expects_every_case
                                                 : nullptr;
    std::uint64_t* count = name == "--first"      ? &options.first
                           : name == "--seeds"    ? &options.seeds
                           : name == "--crash-at" ? &options.crash_at
                                                  : nullptr;
    if (flag != nullptr) {
      *flag = true;
      continue;
    }
    const auto value =
        count != nullptr && ++word != words.end() ? parse_number<std::uint64_t>(*word) : std::nullopt;
    if (!value) {
      if (name != "--help") fmt::print(stderr, "'{}' is not an option, or lacks its number\n", name);
      return std::nullopt;
    }
    *count = *value;
  }
  return options;
}

// Made before each run, since a signal's handler cannot.
std::string how_to_replay;

void tell_of_crash(int signal) {
  os::write_all(STDERR_FILENO, "FAILED: the program crashed");
  os::write_all(STDERR_FILENO, how_to_replay);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

int run(const Options& options) {
  send_agents_log_to_trace(options.traces);
  for (const int signal : {SIGABRT, SIGSEGV}) std::signal(signal, tell_of_crash);
  Tally tally{};
  std::uint64_t runs = 0;
  std::uint64_t failures = 0;
  const auto goes_on = [&] { return failures == 0 || options.keeps_going; };
  const auto run_once = [&](std::uint64_t seed, std::uint64_t boundary) {
    how_to_replay = fmt::format("; replay it with --trace --first {}{}\n", seed,
                                boundary == 0 ? "" : fmt::format(" --crash-at {}", boundary));
    const Verdict verdict = simulate({seed, boundary, options.traces}, tally);
    ++runs;
    if (!verdict.violation.empty()) {
      ++failures;
      fmt::print(stderr, "FAILED: {}{}", verdict.violation, how_to_replay);
    }
    return verdict.boundaries;
  };
  for (std::uint64_t seed = options.first; seed - options.first < options.seeds && goes_on(); ++seed) {
    const std::uint64_t boundaries = run_once(seed, options.crash_at);
    for (std::uint64_t boundary = 1; options.every_commit && boundary <= boundaries && goes_on(); ++boundary)
      run_once(seed, boundary);
  }
  if (options.traces) return failures == 0 ? 0 : 1;

  fmt::print("{} of {} runs failed\n", failures, runs);
  for (std::size_t place = 0; place < tally.size(); ++place)
    fmt::print("{:>12} {}\n", tally.at(place), kCaseNames.at(place));
  return failures == 0 && !(options.expects_every_case && contains(tally, 0U)) ? 0 : 1;
}

}  // namespace
}  // namespace gangway::faults

int main(int count, char** words) {
  const auto options = gangway::faults::parse_options({words + 1, words + count});
  if (options) return gangway::faults::run(*options);
  fmt::print(stderr, "{}", gangway::faults::kUsage);
  return 2;
}
