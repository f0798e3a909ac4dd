#include "directory/name_service.h"

#include <grp.h>
#include <pwd.h>

#include <cerrno>
#include <future>
#include <thread>

#include "base/text.h"
#include "os/descriptor.h"

namespace gangway::directory {
namespace {

// The record's strings are in `buffer`.
template <class Key, class Record>
Result<std::optional<Record>> ask(int (*get)(Key, Record*, char*, std::size_t, Record**), Key key,
                                  std::string& buffer) {
  Record record{};
  Record* found = nullptr;
  buffer.resize(4096);
  int failure = 0;
  while ((failure = get(key, &record, buffer.data(), buffer.size(), &found)) == ERANGE)
    buffer.resize(2 * buffer.size());
  if (found != nullptr) return std::optional{record};
  if (failure == 0) return std::nullopt;
  errno = failure;
  return os::system_failure("a source in /etc/nsswitch.conf cannot be asked");
}

Result<std::string> group_name(std::uint32_t gid) {
  std::string buffer;
  return ask(::getgrgid_r, gid, buffer).map([&](const std::optional<group>& found) -> std::string {
    return found ? found->gr_name : std::to_string(gid);
  });
}

Result<Profile> look_up_group(const std::string& name) {
  std::string buffer;
  return ask(::getgrnam_r, name.c_str() + 1, buffer).map([&](const std::optional<group>& found) {
    if (!found) return Profile{.user = {.name = name}};
    return Profile{.user = {.name = name, .group = found->gr_name, .gid = found->gr_gid}, .is_known = true};
  });
}

Result<std::optional<passwd>> entry_for(const Question& question, std::string& buffer) {
  if (question.name.empty()) return ask(::getpwuid_r, question.uid, buffer);
  const Result<std::optional<passwd>> named = ask(::getpwnam_r, question.name.c_str(), buffer);
  const auto uid = parse_number<std::uint32_t>(question.name);
  return uid && (!named || !*named) ? ask(::getpwuid_r, *uid, buffer) : named;
}

}  // namespace

Result<Profile> look_up(const Question& question) {
  if (question.name.starts_with('@')) return look_up_group(question.name);
  std::string buffer;
  const Result<std::optional<passwd>> answer = entry_for(question, buffer);
  if (!answer) return fail(answer.error());
  const std::optional<passwd>& entry = *answer;
  const bool is_typed = !question.name.empty();
  if (!entry && is_typed) return Profile{.user = {.name = question.name}};
  Profile profile{.user = {.name = std::to_string(question.uid), .uid = question.uid}};
  std::uint32_t gid = profile.own_gid = question.gid;
  if (entry) {
    profile = {{entry->pw_name, entry->pw_uid}, true, entry->pw_dir, entry->pw_shell, entry->pw_gid};
    if (is_typed) gid = entry->pw_gid;
  }
  profile.user.gid = gid;
  // A group's entry lists its members, which may be many, so it is not fetched for a number alone.
  if (!is_typed && question.detail != Detail::GroupNames) return profile;
  return group_name(gid).map([&](std::string name) {
    profile.user.group = std::move(name);
    return profile;
  });
}

Result<Profile> with_groups(Profile profile, Detail detail, const std::vector<std::uint32_t>& earlier) {
  if (detail == Detail::Name || !profile.user.uid) return profile;
  std::vector<std::uint32_t>& ids = profile.group_ids = {profile.own_gid};
  if (profile.is_known) {
    int count = 64;
    do {
      ids.resize(static_cast<std::size_t>(count));
    } while (::getgrouplist(profile.user.name.c_str(), profile.own_gid, ids.data(), &count) < 0);
    ids.resize(static_cast<std::size_t>(count));
    // That call passes over a source that is away in silence, which these do not.
    if (const Result<Profile> again = look_up({.uid = *profile.user.uid}); !again) return again;
    for (const std::uint32_t gid : earlier) {
      if (const auto lost = contains(ids, gid) ? Result<std::string>{} : group_name(gid); !lost)
        return fail(lost.error());
    }
  }
  if (detail == Detail::GroupIds) return profile;
  for (const std::uint32_t gid : ids) {
    Result<std::string> name = group_name(gid);
    if (!name) return fail(name.error());
    profile.group_names.push_back(std::move(*name));
  }
  return profile;
}

std::optional<Result<Profile>> look_up_within(const Question& question, std::chrono::milliseconds patience) {
  std::packaged_task<Result<Profile>()> task{[question] { return look_up(question); }};
  std::future<Result<Profile>> answer = task.get_future();
  std::thread{std::move(task)}.detach();
  if (answer.wait_for(patience) != std::future_status::ready) return std::nullopt;
  return answer.get();
}

}  // namespace gangway::directory
