#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <vector>
#include "base/result.h"
#include "net/certificates.h"

struct ssl_ctx_st;
struct ssl_st;

// TLS 1.3 between a cluster's hosts. It only turns bytes into bytes; Channel carries them.
namespace gangway::net {

// Whom a client must find at the other end before it says anything.
struct Expected {
  Role role = Role::Controller;
  // Empty is any.
  std::string name;
  // For a client with no credentials: Authority::pin.
  std::string pin;
  // Identity::id of hosts that will not do.
  std::vector<std::string> revoked;
};

class TlsSession {
 public:
  TlsSession(ssl_ctx_st* context, std::optional<Expected> expected);

  // Takes what came from the peer, and gives what that says.
  Result<std::string> decrypt(std::string_view bytes);
  // What is given before the peer is known waits for that.
  void encrypt(std::string_view plain);
  // What must go to the peer.
  std::string take_output();
  [[nodiscard]] std::size_t held() const { return held_.size(); }
  // Empty until the handshake is over, and for a client that has shown no certificate.
  [[nodiscard]] const std::optional<Identity>& peer() const { return peer_; }

 private:
  Result<> shake_hands();
  Result<> check_pin(const std::string& pin) const;

  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  std::optional<Expected> expected_;
  std::optional<Identity> peer_;
  bool is_established_ = false;
  std::string held_;
};

class TlsContext {
 public:
  static Result<TlsContext> with(const Credentials& credentials);
  // For joining.
  static TlsContext without_credentials();

  [[nodiscard]] std::unique_ptr<TlsSession> accept() const;
  [[nodiscard]] std::unique_ptr<TlsSession> connect(Expected expected) const;

 private:
  TlsContext();

  std::shared_ptr<ssl_ctx_st> context_;
};

}  // namespace gangway::net
