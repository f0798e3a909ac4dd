#include "keeper/running_step.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <ctime>

#include "base/environment_block.h"
#include "keeper/file_servers.h"
#include "keeper/live_usage.h"
#include "os/clock.h"
#include "os/process.h"

namespace gangway::keeper {
namespace {

using Kind = wire::TaskStream::Kind;

// The notice should come before what the job prints as it dies, but its file system may hang.
constexpr Duration kTimeForNotice{250};
// For the last one, after which nothing else is waited for.
constexpr Duration kTimeForLastNotice = std::chrono::seconds{5};
constexpr Duration kLeastBetweenLooks{2};
constexpr Duration kMostBetweenLooks{250};
constexpr Duration kTimeToPrepareForSuspension = std::chrono::seconds{2};
// For the epilog of a task that was stopped, which may begin after the grace period.
constexpr Duration kTimeForLateEpilog = std::chrono::seconds{10};
constexpr Duration kTimeForLastCommand = std::chrono::minutes{10};
constexpr Duration kLeastTimeToDie = std::chrono::seconds{5};
constexpr Duration kMostTimeToDie = std::chrono::minutes{1};
constexpr std::uint64_t kMostPidsNamed = 10;
constexpr std::uint64_t kBlockBytes = 512;

Duration duration_of(const timeval& time) {
  return std::chrono::round<Duration>(std::chrono::seconds{time.tv_sec} +
                                      std::chrono::microseconds{time.tv_usec});
}

Usage usage_from(const rusage& usage) {
  return {.user_cpu = duration_of(usage.ru_utime),
          .system_cpu = duration_of(usage.ru_stime),
          .peak_memory = {static_cast<std::uint64_t>(usage.ru_maxrss) << 10U},
          .read = {static_cast<std::uint64_t>(usage.ru_inblock) * kBlockBytes},
          .written = {static_cast<std::uint64_t>(usage.ru_oublock) * kBlockBytes}};
}

std::string local_time() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%T", ::localtime_r(&now, &parts))};
}

bool writes_files(const wire::TaskLaunch& task) {
  return task.output.kind == Kind::File || task.error.kind == Kind::File;
}

}  // namespace

RunningStep::RunningStep(Workshop& shop, wire::KeeperLaunch launch, Mark mark, StepStreams* streams,
                         Enclosure* enclosure, bool is_held)
    : shop_{shop},
      launch_{std::move(launch)},
      mark_{mark},
      streams_{streams},
      enclosure_{enclosure},
      exit_{.key = launch_.key},
      is_held_{is_held},
      started_{os::monotonic_now()},
      clock_{
          shop.loop, launch_.limits,
          [this] { signal(static_cast<int>(launch_.limits.warning_signal), launch_.limits.warn_whole_tree); },
          [this](StopCause cause) { stop(cause); }},
      guard_{shop.loop,
             shop.guards,
             launch_.key.job,
             launch_.limits,
             [this] { return sample(); },
             [this](const UsageGuard::Breach& breach) {
               breach_ = breach;
               stop(breach.cause);
             }},
      terminate_{shop.loop},
      kill_{shop.loop},
      kill_epilogs_{shop.loop},
      freeze_{shop.loop},
      look_again_{shop.loop},
      unkillable_{shop.loop} {
  if (cgroup() != nullptr) {
    place_among_steps_ = enclosure_->steps_ever;
    began_in_company_ = enclosure_->task_steps > 1;
    if (place_among_steps_ > 1) kills_before_ = cgroup()->memory().kills;
  }
  start_tasks();
  if (launch_.key.step == kBatchStep) exit_.usage.session = static_cast<std::uint32_t>(first_pid_);
  // It is for tasks, and all that starts later is an epilog.
  launch_.task_prologs.clear();
  // The larger the keeper, the slower each fork.
  if (launch_.task_epilog.empty()) {
    std::string{}.swap(launch_.environment);
    launch_.command.clear();
    launch_.tasks.resize(1);
  }
  if (tasks_.empty()) shop_.maybe_over.insert(launch_.key);
}

