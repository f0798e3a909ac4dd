#include "net/tls.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>
#include <utility>

#include "base/text.h"
#include "net/openssl.h"

namespace gangway::net {
namespace {

tl::unexpected<Error> refusal(const SSL* ssl) {
  const auto verdict = SSL_get_verify_result(ssl);
  if (verdict == X509_V_OK) return openssl::failure("TLS failed");
  ERR_clear_error();
  return fail(Fault::Denied,
              fmt::format("its certificate is refused: {}", X509_verify_cert_error_string(verdict)));
}

// Reading a certificate is a third of a handshake's work. A host that has joined names its authority, and is
// not sent that certificate.
int leave_out_known_authority(SSL* ssl, void* /*unused*/) {
  if (sk_X509_NAME_num(SSL_get0_peer_CA_list(ssl)) > 0) SSL_clear_chain_certs(ssl);
  return 1;
}

}  // namespace

TlsSession::TlsSession(SSL_CTX* context, std::optional<Expected> expected)
    : ssl_{SSL_new(context), SSL_free}, expected_{std::move(expected)} {
  SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  if (expected_) {
    SSL_set_connect_state(ssl_.get());
    SSL_do_handshake(ssl_.get());
  } else {
    SSL_set_accept_state(ssl_.get());
  }
}

// The handshake has proved that the peer holds the key of its certificate, and no more.
Result<> TlsSession::check_pin(const std::string& pin) const {
  STACK_OF(X509)* chain = SSL_get_peer_cert_chain(ssl_.get());
  X509* authority = sk_X509_num(chain) == 2 ? sk_X509_value(chain, 1) : nullptr;
  if (authority != nullptr && openssl::pin_of(authority) == pin &&
      X509_verify(sk_X509_value(chain, 0), X509_get0_pubkey(authority)) == 1) {
    return {};
  }
  return fail(Fault::Denied, "it is not the controller of the cluster that made the token",
              "check the address, and copy the whole token");
}

Result<> TlsSession::shake_hands() {
  if (const int result = SSL_do_handshake(ssl_.get()); result != 1)
    return SSL_get_error(ssl_.get(), result) == SSL_ERROR_WANT_READ ? Result<>{} : refusal(ssl_.get());
  if (expected_ && !expected_->pin.empty()) {
    if (auto pinned = check_pin(expected_->pin); !pinned) return pinned;
  }
  if (X509* shown = SSL_get0_peer_certificate(ssl_.get())) {
    Result<Identity> identity = openssl::identity_of(shown);
    if (!identity) return fail(identity.error());
    peer_ = std::move(*identity);
  }
  if (expected_ && (!peer_ || peer_->role != expected_->role ||
                    (!expected_->name.empty() && peer_->name != expected_->name))) {
    return fail(Fault::Denied,
                fmt::format("another host answers there, {}", peer_ ? peer_->name : "with no name"),
                "check the address");
  }
  if (expected_ && peer_ && is_revoked(*peer_, expected_->revoked))
    return fail(Fault::Denied, "that host has been revoked");
  is_established_ = true;
  encrypt(std::exchange(held_, {}));
  return {};
}

Result<std::string> TlsSession::decrypt(std::string_view bytes) {
  ERR_clear_error();
  BIO_write(SSL_get_rbio(ssl_.get()), bytes.data(), static_cast<int>(bytes.size()));
  if (!is_established_) {
    if (auto shaken = shake_hands(); !shaken) return fail(shaken.error());
  }
  std::string plain;
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record;  // NOLINT(*-member-init)
  while (is_established_) {
    const int count = SSL_read(ssl_.get(), record.data(), record.size());
    if (count <= 0 && SSL_get_error(ssl_.get(), count) != SSL_ERROR_SSL) break;
    if (count <= 0) return openssl::failure("TLS failed");
    plain.append(record.data(), static_cast<std::size_t>(count));
  }
  return plain;
}

void TlsSession::encrypt(std::string_view plain) {
  if (!is_established_) {
    held_ += plain;
  } else if (!plain.empty()) {
    SSL_write(ssl_.get(), plain.data(), static_cast<int>(plain.size()));
  }
}

std::string TlsSession::take_output() {
  BIO* output = SSL_get_wbio(ssl_.get());
  std::string bytes(BIO_ctrl_pending(output), '\0');
  if (!bytes.empty()) BIO_read(output, bytes.data(), static_cast<int>(bytes.size()));
  // A memory buffer never shrinks, and thousands of connections may each have carried one large launch.
  if (is_established_ && bytes.size() > SSL3_RT_MAX_PLAIN_LENGTH)
    SSL_set0_wbio(ssl_.get(), BIO_new(BIO_s_mem()));
  return bytes;
}

TlsContext::TlsContext() : context_{SSL_CTX_new(TLS_method()), SSL_CTX_free} {
  SSL_CTX_set_min_proto_version(context_.get(), TLS1_3_VERSION);
  SSL_CTX_set_num_tickets(context_.get(), 0);
  SSL_CTX_set_session_cache_mode(context_.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_mode(context_.get(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
}

TlsContext TlsContext::without_credentials() { return {}; }

Result<TlsContext> TlsContext::with(const Credentials& credentials) {
  const openssl::Key key = openssl::private_key_in(credentials.key);
  const openssl::Certificate own = openssl::certificate_in(credentials.certificate);
  const openssl::Certificate authority = openssl::certificate_in(credentials.authority);
  TlsContext made;
  SSL_CTX* context = made.context_.get();
  if (!key || !own || !authority || SSL_CTX_use_certificate(context, own.get()) != 1 ||
      SSL_CTX_use_PrivateKey(context, key.get()) != 1 ||
      X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.get()) != 1 ||
      SSL_CTX_add1_to_CA_list(context, authority.get()) != 1) {
    return openssl::failure("this host's key and certificates cannot be used");
  }
  if (const auto identity = openssl::identity_of(own.get()); identity && identity->role == Role::Controller) {
    SSL_CTX_add1_chain_cert(context, authority.get());
    SSL_CTX_set_cert_cb(context, leave_out_known_authority, nullptr);
  }
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  return made;
}

std::unique_ptr<TlsSession> TlsContext::accept() const {
  return std::make_unique<TlsSession>(context_.get(), std::nullopt);
}

std::unique_ptr<TlsSession> TlsContext::connect(Expected expected) const {
  return std::make_unique<TlsSession>(context_.get(), std::move(expected));
}

}  // namespace gangway::net
