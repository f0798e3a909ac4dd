#include "model/resources.h"

#include <algorithm>

namespace gangway {

Quantity Resources::devices_of(std::string_view kind) const {
  Quantity total;
  for (const DeviceCount& device : devices) {
    if (device.kind == kind) total.thousandths += device.count.thousandths;
  }
  return total;
}

Resources& Resources::operator+=(const Resources& other) {
  cpus.thousandths += other.cpus.thousandths;
  memory.count += other.memory.count;
  for (const DeviceCount& more : other.devices) {
    const auto same = std::ranges::find_if(devices, [&](const DeviceCount& device) {
      return device.kind == more.kind && device.model == more.model;
    });
    if (same == devices.end()) {
      devices.push_back(more);
    } else {
      same->count.thousandths += more.count.thousandths;
    }
  }
  return *this;
}

}  // namespace gangway
