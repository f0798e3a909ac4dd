#include "keeper/job_cgroups.h"

#include <csignal>

#include "os/clock.h"
#include "os/files.h"

namespace gangway::keeper {
namespace {

constexpr Duration kTimeToClear = std::chrono::seconds{5};

}  // namespace

std::unique_ptr<JobCgroups> JobCgroups::open(const std::string& name) {
  const std::string memberships = os::read_file("/proc/self/cgroup").value_or("");
  const std::string mounts = os::read_file("/proc/self/mountinfo").value_or("");
  const auto own = [&](std::string_view controller) {
    return find_own_cgroup(memberships, mounts, controller);
  };
  const OwnCgroups old{.cpuset = own("cpuset"), .memory = own("memory"), .devices = own("devices")};
  const bool is_v1 = !old.cpuset.empty() || !old.memory.empty() || !old.devices.empty();
  return is_v1 ? open_cgroups_v1(old, name) : open_cgroups_v2(own(""), name);
}

JobCgroups::~JobCgroups() {
  for (const Cgroup& top : tops_) top.remove();
}

void clear_cgroups(const std::vector<Cgroup>& tops) {
  const Duration deadline = os::monotonic_now() + kTimeToClear;
  for (const Cgroup& top : tops) {
    for (bool any = true; !top.remove() && any && os::monotonic_now() < deadline; ::usleep(5'000)) {
      any = false;
      for (const pid_t pid : top.processes()) any = (pid != ::getpid() && ::kill(pid, SIGKILL) == 0) || any;
    }
  }
}

}  // namespace gangway::keeper
