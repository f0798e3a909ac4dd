#include "fuzz/targets/targets.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <stdexcept>

#include "base/limits.h"
#include "base/text.h"

namespace gangway::fuzz {

std::span<const Target> targets() {
  static constexpr auto kTargets = std::to_array<Target>({
      {"config", config_file},
      {"directives", directives},
      {"formats", formats},
      {"host_lists", host_lists},
      {"messages", messages},
      {"pbs_import", pbs_import},
      {"pmi", pmi_commands},
      {"sacct", sacct},
      {"select", pbs_select},
      {"slurm_import", slurm_import},
      {"slurm_values", slurm_values},
      {"swf", swf},
  });
  return kTargets;
}

void require(bool holds, std::string_view property) {
  if (!holds) throw std::logic_error{"it does not hold that " + std::string{property}};
}

bool has_long_range(std::string_view input) {
  constexpr double kLong = 2000;
  for (const std::string_view line : split(input, '\n')) {
    double names = 1;
    for (const std::string_view after_bracket :
         split(line.substr(std::min(line.find('['), line.size())), '[')) {
      double numbers = 0;
      for (const std::string_view range : split(after_bracket.substr(0, after_bracket.find(']')), ',')) {
        const std::vector<std::string_view> ends = split(range, '-');
        const std::uint64_t first = parse_number<std::uint64_t>(trim(ends.front())).value_or(0);
        const std::uint64_t last = parse_number<std::uint64_t>(trim(ends.back())).value_or(0);
        // One past the limit is refused at once.
        numbers +=
            last < first || last - first >= kMaxHostListNames ? 1 : static_cast<double>(last - first + 1);
      }
      names *= numbers;
    }
    if (names > kLong) return true;
  }
  return false;
}

}  // namespace gangway::fuzz

namespace {

// Aborts once the next input has had a minute of CPU. libFuzzer's own limit counts wall time, which on a busy
// machine says nothing of the input.
void restart_cpu_limit() {
  static timer_t timer = [] {
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGABRT;
    timer_t made{};
    gangway::fuzz::require(timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &made) == 0, "a timer can be made");
    return made;
  }();
  constexpr itimerspec kLimit{.it_value = {.tv_sec = 60}};
  timer_settime(timer, 0, &kLimit, nullptr);
}

}  // namespace

// libFuzzer's entry. $GANGWAY_FUZZ_TARGET names the target.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using gangway::fuzz::Target;
  static const Target kTarget = [] {
    const char* name = std::getenv("GANGWAY_FUZZ_TARGET");
    for (const Target& target : gangway::fuzz::targets()) {
      if (name != nullptr && target.name == name) return target;
    }
    throw std::invalid_argument{"GANGWAY_FUZZ_TARGET names no target; use scripts/fuzz"};
  }();
  restart_cpu_limit();
  kTarget.run({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
