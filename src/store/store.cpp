#include "store/store.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>
#include <cassert>

#include "base/hex.h"

namespace gangway::store {

std::string digest_of(std::string_view text) {
  if (text.empty()) return {};
  // Fetched once: looking the algorithm up costs as much as hashing an environment.
  static const EVP_MD* const kSha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  [[maybe_unused]] const int hashed =
      EVP_Digest(text.data(), text.size(), hash.data(), nullptr, kSha256, nullptr);
  assert(hashed == 1);
  return in_hex(hash);
}

Summary summary_of(const Job& job) {
  return {.id = job.id,
          .task = job.array->is_task ? std::optional{job.array->indices.front()} : std::nullopt,
          .state = job.state,
          .started = job.run.is_set() ? job.run->start : job.outcome->end,
          .exit_code = job.outcome->exit.shell_code()};
}

}  // namespace gangway::store
