#pragma once

// What may open a path that a user named is done by a child with that user's rights, which may hang alone.

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/user.h"
#include "wire/calls.h"

namespace gangway {
class Client;
}

namespace gangway::api {

struct Actor {
  User user;
  wire::UserLogin login;
};
// From the controller's cache, so that no thread or child of this server waits for a directory.
Result<Actor> actor_for(Client& client, const User& user);

struct Printed {
  std::string output;
  // Only their beginning.
  std::string errors;
};

// Runs `gangwayd COMMAND NAME UID GID,GROUP... ARGUMENT...`. The child has `environment` before it is the
// user's, so nothing in that may come from a request. Fault::Unreachable if it says nothing in time.
Result<Printed> run_as(const Actor& actor, const std::string& command,
                       const std::vector<std::string>& arguments, std::string_view input = {},
                       std::string_view environment = {});

// The place of the first ARGUMENT, where COMMAND is at 0.
inline constexpr int kFirstArgument = 4;
// For the child. Sets errno if it is false.
bool become_user(char** argv);

}  // namespace gangway::api
