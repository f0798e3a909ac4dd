#include "keeper/spawner.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <vector>

#include "base/environment_block.h"
#include "base/text.h"
#include "keeper/job_cgroups.h"
#include "keeper/start_log.h"
#include "keeper/task_binding.h"
#include "keeper/user_scripts.h"
#include "os/files.h"
#include "os/inherited_descriptors.h"

namespace gangway::keeper {
namespace {

using Kind = wire::TaskStream::Kind;

// Small enough for a pipe to take in one piece.
struct FailureReport {
  pid_t pid = 0;
  bool has_told_user = false;
  std::array<char, StartLog::kLongestStartError> cause{};
};

constexpr int kFailuresFd = 4;
constexpr int kGateReadFd = 5;
constexpr int kGateWriteFd = 6;
constexpr std::string_view kPathIfUnset = "/usr/local/bin:/usr/bin:/bin";
constexpr const char* kScratchDirectory = "/tmp";
constexpr const char* kOomAdjustment = "/proc/self/oom_score_adj";
constexpr std::size_t kPidDigits = 10;

std::string words_for(int error) { return std::generic_category().message(error); }

// Keeps the cause, at the end, of a text with too long a path in it.
std::string shortened(const std::string& text, std::size_t most) {
  if (text.size() <= most) return text;
  const std::size_t half = (most - 3) / 2;
  return text.substr(0, half) + "..." + text.substr(text.size() - half);
}

bool become(const wire::Credentials& user) {
  if (::geteuid() != 0) {
    errno = EPERM;
    return user.uid == ::geteuid();
  }
  // The root of a user namespace may not set groups, and has none to lose by staying itself.
  if (::setgroups(user.groups.size(), user.groups.data()) != 0 && user.uid != 0) return false;
  return ::setresgid(user.gid, user.gid, user.gid) == 0 && ::setresuid(user.uid, user.uid, user.uid) == 0;
}

void unblock_signals() {
  sigset_t none;
  ::sigemptyset(&none);
  ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

// What to blame when a file that exists is "not found".
std::optional<std::string> interpreter_of(const std::string& path) {
  const os::Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  std::array<char, 256> start{};
  if (!file || ::read(file.get(), start.data(), start.size() - 1) < 2) return std::nullopt;
  const std::string_view text = start.data();
  if (!text.starts_with("#!")) return std::nullopt;
  const std::string_view line = trim(text.substr(2));
  return std::string{line.substr(0, line.find_first_of(" \t\n"))};
}

// Built before the fork, since each page that the child writes must be copied.
class Child {
 public:
  Child(const wire::KeeperLaunch& launch, const wire::TaskLaunch& task)
      : launch_{launch}, task_{task}, pid_entry_{launch.pid_variable + '=' + std::string(kPidDigits, '\0')} {
    for (const std::string& word : task.command.empty() ? launch.command : task.command) {
      arguments_.push_back(word.c_str());
    }
    arguments_.push_back(nullptr);
    list_variables(launch.environment, task.environment);
  }

  [[noreturn]] void run(const JobCgroup* cgroup, const TaskEnds& ends, int failures, const Pipe* gate,
                        const rlimit& descriptor_limit) {
    ::setsid();
    keep_only(ends, failures, gate);
    can_tell_user_ = static_cast<bool>(ends[STDERR_FILENO]);
    if (task_.input.kind == Kind::Terminal) ::ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    confine(cgroup);
    if (!become(launch_.user)) give_up(fmt::format("cannot become user {}", launch_.user.uid), errno, 1);
    ::umask(launch_.umask);
    unblock_signals();
    open_files();
    if (gate != nullptr) pass_gate();
    if (!task_.greeting.empty())
      os::write_all(STDERR_FILENO, filled_in(task_.greeting, wire::kPidBlank, ::getpid()));
    if (!launch_.login.shell.empty()) log_in();
    enter_work_dir();
    check_scratch_directory();
    for (const std::string& prolog : launch_.task_prologs) run_prolog(prolog);
    set_limits(descriptor_limit);
    execute();
  }

 private:
  // Entering a cpuset undoes any binding.
  void confine(const JobCgroup* cgroup) const {
    const Result<> joined = cgroup != nullptr ? cgroup->join() : Result<>{};
    const Result<> bound = joined.and_then([&] { return bind_self(task_); });
    if (!bound) give_up(bound.error().text(), 1);
  }

  void list_variables(std::string_view environment, std::string_view more) {
    environment_ = environment;
    variables_.clear();
    for (const std::string_view block : {environment, more}) {
      // Each entry is followed by its zero byte.
      for_each_variable(
          block, [&](std::string_view, std::string_view entry) { variables_.push_back(entry.data()); });
    }
    if (!launch_.pid_variable.empty()) variables_.push_back(pid_entry_.c_str());
    variables_.push_back(nullptr);
  }

  // As a block, without the process id.
  [[nodiscard]] std::string whole_environment() const {
    return changed_environment_ ? *changed_environment_ : launch_.environment + task_.environment;
  }

  void change_environment(std::string block) {
    changed_environment_ = std::move(block);
    list_variables(*changed_environment_, {});
  }

  void log_in() {
    Result<std::string> environment = over_login_environment(launch_.login, whole_environment());
    if (!environment) give_up(environment.error().text(), 1);
    change_environment(std::move(*environment));
  }

  // The submitter's may exist only on the host that they submitted from.
  void check_scratch_directory() {
    const std::string path{find_variable(environment_, "TMPDIR").value_or("")};
    if (path.empty() || path == kScratchDirectory) return;
    if (os::make_directories(path, 0700) && ::access((path + "/.").c_str(), W_OK | X_OK) == 0) return;
    const int error = errno;
    tell_user(fmt::format("Unable to create TMPDIR [{}]: {}", path, words_for(error)));
    tell_user(fmt::format("Setting TMPDIR to {}", kScratchDirectory));
    Variables usable;
    usable.set("TMPDIR", kScratchDirectory);
    change_environment(usable.over(whole_environment()));
  }

  void run_prolog(const std::string& path) {
    Variables own;
    own.set(kContextVariable, "prolog_task");
    if (!launch_.pid_variable.empty()) own.set(launch_.pid_variable, ::getpid());
    Result<PrologResult> ran = run_task_prolog(path, own.over(whole_environment()));
    if (!ran) give_up(ran.error().text(), 1);
    if (ran->status != 0) give_up(fmt::format("--task-prolog failed status={}", ran->status), ran->status);
    change_environment(Variables{}.over(ran->environment, [&](std::string_view name) {
      return name == launch_.pid_variable || name == kContextVariable;
    }));
  }

  void set_limits(const rlimit& descriptor_limit) const {
    ::setrlimit(RLIMIT_NOFILE, &descriptor_limit);
    for (const auto& [resource, value] : launch_.soft_limits) {
      rlimit limit{};
      const auto which = static_cast<decltype(RLIMIT_AS)>(resource);
      if (::getrlimit(which, &limit) != 0 || limit.rlim_cur == value) continue;
      limit.rlim_cur = std::min<rlim_t>(value, limit.rlim_max);
      ::setrlimit(which, &limit);
    }
  }

  // The keeper's descriptors would all close on exec, but a child that hangs before it must not hold them.
  static void keep_only(const TaskEnds& ends, int failures, const Pipe* gate) {
    ::close(kPmiFd);
    for (int stream = 0; stream <= kPmiFd; ++stream) {
      if (ends[stream]) ::dup2(ends[stream].get(), stream);
    }
    ::dup3(failures, kFailuresFd, O_CLOEXEC);
    if (gate != nullptr) {
      ::dup3(gate->read.get(), kGateReadFd, O_CLOEXEC);
      ::dup3(gate->write.get(), kGateWriteFd, O_CLOEXEC);
    }
    os::close_descriptors(gate != nullptr ? kGateWriteFd + 1 : kFailuresFd + 1);
  }

  static void pass_gate() {
    ::close(kGateWriteFd);
    char byte = 0;
    while (::read(kGateReadFd, &byte, 1) < 0 && errno == EINTR) {
    }
  }

  void tell_user(const std::string& text) const {
    if (can_tell_user_) os::write_all(STDERR_FILENO, launch_.error_prefix + text + '\n');
  }

  [[noreturn]] void give_up(const std::string& what, int error, int status) const {
    give_up(what + ": " + words_for(error), status);
  }

  [[noreturn]] void give_up(const std::string& cause, int status) const {
    FailureReport report{.pid = ::getpid(), .has_told_user = can_tell_user_};
    shortened(cause, report.cause.size() - 1).copy(report.cause.data(), report.cause.size() - 1);
    os::write_all(kFailuresFd, {reinterpret_cast<const char*>(&report), sizeof report});
    tell_user(cause);
    ::_exit(status);
  }

  void open_file(int stream, const wire::TaskStream& wanted, std::string_view role) const {
    if (wanted.kind != Kind::File && wanted.kind != Kind::Null) return;
    const char* path = wanted.kind == Kind::File ? wanted.path.c_str() : "/dev/null";
    // Always appending keeps the writers of one file from overwriting each other.
    const int writing = O_WRONLY | O_CREAT | O_APPEND | (launch_.append ? 0 : O_TRUNC);
    const int flags = O_NOCTTY | O_CLOEXEC | (stream == STDIN_FILENO ? O_RDONLY : writing);
    int file = ::open(path, flags, 0666);
    if (file < 0 && errno == ENOENT && stream != STDIN_FILENO &&
        os::make_directories(os::parent_directory(path), 0777)) {
      file = ::open(path, flags, 0666);
    }
    if (file < 0) {
      const int error = errno;
      give_up(fmt::format("cannot open {} for {}", path, role), error, 1);
    }
    ::dup2(file, stream);
  }

  void open_files() {
    const bool shared = task_.error.kind == task_.output.kind && task_.error.path == task_.output.path &&
                        (task_.error.kind == Kind::File || task_.error.kind == Kind::Null);
    open_file(STDERR_FILENO, task_.error, shared ? "output" : "error output");
    can_tell_user_ = true;
    if (shared) {
      ::dup2(STDERR_FILENO, STDOUT_FILENO);
    } else {
      open_file(STDOUT_FILENO, task_.output, "output");
    }
    open_file(STDIN_FILENO, task_.input, "input");
  }

  void enter_work_dir() const {
    if (::chdir(launch_.work_dir.c_str()) == 0) return;
    const int error = errno;
    tell_user(fmt::format("couldn't chdir to `{}': {}: going to {} instead", launch_.work_dir,
                          words_for(error), kScratchDirectory));
    if (::chdir(kScratchDirectory) != 0) give_up("cannot enter " + launch_.work_dir, error, 1);
  }

  // Returns why not.
  int try_execute(const char* path) const {
    // The agent has only just written a script, and a process that it forked then may still have it open.
    for (int tries = 0; tries < 100; ++tries) {
      // NOLINTNEXTLINE(*-const-cast)
      ::execve(path, const_cast<char* const*>(arguments_.data()),
               const_cast<char* const*>(variables_.data()));
      if (errno != ETXTBSY) break;
      ::usleep(10'000);
    }
    return errno;
  }

  [[noreturn]] void give_up_on(const std::string& path, int error) const {
    const bool is_executable = (error == ENOENT || error == EACCES) && ::access(path.c_str(), X_OK) == 0;
    const auto interpreter = is_executable ? interpreter_of(path) : std::nullopt;
    const bool is_to_blame = interpreter && ::access(interpreter->c_str(), X_OK) != 0;
    give_up(is_to_blame ? fmt::format("execve(): bad interpreter({})", *interpreter) : "execve(): " + path,
            error, error);
  }

  [[noreturn]] void execute() {
    std::to_chars(&pid_entry_[pid_entry_.size() - kPidDigits], pid_entry_.data() + pid_entry_.size(),
                  ::getpid());
    if (arguments_.front() == nullptr) give_up("no program is named for this task", EINVAL, 1);
    const std::string_view program = arguments_.front();
    if (program.find('/') != std::string_view::npos) {
      const int error = try_execute(arguments_.front());
      give_up_on(os::absolute_path(program, launch_.work_dir), error);
    }
    std::vector<std::string_view> folders =
        split(find_variable(environment_, "PATH").value_or(kPathIfUnset), ':');
    folders.emplace_back(".");
    std::string blamed{program};
    int blamed_for = ENOENT;
    for (const std::string_view folder : folders) {
      const std::string path = os::absolute_path(program, folder.empty() ? "." : folder);
      const int error = try_execute(path.c_str());
      if (blamed == program && ::access(path.c_str(), F_OK) == 0) {
        blamed = path;
        blamed_for = error;
      }
    }
    give_up_on(blamed, blamed_for);
  }

  const wire::KeeperLaunch& launch_;
  const wire::TaskLaunch& task_;
  std::optional<std::string> changed_environment_;
  std::string_view environment_;
  std::string pid_entry_;
  std::vector<const char*> arguments_;
  std::vector<const char*> variables_;
  // Until then standard error is the keeper's log.
  bool can_tell_user_ = false;
};

}  // namespace

std::string filled_in(std::string text, std::string_view blank, std::uint64_t value) {
  for (std::size_t place = 0; (place = text.find(blank, place)) != std::string::npos;)
    text.replace(place, blank.size(), std::to_string(value));
  return text;
}

Result<Pipe> Pipe::make() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return os::system_failure("cannot make a pipe");
  return Pipe{os::Descriptor{ends[0]}, os::Descriptor{ends[1]}};
}

Spawner::Spawner(Pipe failures, rlimit descriptor_limit)
    : failures_{std::move(failures)},
      descriptor_limit_{descriptor_limit},
      is_spared_by_oom_killer_{os::read_file(kOomAdjustment).value_or("").starts_with('-')} {
  ::fcntl(failures_.read.get(), F_SETFL, O_NONBLOCK);
  // Clear of the numbers that a child moves its descriptors to.
  failures_.write = os::Descriptor{::fcntl(failures_.write.get(), F_DUPFD_CLOEXEC, kGateWriteFd + 1)};
}

Result<pid_t> Spawner::start_task(const wire::KeeperLaunch& launch, const wire::TaskLaunch& task, Mark mark,
                                  const JobCgroup* cgroup, const TaskEnds& ends, const Pipe* gate) {
  Child child{launch, task};
  const pid_t pid = fork_marked(mark, cgroup);
  if (pid < 0) return os::system_failure("cannot start a process");
  if (pid > 0) return pid;
  if (is_spared_by_oom_killer_)
    os::write_all(os::Descriptor{::open(kOomAdjustment, O_WRONLY | O_CLOEXEC)}.get(), "0");
  child.run(cgroup, ends, failures_.write.get(), gate, descriptor_limit_);
}

std::optional<pid_t> Spawner::append_as(const wire::Credentials& user, Mark mark, const std::string& path,
                                        std::string_view text) {
  const pid_t pid = fork_marked(mark);
  if (pid < 0) return std::nullopt;
  if (pid > 0) return pid;
  os::close_descriptors(0);
  if (become(user))
    os::write_all(::open(path.c_str(), O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC), text);
  ::_exit(0);
}

std::optional<Spawner::Failure> Spawner::next_failure() const {
  FailureReport report;
  if (::read(failures_.read.get(), &report, sizeof report) != sizeof report) return std::nullopt;
  return Failure{report.pid, report.cause.data(), report.has_told_user};
}

}  // namespace gangway::keeper
