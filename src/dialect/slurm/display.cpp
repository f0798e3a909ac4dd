#include "dialect/slurm/display.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <ctime>

#include "base/spoken.h"
#include "base/text.h"
#include "model/names.h"

namespace gangway::slurm {
namespace {

using std::chrono::floor;
using std::chrono::seconds;

std::string_view environment_value(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? value : "";
}

// `least_parts` is 2 for M:SS and 3 for HH:MM:SS. Listings call this for every row, so it stays off the heap.
std::string clock_text(Duration length, int least_parts) {
  if (length == kUnlimited) return "UNLIMITED";
  if (length < Duration{}) return "INVALID";
  const std::int64_t total = floor<seconds>(length).count();
  const std::array<std::int64_t, 4> parts{total / 86400, total / 3600 % 24, total / 60 % 60, total % 60};
  const std::size_t first = parts[0] > 0 ? 0 : (parts[1] > 0 || least_parts == 3 ? 1 : 2);
  std::string text = first == 1 && least_parts == 3 && parts[1] < 10 ? "0" : "";
  text += std::to_string(parts[first]);
  for (std::size_t part = first + 1; part < parts.size(); ++part) {
    text += part == 1 ? '-' : ':';
    text += static_cast<char>('0' + parts[part] / 10);
    text += static_cast<char>('0' + parts[part] % 10);
  }
  return text;
}

std::chrono::sys_days calendar_day(const std::tm& time) {
  const std::chrono::year year{time.tm_year + 1900};
  return std::chrono::sys_days{year / 1 / 1} + std::chrono::days{time.tm_yday};
}

const char* relative_format(const std::tm& time) {
  const std::time_t now = std::time(nullptr);
  std::tm today{};
  localtime_r(&now, &today);
  const auto days_ahead = (calendar_day(time) - calendar_day(today)).count();
  if (days_ahead == -1) return "Ystday %H:%M";
  if (days_ahead == 0) return "%H:%M:%S";
  if (days_ahead == 1) return "Tomorr %H:%M";
  if (std::abs(days_ahead) > 365) return "%-d %b %Y";
  return days_ahead < 0 || days_ahead > 6 ? "%-d %b %H:%M" : "%a %H:%M";
}

std::string format_time(std::time_t second) {
  static const std::string kChosen{environment_value("SLURM_TIME_FORMAT")};
  std::tm time{};
  localtime_r(&second, &time);
  const char* format = "%Y-%m-%dT%H:%M:%S";
  if (kChosen == "relative") format = relative_format(time);
  if (kChosen.find('%') != std::string::npos) format = kChosen.c_str();
  std::array<char, 256> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &time)};
}

struct StateName {
  std::string_view name;
  std::string_view code;
  std::optional<State> state;
};

// Those that Gangway has come first, in the order of State.
constexpr auto kStateNames = std::to_array<StateName>({
    {"PENDING", "PD", State::Pending},
    {"RUNNING", "R", State::Running},
    {"SUSPENDED", "S", State::Suspended},
    {"COMPLETING", "CG", State::Completing},
    {"COMPLETED", "CD", State::Completed},
    {"FAILED", "F", State::Failed},
    {"CANCELLED", "CA", State::Cancelled},
    {"TIMEOUT", "TO", State::TimedOut},
    {"NODE_FAIL", "NF", State::NodeFailed},
    {"OUT_OF_MEMORY", "OOM", State::OutOfMemory},
    {"PREEMPTED", "PR", State::Preempted},
    {"DEADLINE", "DL", State::MissedDeadline},
    {"REQUEUED", "RQ", State::Requeued},
    {"BOOT_FAIL", "BF"},
    {"CONFIGURING", "CF"},
    {"RESIZING", "RS"},
    {"RESV_DEL_HOLD", "RD"},
    {"REQUEUE_FED", "RF"},
    {"REQUEUE_HOLD", "RH"},
    {"REVOKED", "RV"},
    {"SIGNALING", "SI"},
    {"SPECIAL_EXIT", "SE"},
    {"STAGE_OUT", "SO"},
    {"STOPPED", "ST"},
});

