#include "cluster/reserved_jobs.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/host_list.h"
#include "cluster/attempts.h"
#include "cluster/authority.h"
#include "cluster/policy_edit.h"
#include "cluster/waiting.h"

namespace gangway::cluster {
namespace {

bool is_bound(const Job& job) {
  return job.rules->ends_with_reservation && !job.request->reservation.empty();
}

// It never gets more than it asked for or its partition allows, and one that named no limit gains nothing.
void fit_to_reservation(ClusterState& state, Record& record) {
  const Job& job = record.job;
  const Reservation* own = find_named(state.policy.reservations, job.request->reservation);
  const auto window = own == nullptr ? std::nullopt : window_at(*own, state.now, state.policy.zone);
  if (!window || window->start > state.now || window->end == kNever) return;
  const Partition* partition = find_named(state.policy.partitions, job.run->partition);
  const Duration longest = partition == nullptr ? Duration{} : partition->max_time;
  const bool has_bounds =
      job.request->min_time || job.rules->deadline != Instant{} || !job.request->time_limit;
  const Duration wanted =
      std::max(job.terms->time_limit, has_bounds ? Duration{} : std::min(*job.request->time_limit, longest));
  const Duration limit = std::min(wanted, run_time(job, state.now) + (window->end - state.now));
  if (limit == job.terms->time_limit) return;
  state.jobs.edit(record, [&](Job& cut) { cut.terms.edit([&](Terms& terms) { terms.time_limit = limit; }); });
  retime(state, record);
}

}  // namespace

Instant expiry_of(const ClusterState& state, const Job& job) {
  if (!is_bound(job)) return kNever;
  const Reservation* own = find_named(state.policy.reservations, job.request->reservation);
  // One that has left gangway.yaml by mistake must not take its jobs with it.
  return own == nullptr ? kNever : final_end(*own);
}

void follow_reservations(ClusterState& state) {
  std::vector<JobId> bound;
  state.jobs.for_each([&](const Record& record) {
    if (is_bound(record.job)) bound.push_back(record.job.id);
  });
  for (const JobId id : bound) {
    Record& record = *state.jobs.find(id);
    if (record.job.state == State::Pending) unsettle(state, record);
    if (record.job.state == State::Running) fit_to_reservation(state, record);
  }
}

Result<> check_may_reserve(const ClusterState& state, const Caller& caller, const Job& job) {
  if (!is_operator(state, caller) && !(caller.compute_node.empty() && admits(state.policy.reservers, caller)))
    return fail(Fault::Denied, "only operators and reservers may reserve nodes",
                "they are listed under `operators` and `reservers` in gangway.yaml");
  if (job.array.is_set() || !job.request->reservation.empty() || job.terms->time_limit == kUnlimited ||
      job.state == State::Completing)
    return fail(Fault::Invalid, "its nodes cannot be reserved",
                "it must be a single job with a time limit, in no reservation");
  return {};
}

void reserve_nodes_of(ClusterState& state, Record& record) {
  const Job& job = record.job;
  // It may have been moved or given other limits since it was admitted.
  if (!job.request->reservation.empty() || job.terms->time_limit == kUnlimited) return;
  Additions& additions = state.additions;
  Reservation made{.start = job.run->start,
                   .length = state.now - job.run->start + job.terms->time_limit - run_time(job, state.now),
                   .nodes = node_names(job.run->slots),
                   .partition = job.run->partition,
                   .users = {job.user->name},
                   .owner = Owner::Command,
                   .made_by = job.user->name};
  // A pod that was made for the job goes with it.
  if (std::ranges::any_of(job.run->slots, [](const Slot& slot) { return !slot.host.empty(); })) return;
  std::ranges::sort(made.nodes, host_name_less);
  do {
    made.name = fmt::format("R{}", ++additions.revision);
  } while (find_named(state.policy.reservations, made.name) != nullptr);
  state.jobs.edit(record, [&](Job& moved) {
    moved.request.edit([&](Request& request) { request.reservation = made.name; });
    moved.rules.edit([](Rules& rules) { rules.reserves_its_nodes = false; });
  });
  std::erase_if(additions.reservations,
                [&](const Reservation& one) { return !window_at(one, state.now, state.policy.zone); });
  additions.reservations.push_back(std::move(made));
  state.outbox.changes.additions = additions;
  adopt_policy(state);
}

}  // namespace gangway::cluster
