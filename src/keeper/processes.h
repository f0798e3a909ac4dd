#pragma once

// Finds the processes of a step. A cgroup holds all of a job's, and some nodes have none.
//
// A step's tasks are forked with a random number, its mark, as their soft limit on file locks. Linux has long
// ignored that limit, and every descendant inherits it, through setsid, a cleared environment and the death
// of the keeper. So no process id is ever trusted later than its process was seen.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "base/time.h"
#include "os/descriptor.h"

namespace gangway::keeper {

class JobCgroup;

enum class Mark : std::uint64_t {};

Mark new_mark();
// As fork(), with the mark on the child from its first moment. With a cgroup, the child must then join it.
pid_t fork_marked(Mark mark, const JobCgroup* cgroup = nullptr);
// For a process that is no child of this one, but has the same user.
Result<> put_mark(pid_t pid, Mark mark);
std::optional<Mark> mark_of(pid_t pid);
// It has set a handler for the signal.
bool catches(pid_t pid, int signal);
// One that is ready to be reaped.
std::optional<pid_t> ended_child();

class Processes {
 public:
  Processes();

  // From one look at all processes, which serves every call until `look_again`. Some may be zombies.
  std::vector<pid_t> marked(Mark mark);
  void look_again() { by_mark_.reset(); }
  // The same for a step that began with the process `first` at the monotonic time `since`.
  // For a short one, only the ids given out since then need a look.
  std::vector<pid_t> marked(Mark mark, pid_t first, Duration since);

  // This process's own.
  std::vector<pid_t> children();

 private:
  std::vector<pid_t> all();
  [[nodiscard]] std::optional<pid_t> newest() const;

  // Held open, so that they work when descriptors have run out.
  os::Descriptor proc_;
  os::Descriptor load_average_;
  std::optional<std::unordered_map<Mark, std::vector<pid_t>>> by_mark_;
};

// Sends each the signal, where zero sends none. True if one that may be signalled has yet to end, or to be
// reaped by this process.
bool signal_survivors(const std::vector<pid_t>& pids, int signal);

}  // namespace gangway::keeper
