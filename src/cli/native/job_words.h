#pragma once

// What the commands that name, choose and describe jobs share.

#include <string>
#include <string_view>
#include <vector>

#include "cli/common/json.h"
#include "cli/common/options.h"
#include "client/client.h"

namespace gangway::cli {

// The error with `place` in front, such as the option whose value was refused.
Error at(std::string_view place, Error error);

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

template <class Settings, bool Settings::* Flag>
Result<> set_flag(Settings& settings, std::string_view /*value*/) {
  settings.*Flag = true;
  return {};
}

// "45s", "3m20s", "2d5h": the two largest units.
std::string length_text(Duration length);
// "17:05" on the day of `now`, else "Tue 2030-01-29 17:05", in the user's zone.
std::string clock_text(Instant moment, Instant now);
// "now", or "in about 40 minutes, at 17:05".
std::string start_text(Instant start, Instant now);
// "512M", "1.5G".
std::string size_text(Bytes size);
// Why a job waits, in a few words.
std::string wait_text(const JobView& view, Instant now);
// "exit code 3", "killed by signal 9", or the cause that was recorded. Empty if the state says it all.
std::string ending_text(const Job& job);

// "2026-01-31T17:00:00.250Z"; null where it is not known.
Json time_json(Instant time);
Json text_or_null(std::string_view text);

}  // namespace gangway::cli
