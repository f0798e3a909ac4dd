#include "sched/node_table.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/host_list.h"
#include "model/member_clusters.h"

namespace gangway::sched {
namespace {

constexpr std::size_t kLongestLog = 8192;

// For each node, the places of the partitions or reservations that hold it.
template <class Named>
std::vector<std::vector<std::uint32_t>> holders(const std::vector<Named>& all, const NodeTable& table) {
  std::vector<std::vector<std::uint32_t>> places(table.hosts().size());
  for (std::uint32_t place = 0; place < all.size(); ++place) {
    const auto add = [&](std::vector<std::uint32_t>& own) {
      if (own.empty() || own.back() != place) own.push_back(place);
    };
    if (all[place].nodes.empty()) std::ranges::for_each(places, add);
    for (const std::string& name : all[place].nodes) {
      if (const auto node = table.find(name)) add(places[number(*node)]);
    }
  }
  return places;
}

// A node with no CPU left stays open to pods that ask for none.
std::int64_t open_cpus(const NodeTable::Entry& entry) {
  return entry.usable ? std::max<std::int64_t>(entry.free.cpus, entry.takes_pods ? 1 : 0) : 0;
}

}  // namespace

NodeTable::NodeTable(const Policy& policy, std::vector<Host> hosts, const Platform* platform)
    : hosts_{std::move(hosts)}, platform_{platform}, entries_(hosts_.size()) {
  std::ranges::sort(hosts_, host_name_less, &Host::name);
  ids_.reserve(hosts_.size());
  for (std::uint32_t index = 0; index < hosts_.size(); ++index)
    ids_.emplace(hosts_[index].name, NodeId{index});
  if (!policy.clusters.empty()) clusters_ = all_clusters(policy);
  sort_into_kinds(policy);
  make_cells(policy);
  for (std::uint32_t index = 0; index < hosts_.size(); ++index) {
    change(NodeId{index}, [&](Entry& entry) {
      entry.usable = hosts_[index].usable;
      entry.takes_pods = hosts_[index].takes_pods;
      if (entry.takes_pods) entry.free.take(load_of(NodeId{index}));
    });
  }
  for (const PoolCount& pool : policy.pools) {
    const Hardware& units = pools_.emplace_back(Resources{.cpus = {static_cast<std::int64_t>(pool.count)}});
    entries_.push_back({.free = Room::of(units, 0), .usable = true});
  }
}

void NodeTable::sort_into_kinds(const Policy& policy) {
  auto traits = traits_by_node(policy);
  if (!clusters_.empty()) {
    const ClusterMap map{policy};
    for (const Host& host : hosts_) map.add_traits(host.name, host.takes_pods, traits[host.name]);
  }
  auto partitions = holders(policy.partitions, *this);
  auto reservations = holders(policy.reservations, *this);
  using Places = std::vector<std::uint32_t>;
  std::map<std::tuple<Resources, NodeTraits, Places, Places, bool>, std::uint32_t> known;
  for (std::uint32_t index = 0; index < hosts_.size(); ++index) {
    const Host& host = hosts_[index];
    const auto own = traits.find(host.name);
    const auto [found, is_new] =
        known.try_emplace({Resources{.cpus = host.capacity.cpus, .devices = host.capacity.devices},
                           own == traits.end() ? NodeTraits{} : std::move(own->second),
                           std::move(partitions[index]), std::move(reservations[index]), host.takes_pods},
                          static_cast<std::uint32_t>(kinds_.size()));
    const auto& [size, shared_traits, in_partitions, in_reservations, takes_pods] = found->first;
    if (is_new) kinds_.push_back({Hardware{size}, shared_traits, in_partitions, in_reservations});
    NodeKind& kind = kinds_[found->second];
    kind.takes_pods = takes_pods;
    kind.nodes.push_back(NodeId{index});
    entries_[index].kind = found->second;
    entries_[index].free = Room::of(kind.hardware, static_cast<std::int64_t>(host.capacity.memory.count));
  }
  const auto memory = [&](NodeId node) { return (*this)[node].free.all_memory; };
  for (NodeKind& kind : kinds_) {
    std::ranges::stable_sort(kind.nodes, std::greater{}, memory);
    kind.least_memory = memory(kind.nodes.back());
  }
}

void NodeTable::make_cells(const Policy& policy) {
  for (const PlacementSet& set : policy.placement.sets) {
    Cell& cell = cells_.emplace_back();
    for (const std::string& name : set.nodes) {
      if (const auto node = find(name)) cell.nodes.push_back(*node);
    }
    std::ranges::sort(cell.nodes);
    cell.nodes.erase(std::unique(cell.nodes.begin(), cell.nodes.end()), cell.nodes.end());
    Resources all;
    for (const NodeId node : cell.nodes) all += hosts_[number(node)].capacity;
    if (policy.placement.when_sets_are_full == WhenSetsAreFull::Span) all = {};
    // Like nodes differ by a few pages.
    cell.size = {all.cpus.thousandths, static_cast<std::int64_t>(all.memory.count >> 30U),
                 std::ssize(cell.nodes)};
    if (cell.nodes.empty()) cells_.pop_back();
  }
  std::ranges::stable_sort(cells_, {}, &Cell::size);
  for (auto place = static_cast<std::uint32_t>(cells_.size()); place-- > 0;) {
    const std::uint32_t parent = cells_[place].parent = (*this)[cells_[place].nodes.front()].cell;
    cells_[place].outermost = parent == kNone ? place : cells_[parent].outermost;
    for (const NodeId node : cells_[place].nodes) entries_[number(node)].cell = place;
  }
}

std::optional<NodeId> NodeTable::find(const std::string& name) const {
  const auto found = ids_.find(name);
  return found == ids_.end() ? std::nullopt : std::optional{found->second};
}

Room NodeTable::empty_room(NodeId node) const {
  const Room& free = (*this)[node].free;
  return Room::of(*free.hardware, free.all_memory);
}

Grant NodeTable::load_of(NodeId node) const {
  return Grant::of({.resources = hosts_[number(node)].load}, *(*this)[node].free.hardware, {.is_load = true});
}

std::vector<Fraction> NodeTable::withheld(NodeId node) const {
  std::vector<Fraction> devices;
  if (is_pool(node)) return devices;
  const Hardware& hardware = *(*this)[node].free.hardware;
  for (const DeviceIds& of_kind : hosts_[number(node)].withheld) {
    for (std::int32_t model = 0; model < std::ssize(hardware.devices); ++model) {
      if (hardware.devices[model].kind != of_kind.kind) continue;
      const std::int64_t first = hardware.first_id[model];
      of_kind.ids.for_each([&](std::int64_t id) {
        if (id >= first && id < first + hardware.devices[model].count.whole())
          devices.push_back({model, static_cast<std::int32_t>(id), kWholeDevice});
      });
    }
  }
  return devices;
}

Room NodeTable::idle_room(NodeId node) const {
  Room room = empty_room(node);
  if ((*this)[node].takes_pods) room.take(load_of(node));
  for (const Fraction& device : withheld(node)) --room.whole[device.model];
  return room;
}

template <class Change>
void NodeTable::change(NodeId node, const Change& edit) {
  Entry& entry = entries_[number(node)];
  const std::int64_t before = open_cpus(entry);
  edit(entry);
  if (is_pool(node)) return;
  const std::int64_t cpus = open_cpus(entry);
  free_cpus_ += cpus - before;
  open_nodes_ += (cpus > 0 ? 1 : 0) - (before > 0 ? 1 : 0);
  for (std::uint32_t cell = entry.cell; cell != kNone; cell = cells_[cell].parent)
    cells_[cell].free_cpus += cpus - before;

  std::set<Opening>& open = kinds_[entry.kind].open;
  auto held =
      std::exchange(entry.is_open, cpus > 0) ? open.extract(entry.opening) : std::set<Opening>::node_type{};
  if (!entry.is_open) return;
  const Opening opening{static_cast<std::int32_t>(entry.free.gpus()), static_cast<std::int32_t>(cpus),
                        entry.free.memory, node};
  if (held) held.value() = opening;
  entry.opening = held ? open.insert(std::move(held)).position : open.insert(opening).first;
}

void NodeTable::set_usable(NodeId node, bool usable) {
  hosts_[number(node)].usable = usable;
  change(node, [&](Entry& entry) { entry.usable = usable; });
  ++availability_;
  if (usable) note_freed(node);
}

void NodeTable::set_load(NodeId node, Resources load) {
  change(node, [&](Entry& entry) {
    entry.free.give_back(load_of(node));
    hosts_[number(node)].load = std::move(load);
    entry.free.take(load_of(node));
  });
  ++availability_;
  note_freed(node);
}

void NodeTable::set_withheld(NodeId node, std::vector<DeviceIds> devices) {
  hosts_[number(node)].withheld = std::move(devices);
  ++availability_;
}

void NodeTable::keep_for(NodeId node, std::uint32_t partition) {
  entries_[number(node)].kept_for = partition;
  ++availability_;
  note_freed(node);
}

void NodeTable::take(NodeId node, const Grant& grant) {
  change(node, [&](Entry& entry) { entry.free.take(grant); });
}

void NodeTable::give_back(NodeId node, const Grant& grant) {
  change(node, [&](Entry& entry) { entry.free.give_back(grant); });
  note_freed(node);
}

void NodeTable::note_freed(NodeId node) {
  if (!(*this)[node].is_open) return;
  if (log_.size() == kLongestLog) {
    log_.erase(log_.begin(), log_.begin() + kLongestLog / 2);
    log_start_ += kLongestLog / 2;
  }
  log_.push_back(node);
}

std::optional<std::span<const NodeId>> NodeTable::freed_since(std::uint64_t position,
                                                              bool only_if_quick) const {
  // An entry of the log takes far less time than a node in a search.
  constexpr std::size_t kEntriesPerNode = 4;
  if (position < log_start_ || (only_if_quick && log_end() - position > kEntriesPerNode * (open_nodes_ + 1)))
    return std::nullopt;
  return std::span{log_}.subspan(position - log_start_);
}

}  // namespace gangway::sched
