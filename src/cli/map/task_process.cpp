#include "cli/map/task_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "base/environment_block.h"
#include "base/text.h"
#include "cli/common/own_environment.h"
#include "os/clock.h"
#include "os/process.h"

namespace gangway::cli::map {
namespace {

// A task may leave a process behind that holds its pipes open.
constexpr Duration kBetweenLooksAtProcess{200};
constexpr std::uint32_t kNotFound = 127;
constexpr std::uint32_t kCannotRun = 126;

// ROCm counts these within ROCR_VISIBLE_DEVICES, which therefore stays as the node set it.
constexpr std::array kGpuLists{"CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK",
                               "SLURM_STEP_GPUS"};

void show_own_gpus(Variables& out, std::string_view inherited, Quantity each, std::uint32_t place) {
  for (const char* name : kGpuLists) {
    const Words all = split_list(find_variable(inherited, name).value_or(""));
    if (all.empty()) continue;
    const std::int64_t first =
        each.thousandths >= 1000 ? place * each.whole() : place / (1000 / each.thousandths);
    Words own;
    for (std::int64_t gpu = first; gpu < first + each.whole(); ++gpu)
      own.push_back(all[static_cast<std::size_t>(gpu) % all.size()]);
    out.set(name, join(own, ","));
  }
}

// Returns an errno.
int spawn(pid_t& pid, Words& words, char* const* environment, const std::array<os::Descriptor, 2>& ends) {
  const std::vector<char*> arguments = os::pointers_to(words);
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, ends[0].get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&files, ends[1].get(), STDERR_FILENO);
  sigset_t none;
  ::sigemptyset(&none);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &none);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  const int error =
      ::posix_spawnp(&pid, arguments.front(), &files, &attributes, arguments.data(), environment);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace

SlotEnvironment::SlotEnvironment(const Setup& setup, std::uint32_t place) {
  const std::string inherited = own_environment();
  Variables own;
  own.set("PWD", setup.work_dir);
  own.set("GANGWAY_MAP_SLOT", setup.first_slot + place);
  own.set("PARALLEL_JOBSLOT", setup.first_slot + place);
  // Each task is alone, and libraries that read these would wait for the step's other ranks.
  if (find_variable(inherited, "SLURM_STEP_ID")) {
    for (const char* name : {"SLURM_NTASKS", "SLURM_NPROCS", "SLURM_NNODES", "SLURM_TASKS_PER_NODE",
                             "SLURM_STEP_NUM_TASKS", "SLURM_STEP_NUM_NODES", "SLURM_STEP_TASKS_PER_NODE"}) {
      own.set(name, 1);
    }
    for (const char* name : {"SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID", "SLURM_GTIDS"})
      own.set(name, 0);
    own.set("SLURM_CPUS_PER_TASK", setup.cpus_per_task.whole());
  }
  if (setup.gpus_per_task.thousandths > 0) show_own_gpus(own, inherited, setup.gpus_per_task, place);
  shared_ = own.over(inherited, [](std::string_view name) {
    return name == "GANGWAY_MAP_TASK" || name == "PARALLEL_SEQ" || name == "PMI_ID" ||
           name == "SLURM_NTASKS_PER_NODE" || name == "SLURM_TRES_PER_TASK" ||
           name.starts_with("SLURM_CPU_BIND");
  });
  entries_.resize(own_.size());
  for (std::size_t at = 0; at < shared_.size(); at = shared_.find('\0', at) + 1)
    entries_.push_back(&shared_[at]);
  entries_.push_back(nullptr);
}

char* const* SlotEnvironment::for_task(TaskNumber task) {
  own_ = {fmt::format("GANGWAY_MAP_TASK={}", task), fmt::format("PARALLEL_SEQ={}", task)};
  std::ranges::transform(own_, entries_.begin(), [](std::string& entry) { return entry.data(); });
  return entries_.data();
}

Result<> TaskProcess::start(Words words, char* const* environment, std::uint32_t& exit_code) {
  exit_code = kCannotRun;
  std::array<os::Descriptor, 2> far_ends;
  for (std::size_t stream = 0; stream < pipes_.size(); ++stream) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) return os::system_failure("cannot make a pipe");
    pipes_[stream] = os::Descriptor{ends[0]};
    far_ends[stream] = os::Descriptor{ends[1]};
  }
  const std::string program = words.front();
  int error = spawn(pid_, words, environment, far_ends);
  // A script without #!.
  if (error == ENOEXEC) {
    words.insert(words.begin(), {"/bin/sh", "-c", R"(exec "$@")", "sh"});
    error = spawn(pid_, words, environment, far_ends);
  }
  if (error == 0) return {};
  if (error == ENOENT) exit_code = kNotFound;
  const std::string what = fmt::format("cannot run '{:.200}'", program);
  errno = error;
  return os::system_failure(what);
}

bool TaskProcess::has_ended(bool wait) const {
  siginfo_t ended{};
  ::waitid(P_PID, static_cast<id_t>(pid_), &ended, WEXITED | WNOWAIT | (wait ? 0 : WNOHANG));
  return ended.si_pid != 0;
}

void TaskProcess::follow(const std::function<void(bool, std::string_view)>& take) {
  std::array<char, 65536> block;  // NOLINT(*-member-init)
  const auto read_from = [&](std::size_t stream) {
    const ssize_t count = ::read(pipes_[stream].get(), block.data(), block.size());
    if (count > 0) take(stream == 1, {block.data(), static_cast<std::size_t>(count)});
    return count;
  };
  for (Duration next_look = os::monotonic_now() + kBetweenLooksAtProcess; pipes_[0] || pipes_[1];) {
    std::array watched{pollfd{.fd = pipes_[0].get(), .events = POLLIN},
                       pollfd{.fd = pipes_[1].get(), .events = POLLIN}};
    ::poll(watched.data(), watched.size(), static_cast<int>(kBetweenLooksAtProcess.count()));
    for (std::size_t stream = 0; stream < pipes_.size(); ++stream) {
      const short events = watched[stream].revents;
      if (events != 0 && ((events & POLLIN) == 0 || read_from(stream) <= 0)) pipes_[stream].close();
    }
    if (os::monotonic_now() < next_look) continue;
    next_look = os::monotonic_now() + kBetweenLooksAtProcess;
    if (has_ended(false)) break;
  }
  for (std::size_t stream = 0; stream < pipes_.size(); ++stream) {
    int left = 0;
    if (pipes_[stream]) ::ioctl(pipes_[stream].get(), FIONREAD, &left);
    for (ssize_t count = 1; left > 0 && count > 0; left -= static_cast<int>(count)) count = read_from(stream);
  }
  static_cast<void>(has_ended(true));
}

ExitStatus TaskProcess::reap() const {
  int status = 0;
  ::waitpid(pid_, &status, 0);
  return os::exit_of(status);
}

}  // namespace gangway::cli::map
