#include "sched/line.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"

namespace gangway::sched {
namespace {

constexpr std::uint32_t kBlockSize = 32;
// Up to so many classes, every pass has the exact order.
constexpr std::size_t kMostRankedEachPass = 1024;
// Beyond that, one entry is ranked for each event, and all in a minute unless that is more than so many a
// second.
constexpr std::int64_t kMostRankedPerSecond = 256;
constexpr std::int64_t kMostRankedAtOnce = 6000;
// Blocks ranked afresh for one choice: in a long line, and in one whose order is exact.
constexpr std::size_t kBlocksTried = 2;
constexpr std::size_t kMostBlocks = kMostRankedEachPass / kBlockSize;

Quantity cpus_of(const Shape& shape) { return {shape.charge[Meter::kCpuPlace]}; }

}  // namespace

Lane& Line::lane_for(const Shape& shape) {
  const Setting& setting = shape.setting;
  Front& front = fronts_
                     .try_emplace({setting.partition, setting.reservation},
                                  Front{setting.partition, setting.reservation})
                     .first->second;
  const auto [found, is_new] = lanes_.try_emplace({&front, shape.level}, Lane{&front, shape.level});
  if (is_new) {
    sorted_lanes_.push_back(&found->second);
    std::ranges::sort(sorted_lanes_, {}, [](const Lane* lane) {
      return std::tuple{~lane->level, lane->front->partition, lane->front->reservation};
    });
  }
  return found->second;
}

void Line::clear_reserved_counts() {
  for (auto& [key, front] : fronts_) front.reserved = front.endless = 0;
}

void Line::touch(Shape& shape, std::uint32_t place) {
  if (place / kBlockSize < shape.blocks.size()) shape.blocks[place / kBlockSize].version = 0;
  shape.lane->rows[shape.row].is_stale = true;
}

void Line::add(Seat& seat) {
  Shape& shape = *seat.shape;
  if (shape.entries.empty()) {
    if (shape.lane == nullptr) shape.lane = &lane_for(shape);
    shape.row = static_cast<std::uint32_t>(shape.lane->rows.size());
    shape.lane->rows.push_back({.shape = &shape,
                                .least_cpus = shape.ways.empty() ? 0 : shape.ways.front().least_cpus,
                                .floor = shape.floor,
                                .kind_bits = shape.kind_bits});
  }
  seat.place = static_cast<std::uint32_t>(shape.entries.size());
  shape.entries.emplace_back();
  if (seat.place % kBlockSize == 0) shape.blocks.emplace_back();
  ++entries_;
  update(seat);
}

void Line::update(Seat& seat) {
  Shape& shape = *seat.shape;
  Entry& entry = shape.entries[seat.place];
  const Job* head = seat.head();
  if (head == nullptr) {
    entry.submission = {};
  } else if (entry.seat == nullptr) {
    entry = order_->entry_of(*head, *seat.payer, shape.charge);
  } else {
    entry.since = head->eligible;
    entry.submission = submission_id(*head);
  }
  if (head != nullptr) entry.seat = &seat;
  touch(shape, seat.place);
}

void Line::remove(Seat& seat) {
  Shape& shape = *seat.shape;
  shape.entries[seat.place] = shape.entries.back();
  shape.entries[seat.place].seat->place = seat.place;
  shape.entries.pop_back();
  const auto size = static_cast<std::uint32_t>(shape.entries.size());
  if (size % kBlockSize == 0) shape.blocks.pop_back();
  touch(shape, seat.place);
  touch(shape, size);
  --entries_;
  if (size > 0) return;
  std::vector<Lane::Row>& rows = shape.lane->rows;
  rows[shape.row] = rows.back();
  rows[shape.row].shape->row = shape.row;
  rows.pop_back();
  shape.row = kNone;
}

bool Line::rank(Shape& shape, std::size_t block, bool predicts, Duration longest, Pick* for_backfill) {
  Shape::Block& own = shape.blocks[block];
  const Best before = own.best;
  own = {.version = order_->version()};
  const std::size_t end = std::min(shape.entries.size(), (block + 1) * kBlockSize);
  for (std::size_t place = block * kBlockSize; place < end; ++place) {
    Entry& entry = shape.entries[place];
    if (entry.submission == JobId{}) continue;
    if (predicts) order_->renew_prediction(entry, cpus_of(shape));
    const auto [first, backfill] = order_->keys(entry, shape.width, shape.level);
    if (first < own.best.first) own.first_place = static_cast<std::uint32_t>(place);
    own.best.include({first, backfill, entry.span});
    if (for_backfill != nullptr && entry.span <= longest && backfill < for_backfill->key)
      *for_backfill = {&entry, backfill};
  }
  return own.best.first != before.first || own.best.backfill != before.backfill;
}

void Line::sum_up(Shape& shape) {
  Lane::Row& row = shape.lane->rows[shape.row];
  row.best = {};
  row.is_stale = false;
  for (std::size_t block = 0; block < shape.blocks.size(); ++block) {
    if (shape.blocks[block].version == 0) rank(shape, block, false);
    row.best.include(shape.blocks[block].best);
  }
}

void Line::rerank(std::int64_t events, Duration elapsed) {
  order_->set_coarse(entries_ > kMostRankedEachPass, events, elapsed);
  if (entries_ <= kMostRankedEachPass) {
    const std::uint64_t version = order_->version();
    for (Lane* lane : sorted_lanes_) {
      for (const Lane::Row& row : lane->rows) {
        Shape& shape = *row.shape;
        if (!row.is_stale && version == 1) continue;
        for (std::size_t block = 0; block < shape.blocks.size(); ++block) {
          if (shape.blocks[block].version != version) rank(shape, block, true);
        }
        sum_up(shape);
      }
    }
    return;
  }
  const auto entries = static_cast<std::int64_t>(entries_);
  const std::int64_t per_second = std::min(entries / 60, kMostRankedPerSecond);
  const std::int64_t due =
      events + per_second * std::min<Duration>(elapsed, std::chrono::hours{1}).count() / 1000;
  // A block is ranked whole, and what that overspends is owed.
  std::int64_t& left = ranking_credit_;
  for (left = std::min({left + due, entries, kMostRankedAtOnce}); left > 0;) {
    if (next_lane_ >= sorted_lanes_.size()) next_lane_ = 0;
    std::vector<Lane::Row>& rows = sorted_lanes_[next_lane_]->rows;
    if (next_row_ >= rows.size()) {
      ++next_lane_;
      next_row_ = 0;
    } else if (Shape& shape = *rows[next_row_].shape; next_block_ >= shape.blocks.size()) {
      ++next_row_;
      next_block_ = 0;
    } else {
      left -= static_cast<std::int64_t>(std::min<std::size_t>(kBlockSize, shape.entries.size()));
      rank(shape, next_block_++, true);
      rows[next_row_].is_stale = true;
    }
  }
}

bool Line::is_long() const { return entries_ > kMostRankedEachPass; }

bool Line::has_job_within(std::int64_t cpus) const {
  return std::ranges::any_of(sorted_lanes_, [&](const Lane* lane) {
    return std::ranges::any_of(lane->rows, [&](const Lane::Row& row) { return row.least_cpus <= cpus; });
  });
}

void Line::refresh(Lane& lane) {
  for (const Lane::Row& row : lane.rows) {
    if (row.is_stale) sum_up(*row.shape);
  }
}

Lane::Row* Line::first_row(Lane& lane, std::uint32_t pass) {
  Lane::Row* first = nullptr;
  Key least;
  for (Lane::Row& row : lane.rows) {
    if (row.is_stale) sum_up(*row.shape);
    if (row.best.first < least && row.set_aside_in != pass) {
      least = row.best.first;
      first = &row;
    }
  }
  return first;
}

Pick Line::first(Shape& shape) {
  for (std::size_t tries = 0;; ++tries) {
    if (shape.lane->rows[shape.row].is_stale) sum_up(shape);
    const auto block =
        std::ranges::min_element(shape.blocks, {}, [](const Shape::Block& b) { return b.best.first; });
    if (!block->best.first.is_set()) return {};
    if (block->version == order_->version() || tries == kBlocksTried)
      return {&shape.entries[block->first_place], block->best.first};
    rank(shape, static_cast<std::size_t>(block - shape.blocks.begin()), false);
    sum_up(shape);
  }
}

Pick Line::first_for_backfill(Shape& shape, Duration longest) {
  Lane::Row& row = shape.lane->rows[shape.row];
  if (row.is_stale) sum_up(shape);
  Pick pick;
  if (row.best.shortest > longest) return pick;
  // The best blocks by their keys, which are at least as good as those of their short enough entries.
  std::array<std::size_t, kMostBlocks> tried{};
  for (std::size_t tries = 0; tries < (is_long() ? kBlocksTried : kMostBlocks); ++tries) {
    const Shape::Block* next = nullptr;
    Key to_beat = pick.key;
    for (const Shape::Block& block : shape.blocks) {
      const auto place = static_cast<std::size_t>(&block - shape.blocks.data());
      if (block.best.shortest > longest || block.best.backfill >= to_beat ||
          contains(std::span{tried}.first(tries), place))
        continue;
      next = &block;
      to_beat = block.best.backfill;
      tried.at(tries) = place;
    }
    if (next == nullptr) break;
    if (rank(shape, tried.at(tries), false, longest, &pick)) row.is_stale = true;
  }
  return pick;
}

}  // namespace gangway::sched
