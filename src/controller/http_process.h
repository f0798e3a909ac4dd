#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>

#include "net/loop.h"
#include "os/cluster_directory.h"

namespace gangway::controller {

// Listens for HTTP, and keeps `gangwayd http` running on that socket. It is a process of its own, so that no
// client can cost the scheduler its time, its memory or its life.
class HttpProcess {
 public:
  // The child's descriptors. It exits when the other end of the lifeline closes.
  static constexpr int kLifeline = 0;
  static constexpr int kListener = 3;

  // Null if no HTTP is wanted.
  static Result<std::unique_ptr<HttpProcess>> start(net::Loop& loop, const os::ClusterDirectory& directory);
  HttpProcess(net::Loop& loop, std::vector<std::string> command, os::Descriptor listener)
      : loop_{loop}, command_{std::move(command)}, listener_{std::move(listener)}, timer_{loop} {}
  ~HttpProcess() { end_child(); }

 private:
  Result<> spawn();
  void spawn_later(const std::string& why);
  void end_child();

  net::Loop& loop_;
  std::vector<std::string> command_;
  os::Descriptor listener_;
  net::Timer timer_;
  std::optional<net::Channel> lifeline_;
  pid_t child_ = 0;
};

}  // namespace gangway::controller
