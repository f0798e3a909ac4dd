#include "cli/native/job_choice.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/host_list.h"
#include "base/spelling.h"
#include "base/text.h"
#include "cli/common/job_list.h"
#include "cli/common/options.h"
#include "dialect/slurm/display.h"

namespace gangway::cli {
namespace {

Result<> add_all(std::vector<std::string>& chosen, std::string_view option,
                 const std::vector<std::string>& more) {
  if (more.empty())
    return fail(at(option, {.problem = "the value is empty", .fix = "give one, or leave the option out"}));
  chosen.insert(chosen.end(), more.begin(), more.end());
  return {};
}

Error unknown_state(std::string_view typed) {
  std::vector<std::string_view> names;
  for (const State state : slurm::all_states()) names.push_back(state_name(state));
  const auto meant = nearest_word(typed, names);
  return {.place = "--state",
          .problem = fmt::format("'{:.80}' is not a state", typed),
          .fix = meant ? fmt::format("did you mean '{}'?", *meant)
                       : "use one of " + join({names.begin(), names.end()}, ", ")};
}

}  // namespace

Result<std::vector<JobRef>> parse_job_refs(const std::vector<std::string>& words) {
  std::vector<JobRef> refs;
  for (const std::string& word : words) {
    std::vector<std::string> ids = split_job_list(word);
    // A blank id is an error: without it, the other conditions alone would choose the jobs.
    if (ids.empty()) ids = {word};
    for (const std::string& id : ids) {
      Result<JobRef> ref = parse_job_ref(id);
      if (!ref) return fail(ref.error());
      refs.push_back(std::move(*ref));
    }
  }
  return refs;
}

Error no_such_job(const JobRef& ref) {
  return {.fault = Fault::UnknownJob,
          .problem = "there is no job " + to_string(ref),
          .fix = "see gangway jobs --all"};
}

Result<wire::JobPage> find_records(Client& client, const JobRef& ref) {
  auto found = fetch_jobs(client, wire::ListHistory{.filter = {.jobs = {{ref.id, ref.indices}}}});
  if (found && found->jobs.empty()) return fail(no_such_job(ref));
  return found;
}

Result<> choose_users(JobFilter& filter, std::string_view list) {
  return add_all(filter.users, "--user", split_list(list));
}

Result<> choose_name(JobFilter& filter, std::string_view name) {
  return add_all(filter.names, "--name", split_list(name, '\0'));
}

Result<> choose_partitions(JobFilter& filter, std::string_view list) {
  return add_all(filter.partitions, "--partition", split_list(list));
}

Result<> choose_states(JobFilter& filter, std::string_view list) {
  for (const std::string_view name : split(list, ',')) {
    const std::optional<State> state = state_named(lower_case(trim(name)));
    if (!state) return fail(unknown_state(name));
    filter.states.push_back(*state);
  }
  return {};
}

Result<> choose_nodes(JobFilter& filter, std::string_view list) {
  const auto names = expand_host_list(list);
  if (!names) return fail(at("--node", names.error()));
  return add_all(filter.nodes, "--node", *names);
}

Result<> choose_caller(JobFilter& filter, std::string_view /*unused*/) {
  filter.users.push_back(std::to_string(::geteuid()));
  return {};
}

}  // namespace gangway::cli
