#include <fmt/core.h>

#include <algorithm>

#include "base/spoken.h"
#include "kube/clusters/copies.h"
#include "kube/scheduling/calls.h"
#include "kube/scheduling/intake.h"
#include "kube/scheduling/nodes.h"
#include "kube/scheduling/reports.h"
#include "kube/scheduling/requests.h"
#include "kube/scheduling/review.h"
#include "kube/scheduling/room.h"

namespace gangway::kube {
namespace {

using Form = Unit::Form;

constexpr Duration kReadyTimeout = std::chrono::minutes{15};
constexpr Duration kLongestPause = std::chrono::minutes{5};
// How long a suspended workload's own controller has to delete its pods.
constexpr Duration kTimeToClear = std::chrono::seconds{30};
// For a steered pod, once its scheduler has said that it does not fit.
constexpr Duration kTimeToFit = std::chrono::minutes{1};

void match_seats(World& world, Unit& unit) {
  if (unit.is_restored && unit.spare.empty() && unit.spent.empty()) recover_spare(unit, *world.job_of(unit));
  for (Pod* pod : unit.members) {
    if (pod->is_seated && (!pod->holds_room() || (pod->facts.is_leaving && pod->facts.node.empty()))) {
      if (pod->is_founder && pod->facts.node.empty())
        unit.breakdown = fmt::format("pod {} was deleted before it was bound", pod->facts.object.name);
      pod->facts.node.empty() ? take_back(world, *pod) : unseat(world, *pod);
    } else if (!pod->is_seated && pod->holds_room()) {
      want_resources(world, pod->facts.spec.needs);
      seat(world, *pod);
      use_spare(unit, pod->facts.spec.needs, pod->place());
    }
    if (!pod->refusal.empty() && pod->facts.node.empty()) unit.breakdown = pod->refusal;
    if (unit.is_restored) unit.has_succeeded = unit.has_succeeded || pod->ended_as(Phase::Succeeded);
    if (unit.is_restored) unit.has_failed = unit.has_failed || pod->ended_as(Phase::Failed);
  }
}

void tell_slots(World& world, Unit& unit) {
  if (!std::exchange(unit.slots_changed, false)) return;
  std::vector<Slot> slots = slots_of(unit);
  if (!slots.empty()) world.cluster.edit().seat_pods(unit.job, std::move(slots), {}, world.now);
}

enum class Seating : std::uint8_t { Done, MustWait, NoRoom };

Seating seat_in_spare(World& world, Unit& unit, Pod& pod) {
  if (!pod.facts.other_gate.empty()) return Seating::MustWait;
  if (!spare_covers(unit, pod.facts.spec.needs)) return Seating::NoRoom;
  std::string obstacle;
  const std::optional<Part> part = part_for(world, unit, pod.facts.spec, obstacle);
  if (!part) {
    world.client.announce({pod.facts.object, "FailedScheduling", obstacle});
    return Seating::MustWait;
  }
  tell_slots(world, unit);
  tell_nodes(world);
  const auto node = world.cluster.edit().node_for_pod(unit.job, group_of(*part), spare_slots(unit));
  if (!node) return Seating::NoRoom;
  seat(world, pod, *node);
  use_spare(unit, pod.facts.spec.needs, *node);
  return Seating::Done;
}

// Gangway stopped between its decision and the last binding.
void complete_binding(World& world, Unit& unit, const Gang& gang) {
  for (Pod* pod : gang.founders) {
    if (pod->facts.created > world.job_of(unit)->run->start) continue;
    if (seat_in_spare(world, unit, *pod) == Seating::Done) {
      pod->is_founder = gang.minimum > 1;
    } else {
      unit.breakdown = "it was bound in part, and the rest no longer fits";
    }
  }
}

void seat_newcomers(World& world, Unit& unit) {
  const bool is_changing = std::ranges::any_of(
      unit.members, [](const Pod* pod) { return pod->is_seated && pod->facts.is_leaving; });
  const bool has_stayers = std::ranges::any_of(
      unit.members, [](const Pod* pod) { return pod->is_seated && !pod->facts.is_leaving; });
  for (Pod* pod : std::vector{unit.members}) {
    if (!pod->waits() || seat_in_spare(world, unit, *pod) != Seating::NoRoom) continue;
    // It is to have the room of one that is leaving, or to found the gang anew.
    if (is_changing && (unit.keeps_room || !has_stayers)) continue;
    use_spare(unit, pod->facts.spec.needs, {});
    split_off(world, *pod);
  }
}

Duration ready_timeout(const Unit& unit) {
  return duration_of(unit, kReadyTimeoutAnnotation, kReadyTimeout).value_or(kReadyTimeout);
}

// A steered pod is tied to its node for good. If that is lost or taken, only a new pod can go elsewhere.
void check_steered_pods(World& world, Unit& unit) {
  for (const Pod* pod : unit.members) {
    const PodFacts& facts = pod->facts;
    if (!pod->is_seated || !facts.node.empty() || !facts.is_unschedulable || !facts.has_owner ||
        world.binds(facts.spec))
      continue;
    if (const Instant due = pod->seated_at + std::min(kTimeToFit, ready_timeout(unit)); world.now < due) {
      world.wake(unit, due);
    } else {
      unit.breakdown = fmt::format("{} could not put pod {} on node {}", facts.spec.scheduler,
                                   facts.object.name, pod->chosen);
    }
  }
}

// Pods that turn out larger than their template, as with an injected sidecar, are queued one by one.
void check_wholeness(Unit& unit, const Job& job, const Gang& gang, Duration timeout) {
  std::uint32_t admitted = 0;
  for (const Group& group : job.request->groups) admitted += group.tasks.min;
  if (gang.present >= std::min(admitted, gang.minimum)) return;
  for (const Pod* pod : pods_of(unit)) {
    if (pod->waits() && pod->facts.created <= job.run->start + timeout / 2)
      unit.breakdown = fmt::format("pod {} had no node within {}", pod->facts.object.name, spoken(timeout));
  }
}

void check_readiness(World& world, Unit& unit, const Job& job, const Gang& gang) {
  const bool has_unsent = std::ranges::any_of(unit.members, [](const Pod* pod) {
    return pod->is_seated && pod->facts.node.empty() && !pod->facts.spec.claims.empty();
  });
  if (unit.minimum <= 1 && !has_unsent) return;
  const Duration timeout = ready_timeout(unit);
  const Instant due = after(job.run->start, timeout);
  if (world.now < due) return world.wake(unit, due);
  // Who was ready once is not stored.
  if (due < world.started || std::exchange(unit.readiness_was_checked, true)) return;
  const Instant halfway = job.run->start + timeout / 2;
  for (const Pod* pod : unit.members) {
    if (pod->is_seated && !pod->was_ready && !pod->facts.is_leaving && pod->facts.created <= halfway)
      unit.breakdown = fmt::format("pod {} was not ready within {}", pod->facts.object.name, spoken(timeout));
  }
  if (unit.queued) check_wholeness(unit, job, gang, timeout);
  if (unit.queued && pods_of(unit).empty() && !unit.has_succeeded && !unit.has_failed)
    unit.breakdown = fmt::format("none of its pods was made within {}", spoken(timeout));
}

Outcome outcome_of_pods(const Unit& unit) {
  if (unit.has_failed) return {.state = State::Failed, .exit = {std::max(unit.exit_code, 1U)}};
  return unit.has_succeeded ? Outcome{.state = State::Completed}
                            : Outcome{.state = State::Cancelled, .detail = "its pods were deleted"};
}

// Empty while it goes on.
std::optional<Outcome> ending_of(const Unit& unit, const Queueing& queueing) {
  const bool is_workload = unit.form == Form::Workload && unit.queued;
  if (!unit.breakdown.empty())
    return Outcome{.state = is_workload ? State::Requeued : State::Failed,
                   .could_not_start = true,
                   .requeue = is_workload,
                   .detail = unit.breakdown};
  if (queueing.must_stop)
    return Outcome{.state = State::Preempted, .requeue = is_workload, .detail = queueing.obstacle};
  if (!is_workload)
    return std::ranges::any_of(unit.members, &Pod::is_seated) ? std::nullopt
                                                              : std::optional{outcome_of_pods(unit)};
  const Workload* workload = unit.workload();
  if (workload == nullptr) return std::nullopt;
  if (workload->end == Workload::End::Succeeded) return Outcome{.state = State::Completed};
  if (workload->end == Workload::End::Failed)
    return Outcome{.state = State::Failed, .exit = {std::max(unit.exit_code, 1U)}};
  if (unit.queued->annotations.contains(kStoppedAnnotation))
    return Outcome{.state = State::Cancelled, .detail = "it was marked as stopped"};
  if (workload->is_suspended && workload->admitted_to)
    return Outcome{.state = State::Requeued, .requeue = true, .detail = "someone suspended it"};
  return std::nullopt;
}

Outcome loss_of_cluster(const World& world, const Unit& unit, const std::string& worker) {
  return {.state = State::NodeFailed,
          .requeue = unit.queued != nullptr,
          .detail = why_lost(world.workers, worker)};
}

std::string sentence_for(const Outcome& outcome) {
  if (outcome.state == State::TimedOut) return "Its job reached its time limit.";
  return outcome.detail.empty() ? "Its job was cancelled."
                                : fmt::format("Its job was stopped: {}.", outcome.detail);
}

// Members beyond the minimum have no use without the rest.
void stop_offshoots(World& world, Unit& unit, const Outcome& outcome) {
  for (Unit* offshoot : std::vector{unit.offshoots}) {
    if (offshoot->members.empty()) continue;
    const Job* job = world.job_of(*offshoot);
    if (job != nullptr && job->state == State::Running) {
      world.cluster.edit().stop_pods(job->id, {.state = outcome.state, .detail = outcome.detail}, world.now);
    } else if (offshoot->members.front()->waits()) {
      take_in(world, *offshoot->members.front());
      review_waiting(world, *offshoot);
    }
  }
}

// True once the workload makes no more pods.
bool stop_workload(World& world, Unit& unit, const Outcome& outcome) {
  const Workload* workload = unit.workload();
  if (workload == nullptr) return true;
  if (!outcome.requeue && !unit.queued->annotations.contains(kStoppedAnnotation)) {
    mark_stopped(world, unit, sentence_for(outcome));
    return false;
  }
  if (!workload->is_suspended) suspend_workload(world, unit);
  // An admission may still be on its way.
  return workload->is_suspended &&
         unit.version_called != unit.queued->object.view().at("metadata.resourceVersion").text();
}

void clear_run(World& world, Unit& unit, const Outcome& outcome) {
  if (outcome.could_not_start) {
    unit.setback = outcome.detail;
    unit.retry_at = world.now + std::min<Duration>(kLongestPause,
                                                   std::chrono::seconds{1 << std::min(unit.setbacks++, 10U)});
  }
  unit.has_succeeded = outcome.state == State::Completed && !unit.has_lost_pods;
  // A copy's pods are nothing to the next attempt.
  for (Pod* pod : std::vector{unit.members}) {
    if (unit.form == Form::Workload && !pod->facts.spec.cluster.empty()) world.leave(*pod);
  }
  unit.spent.clear();
  unit.breakdown.clear();
  unit.word_at = {};
  unit.patient_since = world.now;
  if (has_ended(world.job_of(unit)->state)) drop_job(world, unit);
}

}  // namespace

void note_start(World& world, Unit& unit, const Job& job) {
  leave_strict_line(world, unit);
  unit.has_failed = unit.has_succeeded = unit.has_lost_pods = unit.readiness_was_checked = false;
  unit.exit_code = 0;
  unit.complete_by = {};
  unit.said_message.clear();
  world.wakes.erase({std::exchange(unit.wake_at, kNever), &unit});
  world.touch(unit);
  bool has_placed = false;
  for (Pod* pod : unit.members) {
    if (pod->is_seated || !pod->holds_room() || pod->facts.is_leaving) continue;
    seat(world, *pod);
    has_placed = true;
  }
  std::vector<Part> parts = std::exchange(unit.parts, {});
  for (const Slot& slot : parts.empty() ? std::vector<Slot>{} : job.run->slots) {
    Part& part = parts[slot.group];
    for (std::uint32_t task = 0; task < slot.tasks; ++task) {
      Pod* pod = part.pods.empty() ? nullptr : world.find_pod(part.pods.back());
      if (pod != nullptr && pod->unit == &unit && pod->waits()) {
        seat(world, *pod, slot.node);
        pod->is_founder = unit.minimum > 1;
      } else {
        unit.spare[slot.node] += to_resources(part.needs);
        if (!part.pods.empty() && (pod == nullptr || !pod->holds_room()))
          unit.breakdown = "a pod was deleted before it was bound";
      }
      if (!part.pods.empty()) part.pods.pop_back();
    }
  }
  unit.slots_changed = has_placed;
}

void review_running(World& world, Unit& unit) {
  const std::string worker = worker_of(*world.job_of(unit));
  if (world.standing_of(worker) == Standing::Lost)
    return world.cluster.edit().stop_pods(unit.job, loss_of_cluster(world, unit, worker), world.now);
  match_seats(world, unit);
  const Gang gang = gang_of(unit);
  const Queueing queueing = find_queue(world, unit, gang);
  const Job& job = *world.job_of(unit);
  const std::string partition = job.run->partition;
  if (unit.is_restored && !unit.queued) complete_binding(world, unit, gang);
  // What is known of a silent cluster is out of date.
  const bool is_heard = world.standing_of(worker) == Standing::Up;
  if (is_heard) check_steered_pods(world, unit);
  if (is_heard) check_readiness(world, unit, job, gang);
  if (unit.dispatch && unit.readiness_was_checked && !unit.breakdown.empty())
    pass_over(unit, worker, unit.breakdown);
  if (std::optional<Outcome> ending = ending_of(unit, queueing))
    return world.cluster.edit().stop_pods(unit.job, std::move(*ending), world.now);

  if (const Instant end = after(job.run->start, gang.patience); !gang.keeps_room || world.now >= end) {
    trim_spare(unit, {});
  } else if (!unit.spare.empty()) {
    world.wake(unit, end);
  }
  if (const Workload* workload = unit.workload()) {
    trim_spare(unit, needs_of(*unit.queued));
    if (workload->is_suspended) admit_workload(world, unit, partition);
  }
  if (is_heard) seat_newcomers(world, unit);
  tell_slots(world, unit);
  send_bindings(world, unit, partition);
}

void review_stopping(World& world, Unit& unit) {
  const Job& job = *world.job_of(unit);
  const Outcome outcome = *job.outcome;
  match_seats(world, unit);
  const bool is_own_end = unit.workload() != nullptr
                              ? unit.workload()->end != Workload::End::NotYet
                              : !outcome.could_not_start && outcome.state != State::Preempted &&
                                    outcome.state != State::TimedOut && !outcome.cancelled_by_uid &&
                                    std::ranges::none_of(unit.members, &Pod::is_seated);
  const std::string why = sentence_for(outcome);
  if (job.run->displacement) report_claim(world, job.run->displacement->by);
  if (!is_own_end) stop_offshoots(world, unit, outcome);
  if (!is_own_end && unit.queued)
    world.client.announce(
        {unit.queued->ref, outcome.state == State::Preempted ? "Preempted" : "Stopped", why, false});
  const bool is_quiet = is_own_end || stop_workload(world, unit, outcome);
  const bool is_left_to_controller = unit.queued && world.now < outcome.end + kTimeToClear;
  const bool is_final = outcome.state == State::TimedOut || outcome.cancelled_by_uid;
  for (Pod* pod : unit.members) {
    if (pod->is_seated && pod->facts.node.empty() && (!pod->binding_was_sent || !pod->refusal.empty()))
      take_back(world, *pod);
    if (pod->is_seated && is_own_end) {
      unseat(world, *pod);
    } else if (is_left_to_controller) {
      world.wake(unit, outcome.end + kTimeToClear);
    } else if (pod->is_seated && outcome.state == State::Preempted) {
      evict(world, *pod, why);
    } else if (pod->is_seated || (is_final && pod->waits())) {
      delete_pod(world, *pod, why);
    }
  }
  // Until then its room may be about to be filled.
  if (!is_quiet) return;
  trim_spare(unit, {});
  if (std::ranges::any_of(unit.members, &Pod::is_seated)) return tell_slots(world, unit);
  std::vector<Slot> slots = unit.spent.empty() ? job.run->slots : slots_of(unit);
  for (Slot& slot : slots) slot.released = true;
  world.cluster.edit().seat_pods(unit.job, std::move(slots), {}, world.now);
  clear_run(world, unit, outcome);
}

}  // namespace gangway::kube
