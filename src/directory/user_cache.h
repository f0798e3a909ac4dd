#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "directory/lookup_threads.h"
#include "directory/name_service.h"
#include "model/execution.h"

namespace gangway::directory {

// What the name services have said, for a loop that must never wait for them.
class UserCache {
 public:
  // A lookup that takes longer is overdue.
  static constexpr Duration kPatience = std::chrono::seconds{1};

  // Its pointers are good until the next call.
  struct Standing {
    // The latest whole answer, unless that is too old to be used at all.
    const Profile* profile = nullptr;
    // The latest of any age, which may lack the groups.
    const Profile* name_only = nullptr;
    // `profile` is so recent that nobody need wait for a newer one.
    bool is_current = false;
    // The lookup has failed, or has taken too long.
    bool is_overdue = false;

    // A recent answer, or else an older one while the directory is away.
    [[nodiscard]] const Profile* usable() const { return is_current || is_overdue ? profile : nullptr; }
  };

  UserCache(net::Loop& loop, std::function<UserCaching()> rules);

  // Begins a lookup if one is due.
  Standing find(std::uint32_t asker, const Question& question);
  // Calls `then` once, in a later turn: when `find` has more to say, or after kPatience.
  void await(const Question& question, std::function<void()> then);
  // Each answer is asked for again before it is next used.
  void expire_all();
  [[nodiscard]] std::uint32_t overdue_count() const;

 private:
  // Empty once it has been called.
  using Waiter = std::shared_ptr<std::function<void()>>;
  // Times are on the monotonic clock.
  struct Entry {
    std::shared_ptr<const Profile> profile;
    std::shared_ptr<const Profile> name_only;
    Duration answered_at{};
    bool is_expired = false;
    // Of the first lookup that has had no answer.
    std::optional<Duration> asked_at;
    std::optional<Duration> failed_at;
    bool is_running = false;
    std::set<LookupThreads::Lane> queued_in;
    std::vector<Waiter> waiters;
  };

  static bool is_overdue(const Entry& entry, Duration now);
  static bool is_troubled(const Entry& entry, Duration now);
  void ask(LookupThreads::Lane lane, const Question& question, Entry& entry);
  LookupThreads::Lookup begin(const Question& question, Entry& entry);
  void finish(const Question& question, Result<Profile> answer);
  void keep(const Question& question, const std::shared_ptr<const Profile>& profile);
  void end_waits();
  void forget_typed_names();

  std::function<UserCaching()> rules_;
  std::map<Question, Entry> entries_;
  std::size_t entries_after_forgetting_ = 0;
  std::deque<std::pair<Duration, Waiter>> deadlines_;
  net::Timer timer_;
  LookupThreads threads_;
};

}  // namespace gangway::directory
