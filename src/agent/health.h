#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <atomic>
#include "agent/launch_plan.h"
#include "agent/machine.h"
#include "net/loop.h"

namespace gangway::agent {

// Checks the node at intervals and on demand. A fault is in plain words, and empty for a node that is well.
class HealthMonitor {
 public:
  using Then = std::function<void(const std::string& fault)>;

  // `on_result` hears of every full check.
  HealthMonitor(net::Loop& loop, Machine& machine, const LaunchSite& site, Then on_result);

  // Those that cannot block: the disks of jobs' TMPDIR and scripts, and the GPUs.
  std::string check_quickly();
  // One that begins after this call. Calls that come while another runs share the next.
  void check(bool with_script, Then then = nullptr);
  // Whatever the site wants checked before a job.
  void check_for_job(Then then);
  // A fault until the keeper stops saying so.
  void note(const wire::Unkillable& stuck);
  // For when the agent ends: nothing would enforce the script's timeout.
  void kill_script() const;
  // Empty before the first.
  [[nodiscard]] const std::optional<std::string>& last_result() const { return last_result_; }

 private:
  void begin();
  void end(const std::string& fault);
  void plan_next();

  net::Loop& loop_;
  Machine& machine_;
  const LaunchSite& site_;
  Then on_result_;
  std::optional<std::string> last_result_;
  std::vector<Then> current_;
  std::vector<Then> next_;
  bool next_has_script_ = false;
  bool is_full_ = false;
  bool fails_quickly_ = false;
  std::string unkillable_;
  // On the monotonic clock.
  Duration unkillable_until_{};
  // A thread that a hung file system holds gets no company.
  bool thread_is_busy_ = false;
  std::atomic<pid_t> script_ = 0;
  net::Timer deadline_;
  net::Timer interval_;
};

}  // namespace gangway::agent
