#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "hook/verdict.h"
#include "net/loop.h"

namespace gangway::hook {

// Questions of one user, which are answered together. Those that are left when it is destroyed are not asked.
struct Hearing {
  std::uint32_t uid = 0;
  std::vector<Question> questions;
  // One for each question. After a failure the rest fail too.
  std::vector<Result<Verdict>> verdicts;
};

// Keeps the site's program running, and talks to it on a thread of its own. Users take turns. One whose
// question makes it fail waits out a pause alone, and the others' questions go to the next run.
class Runner {
 public:
  // They are called on the loop.
  struct Handlers {
    std::function<void(const std::string& line)> on_standard_error;
    // With the cause at each failure, and with an empty text when it is well again.
    std::function<void(const std::string& trouble)> on_trouble;
  };

  Runner(net::Loop& loop, const std::string& command_socket, Handlers handlers);
  ~Runner();

  // Starts it afresh. With no program, all that waits is accepted.
  void run(std::string program, Duration timeout);
  // Calls `then` on the loop, once the verdicts are there. Until then the hearing must be left alone.
  void ask(const std::shared_ptr<Hearing>& hearing, std::function<void()> then);

 private:
  class Thread;
  std::unique_ptr<Thread> thread_;
};

}  // namespace gangway::hook
