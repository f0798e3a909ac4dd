#pragma once

#include <functional>
#include <optional>
#include <string>

#include "agent/health.h"
#include "model/node_orders.h"

namespace gangway::agent {

// Runs the site's command once for each roll. The command may restart the agent or the machine, so all that
// is known of it is in files.
class Roller {
 public:
  Roller(net::Loop& loop, HealthMonitor& health, const LaunchSite& site, std::string spool, std::string log,
         std::function<void(const Rolled&)> on_rolled);

  void obey(const RollNode& order);

 private:
  Result<> start(const RollNode& order);
  void look(const RollNode& order);

  HealthMonitor& health_;
  const LaunchSite& site_;
  // "ROLL BOOT", written before the command starts.
  std::string begun_path_;
  std::string status_path_;
  std::string log_;
  std::function<void(const Rolled&)> on_rolled_;
  pid_t child_ = 0;
  net::Timer timer_;
};

}  // namespace gangway::agent
