#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/result.h"
#include "os/descriptor.h"

namespace gangway::os {

// A daemon holds a lock on its pid file for as long as it lives, so a stale file never names a stranger's
// process.

// Locks the file and writes this process's id. Fails with Fault::Busy if another process holds it.
Result<Descriptor> claim_pid_file(const std::string& path);
// The process that holds the lock.
std::optional<pid_t> pid_file_holder(const std::string& path);

}  // namespace gangway::os
