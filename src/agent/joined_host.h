#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "net/certificates.h"
#include "net/tls.h"
#include "os/cluster_directory.h"
#include "os/tcp_socket.h"

namespace gangway::agent {

// What `gangway join` was told. The file has lines of KEY=VALUE, and may be edited.
struct HostSettings {
  os::Endpoint controller;
  // Empty takes the one from which the controller is reached.
  std::string address;
  // Zero takes any that is free.
  std::uint16_t port = os::kAgentPort;
  std::optional<std::uint32_t> cpus;
  std::optional<std::uint32_t> memory_mib;
  std::optional<std::uint32_t> gpus;

  // `key` is "controller", "address", "port", "cpus", "mem" or "gpus".
  Result<> set(std::string_view key, std::string_view value);
  static Result<HostSettings> load(const os::ClusterDirectory& directory);
  [[nodiscard]] Result<> save(const os::ClusterDirectory& directory) const;
  // Where other hosts reach this one's agent.
  [[nodiscard]] Result<os::Endpoint> own_endpoint() const;
};

// A host's membership of a cluster of several.
struct JoinedHost {
  HostSettings settings;
  net::Credentials credentials;
  net::Identity identity;
  net::TlsContext tls;

  static bool is_in(const os::ClusterDirectory& directory);
  static Result<JoinedHost> load(const os::ClusterDirectory& directory);
  static Result<JoinedHost> of(HostSettings settings, net::Credentials credentials);
};

// A joined node's NodeSpec::stream_address.
struct NodeAddress {
  std::string name;
  os::Endpoint endpoint;

  static Result<NodeAddress> parse(std::string_view text);
  [[nodiscard]] std::string text() const { return name + '@' + endpoint.text(); }
};

}  // namespace gangway::agent
