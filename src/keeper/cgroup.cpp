#include "keeper/cgroup.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/text.h"
#include "os/descriptor.h"
#include "os/paths.h"

namespace gangway::keeper {
namespace {

std::optional<std::string_view> own_path(std::string_view memberships, std::string_view controller) {
  // "4:cpu,memory:/path", or "0::/path". A path may have colons.
  for (const std::string_view line : split(memberships, '\n')) {
    const std::vector<std::string_view> parts = split(line, ':');
    if (parts.size() >= 3 && contains(split(parts[1], ','), controller))
      return line.substr(parts[0].size() + parts[1].size() + 2);
  }
  return std::nullopt;
}

}  // namespace

std::string Cgroup::path_of(std::string_view name) const { return fmt::format("{}/{}", path_, name); }

Cgroup Cgroup::child(std::string_view name) const { return Cgroup{path_of(name)}; }

Result<> Cgroup::make() const {
  if (::mkdir(path_.c_str(), 0755) == 0 || errno == EEXIST) return {};
  return os::system_failure("cannot make a cgroup in " + path_.substr(0, path_.rfind('/')));
}

bool Cgroup::remove() const {
  for (const Cgroup& below : children()) below.remove();
  return ::rmdir(path_.c_str()) == 0 || errno == ENOENT;
}

bool Cgroup::has(std::string_view file) const { return ::access(path_of(file).c_str(), F_OK) == 0; }

Result<> Cgroup::write(std::string_view file, std::string_view value) const {
  const std::string path = path_of(file);
  const os::Descriptor opened{::open(path.c_str(), O_WRONLY | O_CLOEXEC)};
  if (opened && os::write_all(opened.get(), value)) return {};
  const int cause = errno;
  auto failure = os::system_failure(fmt::format("cannot write '{}' to {}", value, path));
  errno = cause;
  return failure;
}

std::string Cgroup::read(std::string_view file) const {
  const os::Descriptor opened{::open(path_of(file).c_str(), O_RDONLY | O_CLOEXEC)};
  std::string text;
  std::array<char, 4096> block;  // NOLINT(*-member-init)
  for (ssize_t count = 0; (count = ::read(opened.get(), block.data(), block.size())) > 0;)
    text.append(block.data(), static_cast<std::size_t>(count));
  return text;
}

std::uint64_t Cgroup::number(std::string_view file) const {
  return parse_number<std::uint64_t>(trim(read(file))).value_or(0);
}

std::uint64_t Cgroup::counter(std::string_view file, std::string_view key) const {
  const std::string text = read(file);
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t blank = line.find(' ');
    if (line.substr(0, blank) == key) return parse_number<std::uint64_t>(line.substr(blank + 1)).value_or(0);
  }
  return 0;
}

std::vector<Cgroup> Cgroup::children() const {
  std::vector<Cgroup> found;
  struct stat status{};
  // A directory with none beneath it has two links, which spares the listing.
  if (::stat(path_.c_str(), &status) != 0 || status.st_nlink == 2) return found;
  for (const std::string& name : os::directory_entries(path_)) {
    if (::stat(path_of(name).c_str(), &status) == 0 && S_ISDIR(status.st_mode)) found.push_back(child(name));
  }
  return found;
}

std::vector<pid_t> Cgroup::own_processes() const {
  std::vector<pid_t> pids;
  const std::string list = read("cgroup.procs");
  for (const std::string_view line : split(list, '\n')) {
    // One in another PID namespace is listed as zero, which to kill() means the caller's own group.
    if (const pid_t pid = parse_number<pid_t>(line).value_or(0); pid > 0) pids.push_back(pid);
  }
  return pids;
}

std::vector<pid_t> Cgroup::processes() const {
  std::vector<pid_t> pids = own_processes();
  for (const Cgroup& below : children()) {
    const std::vector<pid_t> more = below.processes();
    pids.insert(pids.end(), more.begin(), more.end());
  }
  return pids;
}

std::string find_own_cgroup(std::string_view memberships, std::string_view mounts,
                            std::string_view controller) {
  const std::optional<std::string_view> own = own_path(memberships, controller);
  if (!own) return {};
  // "36 27 0:32 ROOT POINT rw [more] - TYPE SOURCE OPTIONS"
  for (const std::string_view line : split(mounts, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() < 10) continue;
    const std::string_view type = fields[fields.size() - 3];
    const bool is_it = controller.empty()
                           ? type == "cgroup2"
                           : type == "cgroup" && contains(split(fields.back(), ','), controller);
    // A container is often shown only its own part of the tree.
    const std::string root{fields[3] == "/" ? "" : fields[3]};
    if (!is_it || (*own != root && !own->starts_with(root + '/'))) continue;
    const std::string_view below = own->substr(root.size());
    return fmt::format("{}{}", fields[4], below == "/" ? "" : below);
  }
  return {};
}

}  // namespace gangway::keeper
