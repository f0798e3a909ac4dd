#include "sched/outlook.h"

namespace gangway::sched {

bool Outlook::may_use(const NodeKind& kind) const {
  if (calendar == nullptr || kind.reservations.empty()) return true;
  const std::uint32_t other = calendar->next_to_close(kind, reservation);
  if (other == kNone || calendar->window(other).start >= limit_end) return true;
  closed_at = std::max({closed_at, start, calendar->window(other).start});
  return false;
}

void Outlook::take_planned(const std::vector<Mark>& marks, Instant moment, const Plan* starting,
                           Room& room) const {
  for (const Mark& mark : marks) {
    const Plan& plan = *mark.plan;
    if (&plan != starting && !(counts(plan) && plan.start <= moment && moment < plan.end)) continue;
    for (const Grant& grant : mark.grants) room.take(grant);
  }
}

const Room& Outlook::room(NodeId node, Room& scratch) const {
  const NodeTable::Entry& entry = (*nodes)[node];
  if (entry.kept_for != kNone && entry.kept_for != partition && !may_use_kept) {
    hindered_at = std::max(hindered_at, start);
    scratch = entry.free;
    scratch.cpus = 0;
    return scratch;
  }
  if (is_idle) return scratch = counts_unusable ? nodes->empty_room(node) : nodes->idle_room(node);
  const Room* result = &unplanned(node);
  if (plans_before == 0) return *result;

  const std::vector<Mark>& marks = timeline->marks(node);
  for (const Mark& mark : marks) {
    const Plan& plan = *mark.plan;
    const bool is_over = plan.end <= start && plan.start != kNever && overlay != nullptr;
    if (!counts(plan) || !plan.meets(end) || is_over) continue;
    if (result != &scratch) result = &(scratch = *result);
    hindered_at = std::max({hindered_at, start, plan.is_claim || plan.start == kNever ? start : plan.start});
    // For a start in the future, a plan that has begun by then is one more running job.
    const bool has_begun = overlay != nullptr && plan.start < start;
    Room then = has_begun ? unplanned(node) : mark.base;
    take_planned(marks, has_begun ? start : plan.start, &plan, then);
    scratch.limit_to(then);
  }
  return *result;
}

}  // namespace gangway::sched
