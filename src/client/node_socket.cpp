#include "client/node_socket.h"

#include <sys/socket.h>
#include <unistd.h>

#include "client/client.h"
#include "os/files.h"
#include "os/keeper_paths.h"
#include "os/unix_socket.h"
#include "wire/frame.h"

namespace gangway {
namespace {

const os::ClusterDirectory& local_directory() {
  static const os::ClusterDirectory kLocal{
      os::parent_directory(os::parent_directory(Client{}.socket_path()))};
  return kLocal;
}

// Where the node's keeper would listen if it were on this host. A joined node's address is NAME@HOST:PORT.
std::string local_socket(std::string_view address) {
  if (address.starts_with('/')) return std::string{address};
  return os::KeeperPaths{local_directory(), std::string{address.substr(0, address.rfind('@'))}}.stream_socket;
}

}  // namespace

bool needs_relay(std::string_view address) {
  return !address.starts_with('/') && ::access(local_socket(address).c_str(), F_OK) != 0;
}

Result<os::Descriptor> connect_to_node(const std::string& address) {
  if (!needs_relay(address)) return os::connect_unix(local_socket(address));
  Result<os::Descriptor> relay = os::connect_unix(local_directory().relay_socket());
  const std::string opening = wire::frame_of_bytes(address);
  if (relay && ::send(relay->get(), opening.data(), opening.size(), MSG_NOSIGNAL) < 0)
    return os::system_failure("cannot reach this host's agent");
  return relay;
}

}  // namespace gangway
