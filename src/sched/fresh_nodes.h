#pragma once

#include <cstdint>
#include <vector>

#include "sched/line.h"
#include "sched/outlook.h"

namespace gangway::sched {

// The nodes that were freed lately and are still open, in a form that rules most shapes out without a look at
// the shape itself.
class FreshNodes {
 public:
  // Those freed since this place in the table's log, beside the plans that the outlook counts.
  void gather(const Outlook& outlook, std::uint64_t since);
  // After a start, or a change in the plans.
  void invalidate() { is_stale_ = true; }
  // Whether the row's jobs were all refused earlier and none of these nodes changes that. If so, it notes in
  // the row that they have been seen.
  bool leave_refused(Lane::Row& row);
  // Notes that all the row's jobs are refused as things stand.
  void note_refused(Lane::Row& row) const;

 private:
  struct Fresh {
    NodeId node{};
    std::uint64_t position = 0;
    std::uint64_t kind_bit = 0;
    Floor now;
    // For a job that needs it for longer than `gap`.
    Floor beside_plans;
    Duration gap{};
  };

  void refresh();

  Outlook outlook_;
  std::uint64_t since_ = 0;
  // Up to where in the log the list goes; zero if there is none.
  std::uint64_t until_ = 0;
  bool is_stale_ = false;
  std::vector<Fresh> nodes_;
};

}  // namespace gangway::sched
