#include "controller/notices.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/environment_block.h"
#include "base/host_list.h"
#include "base/text.h"
#include "base/utf8.h"
#include "dialect/slurm/display.h"
#include "model/efficiency.h"
#include "model/mail.h"
#include "model/period.h"
#include "report/failure_tally.h"

namespace gangway::controller {
namespace {

constexpr std::size_t kMostAddresses = 10;
constexpr std::size_t kLongestName = 200;
constexpr std::size_t kLongestValue = 4096;

// One line, cut between characters.
std::string line_of(std::string_view text, std::size_t most = kLongestValue) {
  while (most > 0 && most < text.size() && continues_character(text[most])) --most;
  std::string line{text.substr(0, most)};
  std::ranges::replace_if(line, [](unsigned char byte) { return byte < 0x20U || byte == 0x7FU; }, '?');
  return line;
}

std::string_view event_name(Occasion occasion) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"begin", "end", "fail", "requeue", "time_limit", "near_limit", "invalid_dependency"});
  return kNames.at(number(occasion));
}

// In Slurm's words, which people's mail filters match on.
std::string mail_type(const Notice& notice) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"Began", "Ended", "Failed", "Requeued", "Reached time limit", "", "Invalid dependency"});
  return notice.occasion == Occasion::NearLimit ? fmt::format("Reached {}% of time limit", notice.percentage)
                                                : std::string{kWords.at(number(notice.occasion))};
}

bool tells_of_end(const Notice& notice) {
  return notice.occasion != Occasion::Begin && has_ended(notice.job.state);
}

State state_told(const Notice& notice) {
  if (notice.occasion == Occasion::Begin) return State::Running;
  if (!notice.array || !tells_of_end(notice)) return notice.job.state;
  return notice.array->failed == 0 ? State::Completed : State::Failed;
}

std::string subject_of(const Notice& notice) {
  const Job& job = notice.job;
  const bool is_pbs = job.program->dialect == Dialect::Pbs;
  const std::string id =
      notice.array         ? fmt::format("Array Summary Job_id={0}_* ({0})", number(job.array->array))
      : job.array.is_set() ? fmt::format("Array Task Job_id={} ({})", job_label(job), number(job.id))
                           : fmt::format("Job_id={}", number(job.id));
  std::string subject = fmt::format("{} {} Name={} {}", is_pbs ? "PBS" : "Slurm", id,
                                    line_of(job.name, kLongestName), mail_type(notice));
  if (notice.array) {
    if (!tells_of_end(notice)) return subject;
    return subject + (notice.array->failed == 0                 ? ", COMPLETED"
                      : notice.array->failed < job.array->count ? ", Mixed"
                                                                : ", FAILED");
  }
  if (notice.occasion == Occasion::Begin)
    return subject + ", Queued time " +
           slurm::duration_text(std::max(Duration{}, job.run->start - job.submitted));
  if (notice.occasion == Occasion::InvalidDependency) return subject;
  subject += ", Run time " + slurm::duration_text(run_time(job, notice.at));
  if (notice.occasion != Occasion::End && notice.occasion != Occasion::Fail) return subject;
  return fmt::format("{}, {}, ExitCode {}", subject, slurm::state_text(job.state),
                     job.outcome->exit.shell_code());
}

