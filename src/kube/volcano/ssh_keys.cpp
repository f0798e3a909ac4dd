#include "kube/volcano/ssh_keys.h"

#include <openssl/core_names.h>
#include <openssl/rsa.h>

#include <vector>

#include "net/openssl.h"

namespace gangway::kube::vcjob {
namespace {

namespace openssl = net::openssl;
using Bytes = std::vector<unsigned char>;

constexpr unsigned kKeyBits = 2048;

// OpenSSL's MPI format is SSH's mpint.
bool append_number(Bytes& blob, const openssl::Key& key, const char* name) {
  BIGNUM* number = nullptr;
  if (EVP_PKEY_get_bn_param(key.get(), name, &number) != 1) return false;
  const std::size_t start = blob.size();
  blob.resize(start + BN_bn2mpi(number, nullptr));
  BN_bn2mpi(number, &blob[start]);
  BN_free(number);
  return true;
}

}  // namespace

Result<SshKeys> make_ssh_keys() {
  const openssl::Key key{EVP_RSA_gen(kKeyBits)};
  const openssl::Buffer pem{BIO_new(BIO_s_mem())};
  Bytes blob{0, 0, 0, 7, 's', 's', 'h', '-', 'r', 's', 'a'};
  if (!key || !pem || !append_number(blob, key, OSSL_PKEY_PARAM_RSA_E) ||
      !append_number(blob, key, OSSL_PKEY_PARAM_RSA_N) ||
      PEM_write_bio_PrivateKey_traditional(pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) != 1)
    return openssl::failure("cannot make an SSH key");
  char* text = nullptr;
  const long length = BIO_get_mem_data(pem.get(), &text);
  Bytes encoded(2 * blob.size());
  encoded.resize(EVP_EncodeBlock(encoded.data(), blob.data(), static_cast<int>(blob.size())));
  return SshKeys{{text, text + length}, "ssh-rsa " + std::string(encoded.begin(), encoded.end()) + '\n'};
}

}  // namespace gangway::kube::vcjob
