#pragma once

#include <string>
#include <vector>

#include "client/client.h"

namespace gangway::cli::map {

struct FoundMap {
  // "12", or "12.0" for one that ran inside job 12.
  std::string label;
  std::string record;
  Job job;
};

// The job itself if it is a map; otherwise its steps that are, or the step that `ref` names. `job` is a
// record that `ref` names.
Result<std::vector<FoundMap>> maps_in(Client& client, const JobRef& ref, const Job& job);

// One of the records that `ref` names, however many there are. A retry runs as its caller, and a map's
// record is private, so the job must be the caller's own.
Result<Job> find_own_job(Client& client, const JobRef& ref);

// The one job that the operands name.
Result<JobRef> one_job_in(const std::vector<std::string>& operands);

}  // namespace gangway::cli::map
