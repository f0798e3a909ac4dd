#pragma once

#include <cstdint>
#include <string>

#include "base/time.h"
#include "model/user.h"

namespace gangway {

// The numbers are sent and stored.
enum class TokenScope : std::uint8_t {
  // All that its user may do.
  Full,
  ReadOnly,
  // It can only be traded, once, for a full one. It may safely be left in a browser's history.
  SignIn,
};

// Lets its bearer act as a user. Stored, under `id`.
struct Token {
  // No secret: people list and revoke tokens by it.
  std::string id;
  // SHA-256 of the whole token, which is itself kept nowhere. It is never sent.
  std::string digest;
  User user;
  std::string name;
  TokenScope scope = TokenScope::Full;
  Instant created;
  Instant expires;
  // The id of the token that it was made with, and with which it ends.
  std::string parent;
};

}  // namespace gangway
