#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <limits>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/ids.h"
#include "model/policy.h"
#include "sched/fit.h"
#include "sched/host.h"

namespace gangway::sched {

class Platform;

// For a place in one of the policy's lists.
inline constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();

// A node's place in the index of free capacity.
struct Opening {
  std::int32_t gpus = 0;
  std::int32_t cpus = 0;
  std::int64_t memory = 0;
  NodeId node{};

  auto operator<=>(const Opening&) const = default;
};

// Nodes that every fixed filter treats alike.
struct NodeKind {
  Hardware hardware;
  NodeTraits traits;
  // Places in the policy's lists.
  std::vector<std::uint32_t> partitions;
  std::vector<std::uint32_t> reservations;
  // Those with the most memory first.
  std::vector<NodeId> nodes;
  std::int64_t least_memory = 0;
  bool takes_pods = false;
  // The usable ones with some CPU free.
  std::set<Opening> open;

  // Each calls `visit(opening)` for nodes that have at least `floor`, until it returns false; and is true if
  // it came to the end. The first begins with the fullest, and visits at most `alike` nodes with the same
  // amounts free.
  template <class Visit>
  bool tightest_first(Floor floor, std::uint32_t alike, const Visit& visit) const;
  template <class Visit>
  bool roomiest_first(Floor floor, const Visit& visit) const;
};

// Kinds share bits, so a set of them may seem to hold more than it does.
inline std::uint64_t kind_bit(std::uint32_t kind) { return std::uint64_t{1} << (kind % 64); }

// A placement set.
struct Cell {
  std::vector<NodeId> nodes;
  // The smallest that holds it.
  std::uint32_t parent = kNone;
  std::int64_t free_cpus = 0;
  // The largest that holds it, which may be itself.
  std::uint32_t outermost = kNone;
  // Sets are tried by rising size: CPUs, memory and nodes, or only the last where jobs do not wait for them.
  std::array<std::int64_t, 3> size{};
};

// The nodes in the order of node lists, and what is free on each. Each pool follows them as one more node,
// whose CPUs are its units, so that plans treat pools and nodes alike.
class NodeTable {
 public:
  struct Entry {
    Room free;
    std::uint32_t kind = kNone;
    // The partition that it is kept free for.
    std::uint32_t kept_for = kNone;
    std::uint32_t cell = kNone;
    bool usable = false;
    bool is_open = false;
    bool takes_pods = false;
    std::set<Opening>::iterator opening;
  };

  NodeTable(const Policy& policy, std::vector<Host> hosts, const Platform* platform = nullptr);
  NodeTable(const NodeTable&) = delete;
  NodeTable& operator=(const NodeTable&) = delete;

  [[nodiscard]] const std::vector<Host>& hosts() const { return hosts_; }
  [[nodiscard]] const std::string& name(NodeId node) const { return hosts_[number(node)].name; }
  [[nodiscard]] std::optional<NodeId> find(const std::string& name) const;
  [[nodiscard]] NodeId pool(std::size_t place) const { return NodeId(hosts_.size() + place); }
  [[nodiscard]] bool is_pool(NodeId node) const { return number(node) >= hosts_.size(); }
  // Pools included.
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  const Entry& operator[](NodeId node) const { return entries_[number(node)]; }
  [[nodiscard]] Room empty_room(NodeId node) const;
  // With no job there, but with its load, and less what is withheld.
  [[nodiscard]] Room idle_room(NodeId node) const;
  // For each device that is withheld: its model, its number, and all of it.
  [[nodiscard]] std::vector<Fraction> withheld(NodeId node) const;
  // Null without Kubernetes.
  [[nodiscard]] const Platform* platform() const { return platform_; }
  [[nodiscard]] const std::deque<NodeKind>& kinds() const { return kinds_; }
  // Empty where there is only one. The controller's own is among them.
  [[nodiscard]] const std::vector<MemberCluster>& clusters() const { return clusters_; }
  // The smallest first.
  [[nodiscard]] const std::vector<Cell>& cells() const { return cells_; }
  // On usable nodes.
  [[nodiscard]] std::int64_t free_cpus() const { return free_cpus_; }
  // Rises when a node's use or its keeping changes.
  [[nodiscard]] std::uint64_t availability() const { return availability_; }