void RunningStep::start_tasks() {
  // Tasks may share a file, and none may write to it before the last has emptied it.
  const bool may_share = std::ranges::count_if(launch_.tasks, writes_files) > 1 && !launch_.append;
  if (may_share || launch_.waits_for_client || is_held_) {
    if (Result<Pipe> made = Pipe::make()) gate_ = std::move(*made);
  }
  std::string refusal = launch_.refusal;
  for (const wire::TaskLaunch& task : launch_.tasks) {
    if (refusal.empty()) {
      const Result<pid_t> pid = start_task(task);
      if (pid) continue;
      refusal = pid.error().text();
    }
    if (exit_.start_error.empty() && streams_ != nullptr)
      streams_->say(task.rank, launch_.error_prefix + refusal + '\n');
    exit_.start_error = refusal;
    task_ended(task.rank, {.code = 1});
  }
  shop_.processes.look_again();
  // Part of a step could only wait for the rest.
  if (!refusal.empty() && !tasks_.empty()) kill();
  if (!launch_.waits_for_client) open_gate();
}

void RunningStep::open_gate() {
  launch_.waits_for_client = false;
  if (!is_held_) gate_.reset();
}

void RunningStep::release() {
  is_held_ = false;
  if (!launch_.waits_for_client) gate_.reset();
}

Result<pid_t> RunningStep::start_task(const wire::TaskLaunch& task) {
  const Result<TaskEnds> ends = streams_ != nullptr ? streams_->open_task(launch_, task) : TaskEnds{};
  if (!ends) return fail(ends.error());
  Result<pid_t> pid =
      shop_.spawner.start_task(launch_, task, mark_, cgroup(), *ends, gate_ ? &*gate_ : nullptr);
  if (!pid) return pid;
  if (first_pid_ == 0) first_pid_ = *pid;
  tasks_.emplace(*pid, task.rank);
  shop_.children.emplace(*pid, this);
  return pid;
}

Result<> RunningStep::start_companion(std::vector<std::string> command, std::string environment,
                                      const TaskEnds& ends) {
  using enum wire::TaskStream::Kind;
  const auto stream = [&](int number) { return wire::TaskStream{.kind = ends[number] ? Pipe : Null}; };
  const wire::KeeperLaunch launch{.key = launch_.key,
                                  .user = launch_.user,
                                  .command = std::move(command),
                                  .environment = std::move(environment),
                                  .work_dir = "/",
                                  .error_prefix = launch_.error_prefix};
  const wire::TaskLaunch task{.input = stream(0), .output = stream(1), .error = stream(2)};
  return shop_.spawner.start_task(launch, task, mark_, cgroup(), ends, nullptr).map([this](pid_t pid) {
    shop_.children.emplace(pid, this);
    shop_.processes.look_again();
  });
}

void RunningStep::signal(int number, bool whole_tree) {
  // A group gets a signal all at once, so a shell cannot see its child die and start the next.
  for (const auto& [pid, rank] : tasks_) {
    if (!whole_tree || ::kill(-pid, number) != 0) ::kill(pid, number);
  }
  if (!whole_tree) return;
  for (const std::vector<pid_t>& others : {shop_.processes.marked(mark_), strays()}) {
    for (const pid_t pid : others) {
      if (tasks_.contains(pid) || tasks_.contains(::getpgid(pid))) continue;
      if (number == SIGKILL || !serves_container_files(pid)) ::kill(pid, number);
    }
  }
}

// The job's processes that have shed their marks. They count as the script's, or as the only step's.
std::vector<pid_t> RunningStep::strays() const {
  if (cgroup() == nullptr || (enclosure_->steps > 1 && launch_.key.step != kBatchStep)) return {};
  std::vector<pid_t> pids = cgroup()->processes();
  std::erase_if(pids, [&](pid_t pid) {
    const std::optional<Mark> mark = mark_of(pid);
    return mark && (mark == mark_ || mark == enclosure_->login_mark || enclosure_->steps > 1);
  });
  return pids;
}

void RunningStep::adjust(const AdjustStep& order) {
  if (grace_ends_) return;
  const bool suspended = order.suspended;
  clock_.adjust(order.time_left, suspended);
  guard_.adjust(order.cpu_time, order.cpu_time_used);
  if (suspended == std::exchange(is_suspended_, suspended)) return;
  freeze_.cancel();
  if (suspended) {
    suspend();
  } else {
    signal(SIGCONT, true);
  }
}

