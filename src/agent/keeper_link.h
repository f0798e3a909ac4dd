#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "agent/agent.h"
#include "net/loop.h"
#include "os/keeper_paths.h"
#include "wire/keeper_messages.h"

namespace gangway::agent {

// The connection to the node's keeper. It finds the one that runs, or starts one, and does so again
// whenever that has gone.
class KeeperLink {
 public:
  struct Handlers {
    // First on each connection.
    std::function<void(wire::Inventory)> on_inventory;
    std::function<void(StepExited)> on_exit;
    std::function<void(const wire::Unkillable&)> on_unkillable;
    // Orders that were sent since the inventory may or may not have arrived.
    std::function<void()> on_lost;
    // It is tried again.
    std::function<void(const Error&)> on_cannot_start;
  };

  KeeperLink(net::Loop& loop, const Options& options, Handlers handlers);

  // Orders given in one turn of the loop leave together, so that one sync of the start log covers them.
  void send(const wire::ToKeeper& order);
  // It leaves with the next order, or in a while: the keeper need not wake for it.
  void send_unhurried(const wire::ToKeeper& order);
  void flush();

 private:
  void connect();
  Result<> tend_process();
  void receive(std::string_view message);
  void lose();

  net::Loop& loop_;
  std::string directory_;
  std::string node_;
  os::KeeperPaths paths_;
  bool starts_keeper_;
  Handlers handlers_;
  // A keeper that this process started, until it is reaped.
  pid_t child_ = 0;
  bool child_has_answered_ = false;
  Duration pause_{};
  net::Timer retry_;
  std::optional<net::Channel> channel_;
  std::string unsent_;
  bool flush_is_posted_ = false;
  bool late_flush_is_set_ = false;
  net::Timer late_flush_;
};

}  // namespace gangway::agent
