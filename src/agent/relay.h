#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/joined_host.h"
#include "agent/splice.h"
#include "agent/uplink.h"
#include "agent/user_directory.h"
#include "net/doorway.h"
#include "os/unix_socket.h"

namespace gangway::agent {

// Commands talk only to sockets on their own host. This carries their calls to the controller, and their
// steps' streams to the agents of other nodes, which hand them to their keepers.
class Relay {
 public:
  // `host` and `uplink` must outlive it.
  Relay(net::Loop& loop, os::ClusterDirectory directory, const JoinedHost& host, const Uplink& uplink);

  Result<> listen();
  // When the uplink has found a leader, which gave these addresses.
  Result<> follow(const std::vector<std::string>& controllers);
  void refuse(std::vector<std::string> revoked_ids);
  // Whether another host is reading a step's streams.
  [[nodiscard]] bool serves_streams() const;
  // Empty for a login node.
  [[nodiscard]] const std::string& stream_address() const { return stream_address_; }

 private:
  struct Passage {
    // Of the local command; empty for a stream from another host.
    std::optional<os::PeerCredentials> user;
    // Until it is spliced.
    std::optional<net::Channel> local;
    bool awaits_name = false;
    // For a command: the controller that it was carried to.
    std::string controller;
    std::optional<Splice> splice;
  };
  using Place = std::list<Passage>::iterator;

  std::optional<Place> admit(os::Descriptor socket, void (Relay::*on_message)(Place, std::string_view));
  Result<> take_commands(const std::string& path);
  void end(Place passage);
  void carry_command(Place passage);
  void carry_stream(Place passage, std::string_view address);
  void dial(Place passage, const os::Endpoint& to, net::Expected expected, const std::string& opening,
            std::string farewell);
  void take_stream(net::Channel& channel, std::string_view opening);

  net::Loop& loop_;
  os::ClusterDirectory directory_;
  const JoinedHost& host_;
  const Uplink& uplink_;
  UserDirectory users_;
  std::size_t most_passages_;
  std::list<Passage> passages_;
  std::map<std::uint32_t, std::size_t> passages_of_user_;
  std::vector<std::string> revoked_ids_;
  std::string stream_address_;
  // On a controller's host, whose commands count as that controller's own.
  std::optional<net::TlsContext> as_controller_;
  std::optional<net::Listener> commands_;
  std::optional<net::Listener> streams_;
  std::optional<net::Doorway> doorway_;
};

}  // namespace gangway::agent
