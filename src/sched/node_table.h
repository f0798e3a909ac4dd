#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "sched/node_set.h"
#include "sched/room.h"

namespace gangway::sched {

// A node as the scheduler sees it.
struct Host {
  std::string name;
  Resources capacity;
  std::vector<std::string> labels;
  // It may be given new jobs.
  bool usable = false;
};

// The nodes in the order of node lists, and what is free on each.
class NodeTable {
 public:
  NodeTable() = default;
  explicit NodeTable(std::vector<Host> hosts);

  [[nodiscard]] const std::vector<Host>& hosts() const { return hosts_; }
  [[nodiscard]] std::optional<NodeId> find(const std::string& name) const;

  [[nodiscard]] const std::vector<Room>& free_rooms() const { return free_; }
  [[nodiscard]] const std::vector<Room>& empty_rooms() const { return empty_; }
  [[nodiscard]] const NodeSet& all() const { return all_; }
  [[nodiscard]] const NodeSet& usable() const { return usable_; }
  // Usable, with some CPU free: the only nodes that a pass has to look at.
  [[nodiscard]] const NodeSet& open() const { return open_; }
  [[nodiscard]] bool any_open() const { return open_count_ > 0; }

  void set_usable(NodeId node, bool usable);
  void take(NodeId node, const Slot& slot, const Tenant& tenant);
  void give_back(NodeId node, const Slot& slot, const Tenant& tenant);

 private:
  void update_open(NodeId node);

  std::vector<Host> hosts_;
  std::unordered_map<std::string, NodeId> ids_;
  std::vector<Room> free_;
  std::vector<Room> empty_;
  NodeSet all_;
  NodeSet usable_;
  NodeSet open_;
  std::size_t open_count_ = 0;
};

}  // namespace gangway::sched
