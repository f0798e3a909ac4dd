#pragma once

#include <string>
#include <vector>

#include "net/tls.h"
#include "os/tcp_socket.h"
#include "wire/opening.h"

namespace gangway::cli {

struct Inquiry {
  os::Endpoint to;
  net::Expected expected;
  std::string frame;
};

// Sends each over a connection of its own, all at once, and gives the first message that comes back on each.
std::vector<Result<std::string>> inquire(const net::TlsContext& tls, const std::vector<Inquiry>& inquiries);
// Fails with the admission's own error too.
Result<wire::Admission> ask_controller(const net::TlsContext& tls, const os::Endpoint& controller,
                                       net::Expected expected, const wire::Opening& opening);

}  // namespace gangway::cli
