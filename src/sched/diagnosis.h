#pragma once

// Why jobs wait. It runs the code that a pass runs, so the two cannot disagree.

#include <optional>
#include <string>
#include <vector>

#include "model/explanation.h"
#include "model/usage.h"
#include "sched/job_classes.h"

namespace gangway::sched {

struct Situation;

// For a job in the line: its reason, its priority and, if it has nodes reserved, when and where.
void diagnose(Situation& state, Ticket ticket, JobView& view, bool with_parts);
// For a waiting job outside the line: what it would have on entering.
std::uint32_t priority_on_entering(Situation& state, const Job& job);

struct Findings {
  // Of the partition in which it stands best.
  std::string partition;
  // For WaitReason::Unsatisfiable.
  Error why_not;
  // The reservation that it waits for or would run into, and when that begins.
  std::string reservation;
  Instant reservation_start;
  bool never_has_gap = false;
  bool stays_in_one_set = false;
  // For WaitReason::Pool.
  PoolCount pool_wanted;
  std::int64_t pool_free = 0;
  // For WaitReason::Preempting.
  std::vector<JobId> victims;
  std::vector<NodeVerdict> nodes;
  std::uint64_t ahead_count = 0;
  std::vector<Job> ahead;
  // Nodes that it could use, on which devices of a kind that it asks for are withheld.
  std::vector<std::string> withholding;
};
Findings investigate(Situation& state, Ticket ticket);

// The nodes on which the job would start now, beside the jobs that have nodes reserved. It may be a changed
// copy of one in the line.
std::optional<std::vector<std::string>> nodes_free_for(Situation& state, const Job& job, bool is_patient);
// Where it would go if all nodes were idle. It must have passed `Scheduler::check` for its first partition.
std::vector<Slot> slots_when_idle(Situation& state, const Job& job);

std::vector<PoolCount> pools_in_use(const Situation& state);
// What is taken of a node; nothing if the scheduler does not know it.
Resources allocated_on(const Situation& state, const std::string& node);
// Depth first: an account, its users, then the accounts in it, each by name.
std::vector<Share> list_shares(Situation& state);

}  // namespace gangway::sched
