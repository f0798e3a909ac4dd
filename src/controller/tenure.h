#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "controller/server.h"
#include "controller/standby.h"

namespace gangway::controller {

// A leader's time in office. It beats on a thread of its own, so that loading a large store is not taken for
// silence, and steps down when another has taken over or may have.
class Tenure {
 public:
  Tenure(Candidacy candidacy, store::postgres::Election election);
  ~Tenure();

  [[nodiscard]] std::int64_t epoch() const { return epoch_; }
  // For as long as `timer` lives, tells the server's agents of the other controllers, and that this one
  // leads.
  void watch_over(net::Timer& timer, Server& server);

 private:
  void keep_beating();
  Result<> look_around();

  Candidacy candidacy_;
  store::postgres::Election election_;
  std::int64_t epoch_;
  std::optional<std::string> shared_config_;

  std::mutex mutex_;
  std::condition_variable wake_;
  bool is_over_ = false;
  // On the monotonic clock: when the last beat that landed was sent, and when the loop last turned.
  Duration beaten_at_;
  std::optional<Duration> turned_at_;
  std::vector<store::postgres::Sighting> others_;
  std::thread thread_;
};

// Becomes a new process with the same id and arguments, which stands by. Nothing that it held in memory can
// then be acted on.
[[noreturn]] void step_down(std::string_view why);
// Whether this process came about so.
bool has_stepped_down();

}  // namespace gangway::controller
