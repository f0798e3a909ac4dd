#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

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
  // The names of the user's other groups. The driver may leave them out while `names_groups(policy)` is
  // false.
  std::vector<std::string> groups;
  // Set if only this compute node vouches for the user, who then has no power over others' jobs.
  std::string compute_node;
  // Where the command was given, by that host's certificate. Empty if that is not known.
  std::string host;
};

// User names, "@" with a group's name, or "*" for everyone.
using AccessList = std::vector<std::string>;
bool admits(const AccessList& list, const Caller& caller);

}  // namespace gangway
