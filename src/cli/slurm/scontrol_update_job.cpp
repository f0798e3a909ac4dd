// `update JobId=...`: which jobs are meant, and what the changes come to for each.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cli/common/job_list.h"
#include "cli/slurm/scontrol_commands.h"
#include "cli/slurm/scontrol_job_keys.h"
#include "cli/slurm/slurm_errors.h"

namespace gangway::cli::scontrol {
namespace {

struct Selection {
  std::optional<std::string> ids;
  std::optional<std::string> name;
  std::vector<std::string> users;
  std::vector<std::string> changes;
};

// Beside an id, JobName= is the new name. Without one, it says which jobs are meant.
Selection read_selection(Words words) {
  const auto is_id = [](const std::string& word) {
    return Setting{word}.value && Keyword{"JobId", 3}.matches(Setting{word}.key);
  };
  const bool by_id = std::ranges::any_of(words, is_id);
  Selection selection;
  for (const std::string& word : words) {
    const auto [key, value] = Setting{word};
    if (is_id(word)) {
      selection.ids = *value;
    } else if (value && Keyword{"UserId", 3}.matches(key)) {
      selection.users = {std::string{*value}};
    } else if (value && !by_id && !selection.name && Keyword{"JobName", 4}.matches(key)) {
      selection.name = *value;
    } else {
      selection.changes.push_back(word);
    }
  }
  return selection;
}

bool check_user(Session& session, const std::vector<std::string>& users) {
  if (users.empty()) return true;
  const auto found = session.client.call(wire::FindUsers{.users = users});
  if (found && found->users.front().uid) return true;
  if (found) session.complain(fmt::format("Invalid UserID: {}\nRequest aborted", users.front()));
  if (!found) session.complain("scontrol: error", found.error());
  return false;
}

std::vector<JobRef> selected_jobs(Session& session, const Selection& selection) {
  std::vector<JobRef> refs;
  if (!selection.name) {
    std::vector<std::string> ids = split_job_list(selection.ids.value_or(""));
    if (ids.empty()) session.refuse("No job ID specified");
    for (const std::string& id : ids) {
      Result<JobRef> ref = parse_job(id);
      if (ref) refs.push_back(std::move(*ref));
      if (!ref) complain_of_job(session, {id, ref.error()});
    }
    return refs;
  }
  const auto found = fetch_jobs(
      session.client, wire::ListJobs{.filter = {.users = selection.users, .names = {*selection.name}}});
  if (!found) {
    session.complain("slurm_load_jobs error", found.error());
    return {};
  }
  if (found->jobs.empty()) session.refuse(fmt::format("No jobs with name '{}'", *selection.name));
  for (const JobView& view : found->jobs) refs.push_back(ref_to_record(view.job));
  return refs;
}

// The changes for one record; empty after a complaint.
std::optional<JobChanges> changes_for(Session& session, const Job& job, const JobUpdate& update,
                                      Instant now) {
  using std::chrono::minutes;
  JobChanges changes = update.changes;
  const Duration limit = job.terms->time_limit;
  if (const Duration cut = -changes.time_limit_change.value_or(Duration{}); cut > limit) {
    session.refuse(fmt::format("TimeLimit decrement larger than current time limit ({} > {})",
                               std::chrono::ceil<minutes>(cut).count(),
                               std::chrono::ceil<minutes>(limit).count()));
    return std::nullopt;
  }
  if (job.state == State::Pending && changes.deadline.value_or(now) < now) {
    session.complain("Invalid time specified for job " + job_label(job));
    return std::nullopt;
  }
  if (update.end && (job.state != State::Running || *update.end < now)) {
    session.complain(fmt::format(
        "{} for job {}", job.state == State::Running ? "Invalid time specified" : "Job is not running",
        job_label(job)));
    return std::nullopt;
  }
  if (changes.min_time > changes.time_limit.value_or(limit)) {
    session.complain("Invalid time-min specification (exceeds job's time or other limits) for job " +
                     job_label(job));
    return std::nullopt;
  }
  if (update.end) changes.time_limit = *update.end - job.run->start - job.run->suspended_for;
  if (update.shape_edits.empty()) return changes;
  changes.groups = job.request->groups;
  for (const auto& edit : update.shape_edits) edit(changes.groups.front());
  return changes;
}

void update_each_record(Session& session, const JobRef& ref, const JobUpdate& update) {
  const auto found = fetch_jobs(session.client, wire::ListJobs{.filter = {.jobs = {ref}}});
  if (!found) return session.complain("slurm_load_jobs error", found.error());
  if (found->jobs.empty()) {
    // The controller knows whether the job has ended or never was.
    control_jobs(session, {.jobs = {ref}}, action::Update{update.changes});
    return;
  }
  // Records that come to the same changes share a call.
  std::map<std::pair<std::vector<Group>, std::optional<Duration>>, std::pair<JobFilter, JobChanges>> calls;
  for (const JobView& view : found->jobs) {
    std::optional<JobChanges> changes = changes_for(session, view.job, update, found->now);
    if (!changes) continue;
    auto& [filter, shared] = calls[{changes->groups, changes->time_limit}];
    filter.jobs.push_back(ref_to_record(narrowed_to({ref}, view.job)));
    shared = std::move(*changes);
  }
  for (auto& [alike, call] : calls) control_jobs(session, std::move(call.first), action::Update{call.second});
}

Result<> read_changes(Session& session, const Selection& selection, JobUpdate& update) {
  for (const std::string& word : selection.changes) {
    if (auto read = read_job_change(session, word, update); !read) return read;
  }
  return {};
}

}  // namespace

void update_job(Session& session, Words words) {
  const Selection selection = read_selection(words);
  JobUpdate update;
  const Result<> read = read_changes(session, selection, update);
  if ((!read && read.error().problem.empty()) || !check_user(session, selection.users)) return;
  if (selection.changes.empty()) return session.complain("No changes specified");

  std::vector<JobRef> refs = selected_jobs(session, selection);
  if (refs.empty()) return;
  if (!read) {
    for (const JobRef& ref : refs) complain_of_job(session, {to_string(ref), read.error()});
  } else if (!update.shape_edits.empty() || update.end || update.changes.min_time ||
             update.changes.deadline || update.changes.time_limit_change.value_or(Duration{}) < Duration{}) {
    for (const JobRef& ref : refs) update_each_record(session, ref, update);
  } else {
    control_jobs(session, {.jobs = std::move(refs)}, action::Update{update.changes});
  }
}

}  // namespace gangway::cli::scontrol
