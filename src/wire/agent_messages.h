#pragma once

// Between an agent and the controller, one message a frame. The agent speaks first, with a Greeting.

#include <cstdint>
#include <string>
#include <variant>

#include "model/node_orders.h"
#include "wire/calls.h"

namespace gangway::wire {

struct Greeting {
  std::uint32_t version = kProtocolVersion;
  NodeReport report;
};

struct Heartbeat {
  std::uint32_t load_hundredths = 0;
  Bytes free_memory;
};

// The positions are sent: add at the end.
using FromAgent = std::variant<Greeting, StepExited, Heartbeat>;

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
};

// The positions are sent: add at the end.
using ToAgent = std::variant<Welcome, Rejection, Order>;

}  // namespace gangway::wire
