#include "kube/scheduling/review.h"

#include <algorithm>

#include "kube/clusters/copies.h"
#include "kube/scheduling/reports.h"
#include "kube/scheduling/requests.h"

namespace gangway::kube {
namespace {

bool is_gang(const Unit& unit) { return unit.form != Unit::Form::Pod && unit.form != Unit::Form::Workload; }

// A gang's job may end before its members beyond the minimum do, or have ended before a restart.
void note_success_of_gang(World& world, Unit& unit) {
  const std::vector<Pod*> pods = pods_of(unit);
  if (!std::ranges::all_of(pods, [](const Pod* pod) { return pod->ended_as(Phase::Succeeded); })) return;
  if (!unit.has_succeeded && (pods.empty() || pods.size() < gang_of(unit).minimum)) return;
  unit.has_succeeded = true;
  if (world.successes.insert(unit.key.substr(1)).second) world.touch_onlookers();
}

void erase_if_unused(World& world, Unit& unit) {
  if (unit.job != JobId{} || !unit.members.empty() || !unit.offshoots.empty() || unit.group || unit.queued ||
      unit.is_dirty || (unit.dispatch && !unit.dispatch->copies.empty()))
    return;
  if (unit.parent != nullptr) {
    std::erase(unit.parent->offshoots, &unit);
    world.touch(*unit.parent);
  }
  if (unit.has_succeeded && is_gang(unit)) world.successes.erase(unit.key.substr(1));
  world.wakes.erase({unit.wake_at, &unit});
  world.onlookers.erase(unit.key);
  world.units.erase(std::string{unit.key});
}

}  // namespace

void review(World& world, Unit& unit) {
  const auto is_in = [&](State state) {
    const Job* job = world.job_of(unit);
    return job != nullptr && job->state == state;
  };
  if (const Job* job = world.job_of(unit); unit.job != JobId{} && (job == nullptr || has_ended(job->state))) {
    leave_strict_line(world, unit);
    drop_job(world, unit);
    obey_cancellation(world, unit);
    return world.wake(unit, world.now);
  }
  // All units are looked at again once a cluster has been read, or is lost.
  if (unit.job != JobId{} && world.standing_of(worker_of(*world.job_of(unit))) == Standing::Unread) return;
  if (unit.is_dispatched() && !unit.dispatch) unit.dispatch = std::make_unique<Dispatch>();
  // Each may lead to the next, and no pass may come between a job's requeueing and its new request.
  if (is_in(State::Running)) review_running(world, unit);
  if (is_in(State::Completing)) review_stopping(world, unit);
  if (unit.job == JobId{} || is_in(State::Pending)) review_waiting(world, unit);
  unit.is_restored = false;
  if (unit.dispatch) tend_copies(world, unit);
  if (unit.job == JobId{} && is_gang(unit)) note_success_of_gang(world, unit);
  if (unit.group) report_group(world, unit);
  erase_if_unused(world, unit);
}

}  // namespace gangway::kube
