#pragma once

#include <functional>
#include <string_view>

#include "keeper/event_loop.h"
#include "wire/frame.h"

namespace gangway::keeper {

// Pauses while the process is out of descriptors.
class Acceptor {
 public:
  Acceptor(EventLoop& loop, os::Descriptor listening, std::function<void(os::Descriptor)> on_connection);

 private:
  void accept();

  Watch watch_;
  Alarm pause_;
  std::function<void(os::Descriptor)> on_connection_;
};

enum class Received : std::uint8_t { Something, Nothing, End };
// One read, which does not wait.
Received receive(int socket, wire::FrameReader& frames);

// How much the socket took without waiting. A peer that has gone takes nothing, and reading tells of it.
std::size_t send_some(int socket, std::string_view bytes);

}  // namespace gangway::keeper
