#pragma once

#include <optional>

#include "controller/agents.h"
#include "controller/callers.h"
#include "controller/commands.h"
#include "controller/context.h"
#include "net/doorway.h"
#include "os/cluster_directory.h"
#include "os/tcp_socket.h"

namespace gangway::controller {

// As HOST:PORT, with one of this host's addresses where it listens on all.
std::string address_for_others(os::Endpoint listening);

// What a controller needs in order to serve other hosts.
struct Network {
  net::Authority authority;
  net::TlsContext tls;
  os::Descriptor listening;
  // As other hosts are told it.
  std::string address;

  // Empty for a cluster of one machine.
  static Result<std::optional<Network>> open(const os::ClusterDirectory& directory, const Policy& policy);
};

// The controller's TLS port, and the calls about the hosts that use it.
class RemoteHosts {
 public:
  RemoteHosts(Context& context, Agents& agents, Callers& callers, Commands& commands)
      : context_{context}, agents_{agents}, callers_{callers}, commands_{commands} {}

  void listen(Network network, std::size_t most_guests);
  void stop_listening() { doorway_.reset(); }
  // Whether the host that has relayed this call may speak for its user.
  [[nodiscard]] Result<> vouch(const Peer& peer) const;

  void answer(const Peer& peer, const wire::InviteHosts& call);
  void answer(const Peer& peer, const wire::RevokeHosts& call);
  void answer(const Peer& peer, wire::ListHosts call);
  void answer(const Peer& peer, const wire::ProvisionHosts& call);
  void answer(const Peer& peer, const wire::RevokeCredential& call);

 private:
  void open(net::Channel& channel, const std::string& address, std::string_view message);
  void join(net::Channel& channel, const std::string& address, const wire::Join& request);
  [[nodiscard]] Result<> require_administrator(const Caller& caller) const;
  void cut_off(const Peer& peer, const std::vector<std::string>& names, const std::string& deed);
  void log_refusal(const std::string& address, const Error& why);

  Context& context_;
  Agents& agents_;
  Callers& callers_;
  Commands& commands_;
  std::optional<net::TlsContext> tls_;
  std::optional<net::Doorway> doorway_;
  // On the monotonic clock.
  Duration quiet_until_{};
};

}  // namespace gangway::controller
