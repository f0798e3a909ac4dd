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
constexpr std::string_view kPbsFileName = "pbs_script";

void remove_script(const std::string& path) {
  ::unlink(path.c_str());
  if (path.ends_with(kPbsFileName)) ::unlink(ScriptSpool::node_file_beside(path).c_str());
  ::rmdir(os::parent_directory(path).c_str());
}

// Returns its change time.
Result<timespec> write_for(const wire::Credentials& user, const std::string& path, std::string_view text,
                           mode_t mode) {
  const os::Descriptor file{::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)};
  struct stat status{};
  if (!file || !os::write_all(file.get(), text) ||
      (::geteuid() == 0 && user.uid != 0 && ::fchown(file.get(), user.uid, user.gid) != 0) ||
      ::fstat(file.get(), &status) != 0) {
    return os::system_failure("cannot write the script to " + path);
  }
  return status.st_ctim;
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
    for (const std::string_view name : {kFileName, kPbsFileName}) {
      const std::string path = fmt::format("{}/{}/{}", directory_, folder, name);
      if (!holders_.contains(path)) remove_script(path);
    }
  }
}

std::string ScriptSpool::node_file_beside(const std::string& path) {
  return os::parent_directory(path) + "/nodes";
}

Result<ScriptSpool::Written> ScriptSpool::write(const wire::Credentials& user, std::string_view text,
                                                const std::string& nodes) {
  std::string folder;
  do {
    folder = fmt::format("{}/{}/", directory_, next_number_++);
  } while (holders_.contains(folder + std::string{kFileName}) ||
           holders_.contains(folder + std::string{kPbsFileName}));
  std::string path = folder + std::string{nodes.empty() ? kFileName : kPbsFileName};
  if (auto made = os::make_directories(os::parent_directory(path), 0711); !made) return fail(made.error());
  const Result<timespec> script = write_for(user, path, text, 0500);
  const Result<timespec> list =
      !script || nodes.empty() ? script : write_for(user, node_file_beside(path), nodes, 0400);
  if (list) return Written{std::move(path), *script, *list};
  remove_script(path);
  return fail(list.error());
}

Result<std::string> ScriptSpool::hold(const wire::Credentials& user, const std::string& digest,
                                      std::string_view text, const std::string& nodes) {
  const auto is_intact = [&](const Written& one) {
    return is_unchanged(one.path, one.changed) &&
           (nodes.empty() || is_unchanged(node_file_beside(one.path), one.nodes_changed));
  };
  const std::tuple name{user.uid, digest, nodes};
  auto known = written_.find(name);
  if (known == written_.end() || digest.empty() || !is_intact(known->second)) {
    Result<Written> fresh = write(user, text, nodes);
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
