#include "sched/order.h"

#include <cmath>

#include "sched/job_classes.h"

namespace gangway::sched {
namespace {

// In minutes, as priorities are. No wait comes near these.
constexpr std::int64_t kBase = 100'000;
constexpr std::int64_t kLevelStep = 10'000'000;

// How long a coarse credit lasts.
constexpr std::int64_t kCoarseEvents = 1000;
constexpr Duration kTimeLikeAnEvent{60};

std::uint32_t owed_resources(const Payer& payer) {
  std::uint32_t owed = 0;
  for (const Ledger* account = payer.ledgers.has_guarantee ? payer.ledgers.account : nullptr;
       account != nullptr; account = account->parent) {
    const auto has_less = [&](const Cap& cap) { return account->used[cap.resource] < cap.most; };
    if (!std::ranges::all_of(account->guarantee, has_less)) continue;
    for (const Cap& cap : account->guarantee) owed |= resource_bit(cap.resource);
  }
  return owed;
}

}  // namespace

Order::Order(const Policy& policy, const FairShare& shares, const Payers& payers)
    : settings_{policy.scheduling},
      shares_{&shares},
      payers_{&payers},
      fair_share_{static_cast<double>(fair_share_credit(policy).count())},
      width_weight_{settings_.order.width / 1000.0},
      short_run_{static_cast<double>(settings_.order.short_run.count()) / 1000},
      most_credit_{static_cast<double>(settings_.order.most_credit.count())},
      ageing_{settings_.backfill_ageing / 1000.0},
      has_accounts_{!policy.accounts.empty()},
      is_fixed_{fair_share_ == 0 && most_credit_ == 0 && policy.accounts.empty() &&
                settings_.predictor != Predictor::Similar} {}

Entry Order::entry_of(const Job& job, const Payer& payer, const Charge& charge) const {
  const Quantity cpus{charge[Meter::kCpuPlace]};
  std::uint32_t resources = 0;
  for (std::size_t place = 0; place < charge.size(); ++place)
    resources |= charge[place] > 0 ? resource_bit(place) : 0;
  const Duration limit = job.terms->time_limit;
  const bool is_fixed = job.predicted != Duration{};
  const Prediction prediction =
      predict(is_fixed ? Predictor::None : settings_.predictor, payer.person->history,
              is_fixed ? std::min(job.predicted, limit) : limit, cpus);
  const Duration length = settings_.plan_on == PlanBasis::Predictions ? prediction.run : limit;
  return {
      .payer = &payer,
      .since = job.eligible == Instant{} ? now_ : job.eligible,
      .submission = submission_id(job),
      .span = std::min(length, job.request->min_time.value_or(length)),
      .limit = limit,
      .predicted = prediction.run,
      .frequency = static_cast<float>(prediction.frequency),
      .nice = job.request->nice,
      .fixed_priority = job.fixed_priority,
      .history_version = !is_fixed && settings_.predictor == Predictor::Similar ? payer.person->version : 0,
      .resources = resources};
}

void Order::predict_anew(Entry& entry, Quantity cpus) const {
  const Person& person = *entry.payer->person;
  const Prediction prediction = predict(settings_.predictor, person.history, entry.limit, cpus);
  if (settings_.plan_on == PlanBasis::Predictions)
    entry.span = std::min(prediction.run, entry.seat->owner->first().request->min_time.value_or(kUnlimited));
  entry.predicted = prediction.run;
  entry.frequency = static_cast<float>(prediction.frequency);
  entry.history_version = person.version;
}

void Order::set_coarse(bool is_coarse, std::int64_t events, Duration elapsed) {
  is_coarse_ = is_coarse;
  coarse_age_ += events + elapsed / kTimeLikeAnEvent;
  if (is_coarse && coarse_age_ < kCoarseEvents) return;
  coarse_age_ = 0;
  coarse_version_ = version();
}

std::uint32_t Order::level_of(const Job& job, const Payer& payer) const {
  if (job.fixed_priority == 0) return payer.level;
  return std::min(static_cast<std::uint32_t>(job.fixed_priority / kLevelStep), payers_->levels() - 1);
}

// What takes the place of all credits, the wait included.
std::int64_t Order::fixed_standing(const Entry& entry, std::uint32_t level) const {
  return (entry.fixed_priority - kBase - level * kLevelStep) * kMinute - (now_ - entry.since).count();
}

void Order::work_out_credit(const Payer& payer) const {
  payer.credit_version = version();
  payer.credit =
      fair_share_ == 0 ? 0 : static_cast<std::int64_t>(fair_share_ * shares_->factor(*payer.share));
  payer.owed_resources = owed_resources(payer);
}

PriorityParts Order::parts(const Entry& entry, double width) const {
  const Payer& payer = *entry.payer;
  const double factor = shares_->factor(*payer.share);
  const std::int64_t in_tier = payer.level % payers_->levels_in_tier();
  PriorityParts parts{.base = kBase,
                      .tier = (payer.level - in_tier) * kLevelStep,
                      .priority_class = in_tier * kLevelStep,
                      .guarantee = (owed_resources(payer) & entry.resources) != 0 ? kGuaranteeCredit : 0,
                      .age = (now_ - entry.since).count() / kMinute,
                      .fair_share = static_cast<std::int64_t>(fair_share_ * factor) / kMinute,
                      .nice = entry.nice,
                      .factor = static_cast<std::uint32_t>(std::lround(factor * 1e6)),
                      .predicted = entry.predicted};
  const std::int64_t minutes = earned(entry, width) / kMinute;
  if (is_overdue(entry.since)) {
    parts.overdue = minutes;
  } else if (minutes > 0) {
    const double for_width = width_weight_ * width;
    parts.width =
        std::llround(static_cast<double>(minutes) * for_width / (for_width + short_run_ * entry.frequency));
    parts.short_run = minutes - parts.width;
  }
  return parts;
}

std::uint32_t Order::priority(const PriorityParts& parts) {
  const std::int64_t sum = parts.base + parts.tier + parts.priority_class + parts.guarantee + parts.age +
                           parts.overdue + parts.fair_share + parts.width + parts.short_run - parts.nice;
  // Listings keep zero for held jobs.
  return static_cast<std::uint32_t>(
      std::clamp<std::int64_t>(sum, 1, std::numeric_limits<std::uint32_t>::max()));
}

}  // namespace gangway::sched
