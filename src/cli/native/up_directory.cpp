#include "cli/native/up_directory.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "base/shell_quoted.h"
#include "base/text.h"
#include "os/files.h"
#include "os/http_settings.h"
#include "os/paths.h"

namespace gangway::cli {
namespace {

// Whoever owns these directories can swap what the daemons will open.
Result<> check_owner(const std::string& path, bool may_be_roots) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return os::system_failure("cannot open " + path);
  if (!S_ISDIR(status.st_mode)) return fail(Fault::Invalid, path + " is not a directory", "name another");
  if (status.st_uid == ::geteuid() || (may_be_roots && status.st_uid == 0)) return {};
  return fail(Fault::Denied, fmt::format("{} belongs to user {}", path, status.st_uid),
              "run this as that user, or name a directory of your own");
}

Result<> make_own(const std::string& path, mode_t mode) {
  return os::make_directories(path, mode).and_then([&] { return check_owner(path, false); });
}

// Such as one from `mktemp -d`. One with other things in it is not ours to open up.
void open_if_unused(const os::ClusterDirectory& directory) {
  for (const std::string& name : os::directory_entries(directory.root)) {
    if (directory.root + "/" + name != directory.config()) return;
  }
  struct stat status{};
  if (::stat(directory.root.c_str(), &status) == 0) {
    ::chmod(directory.root.c_str(), (status.st_mode & ALLPERMS) | S_IXGRP | S_IXOTH);
  }
}

}  // namespace

Result<os::ClusterDirectory> directory_from(const std::vector<std::string>& operands) {
  if (operands.empty()) return os::ClusterDirectory::by_default();
  if (operands.size() > 1) {
    return fail(Fault::Invalid, fmt::format("'{}' is a second directory", operands[1]),
                "name one, and quote it if it has spaces");
  }
  const std::string& path = operands.front();
  if (path.empty()) return fail(Fault::Invalid, "the directory's name is empty", "name one, or leave it out");
  if (path.starts_with('/')) return os::ClusterDirectory{path};
  return os::current_directory().map(
      [&](const std::string& here) { return os::ClusterDirectory{os::absolute_path(path, here)}; });
}

Result<> prepare_directory(os::ClusterDirectory& directory) {
  // The daemons inherit it. Jobs get their submitter's.
  ::umask(022);
  // Root's cluster serves all users, who need a way to the socket and to their spooled scripts.
  const bool shared = ::geteuid() == 0;
  const mode_t mode = shared ? 0755 : 0700;
  if (auto made = os::make_directories(directory.root, mode); !made) return made;
  if (auto owned = check_owner(directory.root, true); !owned) return owned;
  Result<std::string> root = os::real_path(directory.root);
  if (!root) return fail(root.error());
  directory.root = std::move(*root);
  if (shared) open_if_unused(directory);
  for (const std::string& path : {directory.run(), directory.logs(), directory.spool("")}) {
    if (auto made = make_own(path, mode); !made) return made;
  }
  return make_own(directory.state(), 0700);
}

Result<os::Descriptor> lock_directory(const os::ClusterDirectory& directory) {
  // On state/, which no other user can open.
  const std::string path = directory.state();
  os::Descriptor state{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (!state || ::flock(state.get(), LOCK_EX) != 0) return os::system_failure("cannot lock " + path);
  return state;
}

Result<> adopt_config(const os::ClusterDirectory& directory, const std::string& file) {
  const std::string link = directory.config();
  if (os::real_path(link).value_or("") == os::real_path(file).value_or(file)) return {};
  if (!os::link_target(link) && ::access(link.c_str(), F_OK) == 0) {
    return fail(Fault::Invalid, fmt::format("this cluster already has {}", link),
                fmt::format("edit that file, or move it away to use {}", file));
  }
  const std::string draft = link + ".new";
  ::unlink(draft.c_str());
  if (::symlink(file.c_str(), draft.c_str()) != 0 || std::rename(draft.c_str(), link.c_str()) != 0) {
    return os::system_failure("cannot write " + link);
  }
  return {};
}

std::string export_lines(const os::ClusterDirectory& directory, const std::string& programs) {
  const std::string url = os::http_url(directory);
  return fmt::format("export PATH={}:\"$PATH\"\nexport GANGWAY_SOCKET={}\n{}", shell_quoted(programs),
                     shell_quoted(directory.command_socket()),
                     url.empty() ? "" : fmt::format("export GANGWAY_URL={}\n", shell_quoted(url)));
}

std::optional<std::string> first_private_directory(const std::string& path) {
  if (const std::string parent = os::parent_directory(path); parent != path) {
    if (auto outer = first_private_directory(parent)) return outer;
  }
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0 && (status.st_mode & S_IXOTH) == 0) return path;
  return std::nullopt;
}

}  // namespace gangway::cli
