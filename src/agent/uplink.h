#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/joined_host.h"
#include "net/loop.h"
#include "wire/agent_messages.h"

namespace gangway::agent {

// An agent's connection to the controller. It connects again after every loss, sends heartbeats, and renews
// the host's certificate. Of several controllers only the leader listens, so it calls them all and keeps the
// one that answers.
class Uplink {
 public:
  struct Handlers {
    // `is_first` on each connection, whose sender must then greet unless it is a login node.
    std::function<void(const wire::Settings&, bool is_first)> on_settings;
    std::function<void(wire::Order)> on_order;
    std::function<void()> on_welcome;
    // It is tried again.
    std::function<void(const Error&)> on_refusal;
  };

  // `host` is null in a cluster of one machine.
  Uplink(net::Loop& loop, os::ClusterDirectory directory, std::string name, JoinedHost* host,
         Handlers handlers);

  // In place of any connection that there is.
  void connect();
  void disconnect();
  // Disconnects for a while.
  void withdraw(const Error& why);
  // Dropped until the settings have come. What one turn of the loop has to say leaves together, so that one
  // commit covers it.
  void send(const wire::FromAgent& message);
  // With a heartbeat at once if they have changed, and with each later one.
  void tell_user_waits(std::vector<StepKey> steps);
  // In numbers, as last looked up.
  [[nodiscard]] const std::optional<os::Endpoint>& controller() const { return controller_; }

 private:
  // Those that are not connected or being called.
  void call_controllers();
  Result<> call(const os::Endpoint& controller);
  void note_failure(const Error& why);
  void take_answer(const std::string& controller, std::string_view bytes);
  void adopt(const wire::Settings& settings);
  void expect_pulse();
  void lose(const Error& why);
  void receive(std::string_view bytes);
  void beat(Duration interval);
  void plan_renewal(Duration least_delay);
  void adopt_certificate(const std::string& certificate);

  net::Loop& loop_;
  os::ClusterDirectory directory_;
  std::string name_;
  JoinedHost* host_;
  Handlers handlers_;
  std::optional<os::Endpoint> controller_;
  // One with no name stands for the Unix socket. The maps' keys and `connected_to_` are their texts.
  std::vector<os::Endpoint> known_;
  std::map<std::string, os::Endpoint> looked_up_;
  std::map<std::string, net::Channel> calls_;
  std::string connected_to_;
  std::optional<net::Channel> channel_;
  // On the monotonic clock.
  Duration heard_at_{};
  bool has_settings_ = false;
  std::string unsent_;
  std::vector<StepKey> awaiting_users_;
  std::string logged_trouble_;
  std::string next_key_;
  Duration pause_{};
  net::Timer retry_;
  net::Timer silence_;
  net::Timer heartbeat_;
  net::Timer renewal_;
};

}  // namespace gangway::agent
