#include "sched/placement.h"

#include <algorithm>
#include <limits>
#include <tuple>

namespace gangway::sched {
namespace {

constexpr std::uint32_t kAny = std::numeric_limits<std::uint32_t>::max();

std::uint32_t or_any(std::uint32_t limit) { return limit == 0 ? kAny : limit; }

std::uint32_t divide_up(std::uint32_t total, std::uint32_t parts) {
  return total == 0 ? 0 : (total - 1) / std::max(parts, 1U) + 1;
}

}  // namespace

std::uint32_t Extent::nodes_at(Portion offer) const {
  return std::max({min_nodes, divide_up(tasks, offer.tasks), divide_up(devices, offer.devices)});
}

Portion Extent::share_of(std::uint32_t nodes) const {
  return {std::max(least.tasks, divide_up(tasks, nodes)), divide_up(devices, nodes)};
}

GroupAsk::GroupAsk(Ask asked, std::vector<NodeId> required_nodes, std::uint32_t most_nodes)
    : ask{asked}, required{std::move(required_nodes)}, max_nodes{most_nodes} {
  std::ranges::sort(required);
  required.erase(std::unique(required.begin(), required.end()), required.end());

  const Group& group = *ask.group;
  extent.tasks =
      group.tasks.min == 0 && group.tasks_per_gpu > 0 ? least_size(group, {}).tasks : group.tasks.min;
  extent.devices =
      group.total.devices.empty() ? 0 : static_cast<std::uint32_t>(group.total.devices.front().count.whole());
  extent.least = {extent.tasks == 0 ? std::max(group.tasks_per_node, 1U) : 1, std::min(extent.devices, 1U)};
  // Every node gets a task and, of devices asked for in total, one of them.
  extent.min_nodes = std::max({group.nodes.min, static_cast<std::uint32_t>(required.size()), 1U});
  extent.max_nodes =
      std::min({or_any(group.nodes.max), or_any(max_nodes), or_any(extent.tasks), or_any(extent.devices)});
  extent.greedy = group.nodes.max > extent.min_nodes || (group.spread && extent.tasks > 0);
  const std::uint32_t on_other_nodes = std::min(extent.min_nodes - 1, std::max(extent.tasks, 1U) - 1);
  extent.most_tasks_per_node = extent.tasks == 0
                                   ? extent.least.tasks
                                   : std::min(or_any(group.tasks_per_node), extent.tasks - on_other_nodes);
  // What the other nodes cannot take falls to this one.
  const std::uint64_t elsewhere = std::uint64_t{extent.max_nodes - 1} * extent.most_tasks_per_node;
  if (extent.tasks > elsewhere && extent.tasks - elsewhere <= extent.most_tasks_per_node)
    extent.least.tasks = static_cast<std::uint32_t>(extent.tasks - elsewhere);
  if (extent.max_nodes == 1) extent.least.devices = extent.devices;
}

Portion offer_of(const GroupAsk& group, const Room& room) {
  const Extent& extent = group.extent;
  const std::uint32_t tasks = most_tasks(group.ask, room, extent.least, extent.most_tasks_per_node);
  return {tasks, tasks == 0 || extent.devices == 0
                     ? 0
                     : most_devices(group.ask, room, extent.least, extent.devices)};
}

void Chooser::begin(const GroupAsk& group) {
  group_ = &group;
  offers_.clear();
  required_ = 0;
}

bool Chooser::consider(NodeId node, const Room& room, std::int32_t priority) {
  const Portion most = offer_of(*group_, room);
  if (most.tasks == 0) return false;
  const bool is_required = std::ranges::binary_search(group_->required, node);
  required_ += is_required ? 1 : 0;
  offers_.push_back({node, is_required, priority, &room, most, most, group_->extent.least, {}});
  return true;
}

void Chooser::weigh(const Packing* packing) {
  Portion best{0, 0};
  for (const Offer& offer : offers_)
    best = {std::max(best.tasks, offer.most.tasks), std::max(best.devices, offer.most.devices)};
  const Portion share = group_->extent.share_of(group_->extent.nodes_at(best));
  for (Offer& offer : offers_) {
    offer.useful = {std::min(share.tasks, offer.most.tasks), std::min(share.devices, offer.most.devices)};
    if (packing == nullptr) continue;
    if (const auto grant = fit(group_->ask, *offer.room, offer.useful)) {
      offer.waste = packing->waste(*offer.room, *grant);
    } else {
      // It has room for the tasks or for the devices, but not for both.
      --offer.useful.tasks;
    }
  }
}

std::size_t Chooser::count_needed() const {
  const Extent& extent = group_->extent;
  std::size_t count = 0;
  std::uint64_t tasks = 0;
  std::uint64_t devices = 0;
  const auto satisfied = [&] {
    return count >= extent.min_nodes && tasks >= extent.tasks && devices >= extent.devices;
  };
  for (; count < offers_.size() && count < extent.max_nodes && (extent.greedy || !satisfied()); ++count) {
    tasks += offers_[count].most.tasks;
    devices += offers_[count].most.devices;
  }
  return satisfied() ? count : 0;
}

// Brings the sum of one part of the portions up to `total`, as evenly as the nodes allow; earlier ones get
// the odd ones. False if they cannot take that many.
bool Chooser::deal(std::uint32_t Portion::* part, std::uint64_t total) {
  for (const Offer& offer : offers_) total -= offer.given.*part;
  while (total > 0) {
    const auto open =
        std::ranges::count_if(offers_, [&](const Offer& o) { return o.given.*part < o.most.*part; });
    if (open == 0) return false;
    const std::uint64_t share = std::max<std::uint64_t>(1, total / static_cast<std::uint64_t>(open));
    for (Offer& offer : offers_) {
      const std::uint64_t more =
          std::min({share, total, std::uint64_t{offer.most.*part - offer.given.*part}});
      offer.given.*part += static_cast<std::uint32_t>(more);
      total -= more;
    }
  }
  return true;
}

bool Chooser::choose(const Packing* packing, std::vector<Placed>& placed) {
  const Extent& extent = group_->extent;
  if (offers_.size() < extent.min_nodes || required_ < group_->required.size()) return false;
  const auto sort_by = [&](const auto& merit) {
    const auto is_better = [&](const Offer& a, const Offer& b) {
      return merit(a) != merit(b) ? merit(a) > merit(b)
                                  : std::tie(a.waste, a.node) < std::tie(b.waste, b.node);
    };
    if (extent.max_nodes == 1) {
      std::swap(offers_.front(), *std::ranges::min_element(offers_, is_better));
    } else {
      std::ranges::sort(offers_, is_better);
    }
  };
  if (offers_.size() > 1) {
    weigh(packing);
    sort_by([](const Offer& o) {
      return std::tuple{o.is_required, o.priority, o.useful.devices, o.useful.tasks};
    });
  }
  std::size_t count = count_needed();
  if (count == 0 && offers_.size() > extent.max_nodes) {
    sort_by([](const Offer& o) { return std::tuple{o.is_required, o.most.devices, o.most.tasks}; });
    count = count_needed();
  }
  if (count == 0) return false;
  offers_.resize(count);
  std::ranges::sort(offers_, {}, &Offer::node);

  if (extent.devices > 0) {
    if (!deal(&Portion::devices, extent.devices)) return false;
    // Devices can bring CPUs and memory with them, which leaves less for tasks.
    for (Offer& offer : offers_)
      offer.most.tasks = most_tasks(group_->ask, *offer.room, offer.given, offer.most.tasks);
  }
  if (extent.tasks > 0 && !deal(&Portion::tasks, extent.tasks)) return false;
  for (const Offer& offer : offers_)
    placed.push_back({offer.node, 0, offer.given.tasks, fit(group_->ask, *offer.room, offer.given).value()});
  return true;
}

}  // namespace gangway::sched
