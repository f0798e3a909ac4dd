#pragma once

#include <string>

#include "net/tls.h"

namespace gangway::net {

// With a new key, and a certificate that says that its holder has the authority's.
Result<TlsContext> controller_context(const Authority& authority);
// The same, from the authority's file.
Result<TlsContext> controller_context(const std::string& path);

}  // namespace gangway::net
