#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

namespace gangway {

struct User {
  std::string name;
  std::optional<std::uint32_t> uid;
  std::string group;
  std::optional<std::uint32_t> gid;

  auto operator<=>(const User&) const = default;
};

// Who sent a command, as the kernel or a credential told the driver.
struct Caller {
  User user;
  // Root, or the user that the controller runs as. The policy can name more operators.
  bool is_administrator = false;
};

}  // namespace gangway
