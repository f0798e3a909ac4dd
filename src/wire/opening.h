#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "base/result.h"
#include "base/time.h"

// The first message on a TLS connection to the controller, which says what the connection is for.
namespace gangway::wire {

// wire/agent_messages.h follows.
struct OpenAgent {};

// wire/calls.h follows, from a command on the sender's host, which the kernel there has named. An empty
// message says that the command has hung up, which a break of the connection does not.
struct OpenCommand {
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  // Empty if that host does not know the uid.
  std::string user;
};

// From a host with no certificate.
struct Join {
  std::string token;
  std::string name;
  std::string public_key;
};

// Asks whether the sender would be let in.
struct Knock {};

// The positions are sent: add at the end.
using Opening = std::variant<OpenAgent, OpenCommand, Join, Knock>;

// Answers a Join or a Knock.
struct Admission {
  std::optional<Error> error;
  // The controller's clock.
  Instant now;
  std::string certificate;
  std::string authority;
};

}  // namespace gangway::wire
