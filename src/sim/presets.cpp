#include "sim/presets.h"

namespace gangway::sim {

std::optional<Policy> with_preset(Policy policy, std::string_view name) {
  if (name != "fcfs" && name != "easy" && name != "easy++" && name != "default") return std::nullopt;
  policy.backfill = name != "fcfs";
  Scheduling& scheduling = policy.scheduling = {};
  if (name == "default") return policy;
  scheduling.order = {
      .fair_share = Duration{}, .width = 0, .short_run = {}, .most_credit = {}, .overdue = kUnlimited};
  scheduling.reserved_jobs = 1;
  scheduling.backfill_ageing = 0;
  const bool predicts = name == "easy++";
  scheduling.predictor = predicts ? Predictor::LastTwo : Predictor::None;
  scheduling.plan_on = predicts ? PlanBasis::Predictions : PlanBasis::Limits;
  scheduling.backfill_order = predicts ? BackfillOrder::ShortestFirst : BackfillOrder::Priority;
  return policy;
}

}  // namespace gangway::sim
