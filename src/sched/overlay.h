#pragma once

#include <cstdint>
#include <vector>

#include "sched/node_table.h"

namespace gangway::sched {

// Tentative changes on top of the node table, so that trying something costs only the nodes that it touches.
class Overlay {
 public:
  struct Patch {
    NodeId node{};
    // For the planner: what the node offered when it was last looked at, and whether it has changed since.
    std::uint32_t tasks = 0;
    bool is_touched = false;
    Room room;
  };

  explicit Overlay(const NodeTable& nodes) : nodes_{&nodes}, places_(nodes.size(), kNone) {}

  const Room& operator[](NodeId node) const {
    const std::uint32_t place = places_[number(node)];
    return place == kNone ? (*nodes_)[node].free : patches_[place].room;
  }

  // Good until the next call.
  Patch& edit(NodeId node) {
    std::uint32_t& place = places_[number(node)];
    if (place == kNone) {
      place = static_cast<std::uint32_t>(patches_.size());
      patches_.push_back({.node = node, .room = (*nodes_)[node].free});
    }
    return patches_[place];
  }

  [[nodiscard]] const std::vector<Patch>& patches() const { return patches_; }

  void clear() {
    for (const Patch& patch : patches_) places_[number(patch.node)] = kNone;
    patches_.clear();
  }

 private:
  const NodeTable* nodes_;
  std::vector<std::uint32_t> places_;
  std::vector<Patch> patches_;
};

}  // namespace gangway::sched
