#include "sched/fresh_nodes.h"

#include <algorithm>

namespace gangway::sched {
namespace {

bool covers(const Floor& free, const Floor& needed) {
  return free.cpus >= needed.cpus && free.memory >= needed.memory && free.gpus >= needed.gpus;
}

}  // namespace

void FreshNodes::gather(const Outlook& outlook, std::uint64_t since) {
  nodes_.clear();
  since_ = until_ = since;
  outlook_ = outlook;
  outlook_.end = kNever;
  outlook_.may_use_kept = true;
  is_stale_ = true;
}

void FreshNodes::refresh() {
  const NodeTable& table = *outlook_.nodes;
  is_stale_ = false;
  const auto freed = table.freed_since(until_, false);
  if (!freed) {
    until_ = 0;
    return;
  }
  for (const NodeId node : *freed) {
    if (!nodes_.empty() && nodes_.back().node == node) nodes_.pop_back();
    nodes_.push_back({node, until_++, kind_bit(table[node].kind)});
  }
  std::erase_if(nodes_, [&](const Fresh& fresh) { return !table[fresh.node].is_open; });
  Room scratch;
  for (Fresh& fresh : nodes_) {
    const Room& free = table[fresh.node].free;
    // New plans only leave less, and a node whose plan goes is in the log again.
    if (free.cpus == fresh.now.cpus && free.memory == fresh.now.memory) continue;
    outlook_.hindered_at = outlook_.start;
    const Room& kept = outlook_.room(fresh.node, scratch);
    fresh.now = {free.gpus(), free.cpus, free.memory};
    // What is left of shared devices beside a plan does not add up to a bound.
    fresh.beside_plans = {fresh.now.gpus, kept.cpus, kept.memory};
    fresh.gap = outlook_.hindered_at - outlook_.start;
  }
}

bool FreshNodes::leave_refused(Lane::Row& row) {
  if (until_ == 0 || row.refused_at == 0 || row.refused_at < since_ || row.best.shortest < row.refused_from)
    return false;
  if (is_stale_ || until_ != outlook_.nodes->log_end()) refresh();
  const auto might_help = [&](const Fresh& fresh) {
    return fresh.position >= row.refused_at && (fresh.kind_bit & row.kind_bits) != 0 &&
           covers(row.best.shortest <= fresh.gap ? fresh.now : fresh.beside_plans, row.floor);
  };
  if (until_ == 0 || std::ranges::any_of(nodes_, might_help)) return false;
  note_refused(row);
  return true;
}

void FreshNodes::note_refused(Lane::Row& row) const {
  if (until_ == 0) return;
  row.refused_at = outlook_.nodes->log_end();
  row.refused_from = row.best.shortest;
}

}  // namespace gangway::sched
