#pragma once

// How many of a map's tasks run at once, and where.

#include <vector>

#include "client/client.h"

namespace gangway::cli::map {

// `spec` with room for so many tasks.
JobSpec sized(JobSpec spec, std::uint32_t tasks);

// The most tasks within `wanted` that need not wait longer than the fewest would. Where the cluster could
// never run the fewest, the most that it could.
Result<std::uint32_t> choose_size(Client& client, const JobSpec& spec, CountRange wanted);
// Whether a job with so many would start now.
bool would_start_now(Client& client, const JobSpec& spec, std::uint32_t tasks);

// For each node, as many as fit there, and no more than `most` in all unless that is zero. With
// `may_share_cpus`, `most` is reached even where the CPUs are too few.
Result<std::vector<std::uint32_t>> deal_slots(const std::vector<Slot>& nodes, const Resources& per_task,
                                              std::uint32_t most, bool may_share_cpus);

}  // namespace gangway::cli::map
