#pragma once

// How commands name jobs, and choose them by their options.

#include <string>
#include <string_view>
#include <vector>

#include "client/client.h"

namespace gangway::cli {

// Each word may be a list: "12,13_4".
Result<std::vector<JobRef>> parse_job_refs(const std::vector<std::string>& words);
Error no_such_job(const JobRef& ref);

// The latest records of a job, an array or some tasks, however long ago they ended. Never none.
Result<wire::JobPage> find_records(Client& client, const JobRef& ref);

// Each adds a list with commas to the filter. An empty list is refused, since it would choose every job.
Result<> choose_users(JobFilter& filter, std::string_view list);
Result<> choose_name(JobFilter& filter, std::string_view name);
Result<> choose_partitions(JobFilter& filter, std::string_view list);
Result<> choose_states(JobFilter& filter, std::string_view list);
Result<> choose_nodes(JobFilter& filter, std::string_view list);
Result<> choose_caller(JobFilter& filter, std::string_view unused);

// For the option tables of commands whose settings have a `filter`.
template <class Settings, Result<> (*Choose)(JobFilter&, std::string_view)>
Result<> choose(Settings& settings, std::string_view value) {
  return Choose(settings.filter, value);
}

}  // namespace gangway::cli
