#include "controller/user_names.h"

#include <fmt/core.h>
#include <unistd.h>

#include "directory/user_cache.h"
#include "model/policy.h"
#include "os/clock.h"
#include "wire/calls.h"

namespace gangway::controller {
namespace {

using directory::Detail;
using directory::Profile;
using directory::Question;
using directory::UserCache;

constexpr Duration kPatienceAtStart = std::chrono::seconds{2};
constexpr std::size_t kLongestName = 256;

User numbered(std::uint32_t uid, std::uint32_t gid) {
  return {std::to_string(uid), uid, std::to_string(gid), gid};
}

Caller own_user() {
  const auto found = directory::look_up_within(
      {.uid = ::geteuid(), .gid = ::getegid(), .detail = Detail::GroupNames}, kPatienceAtStart);
  return {.user = found && *found ? (*found)->user : numbered(::geteuid(), ::getegid()),
          .is_administrator = true};
}

tl::unexpected<Error> no_word_of(std::string_view whom) {
  return fail(Fault::Unavailable,
              fmt::format("the user directory has not answered the controller about {:.100}", whom),
              "try again later; `gangway doctor` on the controller's host says more");
}

}  // namespace

struct UserNames::Inner {
  Inner(net::Loop& loop, std::function<const Policy&()> get)
      : policy{std::move(get)}, cache{loop, [this] { return policy().execution.user_cache; }} {}

  [[nodiscard]] bool groups_matter(Need need) const {
    return need > Need::Name ||
           (need == Need::Name && (!policy().submit_hook.program.empty() || names_groups(policy())));
  }

  // Empty if the call must wait.
  std::optional<Caller> caller_for(const Question& question, Need need) {
    const UserCache::Standing known = cache.find(question.uid, question);
    const bool is_administrator = question.uid == 0 || question.uid == self.user.uid;
    const Profile* profile = known.usable();
    if (profile == nullptr && need != Need::LiveAccount && (is_administrator || !groups_matter(need))) {
      // Old groups grant nothing here, so nobody need wait for new ones.
      if (known.is_overdue || is_administrator || !names_groups(policy())) profile = known.profile;
      if (profile == nullptr && known.is_overdue) profile = known.name_only;
      if (profile == nullptr && known.is_overdue && (need == Need::Nothing || is_administrator)) {
        return question.uid == self.user.uid ? self
                                             : Caller{numbered(question.uid, question.gid), is_administrator};
      }
    }
    if (profile == nullptr) return std::nullopt;
    const bool has_gone = need == Need::LiveAccount && !profile->is_known;
    return Caller{has_gone ? numbered(question.uid, question.gid) : profile->user, is_administrator,
                  profile->group_names};
  }

  void find(std::uint32_t asker, const wire::FindUsers& call, Duration deadline,
            std::function<void(Result<wire::FoundUsers>)> then) {
    wire::FoundUsers found;
    std::optional<Question> missing;
    for (const std::string& name : call.users) {
      const Question question{.name = name, .detail = call.with_logins ? Detail::GroupIds : Detail::Name};
      const Profile nobody{.user = {.name = name}};
      const bool is_name = !name.empty() && name.size() <= kLongestName;
      const Profile* profile = is_name ? cache.find(asker, question).usable() : &nobody;
      if (profile == nullptr) missing = question;
      if (missing) continue;
      found.users.push_back(profile->user);
      if (call.with_logins) found.logins.push_back({profile->home, profile->shell, profile->group_ids});
    }
    if (!missing) return then(std::move(found));
    if (os::monotonic_now() >= deadline) return then(no_word_of(missing->name));
    cache.await(*missing, [=, this, then = std::move(then)] { find(asker, call, deadline, then); });
  }

  std::function<const Policy&()> policy;
  Caller self = own_user();
  UserCache cache;
};

UserNames::UserNames(net::Loop& loop, std::function<const Policy&()> policy)
    : inner_{std::make_unique<Inner>(loop, std::move(policy))} {}

UserNames::~UserNames() = default;

void UserNames::identify(std::uint32_t uid, std::uint32_t gid, Need need,
                         std::function<void(const Result<Caller>&)> then) {
  const Question question{.uid = uid, .gid = gid, .detail = Detail::GroupNames};
  if (std::optional<Caller> caller = inner_->caller_for(question, need)) return then(std::move(*caller));
  inner_->cache.await(question, [this, question, need, then = std::move(then)] {
    std::optional<Caller> caller = inner_->caller_for(question, need);
    then(caller ? Result<Caller>{*caller} : no_word_of(fmt::format("uid {}", question.uid)));
  });
}

void UserNames::find(std::uint32_t asker, const wire::FindUsers& call,
                     std::function<void(Result<wire::FoundUsers>)> then) {
  inner_->find(asker, call, os::monotonic_now() + UserCache::kPatience, std::move(then));
}

void UserNames::expire_all() { inner_->cache.expire_all(); }
const Caller& UserNames::self() const { return inner_->self; }
std::uint32_t UserNames::overdue_lookups() const { return inner_->cache.overdue_count(); }

}  // namespace gangway::controller
