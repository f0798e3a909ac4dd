#include "kube/objects/amounts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace gangway::kube {
namespace {

using Wide = __int128;

// Far past any node, and small enough that a gang's worth still adds up.
constexpr std::int64_t kMostBytes = std::int64_t{1} << 60U;
constexpr std::int64_t kMostUnits = std::int64_t{1} << 30U;
constexpr std::int64_t kMebibyte = std::int64_t{1} << 20U;
constexpr std::size_t kMostDigits = 19;
constexpr std::string_view kCpu = "cpu";
constexpr std::string_view kGpuSuffix = ".com/gpu";

bool is_in_mebibytes(std::string_view resource) {
  return resource == "ephemeral-storage" || resource.starts_with("hugepages-");
}

struct Scale {
  int tens = 0;
  int twos = 0;
};

std::optional<Scale> scale_of(std::string_view suffix) {
  constexpr std::string_view kDecimal = "num kMGTPE";
  constexpr std::string_view kBinary = "KMGTPE";
  if (suffix.empty()) return Scale{};
  if (suffix.size() == 1 && suffix != " " && kDecimal.find(suffix[0]) != std::string_view::npos)
    return Scale{.tens = 3 * (static_cast<int>(kDecimal.find(suffix[0])) - 3)};
  if (suffix.size() == 2 && suffix[1] == 'i' && kBinary.find(suffix[0]) != std::string_view::npos)
    return Scale{.twos = 10 * (static_cast<int>(kBinary.find(suffix[0])) + 1)};
  if (suffix[0] != 'e' && suffix[0] != 'E') return std::nullopt;
  const auto exponent = parse_number<std::int8_t>(suffix.substr(suffix.substr(1).starts_with('+') ? 2 : 1));
  return exponent ? std::optional{Scale{.tens = *exponent}} : std::nullopt;
}

Needs larger_of(Needs a, const Needs& b) {
  for (const auto& [resource, count] : b) a[resource] = std::max(a[resource], count);
  return a;
}

Result<Needs> requests_of(JsonView holder) {
  const JsonView resources = holder["resources"];
  auto needs = parse_needs(resources["requests"]);
  const auto limits = parse_needs(resources["limits"]);
  if (!needs || !limits) return needs ? limits : needs;
  for (const auto& [resource, count] : *limits) {
    if (!resources["requests"][resource]) (*needs)[resource] = count;
  }
  return needs;
}

DeviceCount device_of(std::string_view resource, std::int64_t count, Rounding rounding) {
  if (is_in_mebibytes(resource)) count = (count + (rounding == Rounding::Up ? kMebibyte - 1 : 0)) / kMebibyte;
  const Quantity units =
      Quantity::of(std::min(count, rounding == Rounding::Up ? kMostUnits : kMostUnits - 1));
  if (!resource.ends_with(kGpuSuffix)) return {std::string{resource}, {}, units};
  return {std::string{kGpu}, std::string{resource.substr(0, resource.size() - kGpuSuffix.size())}, units};
}

}  // namespace

Result<std::int64_t> parse_quantity(std::string_view resource, std::string_view text) {
  const std::string_view unsigned_text = text.substr(text.starts_with('+') ? 1 : 0);
  const std::string_view number = unsigned_text.substr(0, unsigned_text.find_first_not_of("0123456789."));
  const std::vector<std::string_view> parts = split(number, '.');
  const std::string digits = std::string{parts.front()} + std::string{parts.size() == 2 ? parts[1] : ""};
  const auto mantissa = digits.size() > kMostDigits ? std::nullopt : parse_number<std::uint64_t>(digits);
  auto scale = scale_of(unsigned_text.substr(number.size()));
  if (!mantissa || !scale || parts.size() > 2) {
    return fail(Fault::Invalid, fmt::format("'{:.60}' is not a quantity", text),
                "write one such as 2, 500m or 4Gi");
  }
  scale->tens += (resource == kCpu ? 3 : 0) - static_cast<int>(digits.size() - parts.front().size());
  Wide count = Wide{*mantissa} << scale->twos;
  for (; scale->tens < 0; ++scale->tens) count = (count + 9) / 10;
  for (; scale->tens > 0 && count < kMostBytes; --scale->tens) count *= 10;
  return static_cast<std::int64_t>(std::min<Wide>(count, kMostBytes));
}

