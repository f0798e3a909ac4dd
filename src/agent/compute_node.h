#pragma once

#include <string>

#include "agent/agent.h"
#include "agent/health.h"
#include "agent/keeper_link.h"
#include "agent/roller.h"
#include "agent/step_book.h"
#include "agent/uplink.h"

namespace gangway::agent {

// Joins the controller to the keeper. It is connected to the controller only while it knows what the keeper
// has, and each connection begins with a full report, so neither side has to remember what it sent.
class ComputeNode {
 public:
  ComputeNode(net::Loop& loop, const Options& options, std::string stream_address, Uplink& uplink,
              std::function<void(const Error&)> on_fault);

  void adopt(const NodeRules& rules, bool must_greet);
  void obey(wire::Order order);
  void leave() {
    keeper_.flush();
    health_.kill_script();
  }

 private:
  void begin(wire::Inventory inventory);
  void lose_keeper();
  Result<> describe(const NodeRules& rules);
  void report_health(const std::string& fault);
  void send(const wire::FromAgent& message);

  Uplink& uplink_;
  Machine machine_;
  LaunchSite site_;
  std::string stream_address_;
  std::string operators_path_;
  NodeSpec spec_;
  // The rules that `spec_` follows, encoded.
  std::string described_by_;
  bool is_about_to_greet_ = false;
  KeeperLink keeper_;
  HealthMonitor health_;
  std::string logged_fault_;
  StepBook steps_;
  Roller roller_;
};

}  // namespace gangway::agent
