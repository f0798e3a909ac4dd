#pragma once

// What salloc and srun do on their own host: wait for answers and signals together, and run commands.

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/client.h"
#include "model/attempt.h"
#include "os/descriptor.h"

namespace gangway::cli {

// While it lasts, the signals that would end the process, and SIGCHLD if asked, are read instead of taking
// effect.
class HeldSignals {
 public:
  explicit HeldSignals(bool with_children = false);
  ~HeldSignals();
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;

  [[nodiscard]] int descriptor() const { return queue_.get(); }
  // Zero if there is none.
  int next();

 private:
  sigset_t before_{};
  os::Descriptor queue_;
};

struct Wakening {
  bool answered = false;
  // With neither, the time ran out.
  int signal = 0;
};

// Until `client`'s call has an answer, a signal comes, or the monotonic clock reaches `deadline`. It waits
// out a controller that is away. `client` may be null.
Wakening await_answer(Client* client, HeldSignals& signals, Duration deadline = kUnlimited);

// Looks along PATH, then in this directory. A command that cannot be run says so in the name of `parent`, and
// exits 1.
Result<pid_t> start_command(std::string_view parent, std::vector<std::string> words, std::string environment);
// Empty if it has not ended and `block` is not set.
std::optional<ExitStatus> reap(pid_t child, bool block);

}  // namespace gangway::cli
