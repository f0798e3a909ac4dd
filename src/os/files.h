#pragma once

#include <sys/types.h>

#include <limits>
#include <string>
#include <string_view>

#include "base/result.h"

namespace gangway::os {

inline constexpr std::size_t kAnySize = std::numeric_limits<std::size_t>::max();

bool exists(const std::string& path);

// Past `limit` bytes these fail with Fault::TooLarge. `name` is for messages.
Result<std::string> read_all(int fd, std::string_view name, std::size_t limit = kAnySize);
Result<std::string> read_file(const std::string& path, std::size_t limit = kAnySize);

// Readers see the old file or the new one, never a part, and the new one survives a power cut.
Result<> replace_file(const std::string& path, std::string_view bytes, mode_t mode);

// Makes the missing parents too. What exists keeps its mode.
Result<> make_directories(const std::string& path, mode_t mode);

Result<std::string> current_directory();
// Joins, and resolves nothing.
std::string absolute_path(std::string_view path, std::string_view directory);
std::string parent_directory(std::string_view path);

}  // namespace gangway::os
