#pragma once

#include <openssl/pem.h>
#include <openssl/x509.h>

#include <memory>
#include <string_view>

#include "base/result.h"
#include "net/certificates.h"

// What the files that call OpenSSL share.
namespace gangway::net::openssl {

template <auto kFree>
struct Free {
  void operator()(auto* object) const { kFree(object); }
};

using Key = std::unique_ptr<EVP_PKEY, Free<EVP_PKEY_free>>;
using Certificate = std::unique_ptr<X509, Free<X509_free>>;
using Buffer = std::unique_ptr<BIO, Free<BIO_free>>;

// "what: the library's words for its last error".
tl::unexpected<Error> failure(std::string_view what);

// Each takes the first of its kind in the text, and is null if there is none.
Key private_key_in(std::string_view pem);
Certificate certificate_in(std::string_view pem);

Result<Identity> identity_of(X509* certificate);
std::string pin_of(X509* certificate);

}  // namespace gangway::net::openssl
