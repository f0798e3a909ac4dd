#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"
#include "os/descriptor.h"

namespace gangway::os {

inline constexpr std::uint16_t kControllerPort = 7420;
inline constexpr std::uint16_t kAgentPort = 7421;

struct Endpoint {
  std::string host;
  std::uint16_t port = 0;

  // "head", "10.0.0.1:7420" or "[fd00::1]:7420".
  static Result<Endpoint> parse(std::string_view text, std::uint16_t default_port);
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool is_numeric() const;
};

// A name is looked up, which may block.
Result<Descriptor> listen_tcp(const Endpoint& endpoint);
// Returns before the peer has answered: a failure shows as an error on the socket.
Result<Descriptor> begin_connecting(const Endpoint& endpoint);
// Sends small messages at once, and gives up on a peer that has been unreachable for some seconds.
void tune_tcp(int socket);

// These give numbers for a host.
Result<Endpoint> resolve(const Endpoint& endpoint);
Result<Endpoint> local_endpoint(int socket);
Result<Endpoint> peer_endpoint(int socket);
// The address from which this host would reach another. No packet is sent.
Result<std::string> own_address_towards(const Endpoint& endpoint);
// That of the first interface that is up and is not loopback, IPv4 first.
Result<std::string> own_address();

}  // namespace gangway::os
