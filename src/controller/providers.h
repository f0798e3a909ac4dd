#pragma once

#include <sys/types.h>

#include <deque>
#include <list>
#include <string>
#include <vector>

#include "controller/context.h"
#include "os/descriptor.h"

namespace gangway::controller {

// Runs the site's commands that start and stop the machines of node groups, and tells the core how they
// ended.
class Providers {
 public:
  // `directory` is the cluster's.
  Providers(Context& context, std::string directory);

  void run_when_stored(std::vector<MachineOrder> orders);

 private:
  struct Running {
    MachineOrder order;
    os::Descriptor output;
    // Zero until it has been started.
    pid_t pid = 0;
    // On the monotonic clock.
    Duration killed_at{};
  };

  void start_more();
  void start(MachineOrder order);
  [[nodiscard]] std::string environment_for(const MachineOrder& order) const;
  void reap();
  void report(const MachineOrder& order, const std::string& failure);

  Context& context_;
  std::string directory_;
  std::deque<MachineOrder> waiting_;
  std::list<Running> running_;
  net::Timer reaper_;
  bool is_reaping_ = false;
  // Made for the first command, since a program may lie on a disk that hangs.
  std::unique_ptr<Worker> starter_;
};

}  // namespace gangway::controller
