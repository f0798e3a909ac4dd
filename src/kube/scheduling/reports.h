#pragma once

#include "kube/scheduling/world.h"

// What kubectl shows: why a job waits, and how groups and queues stand.
namespace gangway::kube {

// Soon after it begins to wait or `has_news`, and then at ever longer intervals.
void report_waiting(World& world, Unit& unit, bool has_news);
// Jobs are being displaced for that one.
void report_claim(World& world, JobId job);
void report_group(World& world, Unit& unit);
void report_queues(World& world);

}  // namespace gangway::kube
