#pragma once

#include <optional>
#include <vector>

#include "sched/decision.h"
#include "sched/fitting.h"
#include "sched/fresh_nodes.h"

namespace gangway::sched {

// Level by level, from the highest: jobs start in strict order until each front has its reserved jobs, and
// then others start wherever they delay none of those.
class Pass {
 public:
  explicit Pass(Situation& state) : state_{state} {}

  [[nodiscard]] bool is_under_way() const { return stage_ != Stage::Idle; }
  // The next call begins a new one. What this one has learnt is kept, so little work is done twice.
  void abandon() { stage_ = Stage::Idle; }
  // Goes on until there is something to do, the pass ends or `budget` is spent.
  std::optional<Decision> next(std::int64_t& budget);

 private:
  enum class Stage : std::uint8_t { Idle, Claims, DearPlans, Strict, Backfill, Resume };

  // A shape that may have a job to backfill.
  struct Hope {
    Key key;
    Shape* shape = nullptr;
    Duration longest = kUnlimited;

    bool operator<(const Hope& other) const { return other.key < key; }
  };

  [[nodiscard]] bool is_time_to_rank() const;
  void begin();
  void begin_level(std::uint32_t below);
  void begin_backfill();
  std::optional<Decision> step();
  std::optional<Decision> step_claim(Plan& claim);
  std::optional<Decision> step_dear_plan(Plan& plan);
  std::optional<Decision> step_strict();
  std::optional<Decision> step_backfill();

  [[nodiscard]] bool is_closed(const Front& front) const;
  Lane::Row* first_open_row();
  Seat& first_named(Seat& picked);
  // The longest that a job of the shape may need and still have a chance; negative if none has.
  Duration longest_chance(Lane::Row& row);
  Candidate candidate_at(const Entry& entry);
  // Empty if it is blocked, or was parked.
  std::optional<Decision> try_start(Seat& seat, const Candidate& candidate, Key rank, bool is_backfill,
                                    bool& is_parked);
  std::optional<Decision> try_displacing(Seat& seat, const Candidate& candidate, bool is_held_by_quota);
  void reserve(Seat& seat, const Candidate& candidate);
  Start start(const Candidate& candidate, const std::vector<JobId>& to_suspend);

  Situation& state_;
  Stage stage_ = Stage::Idle;
  std::uint32_t number_ = 0;
  Instant began_;
  Instant ranked_at_;
  std::uint32_t level_ = 0;
  std::vector<Lane*> lanes_;
  // Jobs with plans that are looked at before the order is.
  std::vector<JobId> pinned_;
  int second_thoughts_ = 0;
  std::vector<Hope> hopes_;
  FreshNodes fresh_;
  // Where the table's log stood when the present pass began, and the last that went through.
  std::uint64_t log_at_begin_ = 1;
  std::uint64_t log_seen_ = 1;
  // Searches for victims are dear in a large cluster. This is their effort that events have yet to pay for.
  std::int64_t displacing_debt_ = 0;
  Fit fit_;
};

}  // namespace gangway::sched
