#include "dialect/slurm/resource_limits.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace gangway::slurm {
namespace {

// The value has a field for each row of kLimits: a number, "-" for unlimited, or nothing to pass none on.
constexpr std::string_view kLimitsKey = "ulimits";

struct Limit {
  std::string_view name;
  int resource = 0;
};
// Stored by position: add at the end.
constexpr std::array kLimits{Limit{"AS", RLIMIT_AS},         Limit{"CORE", RLIMIT_CORE},
                             Limit{"CPU", RLIMIT_CPU},       Limit{"DATA", RLIMIT_DATA},
                             Limit{"FSIZE", RLIMIT_FSIZE},   Limit{"MEMLOCK", RLIMIT_MEMLOCK},
                             Limit{"NOFILE", RLIMIT_NOFILE}, Limit{"NPROC", RLIMIT_NPROC},
                             Limit{"RSS", RLIMIT_RSS},       Limit{"STACK", RLIMIT_STACK}};

}  // namespace

Result<> record_limits(DialectRecord& record, const std::function<std::uint64_t(int resource)>& soft_limit) {
  std::vector<std::string> names = split_list(upper_case(record.find("propagate").value_or("")));
  for (std::string& name : names) {
    if (name.starts_with("RLIMIT_")) name.erase(0, name.find('_') + 1);
    if (name != "ALL" && name != "NONE" && std::ranges::find(kLimits, name, &Limit::name) == kLimits.end()) {
      return fail(
          Fault::Invalid, fmt::format("--propagate: '{}' is not a limit", name),
          "name ALL, NONE, or some of AS, CORE, CPU, DATA, FSIZE, MEMLOCK, NOFILE, NPROC, RSS and STACK");
    }
  }
  std::vector<std::string> fields(kLimits.size());
  for (std::size_t i = 0; i < kLimits.size(); ++i) {
    const bool goes_unnamed =
        (names.empty() || contains(names, "ALL")) && kLimits[i].resource != RLIMIT_MEMLOCK;
    if (!goes_unnamed && !contains(names, kLimits[i].name)) continue;
    const std::uint64_t value = soft_limit(kLimits[i].resource);
    fields[i] = value == RLIM_INFINITY ? "-" : std::to_string(value);
  }
  record.set(kLimitsKey, join(fields, ","));
  return {};
}

std::vector<SoftLimit> recorded_limits(const DialectRecord& record) {
  const std::vector<std::string_view> fields = split(record.find(kLimitsKey).value_or(""), ',');
  std::vector<SoftLimit> limits;
  for (std::size_t i = 0; i < std::min(fields.size(), kLimits.size()); ++i) {
    if (fields[i].empty()) continue;
    limits.push_back({.resource = static_cast<std::uint32_t>(kLimits[i].resource),
                      .value = parse_number<std::uint64_t>(fields[i]).value_or(RLIM_INFINITY)});
  }
  return limits;
}

}  // namespace gangway::slurm
