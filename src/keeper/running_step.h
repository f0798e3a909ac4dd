#pragma once

#include <sys/resource.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "keeper/enclosures.h"
#include "keeper/event_loop.h"
#include "keeper/processes.h"
#include "keeper/spawner.h"
#include "keeper/step_clock.h"
#include "keeper/step_streams.h"
#include "keeper/usage_guard.h"

namespace gangway::keeper {

class RunningStep;

// What a keeper's steps share.
struct Workshop {
  EventLoop loop;
  Processes processes;
  Spawner spawner;
  // Whose each forked process is, until it is reaped.
  std::unordered_map<pid_t, RunningStep*> children;
  // Steps to ask `is_over` at the end of this turn.
  std::set<StepKey> maybe_over;
  // For the agent, at the end of this turn.
  std::vector<wire::Unkillable> unkillable;
  UsageGuard::All guards;
};

// A step's processes on this node, from the fork until the last is gone.
class RunningStep {
 public:
  // Starts the tasks. `streams` is null for a step with no client, and `enclosure` for one that belongs to no
  // job's; both outlive this. The tasks of one that `is_held` run nothing until `release`.
  RunningStep(Workshop& shop, wire::KeeperLaunch launch, Mark mark, StepStreams* streams,
              Enclosure* enclosure, bool is_held);

  // Lets tasks run that were waiting for the client.
  void open_gate();
  void release();
  // A process of the step that is no task: it runs as the user, and is killed when the tasks have ended.
  Result<> start_companion(std::vector<std::string> command, std::string environment, const TaskEnds& ends);
  void signal(int number, bool whole_tree);
  void adjust(const AdjustStep& order);
  // The first cause stands. A later call can only bring the SIGKILL nearer.
  void stop(StopCause cause, Duration longest_grace = kUnlimited);

  void child_failed(const Spawner::Failure& failure);
  // A task, an epilog, or another of its processes that had lost its parent.
  void child_ended(pid_t pid, int status, const rusage& usage);
  // Once the tasks have ended, this also kills what they left behind.
  bool is_over();

  void count_gpu_use(const wire::GpuSamples& samples);
  // So far.
  Usage usage();
  // `uid` is whom the socket names.
  [[nodiscard]] bool admits(std::uint32_t uid, const wire::stream::Attach& attach) const;

  [[nodiscard]] bool is_enclosed() const { return enclosure_ != nullptr; }
  [[nodiscard]] bool has_gpus() const { return !launch_.gpus.empty(); }
  [[nodiscard]] Mark mark() const { return mark_; }
  [[nodiscard]] const StepExited& exit() const { return exit_; }
  [[nodiscard]] const std::string& spooled_script() const { return launch_.spooled_script; }

 private:
  void start_tasks();
  Result<pid_t> start_task(const wire::TaskLaunch& task);
  void task_ended(std::uint32_t rank, ExitStatus status);
  void start_epilog(std::uint32_t rank, pid_t task);
  void epilog_failed(std::uint32_t rank, const std::string& cause);
  void suspend();
  Usage sample();
  bool start_last_command();
  void write_notice(StopCause cause);
  void tell_user(const std::string& text);
  [[nodiscard]] JobCgroup* cgroup() const {
    return enclosure_ != nullptr ? enclosure_->cgroup.get() : nullptr;
  }
  [[nodiscard]] std::vector<pid_t> strays() const;
  void settle_memory();
  [[nodiscard]] std::uint64_t kills_to_answer_for(std::uint64_t kills) const;
  void expect_deaths();
  void raise_alarm();
  void terminate();
  void kill();

  Workshop& shop_;
  wire::KeeperLaunch launch_;
  Mark mark_;
  StepStreams* streams_;
  Enclosure* enclosure_;
  StepExited exit_;
  // The rank of each task that has not been reaped.
  std::map<pid_t, std::uint32_t> tasks_;
  // Likewise.
  std::map<pid_t, std::uint32_t> epilogs_;
  std::optional<Pipe> gate_;
  bool is_held_;
  pid_t first_pid_ = 0;
  Duration started_;
  std::optional<pid_t> notice_writer_;
  std::optional<pid_t> last_command_;
  UsageGuard::Breach breach_;
  bool is_suspended_ = false;
  bool was_terminated_ = false;
  bool is_memory_settled_ = false;
  // Of its enclosure, as it began.
  std::uint64_t kills_before_ = 0;
  std::uint64_t place_among_steps_ = 0;
  bool began_in_company_ = false;
  Duration between_looks_{};
  // Until this monotonic time a stopped step's processes may end by themselves.
  std::optional<Duration> grace_ends_;
  StepClock clock_;
  UsageGuard guard_;
  Alarm terminate_;
  Alarm kill_;
  Alarm kill_epilogs_;
  Alarm freeze_;
  Alarm look_again_;
  Alarm unkillable_;
};

}  // namespace gangway::keeper
