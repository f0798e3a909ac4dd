// The commands of scontrol that look at the processes of jobs on this machine.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <map>
#include <set>

#include "base/environment_block.h"
#include "base/text.h"
#include "cli/common/job_list.h"
#include "cli/common/terminal.h"
#include "cli/slurm/scontrol_commands.h"
#include "dialect/slurm/display.h"
#include "dialect/slurm/job_environment.h"
#include "model/names.h"
#include "os/files.h"
#include "os/paths.h"
#include "os/process_files.h"

namespace gangway::cli::scontrol {
namespace {

// A process that a node started, as its environment tells.
struct Task {
  pid_t pid = 0;
  std::uint64_t job = 0;
  std::string step;
  std::string node;
  std::string local_rank;
  std::string rank;
};

// Zero if it is gone.
pid_t parent_of(pid_t pid) {
  const std::vector<std::string> fields = os::process_statistics(pid);
  return fields.size() > 1 ? parse_number<pid_t>(fields[1]).value_or(0) : 0;
}

// The task that the process descends from. One that has been orphaned still has its task's variables.
std::optional<Task> task_of(pid_t pid, std::string_view socket) {
  for (; pid > 1; pid = parent_of(pid)) {
    const std::string block = os::process_file(pid, "environ");
    const auto value = [&](std::string_view name, std::string_view otherwise = {}) {
      return std::string{find_variable(block, name).value_or(otherwise)};
    };
    const auto task = parse_number<pid_t>(value(slurm::kTaskPidVariable));
    const auto job = parse_number<std::uint64_t>(value("SLURM_JOB_ID"));
    if (task && job && value("GANGWAY_SOCKET") == socket) {
      return Task{*task,
                  *job,
                  value("SLURM_STEP_ID", "batch"),
                  value("SLURMD_NODENAME"),
                  value("SLURM_LOCALID"),
                  value("SLURM_PROCID")};
    }
  }
  return std::nullopt;
}

// Only root can read the environments of other users' processes.
std::map<pid_t, Task> job_processes(const Session& session, const std::optional<std::string>& node) {
  std::map<pid_t, Task> processes;
  for (const std::string& name : os::directory_entries("/proc")) {
    const pid_t pid = parse_number<pid_t>(name).value_or(0);
    std::optional<Task> task = task_of(pid, session.client.socket_path());
    if (task && task->node == node.value_or(task->node)) processes.emplace(pid, std::move(*task));
  }
  return processes;
}

std::optional<std::string> word_at(Words words, std::size_t place) {
  return place < words.size() ? std::optional{words[place]} : std::nullopt;
}

void list_distinct(Session& session, Words words, bool with_steps) {
  std::set<std::pair<std::uint64_t, std::string>> found;
  for (const auto& [pid, task] : job_processes(session, word_at(words, 0)))
    found.emplace(task.job, with_steps ? task.step : "");
  if (found.empty()) return session.complain("No job steps exist on this node.");
  print_line(with_steps ? "JOBID    STEPID" : "JOBID");
  for (const auto& [job, step] : found)
    print_line(printable(with_steps ? fmt::format("{:<8} {}", job, step) : std::to_string(job)));
}

}  // namespace

void list_pids(Session& session, Words words) {
  const std::string named = word_at(words, 0).value_or("*");
  const std::optional<std::string> node = word_at(words, 1);
  std::optional<JobRef> ref;
  if (named != "*") {
    Result<JobRef> parsed = parse_job_ref(named);
    if (!parsed || !parsed->indices.empty())
      return session.complain(fmt::format("\"{}\" does not look like a jobid", named));
    ref = std::move(*parsed);
  }
  constexpr std::string_view kRow = "{:<8} {:<8} {:<8} {:<7} {:<8}";
  print_line(fmt::format(kRow, "PID", "JOBID", "STEPID", "LOCALID", "GLOBALID"));
  bool any = false;
  for (const auto& [pid, task] : job_processes(session, node)) {
    if (ref && (task.job != number(ref->id) || (ref->step && task.step != step_id_text(*ref->step))))
      continue;
    const bool is_task = pid == task.pid;
    print_line(printable(fmt::format(kRow, pid, task.job, task.step, is_task ? task.local_rank : "-",
                                     is_task ? task.rank : "-")));
    any = true;
  }
  if (any) return;
  if (!ref) return session.complain("No job steps exist on this node.");
  session.complain(
      ref->step ? fmt::format("StepId={} does not exist on node {}.", named, node.value_or("(null)"))
                : fmt::format("There are no steps for job {} on node {}.", named, node.value_or("(null)")));
}

void list_local_jobs(Session& session, Words words) { list_distinct(session, words, false); }
void list_local_steps(Session& session, Words words) { list_distinct(session, words, true); }

void describe_pid(Session& session, Words words) {
  const std::optional<Task> task =
      task_of(parse_number<pid_t>(words.front()).value_or(0), session.client.socket_path());
  if (!task) return session.complain("Failed to locate job for requested pid");
  const JobId id{task->job};
  const auto found = fetch_jobs(session.client, wire::ListJobs{.filter = {.jobs = {{id}}}});
  if (!found) return session.complain("Failed to get job end time", found.error());
  const auto view = std::ranges::find(found->jobs, id, [](const JobView& each) { return each.job.id; });
  if (view == found->jobs.end()) return session.complain("Failed to locate job for requested pid");

  // Slurm gives a job with no limit a year.
  const Instant limit = limit_reached_at(view->job);
  const Instant end = limit == kNever ? view->job.run->start + std::chrono::days{365} : limit;
  const std::time_t seconds = slurm::epoch_seconds(end);
  std::array<char, 32> text{};
  const char* date = ::ctime_r(&seconds, text.data());
  print(fmt::format("Slurm JobId={} ends at {}", task->job, date == nullptr ? "Unknown\n" : date));
  print_line(fmt::format("Job remaining time is {} seconds",
                         std::max<std::int64_t>(0, seconds - slurm::epoch_seconds(found->now))));
}

}  // namespace gangway::cli::scontrol
