#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/job.h"
#include "model/policy.h"
#include "sched/node_table.h"
#include "sched/timeline.h"
#include "sched/waiting_line.h"

namespace gangway::sched {

struct Decision {
  JobId job{};
  std::string partition;
  std::vector<Slot> slots;
  // Less than the job's own where it was cut, as far as its least time allows, to fit before a reserved job.
  Duration time_limit{};
};

struct Estimate {
  Instant start;
  std::string partition;
  std::vector<Slot> slots;
};

// Starts jobs in priority order. The first that does not fit in each partition gets a reservation, and later
// jobs start only if they cannot delay it.
class Scheduler {
 public:
  void set_policy(const Policy& policy);
  void set_hosts(std::vector<Host> hosts);
  void set_usable(const std::string& node, bool usable);

  // Whether some nodes could hold the job, counting those that are down; if not, why.
  [[nodiscard]] Result<> check(const Job& job) const;

  // Adds it, or moves it to where its record now puts it.
  void enqueue(const Job& job);
  void dequeue(JobId job);

  void occupy(const Job& job);
  void set_expected_end(JobId job, Instant end);
  void release(JobId job, const std::string& node);
  void release_all(JobId job);

  [[nodiscard]] bool has_work() const { return pass_wanted_ || cursor_.has_value(); }
  // Goes on with the pass until a job can start, the pass ends or `budget` is spent. The caller either starts
  // the job (`dequeue`, `occupy`) or takes it out of the line before it asks again.
  std::optional<Decision> next_start(Instant now, std::int64_t& budget);

  // Fills in why a job in the line waits, and for a reserved one until when.
  void explain(JobView& view, Instant now) const;
  // When a job that passed `check` would start if it were submitted now, counting running and reserved jobs
  // only.
  [[nodiscard]] Estimate estimate(const Job& job, Instant now) const;

  [[nodiscard]] const Timeline& timeline() const { return timeline_; }

 private:
  struct Reserved {
    JobId job{};
    std::vector<const Partition*> partitions;
    // Worked out only when someone could start behind it or asks, since most passes find no room at all.
    mutable std::optional<Plan> plan;
    mutable std::uint64_t planned_at = 0;
  };

  void invalidate_demands();
  void room_freed();
  const Result<Demand>& demand_of(JobClass& job_class) const;
  bool can_ever_start(JobClass& job_class) const;
  [[nodiscard]] std::optional<Plan> earliest_plan(const Demand& demand, Instant now) const;
  const std::optional<Plan>& plan_of(const Reserved& reserved, Instant now) const;
  [[nodiscard]] bool is_blocked(const Partition* partition) const;
  [[nodiscard]] std::optional<std::vector<Placed>> place_beside_plans(const Option& option, Instant end,
                                                                      Instant now) const;
  [[nodiscard]] std::optional<Decision> backfill(const Option& option, const Job& job, Instant now) const;
  std::optional<Decision> try_start(JobClass& job_class, Instant now) const;
  void reserve(JobClass& job_class);

  std::vector<Partition> partitions_;
  bool backfill_ = true;
  NodeTable nodes_;
  Timeline timeline_;
  WaitingLine line_;

  bool pass_wanted_ = false;
  // Where the pass that is under way goes on.
  std::optional<Rank> cursor_;
  std::vector<Reserved> reserved_;

  // Each rises when what it names changes: nodes or partitions; which nodes are usable; room becoming free;
  // anything that a plan rests on.
  std::uint64_t layout_version_ = 1;
  std::uint64_t usable_version_ = 1;
  std::uint64_t room_version_ = 1;
  std::uint64_t plan_version_ = 1;
  // Submissions come in runs of like jobs, so the last answer of `check` is usually the next.
  mutable JobClass last_checked_;
};

}  // namespace gangway::sched
