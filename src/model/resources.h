#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

namespace gangway {

inline constexpr std::string_view kGpu = "gpu";

struct DeviceCount {
  std::string kind;
  // In a request, empty means any model.
  std::string model;
  Quantity count;

  auto operator<=>(const DeviceCount&) const = default;
};

struct Resources {
  Quantity cpus;
  Bytes memory;
  std::vector<DeviceCount> devices;

  // Over all models.
  [[nodiscard]] Quantity devices_of(std::string_view kind) const;
  Resources& operator+=(const Resources& other);
  auto operator<=>(const Resources&) const = default;
};

// So many of something that belongs to the whole cluster, such as licences.
struct PoolCount {
  std::string name;
  std::uint64_t count = 0;

  auto operator<=>(const PoolCount&) const = default;
};

}  // namespace gangway
