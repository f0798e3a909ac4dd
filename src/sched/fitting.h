#pragma once

// Whether one job could start now, and where.

#include <optional>
#include <vector>

#include "sched/situation.h"

namespace gangway::sched {

// How many of the calendar's changes are looked through for a gap.
inline constexpr int kMostWindows = 64;

// A waiting job in one of its partitions.
struct Candidate {
  const Job* job = nullptr;
  Shape* shape = nullptr;
  const Payer* payer = nullptr;
  Duration predicted{};
  // Its own plan, if it has one.
  const Plan* plan = nullptr;
  // As in its entry.
  float frequency = 0;
  std::uint32_t resources = 0;
};

// Null if the job has none.
Plan* plan_of(Situation& state, JobId job);
// It is up, and some group of the way may run on it.
bool is_of_use(const Situation& state, const Way& way, NodeId node);

Candidate candidate_of(Situation& state, const Job& job, Shape& shape, const Payer& payer);

// Its partition starts jobs, and its reservation, if any, is under way.
bool is_open(const Situation& state, std::uint32_t partition, std::uint32_t reservation);
bool fits_usable_nodes(Situation& state, Shape& shape);
// Whether reservations leave it a long enough gap on idle nodes: from now, or ever.
bool has_gap(Situation& state, const Candidate& candidate, bool only_now);

Outlook idle_outlook(const Situation& state, const Shape& shape);
// From now, beside all confirmed plans, for a job that ends at once.
Outlook present_outlook(const Situation& state, const Shape& shape);
// Makes the outlook that of a run from `start` with this limit.
void set_run(Outlook& outlook, const Situation& state, const Candidate& candidate, Instant start,
             Duration limit);
// The least limit that it would start with.
Duration least_limit(const Job& job);

// What must be left of its own reservation's window for it to start. Unless it asked to be cut short, it
// waits for a later window that would hold it whole.
Duration least_window(const Situation& state, const Candidate& candidate);

bool has_pools(const Shape& shape, const Outlook& outlook);
void add_pools(const Shape& shape, std::vector<Placed>& placed);

Charge charge_of(const Situation& state, const Candidate& candidate, const std::vector<Placed>& placed);
// On nodes of its own it pays for all their memory, since nobody else can have the rest.
std::int64_t billing_of(const Situation& state, const Candidate& candidate, Charge charge,
                        const std::vector<Placed>& placed);
Bid bid_of(const Situation& state, const Candidate& candidate, const Charge& charge, Duration limit);
// For the least that it can be granted.
std::optional<QuotaRefusal> quota_refusal(const Situation& state, const Candidate& candidate);

struct Fit {
  std::vector<Placed> placed;
  const Way* way = nullptr;
  Duration limit{};
  // After a failure: no job of the shape that needs longer than this would fare better. Negative if none
  // would.
  Duration longest{};
};

// Beside the confirmed plans, with the longest limit that fits.
bool fit_now(Situation& state, const Candidate& candidate, bool is_backfill, Fit& fit);
// For what the nodes would really give it, which can be more than the least. A range of nodes is cut down if
// that helps.
std::optional<QuotaRefusal> trim_to_quota(Situation& state, const Candidate& candidate, Fit& fit);
// The same for a fit in the present, which then tries other kinds of node too: whole nodes, or any model of
// GPU, may come to less there.
std::optional<QuotaRefusal> fit_under_quota(Situation& state, const Candidate& candidate, Fit& fit);
// False if that leaves some group with no nodes.
bool leave_out_largest_kind(const Situation& state, const std::vector<Placed>& placed, Way& way);

}  // namespace gangway::sched
