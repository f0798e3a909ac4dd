#include "agent/script_spool.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/descriptor.h"
#include "os/files.h"
#include "os/paths.h"

namespace gangway::agent {
namespace {

// Scripts tell by this name in $0 that they run as a batch job, so each needs a folder of its own.
constexpr std::string_view kFileName = "slurm_script";

void remove_script(const std::string& path) {
  ::unlink(path.c_str());
  ::rmdir(os::parent_directory(path).c_str());
}

bool is_unchanged(const std::string& path, const timespec& changed) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && status.st_ctim.tv_sec == changed.tv_sec &&
         status.st_ctim.tv_nsec == changed.tv_nsec;
}

}  // namespace

ScriptSpool::ScriptSpool(std::string directory)
    : directory_{std::move(directory)},
      next_number_{static_cast<std::uint64_t>(os::now().time_since_epoch().count())} {}

void ScriptSpool::adopt(const std::vector<wire::KeptStep>& running) {
  holders_.clear();
  written_.clear();
  unheld_ = 0;
  for (const wire::KeptStep& step : running) {
    if (!step.spooled_script.empty()) ++holders_[step.spooled_script];
  }
  for (const std::string& folder : os::directory_entries(directory_)) {
    const std::string path = fmt::format("{}/{}/{}", directory_, folder, kFileName);
    if (!holders_.contains(path)) remove_script(path);
  }
}

Result<ScriptSpool::Written> ScriptSpool::write(const wire::Credentials& user, std::string_view text) {
  std::string path;
  do {
    path = fmt::format("{}/{}/{}", directory_, next_number_++, kFileName);
  } while (holders_.contains(path));
  if (auto made = os::make_directories(os::parent_directory(path), 0711); !made) return fail(made.error());
  const os::Descriptor file{::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500)};
  struct stat status{};
  if (!file || !os::write_all(file.get(), text) ||
      (::geteuid() == 0 && user.uid != 0 && ::fchown(file.get(), user.uid, user.gid) != 0) ||
      ::fstat(file.get(), &status) != 0) {
    auto failure = os::system_failure("cannot write the script to " + path);
    remove_script(path);
    return failure;
  }
  return Written{std::move(path), status.st_ctim};
}

Result<std::string> ScriptSpool::hold(const wire::Credentials& user, const std::string& digest,
                                      std::string_view text) {
  const std::pair name{user.uid, digest};
  auto known = written_.find(name);
  if (known == written_.end() || digest.empty() || !is_unchanged(known->second.path, known->second.changed)) {
    Result<Written> fresh = write(user, text);
    if (!fresh) return fail(fresh.error());
    known = written_.insert_or_assign(name, std::move(*fresh)).first;
  }
  const auto [holders, is_new] = holders_.try_emplace(known->second.path, 0);
  if (holders->second++ == 0 && !is_new) --unheld_;
  return known->second.path;
}

void ScriptSpool::release(const std::string& path) {
  const auto holders = holders_.find(path);
  if (holders != holders_.end() && --holders->second == 0) ++unheld_;
}

void ScriptSpool::sweep() {
  std::erase_if(holders_, [](const auto& entry) {
    if (entry.second == 0) remove_script(entry.first);
    return entry.second == 0;
  });
  std::erase_if(written_, [&](const auto& entry) { return !holders_.contains(entry.second.path); });
  unheld_ = 0;
}

}  // namespace gangway::agent
