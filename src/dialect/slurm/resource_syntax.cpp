#include "dialect/slurm/resource_syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "base/host_list.h"
#include "base/limits.h"
#include "base/rows.h"
#include "base/text.h"
#include "model/policy_syntax.h"

namespace gangway::slurm {
namespace {

using namespace std::string_view_literals;

// "12", or "4k" for 4096, up to `most`.
std::optional<std::uint64_t> parse_scaled(std::string_view text, std::uint64_t most) {
  const std::size_t suffix = text.empty() ? std::string_view::npos : "kKmMgGtTpP"sv.find(text.back());
  const std::size_t shift = suffix == std::string_view::npos ? 0 : 10 * (suffix / 2 + 1);
  if (shift != 0) text.remove_suffix(1);
  const auto count = parse_number<std::uint64_t>(text);
  if (!count || *count > most >> shift) return std::nullopt;
  return *count << shift;
}

std::optional<std::uint32_t> parse_node_count(std::string_view text) {
  const auto count = parse_scaled(text, INT32_MAX);
  return count ? std::optional{static_cast<std::uint32_t>(*count)} : std::nullopt;
}

// "0.5": part of one device. Anything else with a point is a model's name, such as 1g.5gb.
std::optional<Quantity> parse_fraction(std::string_view text) {
  if (!text.starts_with("0.") && !text.starts_with('.')) return std::nullopt;
  const Result<std::int64_t> thousandths = parse_thousandths(text, 1);
  return thousandths ? std::optional{Quantity{*thousandths}} : std::nullopt;
}

// KIND[:MODEL][:COUNT], where '=' may stand for the last colon.
std::optional<DeviceCount> parse_device(std::string text) {
  // Its thousandths must fit too.
  constexpr std::uint64_t kMostDevices = std::uint64_t{1} << 40U;
  std::ranges::replace(text, '=', ':');
  if (text.starts_with("gres:") || text.starts_with("gres/")) text.erase(0, 5);
  auto parts = split(text, ':');
  const auto count = parts.size() > 1 ? parse_scaled(parts.back(), kMostDevices) : std::nullopt;
  const auto fraction = parts.size() > 1 ? parse_fraction(parts.back()) : std::nullopt;
  if (count || fraction) parts.pop_back();
  if (parts.size() > 2 || contains(parts, ""sv)) return std::nullopt;
  return DeviceCount{.kind = std::string{parts.front()},
                     .model = std::string{parts.size() == 2 ? parts.back() : ""},
                     .count = fraction.value_or(Quantity::of(static_cast<std::int64_t>(count.value_or(1))))};
}

Result<std::vector<DeviceCount>> parse_devices(std::string_view text, std::string_view prefix,
                                               std::string_view example) {
  std::vector<DeviceCount> devices;
  for (const std::string& entry : split_list(text)) {
    const auto device = parse_device(std::string{prefix} + entry);
    if (!device) {
      return fail(Fault::UnknownDevice, fmt::format("'{:.200}' is not a count of devices", entry),
                  fmt::format("write it like {}", example));
    }
    std::erase_if(devices, [&](const DeviceCount& earlier) {
      return earlier.kind == device->kind && earlier.model == device->model;
    });
    if (device->count.thousandths > 0) devices.push_back(*device);
  }
  return devices;
}

bool is_one_of(std::string_view word, std::string_view choices) {
  return contains(split(choices, '|'), word);
}

Result<> append_hosts(std::vector<std::string>& hosts, std::string_view entry) {
  const std::size_t star = entry.find('*');
  const auto repeats =
      star == std::string_view::npos ? 1 : parse_number<std::uint32_t>(entry.substr(star + 1));
  const auto names = expand_host_list(entry.substr(0, star));
  if (!names) return fail(Fault::UnknownNode, names.error().problem, names.error().fix);
  if (!repeats) {
    return fail(Fault::UnknownNode, fmt::format("'{:.200}' has no count after '*'", entry),
                "write it like n1*4");
  }
  if (hosts.size() + names->size() * *repeats > kMaxHostListNames) {
    return fail(Fault::UnknownNode, fmt::format("the host list has more than {} names", kMaxHostListNames));
  }
  for (const std::string& name : *names) hosts.insert(hosts.end(), *repeats, name);
  return {};
}

}  // namespace

Result<CountRange> parse_node_range(std::string_view text) {
  if (text.find_first_of(",:") != std::string_view::npos) {
    if (const auto sizes = IndexSet::parse(text)) return CountRange{sizes->front(), sizes->front()};
  }
  const std::size_t dash = text.find('-');
  const auto min = dash == 0 ? 1 : parse_node_count(text.substr(0, dash));
  const auto max = dash == std::string_view::npos ? min : parse_node_count(text.substr(dash + 1));
  if (!min || !max) {
    return fail(Fault::Invalid, fmt::format("\"{}\" is not a valid node count", text),
                "write a number of nodes or a range, such as 2 or 2-4");
  }
  if (*max < *min) {
    return fail(Fault::Invalid,
                fmt::format("Maximum node count {} is less than minimum node count {}", *max, *min));
  }
  return CountRange{*min, *max};
}

Result<std::vector<DeviceCount>> parse_gres(std::string_view text) {
  return parse_devices(equal_ignoring_case(text, "none") ? "" : text, "", "gpu:2 or gpu:a100:2");
}

Result<std::vector<DeviceCount>> parse_gpus(std::string_view text) {
  return parse_devices(text, "gpu:", "2 or a100:2");
}

Result<Resources> parse_task_resources(std::string_view text) {
  auto devices = parse_devices(text, "", "cpu=4,gres/gpu=1");
  if (!devices) return fail(devices.error());
  Resources resources;
  for (DeviceCount& device : *devices) {
    if (device.kind == "cpu") {
      resources.cpus = device.count;
    } else {
      resources.devices.push_back(std::move(device));
    }
  }
  return resources;
}

Result<std::vector<PoolCount>> parse_licenses(std::string_view text) {
  std::vector<PoolCount> pools;
  for (const std::string& entry : split_list(text)) {
    const std::size_t mark = entry.find_first_of(":=");
    const auto count = mark == std::string::npos ? 1 : parse_number<std::uint32_t>(entry.substr(mark + 1));
    if (!count || mark == 0) {
      return fail(Fault::UnknownPool, fmt::format("'{:.200}' is not a count of licences", entry),
                  "write it like matlab or matlab:2");
    }
    pools.push_back({entry.substr(0, mark), *count});
  }
  return pools;
}

Result<ArrayRequest> parse_array(std::string_view text) {
  std::string bare{text};
  std::erase_if(bare, [](char letter) { return letter == '[' || letter == ']'; });
  ArrayRequest request;
  std::vector<std::string> parts = split_list(bare);
  for (std::string& part : parts) {
    const std::size_t percent = std::min(part.find('%'), part.size());
    // "%$LIMIT" with nothing in LIMIT is no limit.
    if (percent + 1 < part.size()) {
      const auto throttle = parse_number<std::uint32_t>(part.substr(percent + 1));
      if (!throttle) {
        return fail(
            Fault::BadArray,
            fmt::format("'{:.200}' is not a number of tasks to run at once", part.substr(percent + 1)),
            "write it like 1-100%4");
      }
      request.throttle = *throttle;
    }
    part.resize(percent);
    if (contains(part, ':') && !contains(part, '-')) {
      return fail(Fault::BadArray, fmt::format("'{:.200}' has a step and no range", part),
                  "write a range with a hyphen, such as 1-10");
    }
  }
  auto indices = IndexSet::parse(join(parts, ","));
  if (!indices) return fail(Fault::BadArray, indices.error().problem, indices.error().fix);
  request.indices = std::move(*indices);
  return request;
}

Result<TaskLayout> parse_distribution(std::string_view text) {
  std::string method = "*";
  bool known = !text.empty();
  for (const std::string& part : split_list(lower_case(text))) {
    if (is_one_of(part, "pack|nopack")) continue;
    const auto levels = split(part, ':');
    method = levels.front();
    known = known && levels.size() <= 3 &&
            std::all_of(levels.begin() + 1, levels.end(),
                        [](std::string_view level) { return is_one_of(level, "*|block|cyclic|fcyclic"); });
  }
  if (known && is_one_of(method, "*|block")) return TaskLayout{Distribution::Block};
  if (known && method == "cyclic") return TaskLayout{Distribution::Cyclic};
  if (known && is_one_of(method, "arbitrary|hostfile")) return TaskLayout{Distribution::Listed};
  if (known && method == "plane") return TaskLayout{Distribution::Plane};
  if (known && method.starts_with("plane=")) {
    return TaskLayout{Distribution::Plane, parse_number<std::uint32_t>(method.substr(6)).value_or(0)};
  }
  return fail(Fault::Invalid, fmt::format("'{:.200}' is not a distribution", text),
              "use block, cyclic, plane=SIZE or arbitrary");
}

Result<std::vector<std::string>> parse_hosts(std::string_view text) {
  std::vector<std::string> hosts;
  for (std::string_view line : lines_of(text)) {
    line = line.substr(0, line.find('#'));
    bool in_brackets = false;
    for (std::size_t start = 0, at = 0; at <= line.size(); ++at) {
      if (at < line.size() && contains("[]"sv, line[at])) in_brackets = line[at] == '[';
      if (at < line.size() && (in_brackets || !contains(", \t"sv, line[at]))) continue;
      if (at > start) {
        if (auto added = append_hosts(hosts, line.substr(start, at - start)); !added)
          return fail(added.error());
      }
      start = at + 1;
    }
  }
  return hosts;
}

}  // namespace gangway::slurm
