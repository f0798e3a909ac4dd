#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"
#include "os/descriptor.h"

namespace gangway::cli {

// The X display of the user who runs this command.
struct LocalDisplay {
  // From $DISPLAY and $XAUTHORITY. It fails unless the server takes the cookie.
  static Result<LocalDisplay> find();
  // A connection on which the cookie has been shown after this greeting, or none.
  [[nodiscard]] os::Descriptor open(std::string_view greeting) const;

  // The bytes of a sockaddr.
  std::string address;
  std::uint32_t screen = 0;
  // It never leaves this process but for the server.
  std::string cookie;
};

}  // namespace gangway::cli
