#pragma once

#include <sys/types.h>

#include <string>

#include "base/result.h"
#include "os/descriptor.h"

namespace gangway::os {

// Stream sockets that block and close on exec. A path may be longer than a socket address holds.
// On failure errno is still set.
Result<Descriptor> connect_unix(const std::string& path);
// Takes the place of a socket that is already there.
Result<Descriptor> listen_unix(const std::string& path, mode_t mode);

struct PeerCredentials {
  pid_t pid = 0;
  uid_t uid = 0;
  gid_t gid = 0;
};
Result<PeerCredentials> peer_credentials(int socket);

}  // namespace gangway::os
