#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include <map>
#include "controller/context.h"
#include "controller/restored_steps.h"
#include "controller/shares.h"
#include "wire/agent_messages.h"

namespace gangway::controller {

// The connections of agents: reports and exits go to the core, and its orders go out once they are stored.
class Agents {
 public:
  Agents(Context& context, Shares& shares, RestoredSteps restored)
      : context_{context}, shares_{shares}, restored_{std::move(restored)} {}

  void accept(os::Descriptor socket);
  // From a host whose certificate has been checked.
  void accept(net::Channel&& channel, const std::string& address);
  void drop_revoked();
  // Also sends that agent a word, to which a machine that has rebooted answers by closing the connection.
  bool probe(const std::string& node);
  // As HOST:PORT.
  [[nodiscard]] std::vector<std::string> other_controllers() const;
  // Of the hosts that are connected, by Enrolment::id.
  [[nodiscard]] std::map<std::string, std::string> addresses() const;
  // Each goes to the connection that its node has now, and to no later one.
  void send_when_stored(std::vector<Effect> effects);
  void add_heartbeats(std::vector<NodeView>& nodes) const;
  // After a change of the policy.
  void send_settings();
  // As Server has them.
  void name_other_controllers(std::vector<std::string> addresses);
  void pulse();

 private:
  struct Link;
  using LinkPtr = std::shared_ptr<Link>;

  net::Channel::Handlers adopt(const LinkPtr& link);
  void renew(const LinkPtr& link, const wire::Renew& request);
  void welcome(const LinkPtr& link);
  [[nodiscard]] Result<> check_name(const Link& link, const std::string& name) const;
  void receive(const LinkPtr& link, std::string_view bytes);
  void hello(const LinkPtr& link, const wire::Hello& hello);
  void end_wait_for_report(const LinkPtr& link);
  void send_settings(const LinkPtr& link);
  void greet(const LinkPtr& link, const wire::Greeting& greeting);
  void reject(const LinkPtr& link, const Error& error);
  void drop(const LinkPtr& link, std::string_view why);
  void expect_heartbeat(const LinkPtr& link, Duration interval);
  void send_orders(const LinkPtr& link);
  bool find_texts(const LinkPtr& link, const LaunchStep& launch);

  Context& context_;
  Shares& shares_;
  RestoredSteps restored_;
  // As wire::Settings has them.
  std::vector<std::string> controllers_;
  std::unordered_set<LinkPtr> links_;
  // By name: those that have said hello and not yet greeted.
  std::unordered_map<std::string, LinkPtr> awaiting_report_;
  std::unordered_map<std::string, LinkPtr> by_node_;
};

}  // namespace gangway::controller
