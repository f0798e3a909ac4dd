#pragma once

// What /proc tells of a process. Each is empty if the process is gone.

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace gangway::os {

std::string process_file(pid_t pid, std::string_view name);
// The fields of `stat` from the state on.
std::vector<std::string> process_statistics(pid_t pid);

}  // namespace gangway::os
