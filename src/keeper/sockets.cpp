#include "keeper/sockets.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace gangway::keeper {

Acceptor::Acceptor(EventLoop& loop, os::Descriptor listening,
                   std::function<void(os::Descriptor)> on_connection)
    : watch_{loop, std::move(listening), [this] { accept(); }},
      pause_{loop},
      on_connection_{std::move(on_connection)} {
  watch_.want(EPOLLIN);
}

void Acceptor::accept() {
  os::Descriptor socket{::accept4(watch_.fd(), nullptr, nullptr, SOCK_CLOEXEC)};
  if (socket) {
    on_connection_(std::move(socket));
  } else if (errno != EAGAIN && errno != ECONNABORTED) {
    watch_.want(0);
    pause_.after(std::chrono::milliseconds{100}, [this] { watch_.want(EPOLLIN); });
  }
}

Received receive(int socket, wire::FrameReader& frames) {
  std::array<char, 65536> block;  // NOLINT(*-member-init)
  const ssize_t count = ::recv(socket, block.data(), block.size(), MSG_DONTWAIT);
  if (count <= 0) return count < 0 && errno == EAGAIN ? Received::Nothing : Received::End;
  frames.append({block.data(), static_cast<std::size_t>(count)});
  return Received::Something;
}

std::size_t send_some(int socket, std::string_view bytes) {
  if (bytes.empty()) return 0;
  const ssize_t count = ::send(socket, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  return count < 0 ? 0 : static_cast<std::size_t>(count);
}

}  // namespace gangway::keeper
