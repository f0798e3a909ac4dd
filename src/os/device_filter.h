#pragma once

// Denying devices to a cgroup of version 2, which is given by its directory.

#include <string>
#include <string_view>
#include <vector>

#include "base/device_number.h"
#include "base/result.h"

namespace gangway::os {

// These devices, and no others, for as long as the cgroup exists. A name has up to 15 letters, digits and
// underscores.
Result<> add_device_filter(const std::string& cgroup, const std::vector<DeviceNumber>& hidden,
                           std::string_view name = {});
// In place of those with this name, whichever process added them. With no devices it only removes those.
Result<> replace_device_filter(const std::string& cgroup, std::string_view name,
                               const std::vector<DeviceNumber>& hidden);

}  // namespace gangway::os