const StateName& names_of(State state) { return *std::ranges::find(kStateNames, state, &StateName::state); }

std::string_view dependency_word(DependencyKind kind) {
  switch (kind) {
    case DependencyKind::Started: return "after";
    case DependencyKind::Ended: return "afterany";
    case DependencyKind::Succeeded: return "afterok";
    case DependencyKind::Failed: return "afternotok";
    case DependencyKind::SameIndexSucceeded: return "aftercorr";
    case DependencyKind::Singleton: return "singleton";
  }
  return {};
}

std::string term_text(const Dependency& term) {
  std::string text{dependency_word(term.kind)};
  if (term.kind != DependencyKind::Singleton) text += fmt::format(":{}", number(term.target));
  if (term.index) text += fmt::format("_{}", *term.index);
  if (!term.index && term.target_is_array) text += "_*";
  if (term.delay > Duration{}) text += fmt::format("+{}", floor<std::chrono::minutes>(term.delay).count());
  return text + (term.status == DependencyStatus::Failed ? "(failed)" : "(unfulfilled)");
}

std::size_t longest_indices_text() {
  constexpr std::size_t kDefault = 64;
  constexpr std::size_t kLongestCut = 4096;
  const auto asked = parse_number<std::size_t>(environment_value("SLURM_BITSTR_LEN")).value_or(kDefault);
  return asked == 0 ? std::string::npos : std::min(asked, kLongestCut) - 1;
}

std::string count_text(Quantity count) {
  return count.thousandths % 1000 == 0 ? std::to_string(count.whole())
                                       : spoken_thousandths(count.thousandths);
}

std::vector<std::string> tres_entries(const Tres& tres, Units units) {
  std::vector<std::string> entries;
  const auto add = [&](std::string_view name, std::uint64_t count) {
    if (count > 0) entries.push_back(fmt::format("{}={}", name, count));
  };
  const auto add_devices = [&](std::string_view name, Quantity count) {
    if (count > Quantity{}) entries.push_back(fmt::format("gres/{}={}", name, count_text(count)));
  };
  const Resources& resources = tres.resources;
  add("cpu", resources.cpus.whole());
  if (resources.memory.count > 0) entries.push_back("mem=" + memory_text(resources.memory, units));
  add("node", tres.nodes);
  if (tres.billing) add("billing", tres.billed.value_or(resources.cpus).whole());
  std::vector<std::string_view> kinds;
  for (const DeviceCount& device : resources.devices) {
    if (!contains(kinds, device.kind)) add_devices(device.kind, resources.devices_of(device.kind));
    kinds.emplace_back(device.kind);
    if (!device.model.empty()) add_devices(device.kind + ":" + device.model, device.count);
  }
  for (const PoolCount& pool : tres.pools) add("license/" + pool.name, pool.count);
  return entries;
}

}  // namespace

std::string duration_text(Duration length) { return clock_text(length, 3); }

std::string short_duration_text(Duration length) { return clock_text(length, 2); }

