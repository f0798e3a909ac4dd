#pragma once

#include <vector>

#include "keeper/cgroup.h"
#include "wire/keeper_messages.h"

namespace gangway::keeper {

// Denies a cgroup of version 2 these devices, and no others, for as long as it exists.
Result<> hide_devices(const Cgroup& cgroup, const std::vector<wire::DeviceNumber>& hidden);

}  // namespace gangway::keeper
