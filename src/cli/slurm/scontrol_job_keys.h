#pragma once

// The keys of `scontrol update JobId=...`.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/slurm/scontrol_session.h"

namespace gangway::cli::scontrol {

struct JobUpdate {
  JobChanges changes;
  // What depends on the job's present request or start is worked out for each record.
  std::vector<std::function<void(Group&)>> shape_edits;
  std::optional<Instant> end;
};

// A failure with no `problem` has been reported. Any other is to be reported of each job.
Result<> read_job_change(Session& session, const std::string& word, JobUpdate& update);

}  // namespace gangway::cli::scontrol
