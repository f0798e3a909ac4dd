#include "net/controller_tls.h"

#include "os/clock.h"
#include "os/files.h"

namespace gangway::net {

Result<TlsContext> controller_context(const Authority& authority) {
  const std::string key = new_key();
  return authority.issue({"controller", Role::Controller, "controller", os::now(), kNever}, public_half(key))
      .and_then([&](std::string certificate) {
        return TlsContext::with({key, std::move(certificate), authority.certificate()});
      });
}

Result<TlsContext> controller_context(const std::string& path) {
  return os::read_file(path).and_then(Authority::from).and_then([](const Authority& authority) {
    return controller_context(authority);
  });
}

}  // namespace gangway::net
