#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "net/loop.h"

namespace gangway::directory {

// Runs each lookup on a thread of its own, since none can be interrupted, and bounds how many may be stuck.
class LookupThreads {
 public:
  static constexpr std::size_t kMostThreads = 64;

  // Lookups in one lane wait for each other, and for no other lane's while there are threads left.
  struct Lane {
    std::uint32_t asker = 0;
    // Without it a user can do nothing. All others together get half the threads.
    bool is_urgent = false;

    auto operator<=>(const Lane&) const = default;
  };
  // From the lookup's thread to the loop, for as long as that wants it.
  using Post = std::function<void(std::function<void()>)>;
  using Lookup = std::function<void(const Post&)>;
  // Called on the loop when its turn has come. Empty if the lookup is no longer wanted.
  using Begin = std::function<Lookup()>;

  explicit LookupThreads(net::Loop& loop);
  // Leaves the threads behind.
  ~LookupThreads();

  [[nodiscard]] bool has_room(Lane lane) const;
  void add(Lane lane, Begin begin);

 private:
  struct Mailbox;
  struct Queue {
    std::deque<Begin> waiting;
    std::size_t running = 0;
  };

  void start_all();
  bool start_one(Lane lane, Queue& queue);

  std::shared_ptr<Mailbox> mailbox_;
  std::map<Lane, Queue> lanes_;
  std::size_t running_ = 0;
  std::size_t running_unhurried_ = 0;
};

}  // namespace gangway::directory
