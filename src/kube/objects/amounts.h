#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/result.h"
#include "kube/api/json.h"
#include "model/quota.h"
#include "model/resources.h"

// Kubernetes' resources, and what the core makes of them.
namespace gangway::kube {

// By Kubernetes' names: thousandths of a CPU, and whole units or bytes of anything else. None is zero.
using Needs = std::map<std::string, std::int64_t, std::less<>>;

inline constexpr std::string_view kPodCount = "pods";

// "500m", "2Gi", "1e3" or a number, in the unit that Needs has for the resource, rounded up.
Result<std::int64_t> parse_quantity(std::string_view resource, std::string_view text);
Result<std::int64_t> parse_quantity(std::string_view resource, JsonView value);
std::string quantity_text(std::string_view resource, std::int64_t count);
// Of an object such as `requests`. An error's place is the resource.
Result<Needs> parse_needs(JsonView amounts);
// What a pod takes of a node, itself among `pods` included. In a template, limits stand in for requests.
Result<Needs> needs_of_pod(JsonView spec);

void add_to(Needs& total, const Needs& more, std::int64_t times = 1);

// "cpus", "memory", "gpu:nvidia" for nvidia.com/gpu, and otherwise the same.
std::string core_name(std::string_view resource);
// Kubernetes' name for it.
std::string resource_named(const DeviceCount& device);
Amount to_amount(std::string_view resource, std::int64_t count);
// The reverse, for a count as the core keeps it.
std::int64_t from_amount(std::string_view resource, std::int64_t count);
// Storage and huge pages become devices of one MiB, to which a node's are rounded down and a pod's up.
enum class Rounding : std::uint8_t { Up, Down };
Resources to_resources(const Needs& needs, Rounding rounding = Rounding::Up);

}  // namespace gangway::kube
