#pragma once

// What running jobs hold and until when, and what waiting jobs are promised.

#include <cstdint>
#include <set>
#include <unordered_map>
#include <vector>

#include "model/job.h"
#include "sched/meter.h"
#include "sched/numbering.h"
#include "sched/overlay.h"
#include "sched/placement.h"

namespace gangway::sched {

struct Payer;
struct Seat;

struct Holding;

// When plans take a running job to end.
struct End {
  Instant when;
  JobId job{};
  Holding* holding = nullptr;

  bool operator<(const End& other) const { return when != other.when ? when < other.when : job < other.job; }
};

// A job that has started.
struct Holding {
  struct Part {
    NodeId node{};
    // Among the attempt's slots; kNone for a pool.
    std::uint32_t slot = kNone;
    // Among the node's occupants; kNone once it has been given back.
    std::uint32_t place = kNone;
    Grant grant;
  };

  template <class Visit>
  void for_each_part(const Visit& visit) const {
    for (const Part& part : parts) {
      if (part.place != kNone) visit(part);
    }
  }

  const Job* job = nullptr;
  // What plans take for its end.
  Instant end;
  std::set<End>::const_iterator among_ends;
  std::vector<Part> parts;
  Payer* payer = nullptr;
  Charge charge;
  // What its account's budget keeps for it, in billed milliseconds.
  std::int64_t set_aside = 0;
};

// When and where a waiting job is to start.
struct Plan {
  // Whether a job that starts before it and ends at `until` would be in its way. Behind a job with no limit,
  // any job might be; and what was cleared for a job is that job's alone.
  [[nodiscard]] bool meets(Instant until) const { return is_claim || start == kNever || until > start; }

  const Job* job = nullptr;
  Seat* seat = nullptr;
  // Among the plans that the present pass has confirmed; kNone until it has.
  std::uint32_t rank = kNone;
  // Most passes find no room for anyone, so the rest is worked out only when it matters.
  bool is_worked_out = false;
  // A job has ended early, so it might start sooner.
  bool could_improve = false;
  // How many more slots must be freed before working it out again is worth the cost.
  std::int64_t debt = 0;
  // Jobs are being displaced for it. Those that are only to be suspended go on until it starts.
  bool is_claim = false;
  std::vector<JobId> leaving;
  std::vector<JobId> to_suspend;
  Instant start = kNever;
  Instant end = kNever;
  // Empty if no start could be found.
  std::vector<Placed> parts;
};

// A plan's interest in one node.
struct Mark {
  Plan* plan = nullptr;
  // What running jobs leave of the node at the plan's start.
  Room base;
  // The plan's own parts there.
  std::vector<Grant> grants;
};

// It keeps the node table's free rooms in step.
class Timeline {
 public:
  struct Occupant {
    Instant end;
    Holding* holding = nullptr;
    std::uint32_t part = 0;
  };
  Timeline(NodeTable& nodes, Instant now);

  Holding& add(Holding holding);
  void set_end(Holding& holding, Instant end);
  // False if it held nothing there.
  bool release(Holding& holding, NodeId node, Instant now);
  void remove(Holding& holding, Instant now);
  // Takes what no job has of the node's withheld devices out of its free room.
  void withhold(NodeId node);
  [[nodiscard]] Instant last_busy(NodeId node) const { return at(node).last_busy; }
  void set_last_busy(NodeId node, Instant moment) { tenancies_[number(node)].last_busy = moment; }
  // Null if it holds nothing.
  [[nodiscard]] Holding* find(JobId job);
  [[nodiscard]] const std::unordered_map<JobId, Holding>& holdings() const { return holdings_; }
  [[nodiscard]] const std::set<End>& ends() const { return ends_; }
  [[nodiscard]] const std::vector<Occupant>& occupants(NodeId node) const { return at(node).occupants; }
  // With numbers for their CPUs and devices, which may be those of the jobs that are to be suspended.
  [[nodiscard]] std::vector<Slot> slots_for(const std::vector<Placed>& placed,
                                            const std::vector<JobId>& to_suspend) const;

  [[nodiscard]] const std::vector<Mark>& marks(NodeId node) const { return at(node).marks; }
  // `future` has what running jobs leave of the plan's nodes at its start.
  void mark(Plan& plan, const Overlay& future);
  // The plan is then no longer worked out.
  void unmark(Plan& plan);
  void unmark_all_on(NodeId node);
  // Claims stay, since they rest on no job's end but their victims'.
  void unmark_forecasts_on(NodeId node);

 private:
  struct Tenancy {
    std::vector<Occupant> occupants;
    std::vector<Mark> marks;
    Numbering numbering;
    Instant last_busy;
    bool shares_numbers = false;
    std::vector<Grant> withheld;
  };

  [[nodiscard]] const Tenancy& at(NodeId node) const { return tenancies_[number(node)]; }
  void release(Holding& holding, Holding::Part& part, Instant now);
  void take_numbers(const Holding& holding, const Holding::Part& part);
  void unmark_broken();

  NodeTable* nodes_;
  std::vector<Tenancy> tenancies_;
  std::unordered_map<JobId, Holding> holdings_;
  std::set<End> ends_;
  std::vector<Plan*> marked_;
  std::vector<Plan*> broken_;
};

}  // namespace gangway::sched
