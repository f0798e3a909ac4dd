#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/ids.h"
#include "model/attempt.h"
#include "model/request.h"

namespace gangway::sched {

// Whose job holds a slot, and on what terms.
struct Tenant {
  std::string user;
  // Other users' jobs may not share its nodes.
  bool keeps_others_out = false;

  bool operator==(const Tenant&) const = default;
};

// What is free on a node, or in a job's slot for its steps. Amounts are negative where a node has shrunk
// under its jobs.
struct Room {
  struct Devices {
    std::string kind;
    std::string model;
    IndexSet all_ids;
    IndexSet free_ids;
    std::int64_t free = 0;
  };

  // With nothing taken. The slot's ids are dealt to its models in order.
  static Room of(const Slot& whole);
  static Room of(std::string node, const Resources& capacity);

  void take(const Slot& slot, const Tenant& tenant);
  void give_back(const Slot& slot, const Tenant& tenant);
  // Keeps only what is free in both.
  void limit_to(const Room& other);

  std::string node;
  Quantity all_cpus;
  Bytes all_memory;
  std::int64_t cpu_thousandths = 0;
  std::int64_t memory_bytes = 0;
  IndexSet cpu_ids;
  std::vector<Devices> devices;
  // Each with its number of slots here.
  std::vector<std::pair<Tenant, std::uint32_t>> tenants;
};

// A table of rooms with tentative changes on top, so that trying something costs only the nodes that it
// touches.
class Rooms {
 public:
  explicit Rooms(const std::vector<Room>& table) : table_{&table} {}

  const Room& operator[](NodeId node) const {
    const auto changed = changed_.find(node);
    return changed == changed_.end() ? (*table_)[number(node)] : changed->second;
  }
  Room& edit(NodeId node) { return changed_.try_emplace(node, (*table_)[number(node)]).first->second; }

 private:
  const std::vector<Room>* table_;
  std::map<NodeId, Room> changed_;
};

}  // namespace gangway::sched
