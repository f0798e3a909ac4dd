#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "model/enrolment.h"

// A cluster's own certificate authority. Keys (P-256) and certificates are PEM text.
namespace gangway::net {

// What a certificate says of its holder.
struct Identity {
  std::string name;
  Role role = Role::Compute;
  // Enrolment::id.
  std::string id;
  Instant issued;
  Instant expires;
};

std::string_view role_name(Role role);
// Each entry is an id, or how many begin.
bool is_revoked(const Identity& holder, const std::vector<std::string>& revoked);

std::string new_key();
std::string public_half(std::string_view key);
Result<Identity> identity_in(std::string_view certificate);
// 32 hexadecimal digits of SHA-256.
std::string short_digest(std::string_view bytes);

class Authority {
 public:
  // A new key, then its certificate.
  static std::string create(std::string_view cluster, Instant now);
  static Result<Authority> from(std::string_view key_and_certificate);

  [[nodiscard]] const std::string& certificate() const { return certificate_; }
  // By which a host that has only a token knows the certificate.
  [[nodiscard]] const std::string& pin() const { return pin_; }
  [[nodiscard]] Result<std::string> issue(const Identity& holder, std::string_view public_key) const;
  // 32 hexadecimal digits that only the key's holder can work out.
  [[nodiscard]] std::string seal(std::string_view text) const;
  [[nodiscard]] bool has_sealed(std::string_view text, std::string_view seal) const;

 private:
  struct Inner;
  std::shared_ptr<const Inner> inner_;
  std::string certificate_;
  std::string pin_;
};

// What a host shows, and whom it believes. The file has the three in this order, and mode 0600.
struct Credentials {
  std::string key;
  std::string certificate;
  std::string authority;

  static Result<Credentials> load(const std::string& path);
  [[nodiscard]] Result<> save(const std::string& path) const;
};

}  // namespace gangway::net
