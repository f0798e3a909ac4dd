#pragma once

// What is free on one node, as plain numbers: a pass copies and changes rooms all the time.

#include <array>
#include <cstdint>
#include <vector>

#include "base/limits.h"
#include "model/attempt.h"
#include "model/resources.h"

namespace gangway::sched {

inline constexpr std::int32_t kWholeDevice = 1000;
// By their places in Hardware::devices.
using DeviceCounts = std::array<std::int32_t, kMaxDeviceModels>;

// What like nodes have in common. Memory is not part of it, since no two machines report quite the same.
struct Hardware {
  Hardware() = default;
  explicit Hardware(const Resources& capacity);

  std::int64_t cpus = 0;
  std::vector<DeviceCount> devices;
  // Each model's first number within its kind.
  DeviceCounts first_id{};
  std::array<bool, kMaxDeviceModels> is_gpu{};
  bool has_gpus = false;
};

// Whose job holds a slot, and on what terms.
struct Tenant {
  // Zero is someone whom no other tenant counts as themselves.
  std::uint32_t user = 0;
  // Other users' jobs may not share its nodes.
  bool keeps_others_out = false;
  // Other schedulers' pods, some of which are on every node, so that no job could have one alone.
  bool is_load = false;
};

// A part of one device.
struct Fraction {
  // A device that is still wholly free, whichever it will be.
  static constexpr std::int32_t kUnopened = -1;

  std::int32_t model = 0;
  std::int32_t id = kUnopened;
  std::int32_t thousandths = 0;
};

// What a job takes from a room. CPUs are in thousandths and memory in bytes.
struct Grant {
  std::int64_t cpus = 0;
  std::int64_t memory = 0;
  DeviceCounts whole{};
  Fraction fraction;
  Tenant tenant;

  static Grant of(const Slot& slot, const Hardware& hardware, Tenant tenant);
  [[nodiscard]] Resources resources(const Hardware& hardware) const;
  [[nodiscard]] std::int64_t gpus(const Hardware& hardware) const;
};

// Amounts are negative where a node has shrunk under its jobs, or a suspended job lends its CPUs.
struct Room {
  // With nothing taken.
  static Room of(const Hardware& hardware, std::int64_t memory);

  void take(const Grant& grant) { shift(grant, -1); }
  void give_back(const Grant& grant) { shift(grant, 1); }
  // Keeps only what is free in both.
  void limit_to(const Room& other);

  // In thousandths, parts of shared devices included.
  [[nodiscard]] std::int64_t gpus() const;
  [[nodiscard]] bool has_only(std::uint32_t user) const;

  std::int64_t cpus = 0;
  std::int64_t memory = 0;
  const Hardware* hardware = nullptr;
  std::int64_t all_memory = 0;
  DeviceCounts whole{};
  std::uint32_t tenants = 0;
  std::uint32_t private_tenants = 0;
  // Two sums tell whether all tenants are one user, and can be undone without keeping a list.
  std::uint64_t user_sum = 0;
  std::uint64_t user_square_sum = 0;
  // What is left of each device that is partly taken.
  std::vector<Fraction> shared;

 private:
  void shift(const Grant& grant, std::int32_t sign);
  void shift_fraction(const Fraction& fraction, std::int32_t sign);
};

}  // namespace gangway::sched
