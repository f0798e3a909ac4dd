#pragma once

#include <list>
#include <vector>

#include "base/shared.h"
#include "sched/calendar.h"
#include "sched/line.h"
#include "sched/search.h"

namespace gangway::sched {

// A partition that keeps some nodes free while it has jobs.
struct Keeper {
  std::uint32_t partition = 0;
  // Running jobs and classes of waiting ones.
  std::uint32_t jobs = 0;
  // When the last of them went.
  Instant idle_since;
  std::vector<NodeId> kept;
};

// All that follows from the policy and the nodes' sizes. A change in either builds it anew.
struct Situation {
  Situation(Shared<Policy> site, std::vector<Host> hosts, const Platform* platform, UsageBook& usage,
            Instant moment);
  Situation(const Situation&) = delete;
  Situation& operator=(const Situation&) = delete;

  // Of the nodes' use and the calendar together.
  [[nodiscard]] std::uint64_t availability() const { return nodes.availability() + calendar_changes; }

  Shared<Policy> policy;
  UsageBook* book;
  Instant now;

  NodeTable nodes;
  Timeline timeline;
  Overlay overlay;
  Calendar calendar;
  std::uint64_t calendar_changes = 0;
  std::vector<Keeper> keepers;
  Packing packing;
  Search search;

  Meter meter;
  Shapes shapes;
  Periods periods;
  Quotas quotas;
  FairShare shares;
  Payers payers;
  Order order;
  Line line;

  std::list<Plan> plans;
  // Those that the present or last pass has confirmed, by rank.
  std::vector<Plan*> confirmed;
  // The seats with jobs that it has passed over.
  std::vector<Seat*> passed_over;
  // Running jobs by level, and those that are suspended for others.
  std::vector<std::uint32_t> running_at_level;
  std::vector<JobId> suspended;

  // The nodes of the last start that a pass decided, which spares looking them up by name.
  std::vector<NodeId> last_nodes;

  bool is_pass_wanted = false;
  // When time alone calls for one.
  Instant next_pass_at = kNever;
  // Since the last pass began.
  std::int64_t events = 0;
};

}  // namespace gangway::sched
