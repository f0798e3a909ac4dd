#pragma once

#include <functional>
#include <optional>
#include <string>

#include "agent/joined_host.h"
#include "net/loop.h"
#include "wire/agent_messages.h"

namespace gangway::agent {

// An agent's connection to the controller. It connects again after every loss, sends heartbeats, and renews
// the host's certificate.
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
  // In numbers, as last looked up.
  [[nodiscard]] const std::optional<os::Endpoint>& controller() const { return controller_; }

 private:
  Result<os::Descriptor> dial();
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
  std::optional<net::Channel> channel_;
  bool has_settings_ = false;
  std::string unsent_;
  std::string logged_trouble_;
  std::string next_key_;
  Duration pause_{};
  net::Timer retry_;
  net::Timer heartbeat_;
  net::Timer renewal_;
};

}  // namespace gangway::agent
