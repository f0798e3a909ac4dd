#include "kube/scheduling/platform.h"

#include <algorithm>

#include "kube/scheduling/requests.h"
#include "kube/scheduling/review.h"

namespace gangway::kube {
namespace {

// Stands for the filters of all a partition's PodTemplates.
constexpr std::string_view kAgentsFilter = "agents";

using Disruptions = std::map<const Budget*, std::int64_t>;

// With those of evicting the pods.
Disruptions adding(const World& world, const Unit& unit, const std::vector<Pod*>& pods,
                   Disruptions disruptions) {
  const auto found = world.budgets.find(unit.name_space);
  if (found == world.budgets.end()) return disruptions;
  for (const auto& [name, budget] : found->second) {
    for (const Pod* pod : pods) {
      if (pod->facts.phase == Phase::Running && !pod->facts.is_leaving &&
          budget.pods.takes(pod->facts.spec.labels))
        ++disruptions[&budget];
    }
  }
  return disruptions;
}

// Whether all its pods could be evicted at once, after the disruptions so far.
bool budgets_allow(const World& world, const Unit& unit, Disruptions so_far = {}) {
  if (!world.budgets.contains(unit.name_space)) return true;
  return std::ranges::all_of(adding(world, unit, pods_of(unit), {}), [&](const auto& entry) {
    return so_far[entry.first] + entry.second <= entry.first->disruptions_allowed;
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

std::vector<JobId> KubePlatform::over_budget(const std::vector<JobId>& victims) const {
  if (world_.budgets.empty()) return {};
  Disruptions so_far;
  // The budgets do not yet show what earlier decisions will evict.
  for (const auto& [id, unit] : world_.by_job) {
    if (const Job* job = world_.job_of(*unit); job != nullptr && job->state == State::Completing)
      so_far = adding(world_, *unit, unit->members, std::move(so_far));
  }
  std::vector<JobId> spared;
  for (const JobId victim : victims) {
    const Unit& unit = *world_.by_job.at(victim);
    if (budgets_allow(world_, unit, so_far)) {
      so_far = adding(world_, unit, pods_of(unit), std::move(so_far));
    } else {
      spared.push_back(victim);
    }
  }
  return spared;
}

std::string KubePlatform::filter_for_agents(const std::string& partition) const {
  return world_.agent_filters.contains(partition) ? std::string{kAgentsFilter} : "";
}

std::vector<bool> KubePlatform::allowed(const std::string& filter, const std::string& partition,
                                        const std::vector<sched::Host>& hosts) const {
  if (filter != kAgentsFilter) return world_.filters.allowed(filter, partition, hosts);
  std::vector<bool> any(hosts.size());
  for (const Filter& one : world_.agent_filters.at(partition)) {
    const std::vector<bool> own = world_.filters.allowed(*one, partition, hosts);
    std::transform(any.begin(), any.end(), own.begin(), any.begin(), std::logical_or{});
  }
  return any;
}

std::string KubePlatform::why_held(JobId job) const {
  const auto found = world_.by_job.find(job);
  return found == world_.by_job.end() || found->second->obstacle.empty()
             ? "Gangway is still reading the cluster's objects."
             : found->second->obstacle;
}

void KubePlatform::started(const Job& job) { note_start(world_, *world_.by_job.at(job.id), job); }

}  // namespace gangway::kube
