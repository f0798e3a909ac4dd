#pragma once

// The arithmetic of who goes first within one level.

#include <algorithm>
#include <cstdint>

#include "model/job.h"
#include "sched/payers.h"
#include "sched/prediction.h"

namespace gangway::sched {

struct Seat;

// Of a place in the meter. Past 32 they share bits.
inline std::uint32_t resource_bit(std::size_t place) { return 1U << (place % 32); }

// What ranking needs of a waiting job.
struct Entry {
  const Payer* payer = nullptr;
  Instant since;
  // Not set while the seat has no job to offer.
  JobId submission{};
  // The least time for which it needs its nodes, as plans count it.
  Duration span{};
  Duration limit{};
  Duration predicted{};
  // Prediction::frequency.
  float frequency = 0;
  std::int32_t nice = 0;
  std::uint32_t fixed_priority = 0;
  // Of the history that its prediction rests on.
  std::uint32_t history_version = 0;
  // Those that it asks for, as `resource_bit`s.
  std::uint32_t resources = 0;
  Seat* seat = nullptr;
};

class Order {
 public:
  struct Keys {
    Key first;
    Key backfill;
  };

  Order(const Policy& policy, const FairShare& shares, const Payers& payers);

  void set_time(Instant now) { now_ = now; }
  // Keys from another version may be out of date.
  [[nodiscard]] std::uint64_t version() const { return is_fixed_ ? 1 : shares_->version(); }

  [[nodiscard]] Entry entry_of(const Job& job, const Payer& payer, const Charge& charge) const;
  // If its owner has had runs since it was made.
  void renew_prediction(Entry& entry, Quantity cpus) const {
    if (entry.history_version != 0 &&
        entry.payer->person->version - entry.history_version >= (is_coarse_ ? kCoarseRuns : 1))
      predict_anew(entry, cpus);
  }
  // With very many classes, a credit is worked out again only after its payer's own starts and from time to
  // time.
  void set_coarse(bool is_coarse, std::int64_t events, Duration elapsed);
  [[nodiscard]] std::uint32_t level_of(const Job& job, const Payer& payer) const;
  [[nodiscard]] bool is_overdue(Instant since) const { return now_ - since >= settings_.order.overdue; }

  // `width` is the job's part of its partition.
  [[nodiscard]] Keys keys(const Entry& entry, double width, std::uint32_t level) const {
    const std::int64_t since = entry.since.time_since_epoch().count();
    const std::int64_t standing =
        entry.fixed_priority != 0 ? fixed_standing(entry, level) : full_credit(entry) - entry.nice * kMinute;
    const std::int64_t first = since - standing - (entry.fixed_priority != 0 ? 0 : earned(entry, width));
    if (settings_.backfill_order == BackfillOrder::Priority)
      return {{first, entry.submission}, {first, entry.submission}};
    const auto aged = static_cast<std::int64_t>(ageing_ * static_cast<double>(since - standing));
    return {{first, entry.submission},
            {std::min(entry.predicted, kLongest).count() + aged, entry.submission}};
  }

  [[nodiscard]] PriorityParts parts(const Entry& entry, double width) const;
  [[nodiscard]] static std::uint32_t priority(const PriorityParts& parts);

 private:
  static constexpr std::int64_t kMinute = 60'000;
  // In minutes: more than any wait, and less than a level.
  static constexpr std::int64_t kGuaranteeCredit = 5'000'000;
  static constexpr std::uint32_t kCoarseRuns = 16;
  static constexpr Duration kLongest = std::chrono::days{365};

  [[nodiscard]] std::int64_t credit(const Payer& payer) const {
    if (payer.credit_version < (is_coarse_ ? coarse_version_ : version())) work_out_credit(payer);
    return payer.credit;
  }
  [[nodiscard]] std::int64_t full_credit(const Entry& entry) const {
    const std::int64_t for_share = credit(*entry.payer);
    return for_share +
           ((entry.payer->owed_resources & entry.resources) != 0 ? kGuaranteeCredit * kMinute : 0);
  }
  // Credit begins after a minute, so that jobs submitted by hand one after another keep their order.
  [[nodiscard]] std::int64_t earned(const Entry& entry, double width) const {
    const Duration wait = now_ - entry.since;
    if (wait >= settings_.order.overdue)
      return settings_.order.most_credit.count() +
             (has_accounts_ ? 0 : static_cast<std::int64_t>(fair_share_) - credit(*entry.payer));
    const double pace = width_weight_ * width + short_run_ * entry.frequency;
    const double amount = static_cast<double>(std::max<std::int64_t>(wait.count() - kMinute, 0)) * pace;
    return static_cast<std::int64_t>(std::min(amount, most_credit_));
  }
  [[nodiscard]] std::int64_t fixed_standing(const Entry& entry, std::uint32_t level) const;
  void predict_anew(Entry& entry, Quantity cpus) const;
  void work_out_credit(const Payer& payer) const;

  Scheduling settings_;
  const FairShare* shares_;
  const Payers* payers_;
  Instant now_;
  double fair_share_;
  double width_weight_;
  double short_run_;
  double most_credit_;
  double ageing_;
  // Without them, being overdue makes up for a poor fair share too.
  bool has_accounts_;
  // No key ever changes.
  bool is_fixed_;
  bool is_coarse_ = false;
  // Credits from before this version count as out of date.
  std::uint64_t coarse_version_ = 1;
  std::int64_t coarse_age_ = 0;
};

}  // namespace gangway::sched