// No line begins with users' text, which some mail programs would take for a command after a tilde.
std::string body_of(const Notice& notice, const NoticeSite& site) {
  const Job& job = notice.job;
  std::string body;
  const auto add = [&](std::string_view label, std::string_view text) {
    if (!text.empty()) body += fmt::format("{:<11}{}\n", label, line_of(text, 900));
  };
  const std::string id = notice.array ? std::to_string(number(job.array->array)) : job_label(job);
  add("Job:", id);
  add("Name:", job.name);
  add("Cluster:", site.cluster_name);
  add("Directory:", job.program->work_dir);
  if (notice.array) {
    add("Tasks:", std::to_string(job.array->count));
    if (tells_of_end(notice) && notice.array->failed > 0)
      add("Failed:", fmt::format("{}, with any that were cancelled; see `gangway failures {}`",
                                 notice.array->failed, id));
    return body;
  }
  add("State:", state_name(state_told(notice)));
  if (job.run.is_set()) {
    add("Nodes:", fold_host_list(node_names(job.run->slots)));
    add("Started:", wall_clock_text(job.run->start, site.zone));
  }
  if (!tells_of_end(notice)) return body;
  add("Ended:", wall_clock_text(job.outcome->end, site.zone));
  if (job.state != State::Completed) add("Cause:", report::cause_of(*job.outcome));
  add("Detail:", job.outcome->detail);
  if (!job.run.is_set() || job.kind == JobKind::Pods) return body;
  for (const Suggestion& suggestion : suggestions_for(efficiency_of(job)))
    add("Try:", fmt::format("{} ({})", suggestion.option, suggestion.why));
  return body;
}

Variables facts_of(const Notice& notice, const NoticeSite& site) {
  const Job& job = notice.job;
  Variables facts;
  const auto set = [&](std::string_view name, std::string_view text) { facts.set(name, line_of(text)); };
  set("GANGWAY_EVENT", event_name(notice.occasion));
  set("GANGWAY_CLUSTER", site.cluster_name);
  set("GANGWAY_JOB", notice.array ? std::to_string(number(job.array->array)) : job_label(job));
  set("GANGWAY_JOB_NAME", job.name);
  set("GANGWAY_JOB_USER", job.user->name);
  set("GANGWAY_JOB_ACCOUNT", job.terms->account);
  set("GANGWAY_JOB_COMMENT", job.program->comment);
  set("GANGWAY_JOB_STATE", state_name(state_told(notice)));
  set("GANGWAY_JOB_PARTITION", job.run->partition);
  set("GANGWAY_JOB_NODES", fold_host_list(node_names(job.run->slots)));
  facts.set("GANGWAY_JOB_ATTEMPT", job.attempt);
  if (tells_of_end(notice) && !notice.array) {
    facts.set("GANGWAY_JOB_EXIT_CODE", job.outcome->exit.shell_code());
    facts.set("GANGWAY_JOB_RUN_SECONDS", run_time(job, notice.at) / std::chrono::seconds{1});
    set("GANGWAY_JOB_CAUSE", report::cause_of(*job.outcome));
    set("GANGWAY_JOB_DETAIL", job.outcome->detail);
  }
  return facts;
}

}  // namespace

SiteCall hook_call(const Notice& notice, const NoticeSite& site) {
  return {.command = {site.programs.hook, std::string{event_name(notice.occasion)}, job_label(notice.job)},
          .environment = facts_of(notice, site).over(site.environment)};
}

std::vector<SiteCall> mail_calls(const Notice& notice, const NoticeSite& site) {
  const Job& job = notice.job;
  Variables facts = facts_of(notice, site);
  facts.set("SLURM_CLUSTER_NAME", site.cluster_name);
  for (const char* name : {"SLURM_JOB_ID", "SLURM_JOBID"})
    facts.set(name, number(notice.array ? job.array->array : job.id));
  facts.set("SLURM_JOB_NAME", line_of(job.name));
  facts.set("SLURM_JOB_USER", line_of(job.user->name));
  facts.set("SLURM_JOB_STATE", slurm::state_text(state_told(notice)));
  facts.set("SLURM_JOB_MAIL_TYPE", mail_type(notice));

  std::vector<std::string> addresses = mail_addresses(*job.program);
  if (addresses.empty()) addresses = {job.user->name};
  addresses.resize(std::min(addresses.size(), kMostAddresses));
  std::vector<SiteCall> calls;
  for (std::string& address : addresses) {
    if (!contains(address, '@') && !site.programs.mail_domain.empty())
      address += '@' + site.programs.mail_domain;
    if (!is_plain_address(address)) continue;
    calls.push_back({.command = {site.programs.mail_command, "-s", subject_of(notice), std::move(address)},
                     .environment = facts.over(site.environment),
                     .input = body_of(notice, site)});
  }
  return calls;
}

}  // namespace gangway::controller
