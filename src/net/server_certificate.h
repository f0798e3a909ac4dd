#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"

struct ssl_ctx_st;

namespace gangway::net {

// What an HTTPS server shows: tls.crt and tls.key in a folder, as they were when they last made sense.
class ServerCertificate {
 public:
  // `server` is for messages: "the webhook".
  ServerCertificate(std::string folder, std::string server)
      : folder_{std::move(folder)}, server_{std::move(server)} {}

  // Fails once for each change that cannot be used.
  Result<> refresh();
  [[nodiscard]] const std::shared_ptr<ssl_ctx_st>& context() const { return context_; }

 private:
  [[nodiscard]] Result<> refuse(const std::string& why) const;

  std::string folder_;
  std::string server_;
  std::optional<std::string> seen_;
  std::shared_ptr<ssl_ctx_st> context_;
};

// A certificate for these names and addresses that is signed with its own key. Both are PEM text.
Result<std::string> self_signed(std::string_view key, const std::vector<std::string>& hosts, Instant now,
                                Duration life);
// Whether the certificate names them all, and holds until then.
bool covers(std::string_view certificate, const std::vector<std::string>& hosts, Instant until);

}  // namespace gangway::net
