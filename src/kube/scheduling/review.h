#pragma once

#include "kube/scheduling/world.h"

// Brings a unit's job in line with its objects, and its objects with its job. It may be done at any time and
// any number of times, so a restart needs little of its own.
namespace gangway::kube {

// It may erase the unit.
void review(World& world, Unit& unit);
// The core has started its job, and may be in the middle of a pass.
void note_start(World& world, Unit& unit, const Job& job);

// The parts of `review`, by the state of the job.
void review_waiting(World& world, Unit& unit);
void review_running(World& world, Unit& unit);
void review_stopping(World& world, Unit& unit);
// For a job that was ended before it started, by someone else.
void obey_cancellation(World& world, Unit& unit);
void leave_strict_line(World& world, Unit& unit);

}  // namespace gangway::kube
