#include "directory/user_cache.h"

#include <algorithm>

#include "os/clock.h"

namespace gangway::directory {
namespace {

// Users can make up any number of names.
constexpr std::size_t kMostNewEntries = 50'000;
constexpr Duration kFailureStandsFor = std::chrono::seconds{30};

void call_once(const std::shared_ptr<std::function<void()>>& waiter) {
  if (const auto then = std::exchange(*waiter, nullptr)) then();
}

}  // namespace

UserCache::UserCache(net::Loop& loop, std::function<UserCaching()> rules)
    : rules_{std::move(rules)}, timer_{loop}, threads_{loop} {}

bool UserCache::is_overdue(const Entry& entry, Duration now) {
  return entry.failed_at || (entry.asked_at && now - *entry.asked_at >= kPatience);
}

// A lookup that has failed is tried again only when someone needs it.
bool UserCache::is_troubled(const Entry& entry, Duration now) {
  if (entry.is_running || !entry.queued_in.empty()) return is_overdue(entry, now);
  return entry.failed_at && now - *entry.failed_at < kFailureStandsFor;
}

UserCache::Standing UserCache::find(std::uint32_t asker, const Question& question) {
  if (entries_.size() > entries_after_forgetting_ + kMostNewEntries) forget_typed_names();
  Entry& entry = entries_[question];
  const UserCaching rules = rules_();
  const Duration now = os::monotonic_now();
  // A failure of long ago says nothing of the directory now.
  if (entry.failed_at && !is_troubled(entry, now)) entry.asked_at = entry.failed_at = std::nullopt;
  const Duration age = now - entry.answered_at;
  const bool is_valid = entry.profile && !entry.is_expired;
  // Between one interval and two it is refreshed behind its users' backs.
  const bool is_current = is_valid && age / 2 < rules.refresh_after;
  const bool is_kept = is_current || (entry.profile && age < rules.keep_for);
  if ((!is_valid || age >= rules.refresh_after) && (!entry.failed_at || now - *entry.failed_at >= kPatience))
    ask({asker, question.name.empty() && !is_kept}, question, entry);
  return {is_kept ? entry.profile.get() : nullptr, entry.name_only.get(), is_current, is_overdue(entry, now)};
}

void UserCache::ask(LookupThreads::Lane lane, const Question& question, Entry& entry) {
  if (entry.is_running || !threads_.has_room(lane) || !entry.queued_in.insert(lane).second) return;
  if (!entry.asked_at) entry.asked_at = os::monotonic_now();
  threads_.add(lane, [this, lane, question, &entry] {
    entry.queued_in.erase(lane);
    // It may have had its turn in another's lane.
    return entry.is_running || !entry.asked_at ? nullptr : begin(question, entry);
  });
}

LookupThreads::Lookup UserCache::begin(const Question& question, Entry& entry) {
  entry.is_running = true;
  return [this, question, earlier = entry.profile ? entry.profile->group_ids : std::vector<std::uint32_t>{}](
             const LookupThreads::Post& post) {
    Result<Profile> answer = look_up(question).and_then([&](const Profile& named) {
      // A user from /etc/passwd has a name even while the directory is asked for their groups.
      post([this, question, named] {
        if (auto& name_only = entries_.at(question).name_only; named.is_known || !name_only)
          name_only = std::make_shared<const Profile>(named);
      });
      return with_groups(named, question.detail, earlier);
    });
    post([this, question, answer = std::move(answer)] { finish(question, answer); });
  };
}

void UserCache::finish(const Question& question, Result<Profile> answer) {
  Entry& entry = entries_.at(question);
  entry.is_running = false;
  if (!answer) {
    // After the first failure, those who wait have nothing to fall back on.
    if (std::exchange(entry.failed_at, os::monotonic_now())) return;
  } else {
    // A user who has gone loses their groups at once, but their processes do not turn into numbers.
    if (question.name.empty() && !answer->is_known && entry.profile) answer->user = entry.profile->user;
    const auto profile = std::make_shared<const Profile>(std::move(*answer));
    keep(question, profile);
    // So that `squeue -u $USER` works for as long as squeue does.
    if (question.name.empty() && question.detail == Detail::GroupNames && profile->is_known &&
        profile->own_gid == question.gid) {
      for (const std::string& name : {profile->user.name, std::to_string(question.uid)}) {
        for (const Detail detail : {Detail::Name, Detail::GroupIds})
          keep({.name = name, .detail = detail}, profile);
      }
    }
  }
  for (const Waiter& waiter : std::exchange(entry.waiters, {})) call_once(waiter);
}

void UserCache::keep(const Question& question, const std::shared_ptr<const Profile>& profile) {
  Entry& entry = entries_[question];
  entry.profile = entry.name_only = profile;
  entry.answered_at = os::monotonic_now();
  entry.is_expired = false;
  entry.asked_at = entry.failed_at = std::nullopt;
}

void UserCache::await(const Question& question, std::function<void()> then) {
  const auto waiter = std::make_shared<std::function<void()>>(std::move(then));
  std::vector<Waiter>& waiters = entries_[question].waiters;
  std::erase_if(waiters, [](const Waiter& other) { return !*other; });
  waiters.push_back(waiter);
  deadlines_.emplace_back(os::monotonic_now() + kPatience, waiter);
  if (deadlines_.size() == 1) timer_.after(kPatience, [this] { end_waits(); });
}

void UserCache::end_waits() {
  while (!deadlines_.empty() && deadlines_.front().first <= os::monotonic_now()) {
    const Waiter waiter = deadlines_.front().second;
    deadlines_.pop_front();
    call_once(waiter);
  }
  if (!deadlines_.empty())
    timer_.after(deadlines_.front().first - os::monotonic_now(), [this] { end_waits(); });
}

void UserCache::expire_all() {
  for (auto& [question, entry] : entries_) entry.is_expired = true;
}

std::uint32_t UserCache::overdue_count() const {
  const Duration now = os::monotonic_now();
  return static_cast<std::uint32_t>(
      std::ranges::count_if(entries_, [&](const auto& one) { return is_troubled(one.second, now); }));
}

void UserCache::forget_typed_names() {
  std::erase_if(entries_, [](const auto& one) {
    const Entry& entry = one.second;
    return !one.first.name.empty() && !(entry.profile && entry.profile->is_known) && !entry.is_running &&
           entry.queued_in.empty();
  });
  entries_after_forgetting_ = entries_.size();
}

}  // namespace gangway::directory
