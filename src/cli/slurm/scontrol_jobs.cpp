// The commands of scontrol that act on jobs, other than `update`.

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "cli/common/job_list.h"
#include "cli/common/terminal.h"
#include "cli/slurm/scontrol_commands.h"
#include "cli/slurm/slurm_errors.h"
#include "os/descriptor.h"

namespace gangway::cli::scontrol {
namespace {

// The texts of the ids in words such as "12,13" and "JobId=14".
std::vector<std::string> listed_jobs(Words words) {
  std::vector<std::string> jobs;
  for (const std::string& word : words) {
    const Setting setting{word};
    const bool labelled = setting.value && Keyword{"jobid", 3}.matches(setting.key);
    for (std::string& job : split_job_list(labelled ? *setting.value : word)) jobs.push_back(std::move(job));
  }
  return jobs;
}

// Returns the words for the last failure.
std::optional<std::string> act_on(Session& session, const std::vector<std::string>& jobs,
                                  const JobAction& action) {
  JobFilter filter;
  std::optional<std::string> last;
  for (const std::string& job : jobs) {
    Result<JobRef> ref = parse_job(job);
    if (ref) {
      filter.jobs.push_back(std::move(*ref));
    } else {
      last = slurm_words(ref.error());
      complain_of_job(session, {job, ref.error()});
    }
  }
  // A filter with no ids would match every job.
  if (filter.jobs.empty()) return last;
  std::optional<std::string> refused = control_jobs(session, std::move(filter), action);
  return refused ? refused : last;
}

void hold_or_release(Session& session, Words words, const JobAction& action) {
  for (const std::string& word : words) {
    const Setting setting{word};
    if (setting.value &&
        (equal_ignoring_case(setting.key, "name") || equal_ignoring_case(setting.key, "jobname"))) {
      control_jobs(session, {.names = {std::string{*setting.value}}, .states = {State::Pending}}, action);
      continue;
    }
    const std::optional<std::string> failure = act_on(session, listed_jobs({&word, 1}), action);
    if (!failure || word.find('_') != std::string::npos) continue;
    session.complain("slurm_suspend error: " + *failure);
  }
}

// Of the listed jobs, the records that hold resources.
std::vector<std::string> incomplete_jobs(Session& session, Words words) {
  JobFilter filter{.states = {State::Running, State::Suspended}};
  for (const std::string& job : listed_jobs(words)) {
    Result<JobRef> ref = parse_job(job);
    if (ref) filter.jobs.push_back(std::move(*ref));
    if (!ref) complain_of_job(session, {job, ref.error()});
  }
  if (filter.jobs.empty()) return {};
  const auto found = fetch_jobs(session.client, wire::ListJobs{.filter = std::move(filter)});
  if (!found) {
    session.complain("slurm_load_jobs error", found.error());
    return {};
  }
  for (const JobId id : found->unknown)
    complain_of_job(session, {std::to_string(number(id)), {Fault::UnknownJob}});
  std::vector<std::string> jobs;
  jobs.reserve(found->jobs.size());
  for (const JobView& view : found->jobs) jobs.push_back(job_label(view.job));
  return jobs;
}

void requeue_jobs(Session& session, Words words, action::Requeue action) {
  bool only_incomplete = false;
  for (; !words.empty(); words = words.subspan(1)) {
    if (equal_ignoring_case(words.front(), "incomplete")) {
      only_incomplete = true;
    } else if (action.hold && contains(split("state=specialexit state=se", ' '), lower_case(words.front()))) {
      print_error("scontrol: warning: Gangway has no SPECIAL_EXIT state, so the jobs are only held");
    } else {
      break;
    }
  }
  if (words.empty()) return session.complain("too few arguments for keyword:requeue");
  act_on(session, only_incomplete ? incomplete_jobs(session, words) : listed_jobs(words), action);
}

// The record of a job or an array task, in any state.
Result<JobView> find_job(Session& session, std::string_view text) {
  const Result<JobRef> ref = parse_job(text);
  if (!ref) return fail(ref.error());
  auto found = session.find_records(*ref);
  if (!found) return fail(found.error());
  if (found->jobs.empty()) return fail(Fault::UnknownJob, fmt::format("there is no job {}", text));
  // A task's own number is also its array's, if it was the last to start.
  const auto own = std::ranges::find(found->jobs, ref->id, [](const JobView& view) { return view.job.id; });
  return std::move(own == found->jobs.end() ? found->jobs.front() : *own);
}

Result<State> await_start(Session& session, JobId id) {
  if (auto sent = session.client.send(wire::WatchJob{.job = id}); !sent) return fail(sent.error());
  while (true) {
    const Result<JobView> view = session.client.receive<JobView>();
    if (!view) return fail(view.error());
    if (view->job.state != State::Pending) return view->job.state;
  }
}

void write_script(Session& session, std::string_view job, std::optional<std::string> path) {
  constexpr std::string_view kLead = "job script retrieval failed";
  const Result<JobView> view = find_job(session, job);
  if (!view) return session.complain(kLead, view.error());
  if (view->job.kind != JobKind::Batch)
    return session.complain(fmt::format("{}: Job script not specified", kLead));
  const auto texts = session.client.call(wire::FetchTexts{.job = view->job.id});
  if (!texts) return session.complain(kLead, texts.error());
  if (path == "-") return print(texts->script);

  const std::uint64_t id = number(parse_job(job)->id);
  if (!path) path = fmt::format("slurm-{}.sh", id);
  const os::Descriptor file{::open(path->c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
  if (!file || !os::write_all(file.get(), texts->script)) {
    return session.complain(
        os::system_failure(fmt::format("failed to {} file `{}`", file ? "write" : "open", *path))
            .value()
            .text());
  }
  session.note(fmt::format("batch script for job {} written to {}", id, *path));
}

// Slurm's words for an ended job, and for another's, depend on what was asked of it.
std::string words_for(Session& session, const JobAction& action, const JobFailure& failure) {
  const Fault fault = failure.error.fault;
  if (fault == Fault::CircularDependency) return slurm_words({Fault::BadDependency});
  if (fault == Fault::JobEnded && std::holds_alternative<action::MoveToTop>(action))
    return slurm_words({Fault::JobNotPending});
  if (fault == Fault::NotRequeueable) {
    const Result<JobView> view = find_job(session, failure.job);
    if (view && view->job.kind != JobKind::Batch) return "Only batch jobs are accepted or processed";
  }
  const bool is_change = std::holds_alternative<action::Hold>(action) ||
                         std::holds_alternative<action::Release>(action) ||
                         std::holds_alternative<action::Update>(action);
  if (is_change && fault == Fault::JobEnded) return "Job has already finished";
  if (is_change && fault == Fault::Denied) {
    const Result<JobView> view = find_job(session, failure.job);
    if (view && view->job.user->uid != ::geteuid()) return std::string{kNotYours};
  }
  return slurm_words(failure.error);
}

void complain_in_words(Session& session, const JobFailure& failure, std::string_view words) {
  std::string job = failure.job;
  if (job.find('_') == std::string::npos) {
    session.complain(fmt::format("{} for job {}", words, job));
  } else {
    std::erase_if(job, [](char c) { return c == '[' || c == ']'; });
    session.complain(fmt::format("{}: {}", job, words));
  }
  if (!session.quiet) advise_on("scontrol", failure.error);
}

}  // namespace

void complain_of_job(Session& session, const JobFailure& failure) {
  complain_in_words(session, failure, slurm_words(failure.error));
}

std::optional<std::string> control_jobs(Session& session, JobFilter filter, const JobAction& action) {
  std::vector<std::string> named;
  named.reserve(filter.jobs.size());
  for (const JobRef& ref : filter.jobs) named.push_back(to_string(ref));
  Result<Controlled> done = session.client.call(ControlJobs{std::move(filter), action});
  if (!done && named.empty()) {
    session.complain("scontrol: error", done.error());
    return slurm_words(done.error());
  }
  if (!done) done = Controlled{.failures = {{join(named, ","), done.error()}}};
  std::optional<std::string> words;
  for (const JobFailure& failure : done->failures) {
    words = words_for(session, action, failure);
    complain_in_words(session, failure, *words);
  }
  return words;
}

void hold(Session& session, Words words) { hold_or_release(session, words, action::Hold{}); }
void hold_as_user(Session& session, Words words) {
  hold_or_release(session, words, action::Hold{.as_user = true});
}
void release(Session& session, Words words) { hold_or_release(session, words, action::Release{}); }
void requeue(Session& session, Words words) { requeue_jobs(session, words, {}); }
void requeue_and_hold(Session& session, Words words) { requeue_jobs(session, words, {.hold = true}); }
void suspend(Session& session, Words words) { act_on(session, listed_jobs(words), action::Suspend{}); }
void resume(Session& session, Words words) { act_on(session, listed_jobs(words), action::Resume{}); }

void move_to_top(Session& session, Words words) {
  // Each goes ahead of all the others, so the first in the list must move last.
  std::vector<std::string> jobs = listed_jobs(words);
  std::ranges::reverse(jobs);
  for (const std::string& job : jobs) {
    const Result<JobView> view = find_job(session, job);
    const bool may_move = view && (::geteuid() == 0 || view->job.user->uid == ::geteuid());
    if (may_move && view->job.state == State::Pending && view->job.holds.any()) {
      complain_in_words(session, {job, {}}, "Job is in held state, pending scheduler release");
    } else {
      act_on(session, {job}, action::MoveToTop{});
    }
  }
}

void wait_for_job(Session& session, Words words) {
  const std::string& job = words.front();
  const Result<State> state = find_job(session, job).and_then([&](const JobView& view) -> Result<State> {
    return view.job.state == State::Pending ? await_start(session, view.job.id) : view.job.state;
  });
  if (!state) {
    session.complain("scontrol: Problem running job " + job);
    advise("scontrol", state.error().text());
  } else if (*state != State::Running && *state != State::Suspended) {
    session.complain(fmt::format("scontrol: Job {} no longer running", job));
  } else if (!session.quiet) {
    print_error("scontrol: Nodes are ready for job " + job);
  }
}

void write(Session& session, Words words) {
  if (Keyword{"config", 6}.matches(words.front())) {
    return session.refuse(
        "Gangway does not support 'write config'; all settings are in gangway.yaml already");
  }
  if (!Keyword{"batch_script", 5}.matches(words.front()))
    return session.complain("invalid write argument:" + words.front());
  if (words.size() < 2) return session.complain("too few arguments for keyword:write");
  write_script(session, words[1], words.size() > 2 ? std::optional{words[2]} : std::nullopt);
}

}  // namespace gangway::cli::scontrol
