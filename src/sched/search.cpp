#include "sched/search.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "sched/neighbours.h"

namespace gangway::sched {
namespace {

// How many nodes of one kind compete for a job where the choice decides how usable GPUs stay.
constexpr std::uint32_t kGpuContenders = 32;
// A longer shortlist is slower than the index.
constexpr std::size_t kSpareCandidates = 48;
// Placement sets of one size that are tried before the next size.
constexpr int kCellsTried = 4;
constexpr std::size_t kGroupOrdersTried = 4;

void sort_unique(std::vector<NodeId>& nodes) {
  if (nodes.size() < 2) return;
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
}

std::uint32_t fewest_nodes(const Way& way) {
  return std::ranges::max_element(way.groups, {}, &GroupDemand::fewest_nodes)->fewest_nodes;
}

// Whether offers have come to enough for a group, and for the job's other groups to take some of them.
class Tally {
 public:
  Tally(const Way& way, const GroupDemand& group) : extent_{&group.extent} {
    for (const GroupDemand& other : way.groups) {
      if (&other != &group) spare_ += std::max(other.extent.min_nodes, other.extent.tasks);
    }
  }

  void add(Portion offer) {
    if (offer.tasks == 0) return;
    if (is_met()) {
      --spare_;
      return;
    }
    ++nodes_;
    tasks_ += offer.tasks;
    devices_ += offer.devices;
  }
  [[nodiscard]] bool is_enough() const { return is_met() && spare_ <= 0; }

 private:
  [[nodiscard]] bool is_met() const {
    return nodes_ >= (extent_->greedy ? extent_->max_nodes : extent_->min_nodes) &&
           tasks_ >= extent_->tasks && devices_ >= extent_->devices;
  }

