#include "config/values.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "dialect/slurm/signal_names.h"
#include "model/period.h"
#include "os/tcp_socket.h"

namespace gangway::config {
namespace {

tl::unexpected<Error> refuse(std::string_view text, std::string_view problem, std::string fix) {
  return fail(Fault::Invalid, fmt::format("'{:.80}' {}", text, problem), std::move(fix));
}

// "a, b" and "a b" are two words, as in a list.
Names parse_words(std::string_view text) {
  std::string commas{text};
  std::replace(commas.begin(), commas.end(), ' ', ',');
  return split_list(commas);
}

}  // namespace

Result<std::uint32_t> parse_count(std::string_view text, std::uint32_t most) {
  const auto count = parse_number<std::uint32_t>(text);
  if (count && *count >= 1 && *count <= most) return *count;
  return refuse(text, "is not a count in range",
                fmt::format("write a whole number from 1 to {}, in digits alone", most));
}

Result<std::int32_t> parse_rank(std::string_view text) {
  constexpr std::int32_t kMost = 1'000'000'000;
  if (const auto rank = parse_number<std::int32_t>(text); rank && *rank >= -kMost && *rank <= kMost)
    return *rank;
  return refuse(text, "is not a whole number in range", "write one like 10 or -5; higher goes first");
}

Result<std::uint32_t> parse_factor(std::string_view text) {
  return parse_thousandths(text, 1000).map([](std::int64_t factor) {
    return static_cast<std::uint32_t>(factor);
  });
}

Result<std::uint32_t> parse_signal(std::string_view text) {
  if (const auto signal = slurm::parse_signal(text); signal && *signal != 0) return *signal;
  return refuse(text, "is not a signal", "write a name like TERM or USR1, or its number");
}

Result<WhenPreempted> parse_when_preempted(std::string_view text) {
  return parse_enum<WhenPreempted>(text, "what can happen to a job",
                                   {"requeue", "suspend", "cancel", "never"});
}

Result<CpuUnit> parse_cpu_unit(std::string_view text) {
  return parse_enum<CpuUnit>(text, "what a CPU can be", {"thread", "core"});
}

Result<ContainerRuntime> parse_container_runtime(std::string_view text) {
  return parse_enum<ContainerRuntime>(text, "a container runtime", {"any", "apptainer", "podman"});
}

Result<std::string> parse_path(std::string_view text) {
  if (text.starts_with('/')) return std::string{text};
  return refuse(text, "is not an absolute path", "begin it with /, as the nodes see it");
}

Result<Names> parse_one_path(std::string_view text) {
  return parse_path(text).map([](std::string path) { return Names{std::move(path)}; });
}

Result<std::string> parse_address(std::string_view text) {
  return os::Endpoint::parse(text, os::kControllerPort).map(&os::Endpoint::text);
}

Result<Names> all_names(Names words) {
  for (const std::string& word : words) {
    if (auto name = parse_name(word); !name) return fail(name.error());
  }
  return words;
}

Result<Names> parse_names(std::string_view text) { return all_names(parse_words(text)); }

// The characters refused are those that a job's constraint is written with.
Result<Names> parse_labels(std::string_view text) {
  if (text.find_first_of("&|()[]*!\t\n") != std::string_view::npos)
    return refuse(text, "is not a label", "leave out & | ( ) [ ] * and !");
  Names labels = parse_words(text);
  for (const std::string& label : labels) {
    if (auto typed = check_list_item(label); !typed) return fail(typed.error());
  }
  return labels;
}

Result<Duration> parse_limit(std::string_view text) {
  Result<Duration> limit = parse_duration(text);
  if (!limit || *limit > Duration{}) return limit;
  return fail(Fault::Invalid, fmt::format("'{}' leaves no time", text), "write more, or unlimited");
}

Result<Duration> parse_finite_time(std::string_view text) {
  Result<Duration> length = parse_duration(text);
  if (!length || *length != kUnlimited) return length;
  return fail(Fault::Invalid, fmt::format("'{}' is not allowed here", text), "write a time like 30s or 5m");
}

Result<Duration> parse_timeout(std::string_view text) {
  Result<Duration> length = parse_finite_time(text);
  if (!length || *length >= std::chrono::seconds{1}) return length;
  return fail(Fault::Invalid, fmt::format("'{}' is too short", text), "write 1s or more");
}

Result<Instant> parse_moment(std::string_view text, const TimeZone& zone) {
  return parse_date_and_time(text, zone);
}

}  // namespace gangway::config
