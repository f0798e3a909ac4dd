#include "sched/numbering.h"

#include <algorithm>
#include <bit>

namespace gangway::sched {
namespace {

constexpr std::size_t kWordBits = 64;
// A larger node stands for a whole machine in a replay, and nothing is pinned to its CPUs.
constexpr std::int64_t kMostNumberedCpus = 8192;

std::size_t numbered_cpus(const Hardware& hardware) {
  const std::int64_t cpus = Quantity{hardware.cpus}.whole();
  return static_cast<std::size_t>(cpus > kMostNumberedCpus ? 0 : cpus);
}

std::size_t count_of(const DeviceCount& device) { return static_cast<std::size_t>(device.count.whole()); }

void append(std::vector<IndexSet::Run>& runs, std::size_t first, std::size_t count) {
  const auto last = static_cast<IndexSet::Index>(first + count - 1);
  if (!runs.empty() && runs.back().last + 1 == first) {
    runs.back().last = last;
  } else {
    runs.push_back({static_cast<IndexSet::Index>(first), last});
  }
}

// Calls `visit(first, end)` for the members from `low` up to `high`.
template <class Visit>
void for_each_stretch(const IndexSet& ids, std::size_t low, std::size_t high, const Visit& visit) {
  for (const IndexSet::Run& run : ids.runs()) {
    const std::size_t length = run.step == 1 ? std::size_t{run.last} - run.first + 1 : 1;
    for (std::size_t first = run.first; first <= run.last; first += run.step == 1 ? length : run.step) {
      if (first < high && first + length > low) visit(std::max(first, low), std::min(first + length, high));
    }
  }
}

}  // namespace

void Numbering::add_free(std::size_t first, std::size_t end, std::size_t count, std::size_t first_id,
                         std::vector<IndexSet::Run>& runs) const {
  for (std::size_t bit = first; bit < end && count > 0;) {
    const std::size_t offset = bit % kWordBits;
    const std::uint64_t word = bit / kWordBits < words_.size() ? words_[bit / kWordBits] >> offset : 0;
    if ((word & 1U) != 0) {
      bit += static_cast<std::size_t>(std::countr_one(word));
      continue;
    }
    const std::size_t length =
        std::min({static_cast<std::size_t>(std::countr_zero(word)), kWordBits - offset, end - bit, count});
    append(runs, bit - first + first_id, length);
    bit += length;
    count -= length;
  }
}

std::vector<IndexSet::Run> Numbering::free_cpus(std::size_t all, std::size_t count) const {
  std::vector<IndexSet::Run> lowest;
  add_free(0, all, count, 0, lowest);
  for (const std::size_t core : {4U, 2U}) {
    if (count % core != 0) continue;
    const auto is_aligned = [&](const IndexSet::Run& run) {
      return run.first % core == 0 && (run.last + 1) % core == 0;
    };
    if (std::ranges::all_of(lowest, is_aligned)) break;
    std::vector<IndexSet::Run> runs;
    std::size_t missing = count;
    for (std::size_t bit = 0; bit + core <= all && missing > 0; bit += core) {
      const std::uint64_t word = bit / kWordBits < words_.size() ? words_[bit / kWordBits] : 0;
      if ((word >> (bit % kWordBits) & ((1U << core) - 1)) != 0) continue;
      append(runs, bit, core);
      missing -= core;
    }
    if (missing == 0) return runs;
  }
  return lowest;
}

Slot Numbering::slot_for(const Grant& grant, const Hardware& hardware) const {
  Slot slot{.resources = grant.resources(hardware)};
  std::size_t first = numbered_cpus(hardware);
  const auto cpus = static_cast<std::size_t>(Quantity{grant.cpus}.whole());
  slot.cpu_ids = IndexSet::from_runs(free_cpus(first, cpus)).value();

  for (std::size_t model = 0; model < hardware.devices.size(); ++model) {
    const DeviceCount& device = hardware.devices[model];
    const bool has_fraction =
        grant.fraction.thousandths > 0 && grant.fraction.model == static_cast<std::int32_t>(model);
    std::vector<IndexSet::Run> runs;
    if (has_fraction && grant.fraction.id != Fraction::kUnopened) {
      append(runs, static_cast<std::size_t>(grant.fraction.id), 1);
    } else {
      add_free(first, first + count_of(device),
               has_fraction ? 1 : static_cast<std::size_t>(grant.whole[model]),
               static_cast<std::size_t>(hardware.first_id[model]), runs);
    }
    first += count_of(device);
    if (runs.empty()) continue;
    auto ids = std::ranges::find(slot.device_ids, device.kind, &DeviceIds::kind);
    if (ids == slot.device_ids.end()) ids = slot.device_ids.insert(ids, {device.kind, {}});
    ids->ids = ids->ids | IndexSet::from_runs(std::move(runs)).value();
  }
  return slot;
}

bool Numbering::mark(std::size_t first, std::size_t end, bool taken) {
  if (words_.size() * kWordBits < end) words_.resize((end + kWordBits - 1) / kWordBits);
  bool was_taken = false;
  for (std::size_t bit = first; bit < end;) {
    const std::size_t length = std::min(end - bit, kWordBits - bit % kWordBits);
    const std::uint64_t mask = (~std::uint64_t{0} >> (kWordBits - length)) << (bit % kWordBits);
    std::uint64_t& word = words_[bit / kWordBits];
    was_taken = was_taken || (word & mask) != 0;
    word = taken ? word | mask : word & ~mask;
    bit += length;
  }
  return was_taken;
}

bool Numbering::mark(const Slot& slot, const Hardware& hardware, bool taken) {
  bool was_taken = false;
  std::size_t base = 0;
  const auto mark_ids = [&](const IndexSet& ids, std::size_t first_id, std::size_t count) {
    for_each_stretch(ids, first_id, first_id + count, [&](std::size_t first, std::size_t end) {
      was_taken = mark(base + first - first_id, base + end - first_id, taken) || was_taken;
    });
  };
  mark_ids(slot.cpu_ids, 0, numbered_cpus(hardware));
  base += numbered_cpus(hardware);
  for (std::size_t model = 0; model < hardware.devices.size() && !slot.device_ids.empty(); ++model) {
    const DeviceCount& device = hardware.devices[model];
    const auto ids = std::ranges::find(slot.device_ids, device.kind, &DeviceIds::kind);
    if (ids != slot.device_ids.end())
      mark_ids(ids->ids, static_cast<std::size_t>(hardware.first_id[model]), count_of(device));
    base += count_of(device);
  }
  return was_taken;
}

}  // namespace gangway::sched
