#pragma once

// Finding nodes for a job without looking at all of them.

#include <deque>
#include <span>
#include <vector>

#include "sched/demand.h"
#include "sched/outlook.h"

namespace gangway::sched {

// Each search that succeeds leaves all the job's groups in `placed`, in node order.
class Search {
 public:
  Search(const NodeTable& nodes, const Packing& packing) : nodes_{&nodes}, packing_{&packing} {}

  // Among the nodes as they are. A search for backfill sees every plan of its level, which lets it keep more
  // of what it learns.
  bool now(Way& way, const Outlook& outlook, bool is_backfill, std::vector<Placed>& placed);
  // Among these, in which none may come twice.
  bool among(const Way& way, std::span<const NodeId> nodes, const Outlook& outlook,
             std::vector<Placed>& placed);
  // For an outlook that is idle.
  bool when_idle(const Way& way, const Outlook& outlook, std::vector<Placed>& placed);

  // From earlier searches and the nodes freed since, at little cost: no job of this way that is backfilled
  // under the outlook can start if it runs past this. kNever if that is not known.
  Instant refused_beyond(Way& way, const Outlook& outlook);
  // Every node on which some part of it fits now, whatever is planned. Good until the next search.
  std::span<const NodeId> fitting_now(Way& way, const Outlook& outlook);

  // How many nodes have been looked at in all, here or by those who say so.
  [[nodiscard]] std::int64_t effort() const { return effort_; }
  void add_effort(std::size_t nodes) { effort_ += static_cast<std::int64_t>(nodes); }

 private:
  bool among_any(const Way& way, std::span<const NodeId> nodes, const Outlook& outlook,
                 std::vector<Placed>& placed);
  bool among_one_set(const Way& way, std::span<const NodeId> nodes, const Outlook& outlook,
                     std::vector<Placed>& placed);
  bool add_group(const Way& way, std::uint32_t index, std::span<const NodeId> nodes, const Outlook& outlook,
                 std::vector<Placed>& placed);
  [[nodiscard]] bool could_take_part(const Way& way, NodeId node, const Outlook* beside_plans);
  bool follow_log(const Way& way, Shortlist& list, const Outlook* beside_plans, bool until_news);
  void prune(const Way& way, std::vector<NodeId>& nodes, const Outlook* beside_plans);
  bool from_shortlist(Way& way, Shortlist& list, const Outlook& outlook, bool is_backfill,
                      std::vector<Placed>& placed);
  bool from_index(Way& way, const Outlook& outlook, bool is_backfill, std::vector<Placed>& placed);
  bool gather_tightest(const GroupDemand& group, std::span<const std::uint32_t> kinds,
                       const Outlook& outlook);
  bool gather_roomiest(const Way& way, std::int32_t least_priority, const Outlook& outlook, bool all);
  void remember_failure(Way& way, const std::vector<NodeId>& tried, const Outlook& outlook, bool is_backfill);
  void move_into_smallest_cell(const Way& way, const Outlook& outlook, std::vector<Placed>& placed);

  const NodeTable* nodes_;
  const Packing* packing_;
  std::int64_t effort_ = 0;
  Chooser chooser_;
  std::vector<NodeId> gathered_;
  // By their outermost placement sets; those in none come last.
  std::vector<std::vector<NodeId>> by_set_;
  std::deque<Room> rooms_;
  Room scratch_;
};

}  // namespace gangway::sched
