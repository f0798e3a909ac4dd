#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "keeper/processes.h"
#include "os/descriptor.h"
#include "wire/keeper_messages.h"

namespace gangway::keeper {

struct Pipe {
  os::Descriptor read;
  os::Descriptor write;

  static Result<Pipe> make();
};

// A task's ends of what leads to the keeper, by the number that it gets: its three streams, then PMI's
// socket.
inline constexpr int kPmiFd = 3;
using TaskEnds = std::array<os::Descriptor, kPmiFd + 1>;

// Tells a script that runs around a task which of the two it is.
inline constexpr std::string_view kContextVariable = "SLURM_SCRIPT_CONTEXT";

// The text with `value` in place of each `blank`.
std::string filled_in(std::string text, std::string_view blank, std::uint64_t value);

// Forks children that become their user before they touch any path, so the keeper never waits on a file
// system of theirs and root never opens a file for them.
class Spawner {
 public:
  struct Failure {
    pid_t pid = 0;
    std::string cause;
    // Otherwise it had no standard error to say so on.
    bool has_told_user = false;
  };

  // Tasks get `descriptor_limit`, whatever the keeper has raised its own to.
  Spawner(Pipe failures, rlimit descriptor_limit);

  // With a gate, the task runs only when all others that were given it have opened their files, and the
  // caller has closed it.
  Result<pid_t> start_task(const wire::KeeperLaunch& launch, const wire::TaskLaunch& task, Mark mark,
                           const JobCgroup* cgroup, const TaskEnds& ends, const Pipe* gate);
  // Appends to a file that exists. Empty if there is no process to do it.
  static std::optional<pid_t> append_as(const wire::Credentials& user, Mark mark, const std::string& path,
                                        std::string_view text);

  // A child that cannot become its task says why before it exits. They all share one pipe.
  [[nodiscard]] int failures_descriptor() const { return failures_.read.get(); }
  [[nodiscard]] std::optional<Failure> next_failure() const;

 private:
  Pipe failures_;
  rlimit descriptor_limit_;
  // Its children must not be, or a job out of memory would hang.
  bool is_spared_by_oom_killer_;
};

}  // namespace gangway::keeper
