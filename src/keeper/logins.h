#pragma once

#include <functional>
#include <list>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "keeper/running_step.h"
#include "keeper/sockets.h"
#include "os/clock.h"

namespace gangway::keeper {

// Answers pam_gangway: it knows whose jobs are on the node, makes their logins part of them, and ends those
// with the job. A job's logins share one mark.
class Logins {
 public:
  struct Control {
    // The site's prolog is still running.
    std::function<bool(const CloseJob&)> is_preparing;
    // Follows a `close` that returned false.
    std::function<void(const CloseJob&)> on_gone;
  };

  Logins(Workshop& shop, Enclosures& enclosures, std::string node, os::Descriptor listening, Control control);

  void open(wire::OpenJob job);
  // False until the job's logins are gone.
  bool close(const CloseJob& key);
  void close_all();
  // Whether a step of this job may have been given what the logins of an ended job still hold.
  [[nodiscard]] bool are_in_way_of(const CloseJob& key) const;

  [[nodiscard]] bool empty() const { return jobs_.empty(); }
  // Those that wait for `close`.
  [[nodiscard]] std::vector<CloseJob> open_jobs() const;

 private:
  struct HostJob {
    HostJob(EventLoop& loop, wire::OpenJob order) : terms{std::move(order)}, next_look{loop} {}
    wire::OpenJob terms;
    // Null until someone has logged in.
    Enclosure* enclosure = nullptr;
    // The processes that asked to enter: sshd's, one for each connection.
    std::set<pid_t> servers;
    // Both on the monotonic clock.
    Duration opened_at = os::monotonic_now();
    std::optional<Duration> closed_at;
    Alarm next_look;
  };
  struct Asker {
    explicit Asker(EventLoop& loop) : patience{loop} {}
    pid_t pid = 0;
    std::string question;
    std::optional<Watch> watch;
    Alarm patience;
  };

  void greet(os::Descriptor socket);
  void listen_to(std::list<Asker>::iterator asker);
  std::string answer(std::string_view verb, std::uint32_t uid, pid_t pid);
  Result<> adopt(HostJob& job, pid_t pid);
  void evict(HostJob& job, int signal);

  Workshop& shop_;
  Enclosures& enclosures_;
  std::string node_;
  Control control_;
  std::map<CloseJob, HostJob> jobs_;
  // Those that were closed with logins, and with no step that would keep their resources.
  std::set<CloseJob> vacating_;
  std::list<Asker> askers_;
  Acceptor acceptor_;
};

}  // namespace gangway::keeper