Result<std::int64_t> parse_quantity(std::string_view resource, JsonView value) {
  return value.is_text() ? parse_quantity(resource, value.text())
                         : parse_quantity(resource, value.serialize());
}

std::string quantity_text(std::string_view resource, std::int64_t count) {
  if (resource == kCpu) return count % 1000 == 0 ? std::to_string(count / 1000) : fmt::format("{}m", count);
  constexpr std::array kSuffixes{"", "Ki", "Mi", "Gi", "Ti", "Pi"};
  std::size_t power = 0;
  const bool is_bytes = resource == kMemory || is_in_mebibytes(resource);
  for (; is_bytes && count != 0 && count % 1024 == 0 && power + 1 < kSuffixes.size(); ++power) count /= 1024;
  return fmt::format("{}{}", count, kSuffixes.at(power));
}

Result<Needs> parse_needs(JsonView amounts) {
  Needs needs;
  for (const auto& [resource, value] : amounts.members()) {
    auto count = parse_quantity(resource, value);
    if (!count) count.error().place = resource;
    if (!count) return fail(count.error());
    if (*count > 0) needs.emplace(resource, *count);
  }
  return needs;
}

Result<Needs> needs_of_pod(JsonView spec) {
  Needs steady;
  Needs peak;
  for (const JsonView container : spec["initContainers"].items()) {
    auto own = requests_of(container);
    if (!own) return own;
    add_to(*own, steady);
    if (container["restartPolicy"].text() == "Always") steady = *own;
    peak = larger_of(std::move(peak), *own);
  }
  for (const JsonView container : spec["containers"].items()) {
    auto own = requests_of(container);
    if (!own) return own;
    add_to(steady, *own);
  }
  Needs needs = larger_of(std::move(steady), peak);
  auto of_pod = parse_needs(spec["resources"]["requests"]);
  auto overhead = parse_needs(spec["overhead"]);
  if (!of_pod || !overhead) return of_pod ? overhead : of_pod;
  // The pod's own limits stand in only for what no container asks.
  needs.merge(requests_of(spec).value_or(Needs{}));
  for (const auto& [resource, count] : *of_pod) needs[resource] = count;
  add_to(needs, *overhead);
  needs[std::string{kPodCount}] = 1;
  return needs;
}

void add_to(Needs& total, const Needs& more, std::int64_t times) {
  for (const auto& [resource, count] : more) {
    std::int64_t& sum = total[resource];
    sum = static_cast<std::int64_t>(std::clamp<Wide>(sum + Wide{count} * times, 0, kMostBytes));
    if (sum == 0) total.erase(resource);
  }
}

std::string core_name(std::string_view resource) {
  if (resource == kCpu) return std::string{kCpus};
  const DeviceCount device = device_of(resource, 0, Rounding::Up);
  return device.model.empty() ? device.kind : device.kind + ':' + device.model;
}

std::string resource_named(const DeviceCount& device) {
  return device.kind == kGpu ? device.model + std::string{kGpuSuffix} : device.kind;
}

Amount to_amount(std::string_view resource, std::int64_t count) {
  const bool is_device = resource != kCpu && resource != kMemory;
  return {core_name(resource),
          is_device ? device_of(resource, count, Rounding::Down).count.thousandths : count};
}

std::int64_t from_amount(std::string_view resource, std::int64_t count) {
  if (resource == kCpu || resource == kMemory) return count;
  return Quantity{count}.whole() * (is_in_mebibytes(resource) ? kMebibyte : 1);
}

Resources to_resources(const Needs& needs, Rounding rounding) {
  Resources resources;
  for (const auto& [resource, count] : needs) {
    if (resource == kCpu) {
      resources.cpus = {std::min(count, kMostUnits)};
    } else if (resource == kMemory) {
      resources.memory = {static_cast<std::uint64_t>(std::min(count, kMostBytes / kMebibyte * 1024))};
    } else {
      resources.devices.push_back(device_of(resource, count, rounding));
    }
  }
  return resources;
}

}  // namespace gangway::kube
