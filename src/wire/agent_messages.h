#pragma once

// Between an agent and the controller, one message a frame. The agent says Hello, learns its
// Settings, describes its node by them in a Greeting, and is then Welcome.

#include <cstdint>
#include <string>
#include <variant>

#include "model/execution.h"
#include "model/node_orders.h"
#include "wire/calls.h"

namespace gangway::wire {

struct Hello {
  std::uint32_t version = kProtocolVersion;
  std::string name;
};

struct Greeting {
  std::uint32_t version = kProtocolVersion;
  NodeReport report;
};

struct Heartbeat {
  std::uint32_t load_hundredths = 0;
  Bytes free_memory;
  // Launches that have waited a while for the user directory.
  std::vector<StepKey> awaiting_users;
};

// Asks for a certificate for a new key.
struct Renew {
  std::string public_key;
};

// The positions are sent: add at the end.
using FromAgent = std::variant<Greeting, StepExited, Heartbeat, Hello, NodeHealth, Rolled, Renew, NodeStrays>;

// Sent once the node's report is committed.
struct Welcome {
  Duration heartbeat_interval{};
};

// The connection closes after it.
struct Rejection {
  Error error;
};

struct Order {
  NodeOrder order;
  // For a LaunchStep: the texts that its program's digests name.
  std::string script;
  std::string environment;
  // For a LaunchStep: what the step's client must show if it comes from another host.
  std::string ticket;
};

// Sent again whenever it may have changed.
struct Settings {
  NodeRules rules;
  // Hosts whose certificates' ids begin with one of these must be turned away.
  std::vector<std::string> revoked;
  // As HOST:PORT: the sender, then those that may lead after it. Empty unless they share a store.
  std::vector<std::string> controllers;
};

struct Renewed {
  std::string certificate;
};

// Sent every second while there are other controllers. An agent that misses them looks for a new leader.
struct Pulse {};

// The positions are sent: add at the end.
using ToAgent = std::variant<Welcome, Rejection, Order, Settings, Renewed, Pulse>;

}  // namespace gangway::wire
