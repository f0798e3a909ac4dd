#include "cli/slurm/local_display.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/text.h"
#include "client/x11_protocol.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/host_name.h"

namespace gangway::cli {
namespace {

using Family = x11::Authority::Family;

// The server may be at the far end of a slow ssh connection.
constexpr timeval kTimeForServer{.tv_sec = 30};
constexpr std::size_t kMostAuthorityBytes = std::size_t{4} << 20U;
constexpr const char* kLogInAgain = "log in again with `ssh -X` or `ssh -Y`";

// "HOST:NUMBER.SCREEN"
struct DisplayName {
  std::string host;
  std::uint16_t number = 0;
  std::uint32_t screen = 0;

  [[nodiscard]] bool is_unix() const { return host.empty() || host == "unix" || host.ends_with("/unix"); }
  [[nodiscard]] bool names_this_host() const {
    return host.substr(0, host.find('.')) == os::short_host_name();
  }
  [[nodiscard]] bool is_loopback() const {
    return host == "localhost" || host == "127.0.0.1" || host == "::1";
  }
};

std::optional<DisplayName> parse_display(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const std::vector<std::string_view> numbers = split(text.substr(colon + 1), '.');
  const auto number = parse_number<std::uint16_t>(numbers.front());
  const auto screen = parse_number<std::uint32_t>(numbers.size() == 1 ? "0" : numbers[1]);
  if (!number || *number > UINT16_MAX - x11::kFirstPort || !screen || numbers.size() > 2) return std::nullopt;
  std::string host{text.substr(0, colon)};
  std::erase_if(host, [](char letter) { return letter == '[' || letter == ']'; });
  return DisplayName{std::move(host), *number, *screen};
}

template <class Address>
std::string bytes_of(const Address& address, std::size_t size = sizeof(Address)) {
  return {reinterpret_cast<const char*>(&address), size};
}

// Four bytes or sixteen; empty unless the text is an address.
std::string ip_of(const std::string& text) {
  std::array<char, sizeof(in6_addr)> ip{};
  if (::inet_pton(AF_INET, text.c_str(), ip.data()) == 1) return {ip.data(), sizeof(in_addr)};
  return {ip.data(), ::inet_pton(AF_INET6, text.c_str(), ip.data()) == 1 ? ip.size() : 0};
}

std::string tcp_address(std::string_view ip, std::uint16_t port) {
  sockaddr_in four{.sin_family = AF_INET, .sin_port = htons(port)};
  sockaddr_in6 six{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  ip.copy(reinterpret_cast<char*>(&four.sin_addr), sizeof four.sin_addr);
  ip.copy(reinterpret_cast<char*>(&six.sin6_addr), sizeof six.sin6_addr);
  return ip.size() == sizeof(in_addr) ? bytes_of(four) : bytes_of(six);
}

std::string unix_address(std::string_view path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  return bytes_of(address,
                  offsetof(sockaddr_un, sun_path) + path.copy(address.sun_path, sizeof address.sun_path));
}

// Calls connect or bind.
os::Descriptor socket_at(int (*call)(int, const sockaddr*, socklen_t), const std::string& address) {
  sockaddr_storage place{};
  std::memcpy(&place, address.data(), address.size());
  os::Descriptor socket{::socket(place.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
    ::setsockopt(socket.get(), SOL_SOCKET, option, &kTimeForServer, sizeof kTimeForServer);
  const int on = 1;
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const auto size = static_cast<socklen_t>(address.size());
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&place), size) == 0 ? std::move(socket)
                                                                                  : os::Descriptor{};
}

// In the order in which to try them. A static program cannot look up names.
std::vector<std::string> addresses_of(const DisplayName& name) {
  const auto port = static_cast<std::uint16_t>(x11::kFirstPort + name.number);
  if (name.is_unix()) {
    const std::string path = fmt::format("/tmp/.X11-unix/X{}", name.number);
    return {unix_address('\0' + path), unix_address(path)};
  }
  if (const std::string ip = ip_of(name.host); !ip.empty()) return {tcp_address(ip, port)};
  if (!name.is_loopback() && !name.names_this_host()) return {};
  return {tcp_address(ip_of("127.0.0.1"), port), tcp_address(ip_of("::1"), port)};
}

// In a shared home, the file also has other hosts' displays of the same number.
bool is_for(const x11::Authority& entry, const DisplayName& name) {
  if (entry.method != x11::kCookieMethod ||
      (!entry.number.empty() && entry.number != std::to_string(name.number)))
    return false;
  switch (entry.family) {
    case Family::Any: return true;
    case Family::HostName:
      return entry.address == os::host_name() &&
             (name.is_unix() || name.is_loopback() || name.names_this_host());
    case Family::Ipv4:
    case Family::Ipv6:
      return entry.address == ip_of(name.host) ||
             (name.names_this_host() && socket_at(::bind, tcp_address(entry.address, 0)));
  }
  return false;
}

Result<std::string> cookie_for(const DisplayName& name, std::string_view typed) {
  const std::string path =
      os::variable("XAUTHORITY").value_or(os::variable("HOME").value_or("") + "/.Xauthority");
  const Result<std::string> file = os::read_file(path, kMostAuthorityBytes);
  for (x11::Authority& entry : x11::parse_authorities(file.value_or(""))) {
    if (is_for(entry, name)) return std::move(entry.cookie);
  }
  return fail(Fault::Denied,
              fmt::format("there is no cookie for DISPLAY={}: {}", typed,
                          file ? path + " has none" : file.error().problem),
              fmt::format("{}, and check that you can write to that file", kLogInAgain));
}

// Empty if it takes the cookie.
std::string objection_of(const os::Descriptor& server) {
  std::array<char, 8> header{};
  if (::recv(server.get(), header.data(), header.size(), MSG_WAITALL) != std::ssize(header))
    return "it hung up, or is silent";
  if (header[0] == 1) return {};
  std::string reason(static_cast<unsigned char>(header[1]), ' ');
  ::recv(server.get(), reason.data(), reason.size(), MSG_WAITALL);
  return fmt::format("it says '{}'", trim(reason));
}

}  // namespace

Result<LocalDisplay> LocalDisplay::find() {
  const std::optional<std::string> typed = os::variable("DISPLAY");
  if (!typed) return fail(Fault::Invalid, "DISPLAY is not set", kLogInAgain);
  const std::optional<DisplayName> name = parse_display(*typed);
  if (!name)
    return fail(Fault::Invalid, fmt::format("DISPLAY={} names no display", *typed),
                "write it like :0 or localhost:10.0");
  const std::vector<std::string> addresses = addresses_of(*name);
  if (addresses.empty()) {
    return fail(Fault::Invalid, fmt::format("DISPLAY={} names another host", *typed),
                fmt::format("put that host's address in place of its name, or {}", kLogInAgain));
  }
  Result<std::string> cookie = cookie_for(*name, *typed);
  if (!cookie) return fail(cookie.error());
  LocalDisplay display{.screen = name->screen, .cookie = std::move(*cookie)};
  for (const std::string& address : addresses) {
    display.address = address;
    const os::Descriptor server = display.open(x11::kUsualGreeting);
    if (!server) continue;
    const std::string objection = objection_of(server);
    if (objection.empty()) return display;
    return fail(Fault::Denied,
                fmt::format("the X server at DISPLAY={} does not take your cookie: {}", *typed, objection),
                kLogInAgain);
  }
  return fail(Fault::Unreachable, fmt::format("no X server answers at DISPLAY={}", *typed),
              fmt::format("{}; in tmux or screen, copy DISPLAY from the new login", kLogInAgain));
}

os::Descriptor LocalDisplay::open(std::string_view greeting) const {
  os::Descriptor server = socket_at(::connect, address);
  const std::string opening = x11::opening(greeting, cookie);
  if (::send(server.get(), opening.data(), opening.size(), MSG_NOSIGNAL) != std::ssize(opening)) return {};
  return server;
}

}  // namespace gangway::cli
