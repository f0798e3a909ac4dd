#include <fmt/core.h>

#include <algorithm>

#include "base/spoken.h"
#include "kube/clusters/destinations.h"
#include "kube/scheduling/calls.h"
#include "kube/scheduling/intake.h"
#include "kube/scheduling/reports.h"
#include "kube/scheduling/requests.h"
#include "kube/scheduling/review.h"
#include "kube/scheduling/room.h"

namespace gangway::kube {
namespace {

using Form = Unit::Form;

// How long the rest of a gang that is bound in part has to find room.
constexpr Duration kTimeToComplete = std::chrono::seconds{5};
constexpr Duration kBetweenRefusedTries = std::chrono::seconds{10};

bool is_staying(const Pod* pod) {
  return pod->holds_room() && !pod->facts.is_leaving && !pod->removal_was_sent;
}

void withdraw(World& world, Unit& unit, std::string why) {
  leave_strict_line(world, unit);
  if (unit.job == JobId{}) return;
  world.cluster.edit().stop_pods(unit.job, {.state = State::Cancelled, .detail = std::move(why)}, world.now);
  drop_job(world, unit);
}

std::string partition_of_placed(const World& world, const Unit& unit, const Pod& pod) {
  if (const Workload* workload = unit.workload();
      workload != nullptr && !workload->admitted_to.value_or("").empty())
    return *workload->admitted_to;
  const auto node = world.nodes.find(pod.place());
  const auto choice = std::ranges::find_if(unit.choices, [&](const Choice& one) {
    return node != world.nodes.end() && std::ranges::all_of(one.flavors, [&](const Flavor& flavor) {
             return has_labels(node->second.labels, flavor.node_labels);
           });
  });
  return choice != unit.choices.end() ? choice->partition : world.job_of(unit)->terms->partitions.front();
}

// Its pods were bound while Gangway was away, or by someone else.
void adopt(World& world, Unit& unit, Gang gang) {
  gang.founders.clear();
  gang.placeholders.clear();
  std::ranges::copy_if(unit.members, std::back_inserter(gang.founders), is_staying);
  const Queueing queueing = find_queue(world, unit, gang);
  if (unit.job == JobId{}) add_job(world, unit, queueing);
  std::string ignored;
  std::ignore =
      world.cluster.edit().revise_pods(unit.job, request_for(world, unit, gang, ignored), false, world.now);
  unit.parts.clear();
  for (Pod* pod : gang.founders) seat(world, *pod);
  world.cluster.edit().seat_pods(unit.job, slots_of(unit),
                                 partition_of_placed(world, unit, *gang.founders.front()), world.now);
}

// False if it has no place in the queue. Otherwise it may set an obstacle.
bool prepare_workload(World& world, Unit& unit, std::string& obstacle) {
  const Workload* workload = unit.workload();
  if (workload == nullptr) return true;
  const bool is_stopped = unit.queued->annotations.contains(kStoppedAnnotation);
  const bool is_deleted = unit.queued->object.view().at("metadata.deletionTimestamp").is_text();
  // One that ran before Gangway came is left to end.
  const bool is_older = !workload->is_suspended && !workload->admitted_to && unit.job == JobId{} &&
                        (!workload->is_dispatched || workload->is_active) &&
                        unit.created < std::chrono::floor<std::chrono::seconds>(world.started);
  if (workload->end != Workload::End::NotYet || is_deleted || is_older) return false;
  if (!workload->is_suspended) {
    suspend_workload(world, unit);
    obstacle = "It is being suspended, so that it can wait its turn.";
  } else if (workload->is_active || std::ranges::any_of(unit.members, &Pod::holds_room)) {
    obstacle = "The pods of its last run have yet to go.";
  } else if (workload->admitted_to) {
    restore_workload(world, unit);
    obstacle = "What its last admission added is being taken out.";
  }
  return !is_stopped;
}

// As in YuniKorn, waiting for a quota or for its turn does not count.
bool has_lost_patience(World& world, Unit& unit, const Gang& gang) {
  if (gang.patience == kUnlimited || gang.founders.empty()) return false;
  const auto goes_singly = [&](const Pod* pod) {
    return pod->unit != &unit && (pod->waits() || is_staying(pod));
  };
  if (gang.is_soft && std::ranges::any_of(pods_of(unit), goes_singly)) return true;
  if (unit.job == JobId{} || unit.is_restored) unit.patient_since = world.now;
  if (world.now >= after(unit.patient_since, gang.patience)) {
    using enum WaitReason;
    const WaitReason reason = world.cluster.as_of_now().explain_briefly(unit.job).view.reason;
    if (reason == Resources || reason == NodesUnavailable || reason == Unsatisfiable) return true;
    unit.patient_since = world.now;
  }
  world.wake(unit, after(unit.patient_since, gang.patience));
  return false;
}

// False if there is nothing that must start together.
bool prepare_pods(World& world, Unit& unit, const Gang& gang) {
  if (std::ranges::none_of(unit.members, &Pod::waits)) return false;
  if (unit.form == Form::Pod) return true;
  const bool gives_up = has_lost_patience(world, unit, gang);
  if (!gang.obstacle.empty() || (!gang.founders.empty() && !gives_up)) return true;
  for (Pod* pod : std::vector{unit.members}) {
    if (!pod->waits()) continue;
    if (gives_up && !gang.is_soft) {
      fail_pod(world, *pod, "ResourceReservationTimeout",
               fmt::format("Its task groups found no room within {}, and their gangSchedulingStyle is Hard.",
                           spoken(gang.patience)));
    } else {
      split_off(world, *pod);
    }
  }
  return false;
}

void await_rest_or_give_up(World& world, Unit& unit) {
  if (unit.complete_by == Instant{}) unit.complete_by = world.now + kTimeToComplete;
  if (world.now < unit.complete_by) return world.wake(unit, unit.complete_by);
  for (Pod* pod : unit.members) {
    if (pod->holds_room()) delete_pod(world, *pod, "Its gang was bound in part, and the rest did not fit.");
  }
}

// Null if its line is empty.
Unit* first_in_line(World& world, const std::string& account) {
  const auto first = world.strict_lines.lower_bound({account, INT64_MIN, {}, {}});
  return first == world.strict_lines.end() || std::get<std::string>(*first) != account
             ? nullptr
             : world.by_job.at(std::get<JobId>(*first));
}

void wait_in_strict_line(World& world, Unit& unit) {
  const Turn turn{unit.account, -std::int64_t{unit.priority}, unit.created, unit.job};
  if (unit.turn != turn) {
    leave_strict_line(world, unit);
    if (Unit* overtaken = first_in_line(world, unit.account)) world.touch(*overtaken);
    world.strict_lines.insert(*(unit.turn = turn));
  }
  if (const Unit* first = first_in_line(world, unit.account); first != &unit)
    unit.obstacle = fmt::format("Its queue is StrictFIFO, and job {} is ahead of it.", number(first->job));
}

void submit(World& world, Unit& unit, const Gang& gang, std::string obstacle) {
  const Queueing queueing = find_queue(world, unit, gang);
  for (const std::string* other : {&queueing.obstacle, &gang.obstacle}) {
    if (obstacle.empty()) obstacle = *other;
  }
  if (std::string none = find_destinations(world, unit, queueing); obstacle.empty())
    obstacle = std::move(none);
  if (world.now < unit.retry_at) {
    if (obstacle.empty())
      obstacle = fmt::format("Its last start failed, and it is tried again soon: {}.", unit.setback);
    world.wake(unit, unit.retry_at);
  }
  const Request request = request_for(world, unit, gang, obstacle);
  if (unit.job == JobId{}) add_job(world, unit, queueing);
  const std::string said = std::exchange(unit.obstacle, std::move(obstacle));

  if (queueing.is_strict && unit.obstacle.empty()) {
    wait_in_strict_line(world, unit);
  } else {
    leave_strict_line(world, unit);
  }
  const auto revised = world.cluster.edit().revise_pods(unit.job, request, !unit.obstacle.empty(), world.now);
  if (!revised && unit.obstacle.empty()) {
    unit.obstacle = fmt::format("It is refused: {}.", revised.error().text());
    world.wake(unit, world.now + kBetweenRefusedTries);
  }
  report_waiting(world, unit, unit.obstacle != said);
}

}  // namespace

void leave_strict_line(World& world, Unit& unit) {
  const std::optional<Turn> turn = std::exchange(unit.turn, std::nullopt);
  if (!turn) return;
  world.strict_lines.erase(*turn);
  if (Unit* next = first_in_line(world, std::get<std::string>(*turn))) world.touch(*next);
}

void obey_cancellation(World& world, Unit& unit) {
  unit.is_cancelled = true;
  if (unit.queued) return mark_stopped(world, unit, "It was cancelled.");
  for (Pod* pod : pods_of(unit)) {
    if (!pod->facts.has_ended()) delete_pod(world, *pod, "Its job was cancelled.");
  }
}

void review_waiting(World& world, Unit& unit) {
  if (!world.serves(unit.name_space)) return withdraw(world, unit, "Gangway no longer serves its namespace");
  if (unit.is_cancelled) {
    const bool is_done = unit.queued ? unit.queued->annotations.contains(kStoppedAnnotation)
                                     : std::ranges::none_of(pods_of(unit), [](const Pod* pod) {
                                         return pod->removal_was_sent && !pod->facts.is_leaving;
                                       });
    if (!is_done) return unit.queued ? mark_stopped(world, unit, "It was cancelled.") : void();
    unit.is_cancelled = false;
  }
  const Gang gang = gang_of(unit);
  const Workload* workload = unit.workload();
  const bool has_placed = std::ranges::any_of(unit.members, is_staying);
  const bool is_half_bound = has_placed && !unit.queued && !gang.founders.empty() && gang.obstacle.empty();
  const bool may_adopt = !unit.queued || (workload != nullptr && workload->admitted_to &&
                                          !workload->is_suspended && workload->end == Workload::End::NotYet);
  if (has_placed && may_adopt && !is_half_bound && unit.complete_by == Instant{}) {
    leave_strict_line(world, unit);
    return adopt(world, unit, gang);
  }
  if (has_placed && !unit.queued) {
    await_rest_or_give_up(world, unit);
  } else {
    unit.complete_by = {};
  }
  std::string obstacle;
  if (unit.queued ? prepare_workload(world, unit, obstacle) : prepare_pods(world, unit, gang)) {
    submit(world, unit, gang, std::move(obstacle));
  } else {
    withdraw(world, unit, "it has nothing left that waits");
  }
}

}  // namespace gangway::kube
