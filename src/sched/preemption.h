#pragma once

// Which running jobs give way to a waiting one.

#include <optional>
#include <vector>

#include "sched/decision.h"
#include "sched/fitting.h"

namespace gangway::sched {

// Whether it outranks any running job, or could reclaim a guarantee. It costs next to nothing.
bool might_displace(const Situation& state, const Candidate& candidate);

struct Clearing {
  // Those to be requeued or cancelled that have had no warning yet.
  std::vector<Victim> to_warn;
  // These and any others that it waits for.
  std::vector<JobId> leaving;
  std::vector<JobId> to_suspend;
  Fit fit;
};

// The cheapest set of whole jobs that lets it start, as far as a bounded search finds it. The state's overlay
// is left with them gone.
std::optional<Clearing> find_victims(Situation& state, const Candidate& candidate);

// On the claim's nodes, with the CPUs of the jobs that it is to suspend.
bool fit_claim(Situation& state, const Candidate& candidate, const Plan& claim, Fit& fit);
std::vector<Victim> victims_to_suspend(Situation& state, const Candidate& candidate,
                                       const std::vector<JobId>& jobs);

// A job that was suspended for others and whose CPUs nobody uses any more.
std::optional<JobId> job_to_resume(Situation& state);

}  // namespace gangway::sched
