#include "os/unix_socket.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/base_name.h"
#include "os/files.h"

namespace gangway::os {
namespace {

// The kernel caps it at net.core.somaxconn.
constexpr int kBacklog = 65535;

// Calls connect or bind. A long path is reached through an open descriptor of its directory.
bool at_address(int (*call)(int, const sockaddr*, socklen_t), int socket, std::string path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  Descriptor directory;
  if (path.size() >= sizeof address.sun_path) {
    directory = Descriptor{::open(parent_directory(path).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
    if (!directory) return false;
    path = fmt::format("/proc/self/fd/{}/{}", directory.get(), base_name(path));
  }
  if (path.size() >= sizeof address.sun_path) {
    errno = ENAMETOOLONG;
    return false;
  }
  path.copy(address.sun_path, path.size());
  return call(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

Descriptor new_socket() { return Descriptor{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)}; }

}  // namespace

Result<Descriptor> connect_unix(const std::string& path) {
  Descriptor socket = new_socket();
  if (!socket || !at_address(::connect, socket.get(), path)) {
    return system_failure(fmt::format("cannot connect to {}", path));
  }
  return socket;
}

Result<Descriptor> listen_unix(const std::string& path, mode_t mode) {
  Descriptor socket = new_socket();
  // Renamed into place: a client that found no socket for a moment would take the cluster to be down.
  const std::string draft = path + "~";
  ::unlink(draft.c_str());
  if (!socket || !at_address(::bind, socket.get(), draft) || ::chmod(draft.c_str(), mode) != 0 ||
      ::listen(socket.get(), kBacklog) != 0 || std::rename(draft.c_str(), path.c_str()) != 0) {
    return system_failure(fmt::format("cannot listen on {}", path));
  }
  return socket;
}

Result<PeerCredentials> peer_credentials(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    return system_failure("cannot tell who has connected");
  }
  return PeerCredentials{peer.pid, peer.uid, peer.gid};
}

}  // namespace gangway::os
