#include "sched/situation.h"

namespace gangway::sched {

Situation::Situation(Shared<Policy> site, std::vector<Host> hosts, const Platform* platform, UsageBook& usage,
                     Instant moment)
    : policy{std::move(site)},
      book{&usage},
      now{moment},
      nodes{*policy, std::move(hosts), platform},
      timeline{nodes, now},
      overlay{nodes},
      calendar{*policy, now},
      search{nodes, packing},
      meter{*policy},
      shapes{*policy, nodes, meter},
      periods{now, policy->zone},
      quotas{*policy, meter, shapes.whole_cluster()},
      shares{*policy, usage, now},
      payers{*policy, usage, shares, quotas},
      order{*policy, shares, payers},
      line{order},
      running_at_level(payers.levels()) {
  quotas.set_spending(usage, periods);
  order.set_time(now);
  for (std::uint32_t place = 0; place < policy->partitions.size(); ++place) {
    if (policy->partitions[place].keep_free_nodes > 0) keepers.push_back({.partition = place});
  }
}

}  // namespace gangway::sched
