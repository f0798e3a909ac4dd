#include "cli/native/systemd.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "os/paths.h"

namespace gangway::cli {

bool is_run_by_systemd(const os::ClusterDirectory& directory) {
  const Result<std::string> system = os::real_path(os::ClusterDirectory::of_system().root);
  return system && *system == os::real_path(directory.root).value_or("") &&
         ::access("/run/systemd/system", F_OK) == 0;
}

std::string unit_directory() {
  constexpr const char* kLasting = "/etc/systemd/system";
  return ::access(kLasting, W_OK) != 0 && errno == EROFS ? "/run/systemd/system" : kLasting;
}

Result<> systemctl(std::vector<std::string> words) {
  words.insert(words.begin(), "systemctl");
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  pid_t child = 0;
  int status = 0;
  if (::posix_spawnp(&child, "systemctl", nullptr, nullptr, pointers.data(), environ) == 0 &&
      ::waitpid(child, &status, 0) == child && status == 0) {
    return {};
  }
  return fail(Fault::System, fmt::format("`{}` failed", join(words, " ")), "see `journalctl -u 'gangway-*'`");
}

}  // namespace gangway::cli
