#pragma once

#include <string>
#include <vector>

#include "model/enrolment.h"
#include "model/job.h"
#include "model/node.h"
#include "model/node_orders.h"
#include "model/policy.h"
#include "model/step.h"
#include "model/token.h"
#include "model/usage.h"

namespace gangway {

// Rows to write, each whole and as it stands now. A job's row is keyed by (id, attempt).
struct Changes {
  std::vector<Job> jobs;
  std::vector<Step> steps;
  std::vector<Node> nodes;
  std::vector<std::string> removed_nodes;
  JobId next_job{};
  std::vector<UsageRecord> usage;
  std::vector<RunHistory> histories;
  std::optional<Additions> additions;
  // The driver's own.
  std::vector<Enrolment> enrolments;
  std::vector<Token> tokens;
  std::vector<std::string> removed_tokens;

  [[nodiscard]] bool empty() const {
    return jobs.empty() && steps.empty() && nodes.empty() && removed_nodes.empty() && usage.empty() &&
           histories.empty() && !additions && enrolments.empty() && tokens.empty() && removed_tokens.empty();
  }
};

struct Effect {
  std::string node;
  NodeOrder order;
};

// No effect may leave before these changes and all earlier ones are committed. Effects leave in order; one
// for a node that is not connected is dropped, and follows again from the rows when the node reports.
struct Outbox {
  Changes changes;
  std::vector<Effect> effects;
  std::vector<MachineOrder> machine_orders;
};

// When a store was last restored from a backup, and the ids that were skipped then.
struct Restoration {
  Instant at;
  JobId first_skipped{};
  JobId first_new{};
};

// What the core starts from.
struct Snapshot {
  // The latest attempt of each job that has not ended, or ended within Policy::keep_ended.
  std::vector<Job> jobs;
  // The steps that have not ended.
  std::vector<Step> steps;
  std::vector<Node> nodes;
  // One for each id that `fates_needed(jobs)` names.
  std::vector<Fate> fates;
  JobId next_job{1};
  std::vector<UsageRecord> usage;
  std::vector<RunHistory> histories;
  Additions additions;
  std::vector<Enrolment> enrolments;
  Restoration restoration;
  std::vector<Token> tokens;
};

// The arrays that the jobs belong to, and the targets of their unfulfilled dependencies.
std::vector<JobId> fates_needed(const std::vector<Job>& jobs);

}  // namespace gangway
