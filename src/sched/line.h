#pragma once

// The classes that only lack resources, arranged so that a pass finds the first without ranking them all.

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "sched/job_classes.h"
#include "sched/shape.h"

namespace gangway::sched {

// The jobs of one partition that name the same reservation, or none.
struct Front {
  std::uint32_t partition = kNone;
  std::uint32_t reservation = kNone;
  // How many of them the present pass has reserved nodes for.
  std::uint32_t reserved = 0;
  // And how many more, whose plans wait for jobs with no time limit.
  std::uint32_t endless = 0;
};

// The shapes of one front and level.
struct Lane {
  struct Row {
    Best best;
    Shape* shape = nullptr;
    std::int64_t least_cpus = 0;
    // What a node needs for any part of the shape, as in Shape.
    Floor floor;
    std::uint64_t kind_bits = 0;
    // As of this place in the table's log, backfill had refused all its jobs that need this long or longer.
    std::uint64_t refused_at = 0;
    Duration refused_from{};
    // The pass in which it was found unable to run on the nodes that are up.
    std::uint32_t set_aside_in = 0;
    bool is_stale = true;
  };

  Front* front = nullptr;
  std::uint32_t level = 0;
  std::vector<Row> rows;
};

struct Pick {
  // Null if there is none. Good until the line changes.
  const Entry* entry = nullptr;
  Key key;
};

class Line {
 public:
  explicit Line(Order& order) : order_{&order} {}

  void add(Seat& seat);
  void remove(Seat& seat);
  // After its head has changed.
  void update(Seat& seat);

  // The highest level first.
  [[nodiscard]] const std::vector<Lane*>& lanes() const { return sorted_lanes_; }
  void clear_reserved_counts();

  // Ranks everything anew while that is cheap. Beyond that it ranks a part, in turns, which grows with the
  // events and the time since the last call.
  void rerank(std::int64_t events, Duration elapsed);
  // Brings the lane's rows up to date with changes in their entries.
  void refresh(Lane& lane);
  void sum_up(Shape& shape);
  // Whether keys are ranked in turns, and so are only roughly right.
  [[nodiscard]] bool is_long() const;
  [[nodiscard]] std::size_t size() const { return entries_; }
  [[nodiscard]] bool has_job_within(std::int64_t cpus) const;
  // The first row that was not set aside in this pass; null if none.
  Lane::Row* first_row(Lane& lane, std::uint32_t pass);
  // Each ranks afresh only the entries that came first when they were last ranked.
  Pick first(Shape& shape);
  Pick first_for_backfill(Shape& shape, Duration longest);

 private:
  Lane& lane_for(const Shape& shape);
  void touch(Shape& shape, std::uint32_t place);
  // True if the block's keys have changed. `for_backfill` is replaced by any better entry that is short
  // enough.
  bool rank(Shape& shape, std::size_t block, bool predicts, Duration longest = {},
            Pick* for_backfill = nullptr);

  Order* order_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Front> fronts_;
  std::map<std::pair<const Front*, std::uint32_t>, Lane> lanes_;
  std::vector<Lane*> sorted_lanes_;
  std::size_t entries_ = 0;
  // Where ranking in turns goes on.
  std::size_t next_lane_ = 0;
  std::size_t next_row_ = 0;
  std::size_t next_block_ = 0;
  std::int64_t ranking_credit_ = 0;
};

}  // namespace gangway::sched