// Programs catch SIGTSTP to pass it on or to return a licence. Only then is it worth waiting for them.
void RunningStep::suspend() {
  const bool any_prepares =
      std::ranges::any_of(shop_.processes.marked(mark_), [](pid_t pid) { return catches(pid, SIGTSTP); });
  signal(any_prepares ? SIGTSTP : SIGSTOP, true);
  // Also for a process that was forked while the others were being stopped.
  freeze_.after(kTimeToPrepareForSuspension, [this] { signal(SIGSTOP, true); });
}

void RunningStep::stop(StopCause cause, Duration longest_grace) {
  const bool is_first = !grace_ends_;
  if ((is_first && tasks_.empty() && epilogs_.empty()) || is_memory_settled_) return;
  const Duration grace = std::min(longest_grace, launch_.limits.kill_grace);
  const Duration now = os::monotonic_now();
  const Duration ends = grace >= kUnlimited - now ? kUnlimited : now + grace;
  if (grace_ends_ && *grace_ends_ <= ends) return;
  grace_ends_ = ends;
  if (is_first) {
    exit_.stopped_for = cause;
    clock_.stop();
    freeze_.cancel();
    if (streams_ != nullptr) streams_->stopping(cause, grace);
    write_notice(cause);
  }
  if (is_first && notice_writer_) {
    terminate_.after(kTimeForNotice, [this] { terminate(); });
  } else {
    terminate();
  }
}

void RunningStep::write_notice(StopCause cause) {
  const wire::StopNotice& notice = launch_.notice;
  if (cause == StopCause::JobTimeLimit && !notice.at_time_limit.empty()) {
    const auto seconds =
        static_cast<std::uint64_t>(std::chrono::round<std::chrono::seconds>(clock_.time_run()).count());
    // It has begun the first second past its limit.
    return tell_user(
        filled_in(filled_in(notice.at_time_limit, wire::kRunBlank, seconds + 1), wire::kLimitBlank, seconds));
  }
  if (cause == breach_.cause) {
    const std::string& text =
        cause == StopCause::CpuTimeLimit ? notice.at_cpu_time_limit : notice.at_address_space_limit;
    if (text.empty()) return;
    return tell_user(
        filled_in(filled_in(text, wire::kUsedBlank, breach_.used), wire::kAllowedBlank, breach_.allowed));
  }
  if (notice.opening.empty() || number(cause) >= notice.closings.size()) return;
  tell_user(notice.opening + local_time() + notice.closings[number(cause)]);
}

void RunningStep::tell_user(const std::string& text) {
  const wire::TaskLaunch& first = launch_.tasks.front();
  if (first.error.kind == Kind::File) {
    notice_writer_ = Spawner::append_as(launch_.user, mark_, first.error.path, text);
    if (notice_writer_) shop_.children.emplace(*notice_writer_, this);
  } else if (first.error.kind != Kind::Null && streams_ != nullptr) {
    streams_->say(first.rank, text);
  }
}

void RunningStep::terminate() {
  terminate_.cancel();
  const Duration grace = grace_ends_.value_or(Duration{}) - os::monotonic_now();
  if (grace <= Duration{}) {
    kill();
    return;
  }
  if (!std::exchange(was_terminated_, true)) {
    signal(SIGCONT, true);
    signal(SIGTERM, true);
  }
  kill_.after(grace, [this] { kill(); });
}

void RunningStep::kill() {
  grace_ends_ = Duration{};
  signal(SIGKILL, true);
  expect_deaths();
  shop_.maybe_over.insert(launch_.key);
}

void RunningStep::child_failed(const Spawner::Failure& failure) {
  if (failure.pid == last_command_) return;
  if (const auto epilog = epilogs_.find(failure.pid); epilog != epilogs_.end())
    return epilog_failed(epilog->second, failure.cause);
  if (exit_.start_error.empty()) exit_.start_error = failure.cause;
  const auto task = tasks_.find(failure.pid);
  if (task != tasks_.end() && !failure.has_told_user && streams_ != nullptr)
    streams_->say(task->second, launch_.error_prefix + failure.cause + '\n');
}

