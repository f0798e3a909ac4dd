#include "os/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>

#include "os/descriptor.h"

namespace gangway::os {

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

Result<std::string> read_all(int fd, std::string_view name, std::size_t limit) {
  std::string bytes;
  std::array<char, 16384> block;  // NOLINT(*-member-init)
  while (true) {
    const ssize_t count = ::read(fd, block.data(), block.size());
    if (count == 0) return bytes;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return system_failure(fmt::format("cannot read {}", name));
    bytes.append(block.data(), static_cast<std::size_t>(count));
    if (bytes.size() > limit) {
      return fail(Fault::TooLarge, fmt::format("{} is larger than the limit of {} bytes", name, limit));
    }
  }
}

Result<std::string> read_file(const std::string& path, std::size_t limit) {
  const Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return system_failure(fmt::format("cannot open {}", path));
  return read_all(file.get(), path, limit);
}

Result<> replace_file(const std::string& path, std::string_view bytes, mode_t mode) {
  const std::string draft = path + ".new";
  const Descriptor file{::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, mode)};
  if (!file || ::fchmod(file.get(), mode) != 0 || !write_all(file.get(), bytes) || ::fsync(file.get()) != 0 ||
      std::rename(draft.c_str(), path.c_str()) != 0) {
    auto failure = system_failure(fmt::format("cannot write {}", path));
    ::unlink(draft.c_str());
    return failure;
  }
  const Descriptor directory{::open(parent_directory(path).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (!directory || ::fsync(directory.get()) != 0) return system_failure(fmt::format("cannot sync {}", path));
  return {};
}

Result<> make_directories(const std::string& path, mode_t mode) {
  if (::mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return {};
  if (const std::string parent = parent_directory(path); errno == ENOENT && parent != path) {
    if (auto made = make_directories(parent, mode); !made) return made;
    if (::mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return {};
  }
  return system_failure(fmt::format("cannot make the directory {}", path));
}

Result<std::string> current_directory() {
  std::array<char, PATH_MAX> path{};
  if (::getcwd(path.data(), path.size()) == nullptr)
    return system_failure("cannot find the current directory");
  return std::string{path.data()};
}

std::string absolute_path(std::string_view path, std::string_view directory) {
  if (path.starts_with('/')) return std::string{path};
  return fmt::format("{}{}{}", directory, directory.ends_with('/') ? "" : "/", path);
}

std::string parent_directory(std::string_view path) {
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string{path.substr(0, slash == 0 ? 1 : slash)};
}

}  // namespace gangway::os
