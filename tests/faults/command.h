#pragma once

#include <optional>

#include "faults/network.h"
#include "net/loop.h"
#include "wire/calls.h"

namespace gangway::faults {

// A model of one call of a command, and of the agent that relays it from another host. Like the real client
// it hangs up and sends the call again, under the same key, when the answer is late or the connection goes.
class Command {
 public:
  // Returns whether more answers follow.
  using OnAnswer = std::function<bool(std::string_view answer)>;

  // For the running process.
  Command(wire::Call call, OnAnswer on_answer);

  [[nodiscard]] bool is_over() const { return is_over_; }
  // As Ctrl-C does.
  void interrupt();
  // Then no earlier send can still be on its way.
  [[nodiscard]] bool answer_is_final() const { return sends_ == 1 || !is_relayed_; }

 private:
  void send();
  void send_later();
  void hang_up();

  wire::ClientMessage message_;
  OnAnswer on_answer_;
  bool is_relayed_;
  bool is_over_ = false;
  int sends_ = 0;
  Duration pause_ = 5ms;
  net::Loop loop_;
  net::Timer timer_{loop_};
  std::optional<net::Channel> channel_;
};

}  // namespace gangway::faults
