#pragma once

// The little of X11 that forwarding needs: how a connection begins, and the files that hold cookies.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gangway::x11 {

// Display N listens on this port plus N.
inline constexpr std::uint16_t kFirstPort = 6000;
inline constexpr std::string_view kCookieMethod = "MIT-MAGIC-COOKIE-1";
inline constexpr std::size_t kCookieBytes = 16;

// A client opens with its greeting, which is its byte order and version, and then shows its cookie.
inline constexpr std::size_t kGreetingBytes = 6;
inline constexpr std::string_view kUsualGreeting{"l\0\x0b\0\0\0", kGreetingBytes};
std::string opening(std::string_view greeting, std::string_view cookie);
// The length of the opening that begins so, as far as those bytes tell.
std::size_t opening_size(std::string_view start);
// A server's answer to an opening that it will not have. Clients print the reason.
std::string refusal(std::string_view greeting, std::string_view reason);

struct Authority {
  enum class Family : std::uint16_t { Ipv4 = 0, Ipv6 = 6, HostName = 256, Any = 65535 };
  Family family = Family::Any;
  std::string address;
  // The display's, in decimal. Empty is any.
  std::string number;
  std::string method;
  std::string cookie;
};
// Up to the first entry that is cut short.
std::vector<Authority> parse_authorities(std::string_view file);
std::string to_bytes(const Authority& entry);

}  // namespace gangway::x11
