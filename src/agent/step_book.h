#pragma once

#include <map>
#include <string>
#include <vector>

#include <set>
#include "agent/health.h"
#include "agent/keeper_link.h"
#include "agent/launch_plan.h"
#include "agent/script_spool.h"
#include "agent/user_directory.h"
#include "wire/agent_messages.h"

namespace gangway::agent {

// The node's steps, from the order to launch until the order to forget. The keeper's log is the truth, and
// this is rebuilt from its inventory; so an agent that is killed loses only launches that never began, which
// the controller sends again.
class StepBook {
 public:
  // `on_exit` hears of each step's end.
  StepBook(net::Loop& loop, KeeperLink& keeper, Machine& machine, HealthMonitor& health,
           const LaunchSite& site, std::function<void(const StepExited&)> on_exit);

  void start_from(wire::Inventory inventory);
  // For when the keeper has gone: a launch that is sent now could pass the next inventory on its way.
  void drop_waiting() {
    waiting_.clear();
    checking_.clear();
  }
  // `tell` hears from time to time of all the launches that have waited a while for the user directory.
  void on_user_waits(std::function<void(std::vector<StepKey>)> tell) { on_user_waits_ = std::move(tell); }
  void refresh_users() { users_.expire_all(); }
  void obey(wire::Order order);
  void record(StepExited exit);
  [[nodiscard]] NodeReport report(const NodeSpec& spec) const;

 private:
  // A launch that waits to learn its user's groups.
  struct Waiting {
    wire::Order order;
    // On the monotonic clock.
    Duration since{};
    std::vector<wire::ToKeeper> later_orders;
  };

  void admit(wire::Order order);
  void admit_script(wire::Order order);
  void admit_users_step(wire::Order order);
  void open_job(const LaunchStep& order);
  void prepare(const LaunchStep& order);
  void run_hook(const LaunchStep& order);
  // Calls `then` unless the step is turned down, or is stopped meanwhile.
  void check_devices(const LaunchStep& order, std::function<void()> then);
  // Calls `then` unless the step has been stopped.
  void end_check(const StepKey& key, const std::function<void()>& then);
  void turn_down(const StepKey& key, const std::string& fault, bool is_from_stray = false);
  void forget(const ForgetStep& order);
  void launch(const wire::Order& order, const LocalUser& user);
  void launch_waiting();
  void pass_on(const StepKey& key, wire::ToKeeper order);
  void release_script(const std::string& path);

  KeeperLink& keeper_;
  Machine& machine_;
  HealthMonitor& health_;
  const LaunchSite& site_;
  std::function<void(const StepExited&)> on_exit_;
  ScriptSpool scripts_;
  net::Timer sweep_;
  bool sweep_is_set_ = false;
  UserDirectory users_;
  std::function<void(std::vector<StepKey>)> on_user_waits_;

  std::string spool_id_;
  std::map<StepKey, Waiting> waiting_;
  // Steps that wait for the health check, or for a look at their devices, with the orders that came
  // meanwhile.
  std::map<StepKey, std::vector<wire::ToKeeper>> checking_;
  std::set<CloseJob> open_jobs_;
  // Those of them that this agent opened.
  std::map<CloseJob, wire::OpenJob> opened_;
  // Attempts for which nothing has run here, so that their epilog has nothing to undo.
  std::set<CloseJob> turned_down_;
  // The path of each one's script, if it has one.
  std::map<StepKey, std::string> running_;
  std::map<StepKey, StepExited> exited_;
};

}  // namespace gangway::agent
