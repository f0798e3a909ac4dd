#include "agent/user_directory.h"

#include <unistd.h>

#include <set>

#include "directory/user_cache.h"

namespace gangway::agent {
namespace {

// Service accounts have shells that refuse to run anything.
bool is_usable_shell(std::string_view shell) {
  return shell.starts_with('/') && !shell.ends_with("/nologin") && !shell.ends_with("/false");
}

LocalUser local_user(const directory::Profile& profile, std::uint32_t uid, std::uint32_t gid) {
  LocalUser user{.credentials = {.uid = uid, .gid = gid, .groups = {gid}}};
  if (!profile.is_known) return user;
  user.home = profile.home;
  if (is_usable_shell(profile.shell)) user.shell = profile.shell;
  static const auto kMostGroups = static_cast<std::size_t>(::sysconf(_SC_NGROUPS_MAX));
  std::vector<std::uint32_t>& groups = user.credentials.groups;
  for (const std::uint32_t other : profile.group_ids) {
    if (other != gid && groups.size() < kMostGroups) groups.push_back(other);
  }
  return user;
}

}  // namespace

struct UserDirectory::Inner {
  Inner(net::Loop& loop, const UserCaching& rules, std::function<void()> then)
      : cache{loop, [&rules] { return rules; }}, on_news{std::move(then)} {}

  void await(const directory::Question& question) {
    if (!awaited.insert(question).second) return;
    cache.await(question, [this, question] {
      awaited.erase(question);
      on_news();
    });
  }

  directory::UserCache cache;
  std::function<void()> on_news;
  std::set<directory::Question> awaited;
  LocalUser latest;
};

UserDirectory::UserDirectory(net::Loop& loop, const UserCaching& rules, std::function<void()> on_news)
    : inner_{std::make_unique<Inner>(loop, rules, std::move(on_news))} {}

UserDirectory::~UserDirectory() = default;

const LocalUser* UserDirectory::find(const User& user) {
  const directory::Question question{
      .uid = user.uid.value(), .gid = user.gid.value(), .detail = directory::Detail::GroupIds};
  if (const directory::Profile* profile = inner_->cache.find(question.uid, question).usable())
    return &(inner_->latest = local_user(*profile, question.uid, question.gid));
  inner_->await(question);
  return nullptr;
}

std::optional<std::string> UserDirectory::find_name(std::uint32_t uid) {
  const directory::Question question{.uid = uid};
  const directory::UserCache::Standing known = inner_->cache.find(uid, question);
  if (const directory::Profile* profile = known.usable()) return profile->is_known ? profile->user.name : "";
  if (known.is_overdue) return "";
  inner_->await(question);
  return std::nullopt;
}

void UserDirectory::expire_all() { inner_->cache.expire_all(); }

}  // namespace gangway::agent
