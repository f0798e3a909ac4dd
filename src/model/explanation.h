#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/commands.h"

// What `gangway why` says.
namespace gangway {

// Nodes that fail a job for the same reason.
struct NodeVerdict {
  // A host list.
  std::string nodes;
  std::uint32_t count = 0;
  // A stable code: "cpus", "memory", "devices", "not_alone", "down", "constraint", "excluded", "reservation",
  // "kept_for_job", "kept_for_partition", "neighbours", "off", "starting" or "fits".
  std::string code;
  // "too few free CPUs: it needs 8, and the most is 2".
  std::string text;
};

// A change with which the job would start now.
struct Advice {
  // "a limit of 40 minutes or less would fit the gap on n3".
  std::string text;
  // Release it, where this is not set.
  std::optional<JobChanges> changes;
};

struct Explanation {
  Instant now;
  // With its estimate and the parts of its priority.
  JobView view;
  // Whole sentences on what holds it, without times of day, which only the client can put in the user's zone.
  std::string message;
  // The latest start that running jobs' limits allow; set only for a job that has nodes reserved.
  Instant promised_start;
  std::vector<NodeVerdict> nodes;
  // Waiting jobs ahead of it that could use the same nodes, and the first few of them.
  std::uint64_t ahead_count = 0;
  std::vector<Job> ahead;
  std::vector<Advice> advice;
};

}  // namespace gangway
