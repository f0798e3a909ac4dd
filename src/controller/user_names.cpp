#include "controller/user_names.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>

#include "base/text.h"
#include "model/policy.h"
#include "os/clock.h"
#include "wire/calls.h"

namespace gangway::controller {
namespace {

constexpr Duration kFreshFor = std::chrono::minutes{1};
constexpr Duration kExpiresAfter = std::chrono::minutes{2};

// The record's strings are in `buffer`.
template <class Key, class Record>
std::optional<Record> look_up(int (*get)(Key, Record*, char*, std::size_t, Record**), Key key,
                              std::string& buffer) {
  Record record{};
  Record* found = nullptr;
  buffer.resize(4096);
  while (get(key, &record, buffer.data(), buffer.size(), &found) == ERANGE) buffer.resize(2 * buffer.size());
  return found != nullptr ? std::optional{record} : std::nullopt;
}

std::string group_name(std::uint32_t gid) {
  std::string buffer;
  const auto group = look_up(::getgrgid_r, gid, buffer);
  return group ? group->gr_name : std::to_string(gid);
}

User find_user(const std::string& name_or_uid);

// As the system lists them, whichever group the caller has switched to.
std::vector<std::string> groups_of(const User& user) {
  const gid_t own = find_user(user.name).gid.value_or(*user.gid);
  std::vector<gid_t> ids(64);
  auto count = static_cast<int>(ids.size());
  while (::getgrouplist(user.name.c_str(), own, ids.data(), &count) < 0) {
    ids.resize(2 * ids.size());
    count = static_cast<int>(ids.size());
  }
  std::vector<std::string> names(static_cast<std::size_t>(count));
  std::transform(ids.begin(), ids.begin() + count, names.begin(), group_name);
  return names;
}

User user_with_ids(std::uint32_t uid, std::uint32_t gid) {
  std::string buffer;
  const auto account = look_up(::getpwuid_r, uid, buffer);
  return {account ? account->pw_name : std::to_string(uid), uid, group_name(gid), gid};
}

User find_user(const std::string& name_or_uid) {
  std::string buffer;
  auto account = look_up(::getpwnam_r, name_or_uid.c_str(), buffer);
  if (const auto uid = parse_number<std::uint32_t>(name_or_uid); uid && !account) {
    account = look_up(::getpwuid_r, *uid, buffer);
  }
  if (!account) return {.name = name_or_uid};
  return {account->pw_name, account->pw_uid, group_name(account->pw_gid), account->pw_gid};
}

}  // namespace

struct UserNames::Inner {
  struct Entry {
    std::optional<Caller> caller;
    Duration fresh_until{};
    Duration expires{};
    bool is_being_looked_up = false;
    std::vector<std::function<void(const Result<Caller>&)>> waiting;
  };

  Inner(net::Loop& loop, std::function<const Policy&()> get)
      : worker{loop, "names"}, policy{std::move(get)} {}

  Worker worker;
  std::function<const Policy&()> policy;
  Caller self{.user = user_with_ids(::geteuid(), ::getegid()), .is_administrator = true};
  std::map<std::pair<std::uint32_t, std::uint32_t>, Entry> entries;
};

UserNames::UserNames(net::Loop& loop, std::function<const Policy&()> policy)
    : inner_{std::make_unique<Inner>(loop, std::move(policy))} {
  inner_->self.groups = groups_of(inner_->self.user);
  inner_->entries[{::geteuid(), ::getegid()}].caller = inner_->self;
}

UserNames::~UserNames() = default;

void UserNames::identify(std::uint32_t uid, std::uint32_t gid, Need /*need*/,
                         std::function<void(const Result<Caller>&)> then) {
  Inner::Entry& entry = inner_->entries[{uid, gid}];
  if (entry.fresh_until <= os::monotonic_now() && !std::exchange(entry.is_being_looked_up, true)) {
    inner_->worker.run(
        uid,
        [uid, gid] {
          Caller caller{user_with_ids(uid, gid)};
          caller.groups = groups_of(caller.user);
          return caller;
        },
        [this, &entry, uid](Caller caller) {
          caller.is_administrator = uid == 0 || uid == self().user.uid;
          // A directory server that is away must not turn a known user into a number.
          if (!entry.caller || caller.user.name != std::to_string(uid)) entry.caller = std::move(caller);
          entry.fresh_until = os::monotonic_now() + kFreshFor;
          entry.expires = os::monotonic_now() + kExpiresAfter;
          entry.is_being_looked_up = false;
          for (const auto& waiting : std::exchange(entry.waiting, {})) waiting(*entry.caller);
        });
  }
  if (entry.caller && (entry.caller->is_administrator || entry.expires > os::monotonic_now() ||
                       !names_groups(inner_->policy())))
    return then(*entry.caller);
  entry.waiting.push_back(std::move(then));
}

void UserNames::find(std::uint32_t asker, const wire::FindUsers& call,
                     std::function<void(Result<wire::FoundUsers>)> then) {
  const auto find_all = [names = call.users] {
    wire::FoundUsers found;
    for (const std::string& name : names) found.users.push_back(find_user(name));
    return found;
  };
  inner_->worker.run(asker, find_all, std::move(then));
}

void UserNames::expire_all() {
  for (auto& [ids, entry] : inner_->entries) entry.fresh_until = entry.expires = {};
}

const Caller& UserNames::self() const { return inner_->self; }

}  // namespace gangway::controller
