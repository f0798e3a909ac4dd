#pragma once

// When and where blocked jobs will start, by when running jobs end.

#include "sched/fitting.h"

namespace gangway::sched {

// The job's plan, which is made if it has none. It goes behind those that are confirmed already.
Plan& confirm_plan(Situation& state, Seat& seat, const Job& job);
void drop_plan(Situation& state, Plan& plan);
// No plan counts until it is confirmed again.
void unconfirm_plans(Situation& state);
// Brings all confirmed plans up to date.
void work_out_plans(Situation& state);

// Beside the confirmed plans.
bool could_start_by(Situation& state, const Candidate& candidate, Instant moment);

}  // namespace gangway::sched
