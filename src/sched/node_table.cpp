#include "sched/node_table.h"

#include <algorithm>

#include "base/host_list.h"

namespace gangway::sched {

NodeTable::NodeTable(std::vector<Host> hosts)
    : hosts_{std::move(hosts)}, all_{hosts_.size()}, usable_{hosts_.size()}, open_{hosts_.size()} {
  std::ranges::sort(hosts_, host_name_less, &Host::name);
  for (const Host& host : hosts_) empty_.push_back(Room::of(host.name, host.capacity));
  free_ = empty_;
  for (std::uint32_t index = 0; index < hosts_.size(); ++index) {
    ids_.emplace(hosts_[index].name, NodeId{index});
    all_.set(NodeId{index}, true);
    set_usable(NodeId{index}, hosts_[index].usable);
  }
}

std::optional<NodeId> NodeTable::find(const std::string& name) const {
  const auto found = ids_.find(name);
  return found == ids_.end() ? std::nullopt : std::optional{found->second};
}

void NodeTable::set_usable(NodeId node, bool usable) {
  hosts_[number(node)].usable = usable;
  usable_.set(node, usable);
  update_open(node);
}

void NodeTable::take(NodeId node, const Slot& slot, const Tenant& tenant) {
  free_[number(node)].take(slot, tenant);
  update_open(node);
}

void NodeTable::give_back(NodeId node, const Slot& slot, const Tenant& tenant) {
  free_[number(node)].give_back(slot, tenant);
  update_open(node);
}

void NodeTable::update_open(NodeId node) {
  const bool is_open = usable_.contains(node) && free_[number(node)].cpu_thousandths > 0;
  if (is_open == open_.contains(node)) return;
  open_.set(node, is_open);
  open_count_ = is_open ? open_count_ + 1 : open_count_ - 1;
}

}  // namespace gangway::sched