std::string cpu_time_text(Duration length) {
  const std::int64_t total = length.count();
  if (total == 0 || length >= std::chrono::hours{1}) return duration_text(length);
  return fmt::format("{:02}:{:02}.{:03}", total / 60'000, total / 1000 % 60, total % 1000);
}

std::int64_t epoch_seconds(Instant time) { return time == kNever ? 0 : unix_seconds(time); }

std::string timestamp_text(Instant time, std::string_view unknown) {
  const std::int64_t second = epoch_seconds(time);
  if (second == 0) return std::string{unknown};
  // Neighbours in a listing tend to share their times.
  thread_local std::int64_t last_second = 0;
  thread_local std::string last_text;
  if (second != last_second) last_text = format_time(second);
  last_second = second;
  return last_text;
}

Duration whole_seconds_between(Instant from, Instant to) { return floor<seconds>(to) - floor<seconds>(from); }

std::string scaled_text(double amount, Unit unit, Units units) {
  if (amount < 1) return "0";
  constexpr std::array<std::string_view, 6> kSuffixes{"", "K", "M", "G", "T", "P"};
  int place = number(unit);
  if (units.fixed) {
    amount = std::ldexp(amount, 10 * (place - number(*units.fixed)));
    place = number(*units.fixed);
  } else if (units.convert) {
    for (; place < number(Unit::P) && amount >= 1024 && std::fmod(std::floor(amount), 512) == 0; ++place) {
      amount /= 1024;
    }
  }
  if (amount != std::floor(amount)) return fmt::format("{:.2f}{}", amount, kSuffixes[place]);
  return std::to_string(static_cast<std::uint64_t>(amount)).append(kSuffixes[place]);
}

std::string memory_text(Bytes memory, Units units) {
  return scaled_text(static_cast<double>(memory.mib()), Unit::M, units);
}

std::string exit_text(ExitStatus exit) { return fmt::format("{}:{}", exit.code, exit.signal); }

std::uint32_t wait_status(ExitStatus exit) { return exit.signal != 0 ? exit.signal : exit.code << 8U; }

std::string_view state_text(State state) { return names_of(state).name; }

std::string_view state_code(State state) { return names_of(state).code; }

std::optional<std::vector<State>> states_named(std::string_view name) {
  for (const StateName& row : kStateNames) {
    if (!equal_ignoring_case(name, row.name) && !equal_ignoring_case(name, row.code)) continue;
    return row.state ? std::vector{*row.state} : std::vector<State>{};
  }
  return std::nullopt;
}

std::vector<State> all_states() {
  std::vector<State> states;
  for (const StateName& row : kStateNames) {
    if (row.state) states.push_back(*row.state);
  }
  return states;
}

std::string_view partition_state_text(PartitionState state) {
  switch (state) {
    case PartitionState::Up: return "UP";
    case PartitionState::Down: return "DOWN";
    case PartitionState::Draining: return "DRAIN";
    case PartitionState::Inactive: return "INACTIVE";
  }
  return {};
}

std::string dependency_text(const Dependencies& dependencies) {
  if (dependencies.status() == DependencyStatus::Met) return {};
  std::vector<std::string> terms;
  for (const Dependency& term : dependencies.terms) {
    if (term.status != DependencyStatus::Met) terms.push_back(term_text(term));
  }
  return join(terms, dependencies.any_is_enough ? "?" : ",");
}

std::string indices_text(const IndexSet& indices, std::uint32_t throttle) {
  static const std::size_t kLongest = longest_indices_text();
  const bool is_short = indices.size() <= 5 || indices.back() - indices.front() <= 10;
  const IndexSet::Index step = is_short ? 1 : indices.uniform_step().value_or(1);
  std::string text =
      step > 1 ? fmt::format("{}-{}:{}", indices.front(), indices.back(), step) : indices.to_string();
  if (step == 1 && text.size() > kLongest) {
    text.resize(kLongest - std::min<std::size_t>(kLongest, 3));
    text += "...";
  }
  return throttle > 0 ? fmt::format("{}%{}", text, throttle) : text;
}

std::string tres_text(const Tres& tres, Units units) { return join(tres_entries(tres, units), ","); }

std::string sorted_tres_text(const Tres& tres, Units units) {
  std::vector<std::string> entries = tres_entries(tres, units);
  std::ranges::sort(entries);
  return join(entries, ",");
}

std::string devices_text(const std::vector<DeviceCount>& devices, std::string_view prefix) {
  std::vector<std::string> parts;
  parts.reserve(devices.size());
  for (const DeviceCount& device : devices) {
    parts.push_back(fmt::format("{}{}{}{}:{}", prefix, device.kind, device.model.empty() ? "" : ":",
                                device.model, count_text(device.count)));
  }
  return join(parts, ",");
}

std::string or_null(std::string_view text) { return std::string{text.empty() ? "(null)" : text}; }

}  // namespace gangway::slurm
