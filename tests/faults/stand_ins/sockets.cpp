// Sockets and TLS. A host is who it says it is, and nothing is encrypted.

#include <unistd.h>

#include "agent/controllers.h"
#include "controller/http_process.h"
#include "controller/remote_hosts.h"
#include "faults/network.h"

using gangway::faults::kPort;
using gangway::faults::network;

namespace gangway::os {

void Descriptor::close() {
  if (fd_ >= faults::Network::kFirstDescriptor) {
    network().close(network().find(release()));
  } else if (fd_ >= 0) {
    ::close(release());
  }
}

Result<Descriptor> connect_unix(const std::string& path) { return network().connect(path); }
Result<Descriptor> listen_unix(const std::string& path, mode_t /*mode*/) { return network().listen(path); }

Result<PeerCredentials> peer_credentials(int socket) {
  const std::uint32_t uid = network().find(socket).peer->owner.uid;
  return PeerCredentials{.pid = 1, .uid = uid, .gid = uid};
}

Result<Descriptor> begin_connecting(const Endpoint& /*endpoint*/) { return network().connect(kPort); }
Result<Endpoint> resolve(const Endpoint& endpoint) { return endpoint; }
Result<Endpoint> peer_endpoint(int socket) { return Endpoint{network().find(socket).peer->owner.host.name}; }
void tune_tcp(int /*socket*/) {}

}  // namespace gangway::os

namespace gangway::net {

TlsContext::TlsContext() = default;
TlsContext TlsContext::without_credentials() { return {}; }
std::unique_ptr<TlsSession> TlsContext::accept() const { return nullptr; }
// NOLINTNEXTLINE(performance-unnecessary-value-param)
std::unique_ptr<TlsSession> TlsContext::connect(Expected /*expected*/) const { return nullptr; }
std::string Authority::seal(std::string_view text) const { return std::string{text}; }

}  // namespace gangway::net

namespace gangway::controller {

Result<std::optional<Network>> Network::open(const os::ClusterDirectory& /*directory*/,
                                             const Policy& policy) {
  return Network{{}, net::TlsContext::without_credentials(), network().listen(kPort), policy.listen};
}

Result<std::unique_ptr<HttpProcess>> HttpProcess::start(net::Loop& /*loop*/,
                                                        const os::ClusterDirectory& /*directory*/) {
  return nullptr;
}

}  // namespace gangway::controller

namespace gangway::agent {

std::vector<os::Endpoint> known_controllers(const os::ClusterDirectory& /*directory*/,
                                            const HostSettings& settings) {
  return {settings.controller};
}

Result<> remember_controllers(const os::ClusterDirectory& /*directory*/,
                              const std::vector<std::string>& /*addresses*/) {
  return {};
}

}  // namespace gangway::agent
