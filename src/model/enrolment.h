#pragma once

#include <cstdint>
#include <string>

#include "base/time.h"

namespace gangway {

// What a certificate lets its holder say. The numbers are sent and stored.
enum class Role : std::uint8_t { Compute, Login, Controller };

// A host that has joined the cluster or, with `nodes`, a credential by which hosts may. Stored, under `id`.
struct Enrolment {
  // Random, and in each of its certificates, so that one revocation covers them all.
  std::string id;
  std::string name;
  Role role = Role::Compute;
  Instant joined;
  // Of its latest certificate.
  Instant expires;
  Instant revoked;
  // Of a host that joins at each boot: the id of its credential, and where it last joined from.
  std::string credential;
  std::string address;
  // A host list: the names that the credential is for.
  std::string nodes;
};

}  // namespace gangway