  void set_usable(NodeId node, bool usable);
  void set_load(NodeId node, Resources load);
  // The timeline takes them out of what is free.
  void set_withheld(NodeId node, std::vector<DeviceIds> devices);
  void keep_for(NodeId node, std::uint32_t partition);
  void take(NodeId node, const Grant& grant);
  void give_back(NodeId node, const Grant& grant);

  // A log of the nodes on which more may have become possible, so that a refusal need only be checked there.
  void note_freed(NodeId node);
  [[nodiscard]] std::uint64_t log_end() const { return log_start_ + log_.size(); }
  // Empty if the log no longer reaches back so far or, with `only_if_quick`, the open nodes are fewer to look
  // at.
  [[nodiscard]] std::optional<std::span<const NodeId>> freed_since(std::uint64_t position,
                                                                   bool only_if_quick) const;

 private:
  void sort_into_kinds(const Policy& policy);
  void make_cells(const Policy& policy);
  [[nodiscard]] Grant load_of(NodeId node) const;
  template <class Change>
  void change(NodeId node, const Change& edit);

  std::vector<Host> hosts_;
  const Platform* platform_;
  std::unordered_map<std::string_view, NodeId> ids_;
  std::vector<Entry> entries_;
  std::deque<NodeKind> kinds_;
  std::deque<Hardware> pools_;
  std::vector<Cell> cells_;
  std::vector<MemberCluster> clusters_;
  std::int64_t free_cpus_ = 0;
  std::size_t open_nodes_ = 0;
  std::uint64_t availability_ = 1;
  std::vector<NodeId> log_;
  std::uint64_t log_start_ = 1;
};

template <class Visit>
bool NodeKind::tightest_first(Floor floor, std::uint32_t alike, const Visit& visit) const {
  if (open.empty() || floor.cpus > hardware.cpus || floor.gpus > open.rbegin()->gpus) return true;
  const auto cpus = static_cast<std::int32_t>(floor.cpus);
  std::uint32_t run = 0;
  for (auto at = open.lower_bound({static_cast<std::int32_t>(floor.gpus), cpus, floor.memory});
       at != open.end();) {
    const Opening here = *at;
    if (here.cpus < cpus || here.memory < floor.memory) {
      at = open.lower_bound({here.gpus, std::max(here.cpus, cpus), floor.memory});
      continue;
    }
    if (!visit(here)) return false;
    ++at;
    if (at == open.end() || at->gpus != here.gpus || at->cpus != here.cpus || at->memory != here.memory) {
      run = 0;
    } else if (++run >= alike) {
      run = 0;
      at = open.lower_bound({here.gpus, here.cpus, here.memory + 1});
    }
  }
  return true;
}

template <class Visit>
bool NodeKind::roomiest_first(Floor floor, const Visit& visit) const {
  constexpr std::int64_t kLeast = std::numeric_limits<std::int64_t>::min();
  for (auto end = open.end(); end != open.begin();) {
    const Opening last = *std::prev(end);
    if (last.gpus < floor.gpus) break;
    if (last.cpus < floor.cpus) {
      end = open.lower_bound({last.gpus, 0, kLeast});
    } else if (last.memory < floor.memory) {
      end = open.lower_bound({last.gpus, last.cpus, kLeast});
    } else {
      // Nodes with the same amounts free go in the order of their names.
      const auto first = open.lower_bound({last.gpus, last.cpus, last.memory});
      for (auto at = first; at != end; ++at) {
        if (!visit(*at)) return false;
      }
      end = first;
    }
  }
  return true;
}

}  // namespace gangway::sched
