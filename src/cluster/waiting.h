#pragma once

// What keeps a waiting job out of the scheduler's line: holds, begin times, dependencies and throttles.

#include "cluster/state.h"

namespace gangway::cluster {

// Takes a waiting job out of the line and drops its watches and its timer.
void withdraw(ClusterState& state, Record& record);
// It is settled before the next pass.
void unsettle(ClusterState& state, Record& record);
// Works out where a waiting job stands now, and puts it in the line if only resources are lacking.
void settle(ClusterState& state, Record& record);

// Changes a job and keeps everything that follows from its record in step.
template <class Change>
void change_job(ClusterState& state, Record& record, const Change& change) {
  if (record.job.state == State::Pending) withdraw(state, record);
  state.jobs.edit(record, change);
  if (record.job.state == State::Pending) unsettle(state, record);
}

// For a new job, or a part split from a range.
Record& add_job(ClusterState& state, Job&& job);
// The record of a waiting range's `indices` alone: the range itself if they are all that it has. A single
// index becomes a task.
Record& split_off(ClusterState& state, Record& range, const IndexSet& indices);
// Lets in as many of the array's throttled records as it has room for.
void loosen_throttle(ClusterState& state, JobId array);

void set_timer(ClusterState& state, Record& record, Instant when);
// The last moment at which it could start and still meet its deadline.
Instant latest_start(const Job& job);
// Until when it takes only the nodes that hold its data.
Instant patient_until(const ClusterState& state, const Job& job);
bool is_patient(const ClusterState& state, const Job& job);
// WaitReason::None if the job is in the line.
WaitReason reason_outside_line(const Record& record, Instant now);

}  // namespace gangway::cluster
