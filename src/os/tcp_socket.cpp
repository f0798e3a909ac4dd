#include "os/tcp_socket.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <memory>

#include "base/text.h"

namespace gangway::os {
namespace {

constexpr int kSecondsOfQuietBeforeProbe = 11;
constexpr int kSecondsBetweenProbes = 3;
constexpr int kMillisecondsUnanswered = 20'000;

struct Address {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
};

// IPv4 first, so that both ends of a name with two addresses choose alike.
Result<Address> address_of(const Endpoint& endpoint) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int failure =
      ::getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(), &hints, &found);
  if (failure != 0) {
    return fail(Fault::Unreachable, "cannot look up " + endpoint.host + ": " + ::gai_strerror(failure),
                "check the name, or give an IP address");
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> all{found, ::freeaddrinfo};
  for (addrinfo* one = found; one != nullptr && found->ai_family != AF_INET; one = one->ai_next) {
    if (one->ai_family == AF_INET) found = one;
  }
  Address address{.size = found->ai_addrlen};
  std::memcpy(&address.storage, found->ai_addr, found->ai_addrlen);
  return address;
}

Endpoint endpoint_at(const sockaddr* address) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  ::getnameinfo(address, address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6),
                host.data(), host.size(), port.data(), port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  return {host.data(), parse_number<std::uint16_t>(port.data()).value_or(0)};
}

Result<Endpoint> end_of(int socket, int (*get_name)(int, sockaddr*, socklen_t*)) {
  Address address;
  if (get_name(socket, address.get(), &address.size) != 0)
    return system_failure("cannot read a socket's address");
  return endpoint_at(address.get());
}

Result<Descriptor> connected_socket(const Endpoint& endpoint, int type) {
  Result<Address> address = address_of(endpoint);
  if (!address) return fail(address.error());
  Descriptor socket{::socket(address->storage.ss_family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  if (socket && type == SOCK_STREAM) tune_tcp(socket.get());
  if (!socket || (::connect(socket.get(), address->get(), address->size) != 0 && errno != EINPROGRESS))
    return system_failure("cannot reach " + endpoint.text());
  return socket;
}

void set_option(int socket, int level, int name, int value) {
  ::setsockopt(socket, level, name, &value, sizeof value);
}

}  // namespace

Result<Descriptor> listen_tcp(const Endpoint& endpoint) {
  Result<Address> address = address_of(endpoint);
  if (!address) return fail(address.error());
  Descriptor socket{::socket(address->storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  if (!socket || ::bind(socket.get(), address->get(), address->size) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0)
    return system_failure("cannot listen on " + endpoint.text());
  return socket;
}

Result<Descriptor> begin_connecting(const Endpoint& endpoint) {
  return connected_socket(endpoint, SOCK_STREAM);
}

void tune_tcp(int socket) {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  // Longer than a heartbeat's interval, so that an agent's connection needs no probes.
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, kSecondsOfQuietBeforeProbe);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, kSecondsBetweenProbes);
  set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, kMillisecondsUnanswered);
}

Result<Endpoint> resolve(const Endpoint& endpoint) {
  return address_of(endpoint).map([](Address address) { return endpoint_at(address.get()); });
}

Result<Endpoint> local_endpoint(int socket) { return end_of(socket, ::getsockname); }
Result<Endpoint> peer_endpoint(int socket) { return end_of(socket, ::getpeername); }

Result<std::string> own_address_towards(const Endpoint& endpoint) {
  return connected_socket(endpoint, SOCK_DGRAM)
      .and_then([](const Descriptor& socket) { return local_endpoint(socket.get()); })
      .map([](const Endpoint& own) { return own.host; });
}

Result<std::string> own_address() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return system_failure("cannot list the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> all{first, ::freeifaddrs};
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ifaddrs* one = first; one != nullptr; one = one->ifa_next) {
      const bool is_usable = (one->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP;
      if (!is_usable || one->ifa_addr == nullptr || one->ifa_addr->sa_family != family) continue;
      std::string host = endpoint_at(one->ifa_addr).host;
      // One with a zone is link-local.
      if (!contains(host, '%')) return host;
    }
  }
  return fail(Fault::Unreachable, "this host has no network address",
              "bring an interface up, or give --address");
}

}  // namespace gangway::os
