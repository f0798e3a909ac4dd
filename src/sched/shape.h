#pragma once

#include <cstdint>
#include <limits>
#include <unordered_map>
#include <vector>

#include "base/shared.h"
#include "sched/demand.h"
#include "sched/meter.h"
#include "sched/order.h"

namespace gangway::sched {

struct Lane;

// The best of some entries, as they were last ranked.
struct Best {
  void include(const Best& other) {
    first = std::min(first, other.first);
    backfill = std::min(backfill, other.backfill);
    shortest = std::min(shortest, other.shortest);
  }

  Key first;
  Key backfill;
  Duration shortest = kUnlimited;
};

// All the waiting jobs that need the same of the same nodes, whoever's they are and however long they run.
struct Shape {
  struct Block {
    Best best;
    std::uint32_t first_place = 0;
    // The order's version that it was ranked at; zero if its entries have changed since.
    std::uint64_t version = 0;
  };
  struct PoolNeed {
    NodeId node{};
    std::int64_t count = 0;
  };

  // Those that could work if all nodes were up and idle, the most wanted first. If none, `why_not` says why.
  std::vector<Way> ways;
  std::vector<PoolNeed> pools;
  // No node with less than this, or of a kind whose bit is not among these, can take a part of it.
  Floor floor;
  std::uint64_t kind_bits = 0;
  Setting setting;
  std::uint32_t level = 0;
  // As of that version of the nodes: some way fits the usable ones, and only with those kept for a partition.
  std::uint64_t checked_at = 0;
  bool fits_usable_nodes = false;
  bool needs_kept_nodes = false;
  bool is_patient = false;
  bool may_be_wider = false;

  // One for each of its classes that is not parked. They are ranked a block at a time.
  std::vector<Entry> entries;
  std::vector<Block> blocks;
  // Parked ones too.
  std::uint32_t seats = 0;
  Lane* lane = nullptr;
  std::uint32_t row = kNone;

  // Keeps alive what the ways point into.
  Shared<Request> request;
  // The least that it can be granted, and that as a part of its partition.
  Charge charge;
  double width = 0;
  // What some idle nodes would give it, which is more if it takes them whole. Empty until asked for.
  Charge idle_charge;
  Error why_not;
};

class Shapes {
 public:
  Shapes(const Policy& policy, const NodeTable& nodes, const Meter& meter);

  // A new one has no ways yet, and `is_new` is set.
  Shape& of(const Job& job, const Payer& payer, std::uint32_t level, bool is_patient, bool& is_new);
  // Forgets those without seats, once there are many.
  void sweep();
  [[nodiscard]] const Charge& whole_cluster() const { return whole_cluster_; }

 private:
  void measure(Shape& shape, const Job& job) const;

  const Policy* policy_;
  const NodeTable* nodes_;
  const Meter* meter_;
  Charge whole_cluster_;
  std::vector<Charge> whole_partitions_;
  std::unordered_multimap<std::size_t, Shape> shapes_;
  std::size_t sweep_at_;
};

}  // namespace gangway::sched
