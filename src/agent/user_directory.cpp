#include "agent/user_directory.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include "os/clock.h"

namespace gangway::agent {
namespace {

// A change to a user's groups reaches new jobs within this time.
constexpr Duration kAnswerLife = std::chrono::seconds{30};
constexpr std::size_t kEntryBytes = 65536;

// Service accounts have shells that refuse to run anything.
bool is_usable_shell(std::string_view shell) {
  return shell.starts_with('/') && !shell.ends_with("/nologin") && !shell.ends_with("/false");
}

LocalUser look_up(std::uint32_t uid, std::uint32_t gid) {
  LocalUser user{.credentials = {.uid = uid, .gid = gid, .groups = {gid}}};
  std::vector<char> buffer(kEntryBytes);
  passwd entry{};
  passwd* found = nullptr;
  if (::getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found) != 0 || found == nullptr) return user;
  user.name = entry.pw_name;
  user.home = entry.pw_dir;
  if (is_usable_shell(entry.pw_shell)) user.shell = entry.pw_shell;

  std::vector<gid_t> groups(static_cast<std::size_t>(::sysconf(_SC_NGROUPS_MAX)) - 1);
  int count = static_cast<int>(groups.size());
  if (::getgrouplist(entry.pw_name, entry.pw_gid, groups.data(), &count) >= 0)
    groups.resize(static_cast<std::size_t>(count));
  std::erase(groups, gid);
  user.credentials.groups.insert(user.credentials.groups.end(), groups.begin(), groups.end());
  return user;
}

}  // namespace

UserDirectory::UserDirectory(net::Loop& loop, std::function<void()> on_answer)
    : loop_{loop}, on_answer_{std::move(on_answer)} {}

const LocalUser* UserDirectory::find(const User& user) {
  const std::pair ids{user.uid.value(), user.gid.value()};
  Entry& entry = entries_[ids];
  if (os::monotonic_now() < entry.good_until) return &entry.user;
  if (entry.asking.joinable()) return nullptr;
  entry.asking = std::jthread{[this, &entry, ids] {
    loop_.post([this, &entry, answer = look_up(ids.first, ids.second)] {
      entry.asking.join();
      entry.user = answer;
      entry.good_until = os::monotonic_now() + kAnswerLife;
      on_answer_();
    });
  }};
  return nullptr;
}

}  // namespace gangway::agent
