#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "keeper/scratch_space.h"
#include "keeper/sockets.h"
#include "wire/keeper_messages.h"
#include "wire/stream_messages.h"

namespace gangway::keeper {

// A step's X display on this node. It has a cookie of its own, and each X client that shows it is joined to a
// connection that the step's client then makes.
//
// It listens on loopback, as sshd does: on a Unix socket, X clients would try to share memory with the
// server.
class StepDisplay {
 public:
  using Call = std::function<void(wire::stream::DisplayWanted)>;

  StepDisplay(EventLoop& loop, ScratchSpace& scratch, Call call_client);
  ~StepDisplay();
  StepDisplay(const StepDisplay&) = delete;
  StepDisplay& operator=(const StepDisplay&) = delete;

  // Adds DISPLAY and XAUTHORITY to the launch's environment.
  Result<> open(wire::KeeperLaunch& launch);
  // In place of any earlier connection for that X client.
  void attach(std::uint64_t x_client, os::Descriptor link);

 private:
  struct XClient;

  Result<std::uint32_t> listen();
  Result<std::string> write_cookie(const wire::KeeperLaunch& launch, std::uint32_t display);
  void greet(os::Descriptor socket);
  void check_cookie(std::uint64_t number);
  void carry(std::uint64_t number);
  void await_link(std::uint64_t number);

  EventLoop& loop_;
  ScratchSpace& scratch_;
  Call call_client_;
  Duration patience_{};
  std::string cookie_;
  std::string directory_;
  std::map<std::uint64_t, std::unique_ptr<XClient>> clients_;
  std::uint64_t next_client_ = 0;
  std::optional<Acceptor> acceptor_;
};

}  // namespace gangway::keeper
