#include "net/certificates.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <span>

#include "base/hex.h"
#include "net/openssl.h"
#include "net/server_certificate.h"
#include "os/files.h"
#include "os/tcp_socket.h"

namespace gangway::net {
namespace {

using namespace openssl;

constexpr std::array<std::string_view, 3> kRoleNames{"compute", "login", "controller"};
// A certificate holds from this long before it was made, for hosts whose clocks are behind.
constexpr Duration kClockAllowance = std::chrono::days{1};
constexpr Duration kAuthorityLife = std::chrono::days{30 * 365};
constexpr std::size_t kShortDigestBytes = 16;

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string short_digest(std::span<const unsigned char> bytes) {
  return in_hex(bytes.first(kShortDigestBytes));
}

Buffer reader_of(std::string_view text) {
  return Buffer{BIO_new_mem_buf(text.data(), static_cast<int>(text.size()))};
}

template <class Write>
std::string as_pem(const Write& write) {
  const Buffer buffer{BIO_new(BIO_s_mem())};
  write(buffer.get());
  char* start = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(buffer.get(), &start));
  return {start, size};
}

std::string pem_of(X509* certificate) {
  return as_pem([&](BIO* out) { PEM_write_bio_X509(out, certificate); });
}

Instant instant_of(const ASN1_TIME* time) {
  std::tm parts{};
  ASN1_TIME_to_tm(time, &parts);
  return Instant{std::chrono::seconds{::timegm(&parts)}};
}

void set_time(ASN1_TIME* time, Instant to) {
  ASN1_TIME_set(time, std::chrono::ceil<std::chrono::seconds>(to).time_since_epoch().count());
}

bool add_name(X509* certificate, int kind, std::string_view text) {
  return X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), kind, V_ASN1_UTF8STRING,
                                    bytes_of(text), static_cast<int>(text.size()), -1, 0) == 1;
}

std::string name_in(X509* certificate, int kind) {
  std::array<char, 256> text{};
  X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), kind, text.data(), text.size());
  return text.data();
}

bool add_extension(X509* certificate, int kind, const char* value) {
  const std::unique_ptr<X509_EXTENSION, Free<X509_EXTENSION_free>> extension{
      X509V3_EXT_conf_nid(nullptr, nullptr, kind, value)};
  return extension && X509_add_ext(certificate, extension.get(), -1) == 1;
}

Certificate draft(EVP_PKEY* key, Instant issued, Instant expires) {
  Certificate certificate{X509_new()};
  std::uint64_t serial = 0;
  RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial);
  X509_set_version(certificate.get(), X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate.get()), serial | 1U);
  set_time(X509_getm_notBefore(certificate.get()), issued - kClockAllowance);
  set_time(X509_getm_notAfter(certificate.get()), expires);
  X509_set_pubkey(certificate.get(), key);
  return certificate;
}

bool sign(X509* certificate, X509* issuer, EVP_PKEY* key) {
  return X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) == 1 &&
         X509_sign(certificate, key, EVP_sha256()) > 0;
}

}  // namespace

namespace openssl {

tl::unexpected<Error> failure(std::string_view what) {
  const char* words = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return fail(Fault::Invalid, words != nullptr ? fmt::format("{}: {}", what, words) : std::string{what});
}

Key private_key_in(std::string_view pem) {
  return Key{PEM_read_bio_PrivateKey(reader_of(pem).get(), nullptr, nullptr, nullptr)};
}

Certificate certificate_in(std::string_view pem) {
  return Certificate{PEM_read_bio_X509(reader_of(pem).get(), nullptr, nullptr, nullptr)};
}

Result<Identity> identity_of(X509* certificate) {
  const auto* role = std::ranges::find(kRoleNames, name_in(certificate, NID_organizationalUnitName));
  if (role == kRoleNames.end()) return fail(Fault::Denied, "the certificate names no role");
  return Identity{.name = name_in(certificate, NID_commonName),
                  .role = static_cast<Role>(role - kRoleNames.begin()),
                  .id = name_in(certificate, NID_userId),
                  .issued = instant_of(X509_get0_notBefore(certificate)) + kClockAllowance,
                  .expires = instant_of(X509_get0_notAfter(certificate))};
}

std::string pin_of(X509* certificate) { return short_digest(pem_of(certificate)); }

}  // namespace openssl

std::string_view role_name(Role role) { return kRoleNames.at(static_cast<std::size_t>(role)); }

bool is_revoked(const Identity& holder, const std::vector<std::string>& revoked) {
  return std::ranges::any_of(revoked, [&](const std::string& id) { return holder.id.starts_with(id); });
}

std::string new_key() {
  const Key key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")};
  assert(key);
  return as_pem(
      [&](BIO* out) { PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr); });
}

std::string public_half(std::string_view key) {
  const Key whole = private_key_in(key);
  return whole ? as_pem([&](BIO* out) { PEM_write_bio_PUBKEY(out, whole.get()); }) : "";
}