  const Extent* extent_;
  std::int64_t spare_ = 0;
  std::uint64_t nodes_ = 0;
  std::uint64_t tasks_ = 0;
  std::uint64_t devices_ = 0;
};

// The nodes that are in no set count as one more.
bool has_free_cpus(const Way& way, const NodeTable& nodes) {
  std::int64_t rest = nodes.free_cpus();
  if (way.stays_in_one_set) {
    for (const Cell& cell : nodes.cells()) {
      if (cell.parent != kNone) continue;
      if (cell.free_cpus >= way.least_cpus) return true;
      rest -= cell.free_cpus;
    }
  }
  return rest >= way.least_cpus;
}

// The plans that a job meets if it runs just past `moment`.
Outlook running_past(Outlook outlook, Instant moment) {
  outlook.end = std::max(moment, outlook.start) + Duration{1};
  return outlook;
}

}  // namespace

bool Search::add_group(const Way& way, std::uint32_t index, std::span<const NodeId> nodes,
                       const Outlook& outlook, std::vector<Placed>& placed) {
  const GroupDemand& group = way.groups[index];
  effort_ += static_cast<std::int64_t>(nodes.size());
  chooser_.begin(group);
  std::size_t rooms_used = 0;
  for (const NodeId node : nodes) {
    const NodeTable::Entry& entry = (*nodes_)[node];
    if (!(entry.usable || outlook.counts_unusable) || !group.allows(node, entry.kind)) continue;
    if (!outlook.is_idle && outlook.unplanned(node).cpus < group.ask.task_cpus) continue;
    const NodeKind& kind = nodes_->kinds()[entry.kind];
    if (!outlook.may_use(kind)) continue;
    const auto others = std::ranges::equal_range(placed, node, {}, &Placed::node);
    const auto stays_apart = [&](const Placed& other) {
      return group.ask.group->apart || way.groups[other.group].ask.group->apart;
    };
    if (std::ranges::any_of(others, stays_apart)) continue;
    if (rooms_used == rooms_.size()) rooms_.emplace_back();
    Room& scratch = rooms_[rooms_used];
    const Room* room = &outlook.room(node, scratch);
    for (const Placed& earlier : others) {
      if (room != &scratch) room = &(scratch = *room);
      scratch.take(earlier.grant);
    }
    if (chooser_.consider(node, *room, kind.traits.priority) && room == &scratch) ++rooms_used;
  }
  const auto before = static_cast<std::ptrdiff_t>(placed.size());
  if (!chooser_.choose(packing_, placed)) return false;
  if (way.groups.size() == 1) return true;
  for (auto one = placed.begin() + before; one != placed.end(); ++one) one->group = index;
  std::ranges::inplace_merge(placed, placed.begin() + before, {},
                             [](const Placed& one) { return std::pair{one.node, one.group}; });
  return true;
}

bool Search::among(const Way& way, std::span<const NodeId> nodes, const Outlook& outlook,
                   std::vector<Placed>& placed) {
  return way.stays_in_one_set ? among_one_set(way, nodes, outlook, placed)
                              : among_any(way, nodes, outlook, placed);
}

// A set that has room lies in an outermost one that has, so only those need a look.
bool Search::among_one_set(const Way& way, std::span<const NodeId> nodes, const Outlook& outlook,
                           std::vector<Placed>& placed) {
  const std::vector<Cell>& cells = nodes_->cells();
  by_set_.resize(cells.size() + 1);
  for (std::vector<NodeId>& set : by_set_) set.clear();
  for (const NodeId node : nodes) {
    const std::uint32_t cell = (*nodes_)[node].cell;
    by_set_[cell == kNone ? cells.size() : cells[cell].outermost].push_back(node);
  }
  const std::uint32_t fewest = fewest_nodes(way);
  return std::ranges::any_of(by_set_, [&](const std::vector<NodeId>& set) {
    return set.size() >= fewest && among_any(way, set, outlook, placed);
  });
}

bool Search::among_any(const Way& way, std::span<const NodeId> nodes, const Outlook& outlook,
                       std::vector<Placed>& placed) {
  placed.clear();
  if (way.minds_neighbours && !outlook.is_idle) {
    effort_ += static_cast<std::int64_t>(nodes.size());
    return place_among_neighbours(way, nodes, outlook, placed);
  }
  if (way.groups.size() == 1) return add_group(way, 0, nodes, outlook, placed);
  std::vector<std::uint32_t> order(way.groups.size());
  std::iota(order.begin(), order.end(), 0);
  const bool is_pods = !way.groups.front().ask.group->filter.empty();
  // An earlier group may have taken the only nodes that suit a later one, which then gets to choose first.
  for (std::size_t tries = is_pods ? 1 : std::min(order.size(), kGroupOrdersTried); tries > 0; --tries) {
    placed.clear();
    const auto stuck = std::ranges::find_if_not(
        order, [&](std::uint32_t index) { return add_group(way, index, nodes, outlook, placed); });
    if (stuck == order.end()) return true;
    if (stuck == order.begin()) break;
    std::rotate(order.begin(), stuck, stuck + 1);
  }
  return false;
}

bool Search::when_idle(const Way& way, const Outlook& outlook, std::vector<Placed>& placed) {
  gathered_.clear();
  for (const GroupDemand& group : way.groups) {
    gathered_.insert(gathered_.end(), group.required.begin(), group.required.end());
    for (const std::uint32_t place : group.kinds) {
      const NodeKind& kind = nodes_->kinds()[place];
      if (!outlook.may_use(kind)) continue;
      Tally tally{way, group};
      for (auto node = kind.nodes.begin(); node != kind.nodes.end() && !tally.is_enough(); ++node) {
        if (!((*nodes_)[*node].usable || outlook.counts_unusable) || !group.allows(*node, place)) continue;
        if (!way.stays_in_one_set) tally.add(offer_of(group, outlook.room(*node, scratch_)));
        gathered_.push_back(*node);
      }
    }
  }
  sort_unique(gathered_);
  return among(way, gathered_, outlook, placed);
}

bool Search::could_take_part(const Way& way, NodeId node, const Outlook* beside_plans) {
  const NodeTable::Entry& entry = (*nodes_)[node];
  for (const GroupDemand& group : way.groups) {
    if (entry.free.cpus < group.ask.task_cpus || !entry.usable || !group.allows(node, entry.kind) ||
        !fit(group.ask, entry.free, group.extent.least)) {
      continue;
    }
    if (beside_plans == nullptr) return true;
    const Room& room = beside_plans->room(node, scratch_);
    if (&room == &entry.free || fit(group.ask, room, group.extent.least)) return true;
  }
  return false;
}

// False if the list had to be given up.
bool Search::follow_log(const Way& way, Shortlist& list, const Outlook* beside_plans, bool until_news) {
  const auto freed = nodes_->freed_since(list.position, true);
  const std::size_t fewest = fewest_nodes(way);
  const std::size_t longest = 2 * fewest + kSpareCandidates;
  const auto give_up = [&] {
    list.position = 0;
    list.nodes.clear();
    return false;
  };
  if (!freed) return give_up();
  for (const NodeId node : *freed) {
    if (until_news && !list.is_too_few && list.nodes.size() >= fewest) break;
    ++list.position;
    if ((list.nodes.empty() || list.nodes.back() != node) && !could_take_part(way, node, beside_plans))
      continue;
    if (list.nodes.empty() || list.nodes.back() != node) list.nodes.push_back(node);
    list.is_too_few = false;
    if (list.nodes.size() <= 2 * longest + way.groups.front().extent.tasks) continue;
    prune(way, list.nodes, beside_plans);
    if (list.nodes.size() > longest + way.groups.front().extent.tasks / 2) return give_up();
  }
  return true;
}

void Search::prune(const Way& way, std::vector<NodeId>& nodes, const Outlook* beside_plans) {
  effort_ += static_cast<std::int64_t>(nodes.size());
  std::erase_if(nodes, [&](NodeId node) { return !could_take_part(way, node, beside_plans); });
  sort_unique(nodes);
}

Instant Search::refused_beyond(Way& way, const Outlook& outlook) {
  if (!has_free_cpus(way, *nodes_)) return Instant{};
  const auto refuses = [&](Shortlist& list, const Outlook* beside_plans) {
    if (!follow_log(way, list, beside_plans, true)) return false;
    // A node that was news when it was freed has usually gone to another job since.
    if (!list.is_too_few && list.nodes.size() == 1 &&
        !could_take_part(way, list.nodes.front(), beside_plans)) {
      list.nodes.clear();
      if (!follow_log(way, list, beside_plans, true)) return false;
    }
    return list.is_too_few || list.nodes.size() < fewest_nodes(way);
  };
  if (way.physical.position != 0 && refuses(way.physical, nullptr)) return Instant{};
  if (way.beside_plans.position == 0) return kNever;
  const Outlook past = running_past(outlook, way.beside_plans.beyond);
  return refuses(way.beside_plans, &past) ? way.beside_plans.beyond : kNever;
}

std::span<const NodeId> Search::fitting_now(Way& way, const Outlook& outlook) {
  if (way.physical.position != 0 && follow_log(way, way.physical, nullptr, false)) {
    prune(way, way.physical.nodes, nullptr);
    return way.physical.nodes;
  }
  Outlook unhindered = outlook;
  unhindered.calendar = nullptr;
  gather_roomiest(way, std::numeric_limits<std::int32_t>::min(), unhindered, true);
  return gathered_;
}

void Search::remember_failure(Way& way, const std::vector<NodeId>& tried, const Outlook& outlook,
                              bool is_backfill) {
  if (outlook.closed_at != Instant{}) return;
  if (outlook.hindered_at == Instant{}) {
    if (&tried == &way.physical.nodes) way.physical.is_too_few = true;
    return;
  }
  if (!is_backfill || outlook.own != nullptr) return;
  Shortlist& list = way.beside_plans;
  const bool is_same_list = &tried == &list.nodes;
  list.beyond = is_same_list ? std::max(list.beyond, outlook.hindered_at) : outlook.hindered_at;
  if (!is_same_list) list.nodes = tried;
  const Outlook past = running_past(outlook, list.beyond);
  prune(way, list.nodes, &past);
  list.position = nodes_->log_end();
  list.is_too_few = true;
}

bool Search::from_shortlist(Way& way, Shortlist& list, const Outlook& outlook, bool is_backfill,
                            std::vector<Placed>& placed) {
  const bool is_physical = &list == &way.physical;
  const auto is_short = [&] { return list.is_too_few || list.nodes.size() < fewest_nodes(way); };
  if (!is_physical) outlook.hindered_at = list.beyond;
  if (is_short()) return false;
  const Outlook past = running_past(outlook, list.beyond);
  prune(way, list.nodes, is_physical ? nullptr : &past);
  if (is_short()) return false;
  if (among(way, list.nodes, outlook, placed)) return true;
  remember_failure(way, list.nodes, outlook, is_backfill);
  return false;
}

// The fullest nodes that can take an even share. True if there are enough of them.
bool Search::gather_tightest(const GroupDemand& group, std::span<const std::uint32_t> kinds,
                             const Outlook& outlook) {
  const std::uint32_t wanted = group.fewest_nodes;
  const Portion share = group.extent.share_of(wanted);
  gathered_ = group.required;
  const bool wants_gpus = group.ask.has_devices && floor_of(group.ask, share, 0).gpus > 0;
  std::size_t found = 0;
  std::size_t found_without_gpus = 0;
  for (const std::uint32_t place : kinds) {
    const NodeKind& kind = nodes_->kinds()[place];
    // Nodes with GPUs come last, and a job that needs none leaves them alone if it can.
    if (kind.hardware.has_gpus && !wants_gpus && found_without_gpus >= wanted) continue;
    if (kind.open.empty() || !outlook.may_use(kind)) continue;
    Floor floor = floor_of(group.ask, share, kind.least_memory);
    if (group.ask.group->sharing == Sharing::Exclusive && !kind.takes_pods)
      floor.cpus = std::max(floor.cpus, kind.hardware.cpus);
    const bool packs_gpus = wanted == 1 && kind.hardware.has_gpus;
    const std::size_t enough = found + (packs_gpus ? kGpuContenders : wanted);
    kind.tightest_first(floor, packs_gpus ? 2 : kNone, [&](const Opening& opening) {
      ++effort_;
      if (!group.allows(opening.node, place) || !fit(group.ask, outlook.room(opening.node, scratch_), share))
        return true;
      gathered_.push_back(opening.node);
      found_without_gpus += kind.hardware.has_gpus ? 0 : 1;
      return ++found < enough;
    });
  }
  if (!group.required.empty()) sort_unique(gathered_);
  return found >= wanted;
}

// Nodes with room for any part of the job: all, or of each kind as many as would do. True if that was all.
bool Search::gather_roomiest(const Way& way, std::int32_t least_priority, const Outlook& outlook, bool all) {
  gathered_.clear();
  bool is_complete = true;
  for (const GroupDemand& group : way.groups) {
    gathered_.insert(gathered_.end(), group.required.begin(), group.required.end());
    if (group.required.size() >= group.extent.max_nodes) continue;
    for (const std::uint32_t place : group.kinds) {
      const NodeKind& kind = nodes_->kinds()[place];
      if (kind.open.empty()) continue;
      if (kind.traits.priority < least_priority || !outlook.may_use(kind)) {
        is_complete = false;
        continue;
      }
      Floor floor = floor_of(group.ask, group.extent.least, kind.least_memory);
      if (group.ask.group->sharing == Sharing::Exclusive && !kind.takes_pods)
        floor.cpus = std::max(floor.cpus, kind.hardware.cpus);
      Tally tally{way, group};
      is_complete &= kind.roomiest_first(floor, [&](const Opening& opening) {
        ++effort_;
        if (!group.allows(opening.node, place) ||
            !fit(group.ask, (*nodes_)[opening.node].free, group.extent.least))
          return true;
        gathered_.push_back(opening.node);
        if (!all) tally.add(offer_of(group, outlook.room(opening.node, scratch_)));
        return !tally.is_enough();
      });
    }
  }
  if (way.groups.size() > 1 || !way.groups.front().required.empty()) sort_unique(gathered_);
  return is_complete;
}

bool Search::from_index(Way& way, const Outlook& outlook, bool is_backfill, std::vector<Placed>& placed) {
  constexpr std::int32_t kAnyPriority = std::numeric_limits<std::int32_t>::min();
  if (way.minds_neighbours) {
    gather_roomiest(way, kAnyPriority, outlook, true);
    return among(way, gathered_, outlook, placed);
  }
  const GroupDemand& first = way.groups.front();
  const auto priority_of = [&](std::size_t index) {
    return nodes_->kinds()[first.kinds[index]].traits.priority;
  };
  bool is_complete = false;
  // Nodes of a lower priority join in only when the others are not enough.
  for (std::size_t count = 1; count <= first.kinds.size(); ++count) {
    const bool is_last = count == first.kinds.size();
    if (!is_last && (way.groups.size() > 1 || priority_of(count) == priority_of(count - 1))) continue;
    if (way.groups.size() == 1 && !first.extent.greedy &&
        gather_tightest(first, std::span{first.kinds}.first(count), outlook) &&
        among(way, gathered_, outlook, placed)) {
      return true;
    }
    is_complete = gather_roomiest(way, is_last ? kAnyPriority : priority_of(count - 1), outlook, false);
    if (among(way, gathered_, outlook, placed)) return true;
  }
  if (!is_complete && (outlook.closed_at == Instant{} || way.stays_in_one_set)) {
    is_complete = gather_roomiest(way, kAnyPriority, outlook, true);
    if (among(way, gathered_, outlook, placed)) return true;
  }
  if (!is_complete) return false;
  way.physical = {.position = nodes_->log_end(), .nodes = std::move(way.physical.nodes)};
  way.physical.nodes = gathered_;
  remember_failure(way, way.physical.nodes, outlook, is_backfill);
  return false;
}

void Search::move_into_smallest_cell(const Way& way, const Outlook& outlook, std::vector<Placed>& placed) {
  const std::vector<Cell>& cells = nodes_->cells();
  const std::size_t fewest = way.groups.front().extent.greedy ? placed.size() : fewest_nodes(way);
  std::vector<const Cell*> roomy;
  std::vector<Placed> closer;
  for (auto cell = cells.begin(); cell != cells.end();) {
    const auto size = cell->size;
    roomy.clear();
    for (; cell != cells.end() && cell->size == size; ++cell) {
      if (cell->nodes.size() >= fewest && cell->free_cpus >= way.least_cpus) roomy.push_back(&*cell);
    }
    // The fullest first, which keeps empty sets for larger jobs; in a large cluster, then the emptiest.
    std::ranges::stable_sort(roomy, {}, &Cell::free_cpus);
    if (std::ssize(roomy) > 8 * kCellsTried)
      roomy.erase(roomy.begin() + kCellsTried, roomy.end() - kCellsTried);
    for (const Cell* one : roomy) {
      if (!among_any(way, one->nodes, outlook, closer) ||
          (way.groups.front().extent.greedy && closer.size() < fewest))
        continue;
      placed = std::move(closer);
      return;
    }
  }
}

bool Search::now(Way& way, const Outlook& outlook, bool is_backfill, std::vector<Placed>& placed) {
  if (!has_free_cpus(way, *nodes_)) return false;
  for (const GroupDemand& group : way.groups) {
    const auto is_free = [&](NodeId node) {
      return fit(group.ask, (*nodes_)[node].free, group.extent.least).has_value();
    };
    if (!std::ranges::all_of(group.required, is_free)) return false;
  }
  Shortlist* list = nullptr;
  if (Shortlist& beside = way.beside_plans;
      is_backfill && outlook.own == nullptr && beside.position != 0 && outlook.end > beside.beyond) {
    const Outlook past = running_past(outlook, beside.beyond);
    if (follow_log(way, beside, &past, false)) list = &beside;
  }
  if (list == nullptr && way.physical.position != 0 && follow_log(way, way.physical, nullptr, false))
    list = &way.physical;
  const bool found = list != nullptr ? from_shortlist(way, *list, outlook, is_backfill, placed)
                                     : from_index(way, outlook, is_backfill, placed);
  if (found && placed.front().node != placed.back().node) move_into_smallest_cell(way, outlook, placed);
  return found;
}

}  // namespace gangway::sched
