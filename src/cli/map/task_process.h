#pragma once

// One task's process, on its node.

#include <sys/types.h>

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "base/result.h"
#include "cli/map/messages.h"
#include "os/descriptor.h"

namespace gangway::cli::map {

// What the tasks of one slot have in their environment.
class SlotEnvironment {
 public:
  // `place` counts this node's slots from 0.
  SlotEnvironment(const Setup& setup, std::uint32_t place);

  // Until the next call.
  char* const* for_task(TaskNumber task);

 private:
  std::string shared_;
  std::array<std::string, 2> own_;
  std::vector<char*> entries_;
};

class TaskProcess {
 public:
  // In a process group of its own. On failure, `exit_code` is as a shell would have it.
  Result<> start(Words words, char* const* environment, std::uint32_t& exit_code);
  [[nodiscard]] pid_t pid() const { return pid_; }

  // Returns when the process has ended, and leaves its id taken, so that a signal for it can reach no other.
  void follow(const std::function<void(bool is_error, std::string_view bytes)>& take);
  ExitStatus reap() const;

 private:
  [[nodiscard]] bool has_ended(bool wait) const;

  pid_t pid_ = 0;
  // Standard output, then standard error.
  std::array<os::Descriptor, 2> pipes_;
};

}  // namespace gangway::cli::map