void RunningStep::start_epilog(std::uint32_t rank, pid_t task) {
  wire::TaskLaunch epilog{
      .rank = rank,
      .command = launch_.task_epilog,
      .environment = std::ranges::find(launch_.tasks, rank, &wire::TaskLaunch::rank)->environment};
  // It is told its task's process id, not its own.
  const std::string pid_variable = std::exchange(launch_.pid_variable, {});
  Variables own;
  own.set(kContextVariable, "epilog_task");
  if (!pid_variable.empty()) own.set(pid_variable, task);
  epilog.environment += own.block();
  const Result<pid_t> pid = shop_.spawner.start_task(launch_, epilog, mark_, cgroup(), {}, nullptr);
  launch_.pid_variable = pid_variable;
  if (!pid) return epilog_failed(rank, pid.error().text());
  epilogs_.emplace(*pid, rank);
  shop_.children.emplace(*pid, this);
  shop_.processes.look_again();
  if (!grace_ends_) return;
  kill_epilogs_.after(kTimeForLateEpilog, [this] {
    for (const auto& [late, late_rank] : epilogs_) ::kill(late, SIGKILL);
  });
}

void RunningStep::epilog_failed(std::uint32_t rank, const std::string& cause) {
  if (streams_ != nullptr)
    streams_->say(rank, launch_.error_prefix + "--task-epilog failed: " + cause + '\n');
}

void RunningStep::child_ended(pid_t pid, int status, const rusage& usage) {
  exit_.usage += usage_from(usage);
  if (const auto task = tasks_.extract(pid)) {
    task_ended(task.mapped(), os::exit_of(status));
    // This reaches a process that has shed its mark, while the group's number cannot yet be another's.
    if (tasks_.empty() && !grace_ends_) ::kill(-pid, SIGKILL);
    if (!launch_.task_epilog.empty()) start_epilog(task.mapped(), pid);
  } else if (pid == notice_writer_) {
    notice_writer_.reset();
    if (terminate_.is_set()) terminate();
  } else if (pid == last_command_) {
    last_command_.reset();
  } else {
    epilogs_.erase(pid);
  }
  if (tasks_.empty()) shop_.maybe_over.insert(launch_.key);
}

void RunningStep::task_ended(std::uint32_t rank, ExitStatus status) {
  if (status.shell_code() > exit_.exit.shell_code()) exit_.exit = status;
  exit_.end = os::now();
  if (streams_ != nullptr) streams_->task_ended(rank, status);
}

bool RunningStep::is_over() {
  if (!tasks_.empty() || !epilogs_.empty() || last_command_) return false;
  if (first_pid_ == 0) return true;
  clock_.stop();
  // A shell dies of SIGTERM at once, while the program under it may be using the grace period to save its
  // work.
  const bool is_in_grace = grace_ends_ && os::monotonic_now() < *grace_ends_;
  std::vector<pid_t> left = shop_.processes.marked(mark_, first_pid_, started_);
  if (cgroup() != nullptr && enclosure_->steps == 1 && !enclosure_->login_mark) {
    const std::vector<pid_t> of_job = cgroup()->processes();
    left.insert(left.end(), of_job.begin(), of_job.end());
  }
  const bool any_left = signal_survivors(left, is_in_grace ? 0 : SIGKILL);
  if (!any_left && !notice_writer_ && !std::exchange(is_memory_settled_, true)) settle_memory();
  if (!any_left && !notice_writer_) return !start_last_command();
  if (!is_in_grace) expect_deaths();
  between_looks_ = std::clamp(between_looks_ * 2, kLeastBetweenLooks, kMostBetweenLooks);
  look_again_.after(between_looks_, [this] { shop_.maybe_over.insert(launch_.key); });
  return false;
}

// It has a mark of its own and no cgroup, so nothing that is meant for the job can cut it short.
bool RunningStep::start_last_command() {
  if (launch_.last_command.empty()) return false;
  const wire::KeeperLaunch launch{.key = launch_.key,
                                  .user = launch_.user,
                                  .command = std::exchange(launch_.last_command, {}),
                                  .work_dir = "/",
                                  .umask = launch_.umask};
  const Result<pid_t> pid = shop_.spawner.start_task(launch, {}, new_mark(), nullptr, {}, nullptr);
  if (!pid) return false;
  last_command_ = *pid;
  shop_.children.emplace(*pid, this);
  // On a file system that hangs it may not even die.
  kill_epilogs_.after(kTimeForLastCommand, [this, late = *pid] {
    if (!std::exchange(last_command_, std::nullopt)) return;
    ::kill(late, SIGKILL);
    shop_.children.erase(late);
    shop_.maybe_over.insert(launch_.key);
  });
  return true;
}

