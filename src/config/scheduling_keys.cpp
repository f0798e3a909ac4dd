// The keys that say who goes first.

#include <array>

#include "config/sections.h"

namespace gangway::config {
namespace {

template <auto kMember, auto kParse>
Result<> read_order(const Setting& setting, Scheduling& scheduling) {
  return setting.read(scheduling.order.*kMember, kParse);
}

Result<Predictor> parse_predictor(std::string_view text) {
  return parse_enum<Predictor>(text, "a predictor", {"none", "last_two", "similar"});
}

Result<PlanBasis> parse_basis(std::string_view text) {
  return parse_enum<PlanBasis>(text, "what a plan can rest on", {"limits", "predictions"});
}

Result<BackfillOrder> parse_backfill_order(std::string_view text) {
  return parse_enum<BackfillOrder>(text, "an order", {"priority", "shortest_first"});
}

Result<std::uint32_t> parse_reserved_jobs(std::string_view text) { return parse_count(text, 10'000); }

constexpr auto kSchedulingKeys = std::to_array<Key<Scheduling>>({
    {"fair_share", read_order<&Ordering::fair_share, parse_finite_time>},
    {"half_life", kScalar<&Scheduling::half_life, parse_limit>},
    {"width", read_order<&Ordering::width, parse_factor>},
    {"short_run", read_order<&Ordering::short_run, parse_finite_time>},
    {"most_credit", read_order<&Ordering::most_credit, parse_finite_time>},
    {"overdue", read_order<&Ordering::overdue, parse_duration>},
    {"predictor", kScalar<&Scheduling::predictor, parse_predictor>},
    {"reserved_jobs", kScalar<&Scheduling::reserved_jobs, parse_reserved_jobs>},
    {"plan_on", kScalar<&Scheduling::plan_on, parse_basis>},
    {"backfill_order", kScalar<&Scheduling::backfill_order, parse_backfill_order>},
    {"backfill_ageing", kScalar<&Scheduling::backfill_ageing, parse_factor>},
});

constexpr auto kPreemptionKeys = std::to_array<Key<Preemption>>({
    {"enabled", kScalar<&Preemption::enabled, parse_switch>},
    {"action", kScalar<&Preemption::action, parse_when_preempted>},
    {"signal", kScalar<&Preemption::signal, parse_signal>},
    {"grace", kScalar<&Preemption::grace, parse_finite_time>},
    {"worth_waiting", kScalar<&Preemption::worth_waiting, parse_finite_time>},
    {"protected_for", kScalar<&Preemption::protected_for, parse_finite_time>},
    {"most_times", kScalar<&Preemption::most_times, parse_whole_number>},
});

}  // namespace

Result<> read_scheduling(const Setting& setting, Scheduling& scheduling) {
  return read_keys<Scheduling>(setting.value, kSchedulingKeys, scheduling, setting.reading);
}

Result<> read_preemption(const Setting& setting, Preemption& preemption) {
  return read_keys<Preemption>(setting.value, kPreemptionKeys, preemption, setting.reading);
}

void add_scheduling_paths(Names& paths) {
  add_paths<Scheduling>(paths, "scheduling.", kSchedulingKeys);
  add_paths<Preemption>(paths, "preemption.", kPreemptionKeys);
}

}  // namespace gangway::config
