#pragma once

#include <cstdint>
#include <string>

#include "base/time.h"

namespace gangway {

// What a certificate lets its holder say. The numbers are sent and stored.
enum class Role : std::uint8_t { Compute, Login, Controller };

// A host that has joined the cluster. Stored, under `id`.
struct Enrolment {
  // Random, and in each of its certificates, so that one revocation covers them all.
  std::string id;
  std::string name;
  Role role = Role::Compute;
  Instant joined;
  // Of its latest certificate.
  Instant expires;
  Instant revoked;
};

}  // namespace gangway
