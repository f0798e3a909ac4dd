#pragma once

// A job runs under its submitter's soft limits (ulimit), or those of them that --propagate names.
// That on locked memory goes only by name, since a login's is too low for MPI.

#include <cstdint>
#include <functional>
#include <vector>

#include "base/result.h"
#include "model/program.h"

namespace gangway::slurm {

struct SoftLimit {
  // As setrlimit numbers them.
  std::uint32_t resource = 0;
  std::uint64_t value = 0;
};

// Adds the limits that the record's "propagate" entry names; without one, or with an empty one, all.
Result<> record_limits(DialectRecord& record, const std::function<std::uint64_t(int resource)>& soft_limit);
std::vector<SoftLimit> recorded_limits(const DialectRecord& record);

}  // namespace gangway::slurm
