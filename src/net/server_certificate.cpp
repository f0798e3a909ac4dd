#include "net/server_certificate.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>

#include "net/openssl.h"
#include "os/files.h"

namespace gangway::net {
namespace {

constexpr std::size_t kLargestPem = std::size_t{1} << 20U;

}  // namespace

Result<> ServerCertificate::refresh() {
  const std::string chain_path = folder_ + "/tls.crt";
  const std::string key_path = folder_ + "/tls.key";
  const auto chain = os::read_file(chain_path, kLargestPem);
  const auto key = os::read_file(key_path, kLargestPem);
  const std::string both = chain.value_or("") + key.value_or("");
  if (std::exchange(seen_, both) == both) return {};
  if (!chain || !key) return refuse((chain ? key : chain).error().text());

  std::shared_ptr<SSL_CTX> next{SSL_CTX_new(TLS_server_method()), SSL_CTX_free};
  SSL_CTX_set_min_proto_version(next.get(), TLS1_2_VERSION);
  // OpenSSL would ask the terminal for a passphrase.
  SSL_CTX_set_default_passwd_cb(next.get(), [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_PrivateKey_file(next.get(), key_path.c_str(), SSL_FILETYPE_PEM) != 1)
    return refuse(openssl::failure("tls.key").value().problem);
  if (SSL_CTX_use_certificate_chain_file(next.get(), chain_path.c_str()) != 1)
    return refuse(openssl::failure("tls.crt").value().problem);
  if (SSL_CTX_check_private_key(next.get()) != 1) {
    ERR_clear_error();
    return refuse("the key is another certificate's");
  }
  context_ = std::move(next);
  return {};
}

Result<> ServerCertificate::refuse(const std::string& why) const {
  return fail(Error{.place = folder_,
                    .problem = fmt::format("{}'s certificate cannot be used: {}", server_, why),
                    .fix = "put tls.crt and its tls.key there, in PEM format without a passphrase"});
}

bool covers(std::string_view certificate, const std::vector<std::string>& hosts, Instant until) {
  const openssl::Certificate read = openssl::certificate_in(certificate);
  std::time_t seconds = unix_seconds(until);
  return read && X509_cmp_time(X509_get0_notAfter(read.get()), &seconds) > 0 &&
         std::ranges::all_of(hosts, [&](const std::string& host) {
           return X509_check_ip_asc(read.get(), host.c_str(), 0) == 1 ||
                  X509_check_host(read.get(), host.data(), host.size(), 0, nullptr) == 1;
         });
}

}  // namespace gangway::net
