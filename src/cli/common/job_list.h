#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/client.h"
#include "model/job_filter.h"

namespace gangway::cli {

// "12,13_[1,3] 14" gives 12, 13_[1,3] and 14.
std::vector<std::string> split_job_list(std::string_view list);

// Names this record alone, even if it is the task that has its array's number.
JobRef ref_to_record(const Job& job);

// All the pages of a ListJobs or a ListHistory, as one.
Result<wire::JobPage> fetch_jobs(Client& client, wire::Call listing);

}  // namespace gangway::cli
