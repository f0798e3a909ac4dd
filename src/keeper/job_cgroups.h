#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "keeper/cgroup.h"
#include "wire/keeper_messages.h"

namespace gangway::keeper {

struct MemoryUse {
  Bytes peak;
  // Processes that the kernel killed for want of it.
  std::uint64_t kills = 0;
};

// One job's. It is destroyed when no process is left in it.
class JobCgroup {
 public:
  virtual ~JobCgroup() = default;

  // A process enters by these two, the second called in the child while it is still the keeper's user.
  [[nodiscard]] virtual pid_t fork() const { return ::fork(); }
  [[nodiscard]] virtual Result<> join() const = 0;
  // Moves in a process that is running already.
  [[nodiscard]] virtual Result<> adopt(pid_t pid) const = 0;

  [[nodiscard]] virtual std::vector<pid_t> processes() const = 0;
  virtual MemoryUse memory() = 0;
};

// A keeper's own part of the cgroup tree, beneath the cgroup that it was started in. It must outlive the
// cgroups that it gives out, and removes itself at the end.
class JobCgroups {
 public:
  // Of version 1 where any of the controllers is mounted so, else of version 2. `name` is this node's alone.
  static std::unique_ptr<JobCgroups> open(const std::string& name);
  virtual ~JobCgroups();

  // It keeps to the bounds that can be enforced. Null if no cgroup can be made on this node.
  virtual Result<std::unique_ptr<JobCgroup>> take(const wire::JobBounds& bounds) = 0;

  [[nodiscard]] const wire::Unenforced& unenforced() const { return unenforced_; }
  [[nodiscard]] const std::vector<Cgroup>& tops() const { return tops_; }

 protected:
  wire::Unenforced unenforced_;
  // One in each hierarchy.
  std::vector<Cgroup> tops_;
};

// The keeper's own cgroups. Empty is not mounted.
struct OwnCgroups {
  std::string cpuset;
  std::string memory;
  std::string devices;
};
std::unique_ptr<JobCgroups> open_cgroups_v1(const OwnCgroups& own, const std::string& name);
std::unique_ptr<JobCgroups> open_cgroups_v2(const std::string& own, const std::string& name);

// Kills all that runs in a dead keeper's cgroups, and removes them.
void clear_cgroups(const std::vector<Cgroup>& tops);

}  // namespace gangway::keeper