void RunningStep::expect_deaths() {
  const Duration grace = std::min(launch_.limits.kill_grace, kMostTimeToDie);
  if (!unkillable_.is_set())
    unkillable_.after(std::clamp(2 * grace, kLeastTimeToDie, kMostTimeToDie), [this] { raise_alarm(); });
}

void RunningStep::raise_alarm() {
  std::vector<pid_t> left = shop_.processes.marked(mark_);
  if (left.empty() && cgroup() != nullptr && enclosure_->steps == 1) left = cgroup()->processes();
  wire::Unkillable stuck{.job = launch_.key.job};
  for (const pid_t pid : left) stuck.pids.insert(static_cast<IndexSet::Index>(pid));
  stuck.pids = stuck.pids.first(kMostPidsNamed);
  if (!left.empty()) shop_.unkillable.push_back(std::move(stuck));
  unkillable_.after(wire::Unkillable::kBetweenAlarms, [this] { raise_alarm(); });
}

// The kernel counts for the whole job. The script, or else the last step, answers for what no step has.
std::uint64_t RunningStep::kills_to_answer_for(std::uint64_t kills) const {
  const std::uint64_t unclaimed = kills - std::min(kills, enclosure_->kills_reported);
  if (launch_.key.step == kBatchStep || enclosure_->steps == 1) return unclaimed;
  const bool had_company = began_in_company_ || enclosure_->steps_ever != place_among_steps_;
  return exit_.exit.ok() && had_company ? 0 : std::min(unclaimed, kills - std::min(kills, kills_before_));
}

void RunningStep::settle_memory() {
  if (cgroup() == nullptr) return;
  const MemoryUse use = cgroup()->memory();
  exit_.usage.peak_job_memory = use.peak;
  const std::uint64_t kills = kills_to_answer_for(use.kills);
  if (kills == 0) return;
  enclosure_->kills_reported += kills;
  // Before Linux 5.19 a cgroup of version 2 has no peak.
  const Bytes peak = use.peak.count != 0 ? use.peak : enclosure_->memory_limit;
  exit_.out_of_memory = {.limit = enclosure_->memory_limit, .peak = peak};
  const std::uint64_t limit = enclosure_->memory_limit.count;
  const bool has_reached_limit = limit != 0 && peak.count >= limit - (limit / 10);
  if (streams_ != nullptr) streams_->ran_out_of_memory();
  tell_user(filled_in(filled_in(has_reached_limit ? launch_.out_of_memory_notice : launch_.full_node_notice,
                                wire::kKillsBlank, kills),
                      wire::kPeakBlank, peak.mib()));
  // Its writer is spared as a process in its grace period is.
  if (notice_writer_) grace_ends_ = os::monotonic_now() + kTimeForLastNotice;
  kill_.cancel();
}

void RunningStep::count_gpu_use(const wire::GpuSamples& samples) {
  launch_.gpus.for_each([&](IndexSet::Index id) {
    if (id < samples.gpus.size())
      exit_.usage += {.gpu_time = samples.gpus[id].busy, .peak_gpu_memory = samples.gpus[id].memory};
  });
}

// Its address space is what its processes have now.
Usage RunningStep::sample() {
  Usage sum = exit_.usage;
  Bytes address_space;
  for (const pid_t pid : shop_.processes.marked(mark_)) {
    const Usage own = usage_so_far(pid);
    sum += own;
    address_space.count += own.peak_address_space.count;
  }
  exit_.usage += {.peak_address_space = address_space};
  sum.peak_address_space = address_space;
  return sum;
}

Usage RunningStep::usage() {
  Usage sum = sample();
  sum.peak_address_space = exit_.usage.peak_address_space;
  if (cgroup() != nullptr) sum.peak_job_memory = cgroup()->memory().peak;
  return sum;
}

bool RunningStep::admits(std::uint32_t uid, const wire::stream::Attach& attach) const {
  return wire::stream::is_admitted(attach, uid, launch_.user.uid, launch_.ticket);
}

}  // namespace gangway::keeper
