#pragma once

// Whether some of a group's tasks fit on one node, and what they would take there.

#include <cstdint>
#include <tl/expected.hpp>

#include "model/request.h"
#include "sched/room.h"

namespace gangway::sched {

// Values, not text: a pass refuses most nodes, and only an explanation needs words.
struct Refusal {
  enum class Kind : std::uint8_t { Cpus, Memory, Devices, NotAlone };

  Kind kind = Kind::Cpus;
  // In bytes, or thousandths of a CPU or device.
  std::int64_t wanted = 0;
  std::int64_t free = 0;
  // For Devices: the part of the group that asks for them.
  const DeviceCount* device = nullptr;
};

// A group with what its job adds to it.
struct Ask {
  Ask() = default;
  Ask(const Group& asked, Bytes default_memory, Tenant as);

  const Group* group = nullptr;
  Bytes default_memory_per_cpu;
  Tenant tenant;
  std::int64_t task_cpus = 0;
  bool has_devices = false;
  bool has_memory = false;
};

// A node's part of a group.
struct Portion {
  std::uint32_t tasks = 1;
  // Of Group::total.
  std::uint32_t devices = 0;
};

tl::expected<Grant, Refusal> fit(const Ask& ask, const Room& room, Portion portion);

// The largest number up to `limit` with which `least` would still fit; zero if it does not fit as it is.
std::uint32_t most_tasks(const Ask& ask, const Room& room, Portion least, std::uint32_t limit);
std::uint32_t most_devices(const Ask& ask, const Room& room, Portion least, std::uint32_t limit);

// No room with less of any of these fits the portion.
struct Floor {
  std::int64_t gpus = 0;
  std::int64_t cpus = 0;
  std::int64_t memory = 0;
};
// For nodes with this much memory or more.
Floor floor_of(const Ask& ask, Portion portion, std::int64_t node_memory);

}  // namespace gangway::sched
