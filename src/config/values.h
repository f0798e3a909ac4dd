#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time_zone.h"
#include "base/unit_syntax.h"
#include "model/execution.h"
#include "model/policy_syntax.h"

// The forms that a value takes in gangway.yaml. Errors have no place.
namespace gangway::config {

using Names = std::vector<std::string>;

// From 1 to `most`.
Result<std::uint32_t> parse_count(std::string_view text, std::uint32_t most);
// A tier or a priority, which may be negative.
Result<std::int32_t> parse_rank(std::string_view text);
// In thousandths.
Result<std::uint32_t> parse_factor(std::string_view text);
Result<std::uint32_t> parse_signal(std::string_view text);
Result<WhenPreempted> parse_when_preempted(std::string_view text);

Result<CpuUnit> parse_cpu_unit(std::string_view text);
Result<ContainerRuntime> parse_container_runtime(std::string_view text);
// Absolute. It may hold blanks, so a list of paths has an item for each.
Result<std::string> parse_path(std::string_view text);
Result<Names> parse_one_path(std::string_view text);
// HOST:PORT.
Result<std::string> parse_address(std::string_view text);

// The words, if each is a name.
Result<Names> all_names(Names words);
Result<Names> parse_names(std::string_view text);
Result<Names> parse_labels(std::string_view text);

// More than zero; it may be unlimited.
Result<Duration> parse_limit(std::string_view text);
Result<Duration> parse_finite_time(std::string_view text);
Result<Duration> parse_timeout(std::string_view text);
// "2030-01-31 09:00", by the zone's clock unless an offset follows.
Result<Instant> parse_moment(std::string_view text, const TimeZone& zone);

// `choices` are in the order of the enumerators.
template <class Enum>
Result<Enum> parse_enum(std::string_view text, std::string_view kind,
                        const std::vector<std::string_view>& choices) {
  return parse_choice(text, kind, choices).map([](std::size_t place) { return static_cast<Enum>(place); });
}

}  // namespace gangway::config
