#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "keeper/event_loop.h"
#include "keeper/spawner.h"
#include "wire/keeper_messages.h"
#include "wire/pmi_messages.h"

namespace gangway::keeper {

// Holds the sockets at which a step's tasks would look for PMI. Most never do. At the first that does, it
// starts gangway-pmi and hands them all over, so the keeper reads nothing that comes in on them.
class PmiDoorway {
 public:
  struct Control {
    std::function<Result<>(std::vector<std::string> command, std::string environment, const TaskEnds& ends)>
        start_companion;
    // The client must now act as the hub.
    std::function<void()> call_hub;
    // For the user.
    std::function<void(std::string text)> say;
    std::function<void()> stop;
  };

  // Adds the listener's address to the launch's environment.
  PmiDoorway(EventLoop& loop, wire::KeeperLaunch& launch, Control control);

  // The task's end of its socket, if it is to have one. In order of rank.
  Result<os::Descriptor> open_task();
  void attach_hub(os::Descriptor socket);
  // gangway-pmi may be killed from here on.
  void expect_end() { expects_end_ = true; }

 private:
  void listen(wire::KeeperLaunch& launch);
  void on_task_ready(Watch& task);
  void wake();
  Result<> start_companion();
  void hear_companion();
  void give_up(const std::string& cause);

  EventLoop& loop_;
  Control control_;
  std::string plan_;
  std::string program_;
  std::string error_prefix_;
  bool gives_sockets_ = false;
  bool keeps_tasks_apart_ = false;
  bool is_awake_ = false;
  bool expects_end_ = false;
  std::optional<Watch> listener_;
  std::list<Watch> tasks_;
  std::optional<Watch> companion_;
  Alarm mourn_;
};

}  // namespace gangway::keeper
