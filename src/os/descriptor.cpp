#include "os/descriptor.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace gangway::os {

void Descriptor::close() {
  if (fd_ >= 0) ::close(release());
}

tl::unexpected<Error> system_failure(std::string_view what) {
  const int code = errno;
  auto failure = fail(Fault::System, fmt::format("{}: {}", what, std::generic_category().message(code)));
  errno = code;
  return failure;
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = fd, .events = POLLOUT};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

}  // namespace gangway::os
