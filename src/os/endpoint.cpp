// Apart from the sockets, because a static program cannot link the resolver.

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "os/tcp_socket.h"

namespace gangway::os {

Result<Endpoint> Endpoint::parse(std::string_view text, std::uint16_t default_port) {
  std::string_view host = text;
  std::optional<std::uint16_t> port = default_port;
  const std::size_t colon = text.rfind(':');
  const bool has_port = text.starts_with('[') ? !text.ends_with(']') : std::ranges::count(text, ':') == 1;
  if (has_port && colon != std::string_view::npos) {
    host = text.substr(0, colon);
    port = parse_number<std::uint16_t>(text.substr(colon + 1));
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (port && !host.empty() && host.find_first_of(" \t\n/@[]") == std::string_view::npos)
    return Endpoint{std::string{host}, *port};
  return fail(Fault::Invalid, fmt::format("'{:.200}' is not an address", text),
              fmt::format("write HOST or HOST:PORT, as in 10.0.0.1:{}", default_port));
}

bool Endpoint::is_numeric() const {
  in6_addr address{};
  return ::inet_pton(AF_INET, host.c_str(), &address) == 1 ||
         ::inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

std::string Endpoint::text() const {
  return contains(host, ':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

}  // namespace gangway::os