Result<Identity> identity_in(std::string_view certificate) {
  const Certificate read = certificate_in(certificate);
  return read ? identity_of(read.get()) : failure("that is no certificate");
}

std::string short_digest(std::string_view bytes) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_sha256(), nullptr);
  return short_digest(digest);
}

Result<std::string> self_signed(std::string_view key, const std::vector<std::string>& hosts, Instant now,
                                Duration life) {
  const Key pair = private_key_in(key);
  const Certificate certificate = draft(pair.get(), now, now + life - kClockAllowance);
  X509* made = certificate.get();
  std::string names;
  for (const std::string& host : hosts)
    names += fmt::format("{}{}:{}", names.empty() ? "" : ",", os::Endpoint{host}.is_numeric() ? "IP" : "DNS",
                         host);
  if (!add_name(made, NID_commonName, "Gangway") ||
      !add_extension(made, NID_subject_alt_name, names.c_str()) ||
      !add_extension(made, NID_basic_constraints, "critical,CA:FALSE") ||
      !add_extension(made, NID_ext_key_usage, "serverAuth") || !sign(made, made, pair.get())) {
    return failure("cannot make a certificate for " + names);
  }
  return pem_of(made);
}

struct Authority::Inner {
  Key key;
  Certificate certificate;
  std::string secret;
};

std::string Authority::create(std::string_view cluster, Instant now) {
  const std::string pem = new_key();
  const Key key = private_key_in(pem);
  const Certificate certificate = draft(key.get(), now, now + kAuthorityLife);
  // The digest keeps two clusters of one name apart.
  const bool is_made =
      add_name(certificate.get(), NID_commonName,
               fmt::format("{:.24} {}", cluster, short_digest(public_half(pem)))) &&
      add_extension(certificate.get(), NID_basic_constraints, "critical,CA:TRUE,pathlen:0") &&
      add_extension(certificate.get(), NID_key_usage, "critical,keyCertSign") &&
      sign(certificate.get(), certificate.get(), key.get());
  assert(is_made);
  return pem + pem_of(certificate.get());
}

Result<Authority> Authority::from(std::string_view key_and_certificate) {
  Inner inner{private_key_in(key_and_certificate), certificate_in(key_and_certificate)};
  if (!inner.key || !inner.certificate ||
      X509_check_private_key(inner.certificate.get(), inner.key.get()) != 1)
    return failure("it does not hold a key and its certificate");
  inner.secret = as_pem([&](BIO* out) {
    PEM_write_bio_PrivateKey(out, inner.key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
  Authority authority;
  authority.certificate_ = pem_of(inner.certificate.get());
  authority.pin_ = pin_of(inner.certificate.get());
  authority.inner_ = std::make_shared<Inner>(std::move(inner));
  return authority;
}

Result<std::string> Authority::issue(const Identity& holder, std::string_view public_key) const {
  const Key key{PEM_read_bio_PUBKEY(reader_of(public_key).get(), nullptr, nullptr, nullptr)};
  if (!key) return failure("that is no public key");
  const Instant last = instant_of(X509_get0_notAfter(inner_->certificate.get()));
  const Certificate certificate = draft(key.get(), holder.issued, std::min(holder.expires, last));
  X509* made = certificate.get();
  if (!add_name(made, NID_commonName, holder.name) ||
      !add_name(made, NID_organizationalUnitName, role_name(holder.role)) ||
      !add_name(made, NID_userId, holder.id) ||
      !add_extension(made, NID_basic_constraints, "critical,CA:FALSE") ||
      !sign(made, inner_->certificate.get(), inner_->key.get())) {
    return failure("cannot make a certificate");
  }
  return pem_of(made);
}

std::string Authority::seal(std::string_view text) const {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  HMAC(EVP_sha256(), inner_->secret.data(), static_cast<int>(inner_->secret.size()), bytes_of(text),
       text.size(), digest.data(), nullptr);
  return short_digest(digest);
}

bool Authority::has_sealed(std::string_view text, std::string_view seal) const {
  const std::string own = this->seal(text);
  return seal.size() == own.size() && CRYPTO_memcmp(seal.data(), own.data(), own.size()) == 0;
}

Result<Credentials> Credentials::load(const std::string& path) {
  constexpr std::string_view kCertificate = "-----BEGIN CERTIFICATE";
  const Result<std::string> text = os::read_file(path);
  if (!text) return fail(text.error());
  const std::size_t own = text->find(kCertificate);
  const std::size_t authority = text->rfind(kCertificate);
  if (own == authority) {
    return fail({.place = path,
                 .problem = "it does not hold a key and two certificates",
                 .fix = "remove it, revoke this host, and join again"});
  }
  return Credentials{text->substr(0, own), text->substr(own, authority - own), text->substr(authority)};
}

Result<> Credentials::save(const std::string& path) const {
  return os::replace_file(path, key + certificate + authority, 0600);
}

}  // namespace gangway::net
