#include "sched/preemption.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.h"
#include "sched/job_pods.h"
#include "sched/platform.h"

namespace gangway::sched {
namespace {

// What stopping a job costs beside the work that is lost, as a time that it ran.
constexpr Duration kUpheaval = std::chrono::minutes{10};
// Bounds on one search: running jobs looked at, and sets tried for a cheaper one than the first.
constexpr std::size_t kMostRivals = 4096;
constexpr int kMostTries = 3000;
constexpr std::size_t kMostPrunedOneByOne = 256;
constexpr int kMostRoundsForBudgets = 8;
constexpr double kPodLevelFactor = 1e6;
constexpr std::uint32_t kMostPodLevels = 45;

enum class Cause : std::uint8_t { Leaving, Level, Guarantee };

struct Rival {
  const Holding* holding = nullptr;
  Cause cause = Cause::Level;
  WhenPreempted action = WhenPreempted::Requeue;
  double cost = 0;
  bool only_if_borrowed = false;
};
using Rivals = std::vector<const Rival*>;

bool is_within(const Ledger* account, const Ledger* ancestor) {
  while (account != nullptr && account != ancestor) account = account->parent;
  return account != nullptr;
}

// Whether the account keeps to its guarantee, with or without the candidate. For pods only what the candidate
// wants counts, since borrowing one flavor has no bearing on another.
bool keeps_to_guarantee(const Ledger& account, const Candidate& candidate, bool with_candidate) {
  const Charge& wanted = candidate.shape->charge;
  if (candidate.job->kind != JobKind::Pods)
    return account.is_within_guarantee(with_candidate ? &wanted : nullptr);
  return !account.guarantee.empty() && std::ranges::all_of(account.guarantee, [&](const Cap& cap) {
    const std::int64_t more = wanted[cap.resource];
    return more == 0 || account.used[cap.resource] + (with_candidate ? more : 0) <= cap.most;
  });
}

// The account on whose guarantee the candidate may take back what the running job has borrowed; null if none.
const Ledger* reclaiming_account(const Candidate& candidate, const Holding& holding) {
  const Ledger* own = candidate.payer->ledgers.account;
  const Ledger* other = holding.payer->ledgers.account;
  for (const Ledger* account = other; !is_within(own, account); account = account->parent) {
    if (keeps_to_guarantee(*account, candidate, false)) return nullptr;
  }
  const Charge& wanted = candidate.shape->charge;
  for (const Ledger* account = own; !is_within(other, account); account = account->parent) {
    const auto is_wanted = [&](const Cap& cap) { return wanted[cap.resource] > 0; };
    if (keeps_to_guarantee(*account, candidate, true) && std::ranges::any_of(account->guarantee, is_wanted))
      return account;
  }
  return nullptr;
}

std::optional<Rival> as_rival(Situation& state, const Candidate& candidate, const Holding& holding) {
  const Job& job = *holding.job;
  if (job.state == State::Completing || job.run->was_told_to_leave()) return Rival{&holding, Cause::Leaving};

  Rival rival{&holding, Cause::Level, holding.payer->when_preempted};
  if (rival.action == WhenPreempted::Never) return std::nullopt;
  const bool are_pods = job.kind == JobKind::Pods && candidate.job->kind == JobKind::Pods;
  Grounds grounds{true, holding.payer->level <= candidate.payer->level};
  if (job.kind == JobKind::Pods || candidate.job->kind == JobKind::Pods) {
    const Grounds allowed = state.nodes.platform()->grounds(*candidate.job, job);
    grounds = are_pods ? allowed : Grounds{allowed.by_level, allowed.by_guarantee && grounds.by_guarantee};
  }
  const bool is_spared =
      grounds.only_if_borrowed && keeps_to_guarantee(*holding.payer->ledgers.account, candidate, false);
  rival.only_if_borrowed = grounds.only_if_borrowed;
  if (!grounds.by_level || is_spared || holding.payer->level >= candidate.payer->level) {
    if (!grounds.by_guarantee || reclaiming_account(candidate, holding) == nullptr) return std::nullopt;
    rival.cause = Cause::Guarantee;
  }
  if (job.run->displacement) return Rival{&holding, rival.cause, WhenPreempted::Suspend};
  const Preemption& rules = state.policy->preemption;
  if (job.state != State::Running || job.displacements >= rules.most_times) return std::nullopt;
  const Duration ran = run_time(job, state.now);
  if (ran < rules.protected_for) {
    state.next_pass_at = std::min(state.next_pass_at, after(state.now, rules.protected_for - ran));
    return std::nullopt;
  }
  // A suspended job still counts against its account, so suspending it gives no guarantee back. Nor does a
  // kubelet lend a pod's CPUs.
  if (rival.action == WhenPreempted::Suspend &&
      (rival.cause == Cause::Guarantee || job.kind == JobKind::Pods || runs_in_pods(job)))
    rival.action = WhenPreempted::Requeue;
  if (rival.action == WhenPreempted::Requeue && !job.rules->may_requeue.value_or(false))
    rival.action = WhenPreempted::Cancel;
  const int losses = rival.action == WhenPreempted::Suspend   ? 0
                     : rival.action == WhenPreempted::Requeue ? 1
                                                              : 2;
  // Pods may ask for no CPU, and must still cost more than a job that is leaving anyway.
  const std::int64_t size = std::max({job.run->billing, holding.charge[Meter::kCpuPlace],
                                      Quantity::of(std::ssize(holding.parts)).thousandths});
  // In Kubernetes the lowest priority goes first, whatever its size.
  const double rank = are_pods ? std::pow(kPodLevelFactor, std::min(holding.payer->level, kMostPodLevels))
                               : 1 + holding.payer->level;
  rival.cost = static_cast<double>(size) * static_cast<double>((ran * losses + kUpheaval).count()) * rank;
  return rival;
}

std::string why(const Situation& state, const Candidate& candidate, const Holding& holding,
                Cause cause = Cause::Level) {
  const Payer& winner = *candidate.payer;
  const Payer& loser = *holding.payer;
  const std::uint32_t in_tier = state.payers.levels_in_tier();
  if (cause == Cause::Level && winner.level / in_tier > loser.level / in_tier) {
    return fmt::format("partition {} has a higher tier than {}",
                       state.policy->partitions[winner.partition].name, holding.job->run->partition);
  }
  const auto class_of = [](const Payer& payer) {
    return payer.priority_class == nullptr ? kNormalClass : std::string_view{payer.priority_class->name};
  };
  if (cause == Cause::Level && winner.level > loser.level)
    return fmt::format("priority class {} comes before {}", class_of(winner), class_of(loser));
  return fmt::format("account {} is within its guarantee, and {} had borrowed", winner.ledgers.account->name,
                     loser.ledgers.account->name);
}

void lend_cpus(Overlay& overlay, const Holding& holding) {
  holding.for_each_part([&](const Holding::Part& part) {
    if (part.slot != kNone)
      overlay.edit(part.node).room.give_back({.cpus = part.grant.cpus, .tenant = part.grant.tenant});
  });
}

class VictimSearch {
 public:
  VictimSearch(Situation& state, const Candidate& candidate, Way& way)
      : state_{state}, candidate_{candidate}, way_{way}, outlook_{present_outlook(state, *candidate.shape)} {
    outlook_.own = candidate.plan;
    set_run(
        outlook_, state, candidate, state.now,
        after(Instant{state.policy->preemption.grace}, candidate.job->terms->time_limit).time_since_epoch());
    const std::span<const NodeId> fitting = state.search.fitting_now(way, outlook_);
    fitting_.assign(fitting.begin(), fitting.end());
    // Then a job on any node at all may be in its way.
    needs_more_than_nodes_ = quota_refusal(state, candidate) || !has_pools(*candidate.shape, outlook_);
    outlook_.overlay = &state.overlay;
    gather();
  }

