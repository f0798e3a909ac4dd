#pragma once

#include <array>
#include <deque>
#include <unordered_map>

#include "kube/api/client.h"

namespace gangway::kube {

// Turns notices into Events. If they come faster than the server takes them, the oldest are dropped.
class Events {
 public:
  explicit Events(Client& client) : client_{client} {}

  void announce(Notice notice, Instant now);

 private:
  struct Waiting {
    Notice notice;
    Instant moment;
  };

  bool is_repeat(const Notice& notice, Instant now);
  void send_some();

  Client& client_;
  // Pods come by the thousand, and must not bury what is said of a job or a queue.
  std::deque<Waiting> of_pods_;
  std::deque<Waiting> of_others_;
  std::size_t under_way_ = 0;
  // From an object's hash to that of its last notice. The older of the two is forgotten as a whole.
  std::array<std::unordered_map<std::size_t, std::size_t>, 2> last_;
  Instant forgotten_at_;
  // Makes names unique, and orders the Events of one second.
  std::int64_t serial_ = 0;
};

}  // namespace gangway::kube
