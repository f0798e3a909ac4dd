#include "cli/slurm/scontrol_session.h"

#include <fmt/core.h>

#include "base/text.h"
#include "cli/common/job_list.h"
#include "cli/common/terminal.h"
#include "cli/slurm/slurm_errors.h"
#include "dialect/slurm/display.h"

namespace gangway::cli::scontrol {

void Session::complain(std::string_view line) {
  failed = true;
  if (!quiet) print_error(line);
}

void Session::complain(std::string_view lead, const Error& error) {
  complain(fmt::format("{}: {}", lead,
                       error.fault == Fault::Denied ? std::string{kNotYours} : slurm_words(error)));
  if (!quiet) advise_on("scontrol", error);
}

void Session::refuse(std::string_view text) { complain(fmt::format("scontrol: error: {}", text)); }

void Session::not_found(std::string_view kind, std::string_view name) {
  failed = true;
  note(fmt::format("{} {} not found", kind, name));
}

void Session::note(std::string_view line) const {
  if (!quiet) print_line(printable(line));
}

std::optional<wire::ClusterInfo> Session::describe_cluster(std::string_view lead, bool with_nodes) {
  Result<wire::ClusterInfo> info = client.call(wire::DescribeCluster{.with_nodes = with_nodes});
  if (info) return std::move(*info);
  complain(lead, info.error());
  return std::nullopt;
}

Result<wire::JobPage> Session::find_records(const JobRef& ref) {
  const JobFilter filter{.jobs = {ref}, .states = slurm::all_states()};
  auto found = fetch_jobs(client, wire::ListJobs{.filter = filter});
  if (!found || !found->jobs.empty() || !found->unknown.empty()) return found;
  return fetch_jobs(client, wire::ListHistory{.filter = filter});
}

bool Keyword::matches(std::string_view typed) const {
  return typed.size() >= shortest && equal_ignoring_case(typed, word.substr(0, typed.size()));
}

Setting::Setting(std::string_view word) : key{word.substr(0, word.find('='))} {
  if (key.size() < word.size()) value = word.substr(key.size() + 1);
}

Result<JobRef> parse_job(std::string_view text) {
  Result<JobRef> ref = parse_job_ref(text);
  if (!ref) return fail(Fault::UnknownJob, ref.error().problem, ref.error().fix);
  if (ref->step) return fail(Fault::UnknownJob, fmt::format("'{}' is a step", text), "name its job");
  return ref;
}

}  // namespace gangway::cli::scontrol