  std::optional<Clearing> run() {
    for (int round = 1; choose(); ++round) {
      std::vector<JobId> spared = over_budget(best_);
      if (spared.empty()) return clearing();
      // What is left then keeps to the budgets in any choice.
      if (round == kMostRoundsForBudgets) spared = over_budget(all_rivals());
      std::erase_if(rivals_, [&](const Rival& rival) { return contains(spared, rival.holding->job->id); });
      tries_ = kMostTries;
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] Rivals all_rivals() const {
    Rivals all;
    for (const Rival& rival : rivals_) all.push_back(&rival);
    return all;
  }

  [[nodiscard]] std::vector<JobId> over_budget(const Rivals& rivals) const {
    std::vector<JobId> victims;
    for (const Rival* rival : rivals) {
      const Job& job = *rival->holding->job;
      if (rival->cause != Cause::Leaving && job.kind == JobKind::Pods) victims.push_back(job.id);
    }
    return victims.empty() ? victims : state_.nodes.platform()->over_budget(victims);
  }

  // Sets `best_`, if any jobs will do.
  bool choose() {
    const Rivals all = all_rivals();
    if (all.empty() || !is_enough(all)) return false;
    // The cheapest jobs that will do, less those that turn out not to be needed.
    std::size_t low = 1;
    for (std::size_t high = all.size(); low < high;) {
      const std::size_t middle = low + (high - low) / 2;
      if (is_enough({all.begin(), all.begin() + static_cast<std::ptrdiff_t>(middle)})) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    best_.assign(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(low));
    prune();
    if (way_.groups.front().fewest_nodes == 1 && !needs_more_than_nodes_) improve_node_by_node();
    Rivals chosen;
    improve(all, 0, chosen, 0);
    prune();
    return is_enough(best_) && !best_.empty();
  }

  static double cost_of(const Rivals& rivals) {
    double cost = 0;
    for (const Rival* rival : rivals) cost += rival->cost;
    return cost;
  }

  void gather() {
    const std::size_t most = kMostRivals + 4 * static_cast<std::size_t>(Quantity{way_.least_cpus}.whole());
    // Those with the longest to go have mostly run the least.
    const std::set<End>& ends = state_.timeline.ends();
    for (auto end = ends.rbegin(); end != ends.rend() && rivals_.size() < most; ++end) {
      state_.search.add_effort(1);
      const Holding& holding = *end->holding;
      if (holding.payer->level > candidate_.payer->level && candidate_.job->kind != JobKind::Pods) continue;
      bool matters = needs_more_than_nodes_;
      holding.for_each_part(
          [&](const Holding::Part& part) { matters = matters || is_of_use(state_, way_, part.node); });
      if (const auto rival = matters ? as_rival(state_, candidate_, holding) : std::nullopt)
        rivals_.push_back(*rival);
    }
    std::ranges::stable_sort(rivals_, {}, &Rival::cost);
  }

  // Leaves the overlay with them gone, and the job's place in `placed_`.
  bool is_enough(const Rivals& rivals) {
    --tries_;
    state_.overlay.clear();
    for (const NodeId node : fitting_) state_.overlay.edit(node);
    Rivals gone;
    for (const Rival* rival : rivals) {
      const Holding& holding = *rival->holding;
      // Those before it may have brought its account back within its own guarantee.
      if (rival->cause == Cause::Guarantee && reclaiming_account(candidate_, holding) == nullptr) continue;
      if (rival->only_if_borrowed && keeps_to_guarantee(*holding.payer->ledgers.account, candidate_, false))
        continue;
      if (rival->action == WhenPreempted::Suspend) {
        lend_cpus(state_.overlay, holding);
        continue;
      }
      holding.for_each_part(
          [&](const Holding::Part& part) { state_.overlay.edit(part.node).room.give_back(part.grant); });
      state_.quotas.count(holding.payer->ledgers, holding.charge, 0, -1);
      gone.push_back(rival);
    }
    nodes_.clear();
    for (const Overlay::Patch& patch : state_.overlay.patches()) nodes_.push_back(patch.node);
    fit_ = {.placed = std::move(fit_.placed), .way = &way_, .limit = candidate_.job->terms->time_limit};
    const bool fits = !quota_refusal(state_, candidate_) && has_pools(*candidate_.shape, outlook_) &&
                      state_.search.among(way_, nodes_, outlook_, fit_.placed) &&
                      !trim_to_quota(state_, candidate_, fit_);
    for (const Rival* rival : gone)
      state_.quotas.count(rival->holding->payer->ledgers, rival->holding->charge, 0, 1);
    return fits;
  }

  void prune() {
    if (!needs_more_than_nodes_ && is_enough(best_)) {
      Rivals in_the_way = best_;
      std::erase_if(in_the_way, [&](const Rival* rival) {
        return std::ranges::none_of(rival->holding->parts, [&](const Holding::Part& part) {
          return std::ranges::binary_search(fit_.placed, part.node, {}, &Placed::node);
        });
      });
      if (is_enough(in_the_way)) best_ = std::move(in_the_way);
    }
    for (std::size_t place = best_.size() > kMostPrunedOneByOne ? 0 : best_.size(); place-- > 0;) {
      Rivals fewer = best_;
      fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(place));
      if (is_enough(fewer)) best_ = std::move(fewer);
    }
  }

  void improve_node_by_node() {
    std::map<NodeId, Rivals> by_node;
    for (const Rival& rival : rivals_) {
      rival.holding->for_each_part([&](const Holding::Part& part) {
        Rivals& here = by_node[part.node];
        if (here.empty() || here.back() != &rival) here.push_back(&rival);
      });
    }
    for (const auto& [node, here] : by_node) {
      Rivals chosen;
      if (tries_ > 0 && here.front()->cost < cost_of(best_) && is_enough(here)) improve(here, 0, chosen, 0);
    }
  }

  // Branch and bound over `pool`, which ascends by cost.
  void improve(const Rivals& pool, std::size_t first, Rivals& chosen, double cost) {
    for (std::size_t place = first; place < pool.size() && tries_ > 0; ++place) {
      const double more = cost + pool[place]->cost;
      if (more >= cost_of(best_)) return;
      chosen.push_back(pool[place]);
      if (is_enough(chosen)) {
        best_ = chosen;
      } else if (chosen.size() < kMostPrunedOneByOne) {
        improve(pool, place + 1, chosen, more);
      }
      chosen.pop_back();
    }
  }

  Clearing clearing() {
    Clearing result{.fit = std::move(fit_)};
    if (!state_.nodes.is_pool(result.fit.placed.back().node)) add_pools(*candidate_.shape, result.fit.placed);
    for (const Rival* rival : best_) {
      const JobId job = rival->holding->job->id;
      (rival->action == WhenPreempted::Suspend ? result.to_suspend : result.leaving).push_back(job);
      if (rival->cause != Cause::Leaving && rival->action != WhenPreempted::Suspend)
        result.to_warn.push_back(
            {job, rival->action, why(state_, candidate_, *rival->holding, rival->cause)});
    }
    return result;
  }

  Situation& state_;
  const Candidate& candidate_;
  Way& way_;
  Outlook outlook_;
  std::vector<NodeId> fitting_;
  bool needs_more_than_nodes_ = false;
  std::vector<Rival> rivals_;
  Rivals best_;
  int tries_ = kMostTries;
  std::vector<NodeId> nodes_;
  Fit fit_;
};

}  // namespace

bool might_displace(const Situation& state, const Candidate& candidate) {
  if (!state.policy->preemption.enabled) return false;
  const Payer& payer = *candidate.payer;
  if (std::any_of(state.running_at_level.begin(), state.running_at_level.begin() + payer.level,
                  [](std::uint32_t jobs) { return jobs > 0; })) {
    return true;
  }
  return payer.ledgers.has_guarantee && std::ranges::any_of(payer.ledgers.all, [&](const Ledger* ledger) {
           return keeps_to_guarantee(*ledger, candidate, true);
         });
}

std::optional<Clearing> find_victims(Situation& state, const Candidate& candidate) {
  for (Way& way : candidate.shape->ways) {
    // A mere preference is no reason to stop anyone's job.
    if (way.meets_preference && !candidate.shape->ways.back().meets_preference) continue;
    if (auto clearing = VictimSearch{state, candidate, way}.run()) return clearing;
  }
  return std::nullopt;
}

bool fit_claim(Situation& state, const Candidate& candidate, const Plan& claim, Fit& fit) {
  state.overlay.clear();
  for (const JobId job : claim.to_suspend) {
    const Holding* holding = state.timeline.find(job);
    if (holding != nullptr && holding->job->state != State::Completing) lend_cpus(state.overlay, *holding);
  }
  std::vector<NodeId> nodes;
  for (const Placed& part : claim.parts) {
    if (nodes.empty() || nodes.back() != part.node) nodes.push_back(part.node);
  }
  Outlook outlook = present_outlook(state, *candidate.shape);
  outlook.own = &claim;
  outlook.overlay = &state.overlay;
  set_run(outlook, state, candidate, state.now, candidate.job->terms->time_limit);
  fit.limit = outlook.limit_end == kNever ? kUnlimited : outlook.limit_end - state.now;
  if (!has_pools(*candidate.shape, outlook)) return false;
  for (const Way& way : candidate.shape->ways) {
    if (!state.search.among(way, nodes, outlook, fit.placed)) continue;
    add_pools(*candidate.shape, fit.placed);
    fit.way = &way;
    return true;
  }
  return false;
}

std::vector<Victim> victims_to_suspend(Situation& state, const Candidate& candidate,
                                       const std::vector<JobId>& jobs) {
  std::vector<Victim> victims;
  for (const JobId job : jobs) {
    const Holding* holding = state.timeline.find(job);
    if (holding != nullptr && holding->job->state != State::Completing)
      victims.push_back({job, WhenPreempted::Suspend, why(state, candidate, *holding)});
  }
  return victims;
}

std::optional<JobId> job_to_resume(Situation& state) {
  const auto has_cpus_on = [&](const Holding& holding, const Holding::Part& part) {
    std::int64_t free = state.nodes[part.node].free.cpus;
    for (const auto& [end, other, place] : state.timeline.occupants(part.node)) {
      const Holding::Part& theirs = other->parts[place];
      if (other == &holding || part.slot == kNone) continue;
      if (contains(state.suspended, other->job->id)) {
        free += theirs.grant.cpus;
        continue;
      }
      const Tenant mine = part.grant.tenant;
      const bool is_unwelcome = (mine.keeps_others_out || theirs.grant.tenant.keeps_others_out) &&
                                mine.user != theirs.grant.tenant.user;
      if (is_unwelcome ||
          !(other->job->run->slots[theirs.slot].cpu_ids & holding.job->run->slots[part.slot].cpu_ids).empty())
        return false;
    }
    return free >= 0;
  };
  std::optional<JobId> first;
  std::uint32_t level = 0;
  for (const JobId job : state.suspended) {
    const Holding& holding = *state.timeline.find(job);
    bool has_cpus =
        std::ranges::none_of(state.plans, [&](const Plan& plan) { return contains(plan.to_suspend, job); });
    holding.for_each_part(
        [&](const Holding::Part& part) { has_cpus = has_cpus && has_cpus_on(holding, part); });
    if (!has_cpus || (first && holding.payer->level <= level)) continue;
    first = job;
    level = holding.payer->level;
  }
  return first;
}

}  // namespace gangway::sched
