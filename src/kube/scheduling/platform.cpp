#include "kube/scheduling/platform.h"

#include <algorithm>

#include "kube/scheduling/requests.h"
#include "kube/scheduling/review.h"

namespace gangway::kube {
namespace {

// Whether all its pods could be evicted at once.
bool budgets_allow(const World& world, const Unit& unit) {
  const auto found = world.budgets.find(unit.name_space);
  if (found == world.budgets.end()) return true;
  const std::vector<Pod*> pods = pods_of(unit);
  return std::ranges::all_of(found->second, [&](const auto& entry) {
    const Budget& budget = entry.second;
    return budget.disruptions_allowed >= std::ranges::count_if(pods, [&](const Pod* pod) {
             return pod->facts.phase == Phase::Running && !pod->facts.is_leaving &&
                    budget.pods.takes(pod->facts.spec.labels);
           });
  });
}

bool opts_out(const Unit& unit) {
  constexpr std::string_view kKey = "volcano.sh/preemptable";
  const PodSpec* lead = lead_of(unit);
  return unit.account.starts_with("volcano.") &&
         (annotation_of(unit, kKey) == "false" || (lead != nullptr && label(lead->labels, kKey) == "false"));
}

}  // namespace

sched::Grounds KubePlatform::grounds(const Job& by, const Job& victim) const {
  const auto winner = world_.by_job.find(by.id);
  const auto loser = world_.by_job.find(victim.id);
  if (by.kind == JobKind::Pods && (winner == world_.by_job.end() || winner->second->never_preempts))
    return {};
  if (victim.kind == JobKind::Pods &&
      (loser == world_.by_job.end() || opts_out(*loser->second) || !budgets_allow(world_, *loser->second)))
    return {};
  if (by.kind != victim.kind) return {true, true};
  if (winner->second->parent == loser->second) return {};
  const Displacing allowed = world_.queues.displacing({by.terms->account, winner->second->priority},
                                                      {victim.terms->account, loser->second->priority});
  return {allowed.by_priority, allowed.by_guarantee, allowed.only_if_borrowed};
}

std::string KubePlatform::filter_for_agents(const std::string& partition) const {
  const auto found = world_.agent_filters.find(partition);
  return found == world_.agent_filters.end() ? "" : *found->second;
}

std::string KubePlatform::why_held(JobId job) const {
  const auto found = world_.by_job.find(job);
  return found == world_.by_job.end() || found->second->obstacle.empty()
             ? "Gangway is still reading the cluster's objects."
             : found->second->obstacle;
}

void KubePlatform::started(const Job& job) { note_start(world_, *world_.by_job.at(job.id), job); }

}  // namespace gangway::kube
