#pragma once

#include <compare>
#include <cstdint>

namespace gangway {

// How the kernel knows a device file.
struct DeviceNumber {
  bool is_block = false;
  std::uint32_t major_number = 0;
  std::uint32_t minor_number = 0;

  auto operator<=>(const DeviceNumber&) const = default;
};

}  // namespace gangway
