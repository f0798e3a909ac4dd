#include "os/paths.h"

#include <dirent.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>

#include "os/descriptor.h"
#include "os/files.h"

namespace gangway::os {

Result<std::string> real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  if (::realpath(path.c_str(), resolved.data()) == nullptr) return system_failure("cannot open " + path);
  return std::string{resolved.data()};
}

std::optional<std::string> link_target(const std::string& path) {
  std::array<char, PATH_MAX> target{};
  const ssize_t length = ::readlink(path.c_str(), target.data(), target.size());
  if (length < 0) return std::nullopt;
  return absolute_path({target.data(), static_cast<std::size_t>(length)}, parent_directory(path));
}

Result<std::string> program_directory() {
  const std::optional<std::string> program = link_target("/proc/self/exe");
  if (!program) return system_failure("cannot read /proc/self/exe");
  return parent_directory(*program);
}

std::vector<std::string> directory_entries(const std::string& path) {
  std::vector<std::string> names;
  DIR* directory = ::opendir(path.c_str());
  if (directory == nullptr) return names;
  while (const dirent* entry = ::readdir(directory)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  ::closedir(directory);
  return names;
}

}  // namespace gangway::os
