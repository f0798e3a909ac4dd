#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/job.h"
#include "sched/demand.h"
#include "sched/node_table.h"

namespace gangway::sched {

// The earliest start that running jobs' limits guarantee a waiting job, and where.
struct Plan {
  // kNever if it waits on a job with no limit.
  Instant start;
  const Partition* partition = nullptr;
  std::vector<Placed> slots;
  // What each of its nodes will have left over once it has started.
  std::map<NodeId, Room> spare;

  // Whether a job that ends at `end` would still be there. Behind a job with no limit any job might be.
  [[nodiscard]] bool overlaps(Instant end) const { return start == kNever || end > start; }
};

// What running jobs hold, and until when. It keeps the node table's free rooms in step.
class Timeline {
 public:
  void add(const Job& job, NodeTable& nodes);
  void set_end(JobId job, Instant end);
  // Gives back the job's slots on one node, or on all, after which the job is forgotten.
  void release(JobId job, const std::string& node, NodeTable& nodes);
  void release_all(JobId job, NodeTable& nodes);
  // For a new table, in which nothing is taken yet.
  void take_again(NodeTable& nodes) const;

  template <class Visit>
  void for_each_slot(const Visit& visit) const {
    for (const auto& [job, holding] : holdings_)
      holding.for_each([&, id = job](const Slot& slot) { visit(id, slot); });
  }

  // Empty if the usable nodes could not hold it even when idle.
  [[nodiscard]] std::optional<Plan> plan(const Option& option, const NodeTable& nodes, Instant now) const;

 private:
  struct Holding {
    Shared<Attempt> run;
    std::vector<bool> released;
    Tenant tenant;
    Instant end;

    template <class Visit>
    void for_each(const Visit& visit) const {
      for (std::size_t i = 0; i < released.size(); ++i) {
        if (!released[i]) visit(run->slots[i]);
      }
    }
  };

  std::map<JobId, Holding> holdings_;
  std::set<std::pair<Instant, JobId>> by_end_;
};

}  // namespace gangway::sched
