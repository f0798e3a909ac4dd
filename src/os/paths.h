#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

namespace gangway::os {

// Absolute, with links resolved. The file must exist.
Result<std::string> real_path(const std::string& path);
// What a symbolic link names, joined to the link's directory. Empty if `path` is no link.
std::optional<std::string> link_target(const std::string& path);
// Where this program's file is. Gangway's other programs are beside it, also when installed.
Result<std::string> program_directory();
// Without "." and "..", in no order. Empty if it cannot be read.
std::vector<std::string> directory_entries(const std::string& path);

}  // namespace gangway::os
