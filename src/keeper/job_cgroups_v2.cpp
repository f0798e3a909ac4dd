// Version 2 has one hierarchy. Its counters cannot be reset, so each job gets a new cgroup.

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include <cerrno>
#include <csignal>

#include "base/text.h"
#include "keeper/job_cgroups.h"
#include "os/descriptor.h"
#include "os/device_filter.h"
#include "os/files.h"

namespace gangway::keeper {
namespace {

// A cgroup that hands controllers down may hold no process, so those that it has go here.
constexpr std::string_view kDaemons = "gangway-daemons";
constexpr int kRoundsOfMoves = 3;

// The kernel's clone3, which older headers lack. Its number is the same on every architecture.
constexpr long kClone3 = 435;
constexpr std::uint64_t kCloneIntoCgroup = std::uint64_t{1} << 33U;
struct CloneArguments {
  std::uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls, set_tid,
      set_tid_size, cgroup;
};

class JobCgroupV2 final : public JobCgroup {
 public:
  explicit JobCgroupV2(Cgroup cgroup) : cgroup_{std::move(cgroup)} {}
  ~JobCgroupV2() override { cgroup_.remove(); }

  // Being born there spares the move, which waits for all other CPUs. It needs Linux 5.7, and container
  // runtimes often forbid the call.
  [[nodiscard]] pid_t fork() const override {
    const os::Descriptor directory{::open(cgroup_.path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
    CloneArguments arguments{.flags = kCloneIntoCgroup,
                             .exit_signal = SIGCHLD,
                             .cgroup = static_cast<std::uint64_t>(directory.get())};
    const auto pid = static_cast<pid_t>(::syscall(kClone3, &arguments, sizeof arguments));
    was_born_inside_ = pid >= 0;
    return was_born_inside_ ? pid : ::fork();
  }

  [[nodiscard]] Result<> join() const override {
    return was_born_inside_ ? Result<>{} : cgroup_.write("cgroup.procs", "0");
  }

  [[nodiscard]] Result<> adopt(pid_t pid) const override {
    return cgroup_.write("cgroup.procs", std::to_string(pid));
  }

  [[nodiscard]] std::vector<pid_t> processes() const override { return cgroup_.processes(); }

  MemoryUse memory() override {
    return {.peak = {cgroup_.number("memory.peak")}, .kills = cgroup_.counter("memory.events", "oom_kill")};
  }

 private:
  Cgroup cgroup_;
  mutable bool was_born_inside_ = false;
};

// A unit that systemd has not delegated is not the keeper's to rearrange. Without systemd, as in a
// container, nobody else will do it.
bool may_move_others(const Cgroup& own) {
  return ::access("/run/systemd/system", F_OK) != 0 ||
         ::getxattr(own.path().c_str(), "user.delegate", nullptr, 0) > 0 ||
         ::getxattr(own.path().c_str(), "trusted.delegate", nullptr, 0) > 0;
}

Result<> vacate(const Cgroup& own) {
  if (own.own_processes().size() > 1 && !may_move_others(own)) {
    return fail(Fault::System, fmt::format("other processes share the cgroup {}", own.path()),
                "start the node under 'systemd-run --scope -p Delegate=yes'");
  }
  const Cgroup daemons = own.child(kDaemons);
  return daemons.make().map([&] {
    // They may end, or fork, meanwhile.
    for (int round = 0; round < kRoundsOfMoves; ++round) {
      for (const pid_t pid : own.own_processes())
        static_cast<void>(daemons.write("cgroup.procs", std::to_string(pid)));
    }
  });
}

Result<> hand_down(std::string_view controller, const Cgroup& own, const Cgroup& top) {
  const std::string offered = own.read("cgroup.controllers");
  if (!contains(split(trim(offered), ' '), controller))
    return fail(Fault::System, fmt::format("the cgroup {} has no {} controller", own.path(), controller));
  // Only the root of the whole tree, which has no type, may keep its processes.
  if (own.has("cgroup.type") && !own.own_processes().empty()) {
    if (Result<> vacated = vacate(own); !vacated) return vacated;
  }
  const std::string change = fmt::format("+{}", controller);
  return own.write("cgroup.subtree_control", change).and_then([&] {
    return top.write("cgroup.subtree_control", change);
  });
}

std::string failure_of(const Result<>& result) { return result ? "" : result.error().text(); }

class JobCgroupsV2 final : public JobCgroups {
 public:
  JobCgroupsV2(const std::string& path, const std::string& name) {
    const Cgroup own{path.ends_with(kDaemons) ? os::parent_directory(path) : path};
    const Cgroup top = own.child(name);
    const std::string why = path.empty() ? "no cgroup file system is mounted" : failure_of(top.make());
    if (!why.empty()) {
      unenforced_ = {.cpus = why, .memory = why, .devices = why};
      return;
    }
    tops_.push_back(top);
    unenforced_.memory = failure_of(hand_down("memory", own, top));
    unenforced_.cpus = failure_of(hand_down("cpuset", own, top));
    unenforced_.devices = failure_of(os::add_device_filter(top.path(), {}));
    counts_swap_ = top.has("memory.swap.max");
  }

  Result<std::unique_ptr<JobCgroup>> take(const wire::JobBounds& bounds) override {
    if (tops_.empty()) return nullptr;
    const Cgroup cgroup = tops_.front().child(std::to_string(made_++));
    auto job = std::make_unique<JobCgroupV2>(cgroup);
    Result<> ready = cgroup.make();
    if (ready && unenforced_.memory.empty() && bounds.memory.count != 0) {
      ready = cgroup.write("memory.max", std::to_string(bounds.memory.count));
      if (ready && counts_swap_) ready = cgroup.write("memory.swap.max", "0");
    }
    if (ready && unenforced_.cpus.empty() && !bounds.cpus.empty())
      ready = cgroup.write("cpuset.cpus", bounds.cpus.to_string());
    if (ready && unenforced_.devices.empty() && !bounds.hidden_devices.empty())
      ready = os::add_device_filter(cgroup.path(), bounds.hidden_devices);
    if (!ready) return fail(ready.error());
    return job;
  }

 private:
  std::uint64_t made_ = 0;
  bool counts_swap_ = false;
};

}  // namespace

std::unique_ptr<JobCgroups> open_cgroups_v2(const std::string& own, const std::string& name) {
  return std::make_unique<JobCgroupsV2>(own, name);
}

}  // namespace gangway::keeper
