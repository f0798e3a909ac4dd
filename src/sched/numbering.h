#pragma once

#include <cstdint>
#include <vector>

#include "model/attempt.h"
#include "sched/room.h"

namespace gangway::sched {

// Which of one node's CPUs and devices are taken, by their numbers.
class Numbering {
 public:
  // A slot with the lowest free numbers. A core's threads are neighbours, so CPUs go in pairs or fours where
  // they can.
  [[nodiscard]] Slot slot_for(const Grant& grant, const Hardware& hardware) const;
  // True if some were taken already: a device is shared, or a suspended job has lent its CPUs.
  bool take(const Slot& slot, const Hardware& hardware) { return mark(slot, hardware, true); }
  void give_back(const Slot& slot, const Hardware& hardware) { mark(slot, hardware, false); }
  void clear() { words_.clear(); }

 private:
  bool mark(const Slot& slot, const Hardware& hardware, bool taken);
  bool mark(std::size_t first, std::size_t end, bool taken);
  // Adds the first `count` free bits from `first` up to `end`, each less `first` and plus `first_id`.
  void add_free(std::size_t first, std::size_t end, std::size_t count, std::size_t first_id,
                std::vector<IndexSet::Run>& runs) const;

  [[nodiscard]] std::vector<IndexSet::Run> free_cpus(std::size_t all, std::size_t count) const;

  // The CPUs, then each model's devices. Bits past the end are free.
  std::vector<std::uint64_t> words_;
};

}  // namespace gangway::sched
