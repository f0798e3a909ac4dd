#pragma once

#include <algorithm>

#include "model/attempt.h"

namespace gangway {

// For the slots that a job's groups have on one node.
inline void add_to_slot(Slot& into, const Slot& more) {
  into.tasks += more.tasks;
  into.resources += more.resources;
  into.cpu_ids = into.cpu_ids | more.cpu_ids;
  for (const DeviceIds& devices : more.device_ids) {
    auto same = std::ranges::find(into.device_ids, devices.kind, &DeviceIds::kind);
    if (same == into.device_ids.end()) same = into.device_ids.insert(same, {devices.kind, {}});
    same->ids = same->ids | devices.ids;
  }
}

}  // namespace gangway
