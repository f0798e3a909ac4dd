#include "controller/agents.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <deque>

#include "base/overloaded.h"
#include "base/spoken.h"
#include "controller/log.h"
#include "os/clock.h"
#include "os/unix_socket.h"
#include "wire/frame.h"

namespace gangway::controller {
namespace {

using namespace std::chrono_literals;

// Intervals are counted, not seconds, so that a stall of the controller's own is not held against a node.
constexpr int kMostSilentIntervals = 4;
constexpr Duration kLongestInterval = 10s;
// Past this, orders wait without their texts until the agent has caught up.
constexpr std::size_t kMostBytesAhead = std::size_t{256} << 10U;

Duration heartbeat_interval(const Policy& policy) {
  return std::clamp<Duration>(policy.node_timeout / 10, 250ms, kLongestInterval);
}

// Kubernetes confines it, and the site's programs are not in its image.
NodeRules rules_of_pod(const Policy& policy) {
  return {.execution = {.confinement = {.cpus = false, .memory = false, .devices = false}},
          .node_timeout = policy.node_timeout};
}

Result<> check_version(std::uint32_t version) {
  if (version == wire::kProtocolVersion) return {};
  return fail(
      Fault::Invalid,
      fmt::format("the agent speaks protocol {} and the controller {}", version, wire::kProtocolVersion),
      "use the same version of Gangway on both sides");
}

bool is_in_turn(const wire::FromAgent& message, bool is_login, bool has_greeted) {
  if (std::holds_alternative<wire::Hello>(message)) return !has_greeted;
  if (std::holds_alternative<wire::Greeting>(message)) return !has_greeted && !is_login;
  return has_greeted || (is_login && (std::holds_alternative<wire::Heartbeat>(message) ||
                                      std::holds_alternative<wire::Renew>(message)));
}

// A step's client returns only when its node has heard that the exit is stored.
bool is_awaited(const NodeOrder& order) {
  const auto* forget = std::get_if<ForgetStep>(&order);
  return forget == nullptr || (forget->key.step != kBatchStep && !is_hook(forget->key.step));
}

using Texts = std::array<store::Text, 2>;

Result<Texts> read_texts(store::Reader& reader, Texts texts) {
  for (store::Text& text : texts) {
    Result<std::string> body = reader.text(text.digest);
    if (!body) return fail(body.error());
    text.body = std::move(*body);
  }
  return texts;
}

}  // namespace

struct Agents::Link {
  explicit Link(net::Loop& loop) : timer{loop}, reread{loop} {}

  std::optional<net::Channel> channel;
  // Not set for an agent on the Unix socket.
  std::optional<net::Identity> host;
  std::string address;
  // Empty until it has greeted.
  std::string node;
  // Empty until it has said hello.
  std::string name;
  std::string spool_id;
  wire::Heartbeat heartbeat;
  net::Timer timer;
  int silent_intervals = 0;
  // As its Welcome said.
  Duration interval{};
  // Stored, and not yet sent.
  std::deque<NodeOrder> orders;
  // The script and the environment of the launch at the front.
  Texts texts;
  bool is_reading_texts = false;
  net::Timer reread;
};

void Agents::accept(os::Descriptor socket) {
  const Result<os::PeerCredentials> peer = os::peer_credentials(socket.get());
  if (!peer || (peer->uid != 0 && peer->uid != ::geteuid())) return;
  const auto link = std::make_shared<Link>(context_.loop);
  link->channel.emplace(context_.loop, std::move(socket), adopt(link));
}

void Agents::accept(net::Channel&& channel, const std::string& address) {
  const auto link = std::make_shared<Link>(context_.loop);
  link->host = *channel.peer();
  link->address = address;
  context_.hosts.heard_from(*link->host);
  link->channel.emplace(std::move(channel), adopt(link));
}

net::Channel::Handlers Agents::adopt(const LinkPtr& link) {
  links_.insert(link);
  shares_.agent_connected();
  expect_heartbeat(link, kLongestInterval);
  const std::weak_ptr<Link> weak = link;
  return {.on_message = [this, weak](std::string_view bytes) { receive(weak.lock(), bytes); },
          .on_closed = [this, weak](const Error& why) { drop(weak.lock(), why.problem); },
          .on_drained = [this, weak] { send_orders(weak.lock()); }};
}

void Agents::drop_revoked() {
  for (const LinkPtr& link : std::vector(links_.begin(), links_.end())) {
    const Result<> known = link->host ? context_.hosts.check(&*link->host) : Result<>{};
    if (!known) reject(link, known.error());
  }
  send_settings();
}

bool Agents::probe(const std::string& node) {
  bool is_connected = by_node_.contains(node);
  for (const LinkPtr& link : links_) {
    if (!link->host || link->host->name != node) continue;
    is_connected = true;
    if (link->channel->backlog() == 0) link->channel->send(wire::frame(wire::ToAgent{wire::Pulse{}}));
  }
  return is_connected;
}

std::vector<std::string> Agents::other_controllers() const {
  return {controllers_.begin() + (controllers_.empty() ? 0 : 1), controllers_.end()};
}

std::map<std::string, std::string> Agents::addresses() const {
  std::map<std::string, std::string> all;
  for (const LinkPtr& link : links_) {
    if (link->host) all[Membership::enrolment_id(*link->host)] = link->address;
  }
  return all;
}

Result<> Agents::check_name(const Link& link, const std::string& name) const {
  const bool is_pod = link.host && Membership::is_passing(*link.host);
  if ((link.host ? link.host->name == name : !context_.hosts.has_host(name)) &&
      is_pod == (context_.cluster->find_pod(name) != nullptr))
    return {};
  return fail(Fault::Denied, fmt::format("this agent has no certificate for '{:.100}'", name),
              "use the name under which its host joined");
}

void Agents::renew(const LinkPtr& link, const wire::Renew& request) {
  if (!link->host || link->host->role == Role::Controller) return;
  const Result<std::string> certificate = context_.hosts.renew(*link->host, request.public_key);
  if (!certificate) return reject(link, certificate.error());
  context_.cluster.hold(Hold::Prompt,
                        [link, frame = wire::frame(wire::ToAgent{wire::Renewed{*certificate}})] {
                          if (link->channel) link->channel->send(frame);
                        });
}

void Agents::receive(const LinkPtr& link, std::string_view bytes) {
  const Result<wire::FromAgent> message = wire::decode<wire::FromAgent>(bytes);
  if (!message) return reject(link, message.error());
  if (!is_in_turn(*message, link->host && link->host->role == Role::Login, !link->node.empty()))
    return reject(link, {.problem = "only a compute node reports, and it must greet first, and only once"});
  link->silent_intervals = 0;
  DurableCluster& cluster = context_.cluster;
  std::visit(
      Overloaded{
          [&](const wire::Hello& opening) { hello(link, opening); },
          [&](const wire::Greeting& greeting) { greet(link, greeting); },
          [&](const StepExited& exit) { cluster.edit().step_exited(link->node, exit, os::now()); },
          [&](const NodeHealth& health) { cluster.edit().health_checked(link->node, health, os::now()); },
          [&](const Rolled& news) { cluster.edit().node_rolled(link->node, news, os::now()); },
          [&](const NodeStrays& news) { cluster.edit().strays_found(link->node, news, os::now()); },
          [&](const wire::Renew& request) { renew(link, request); },
          [&](const wire::Heartbeat& heartbeat) {
            if (!link->node.empty() && heartbeat.awaiting_users != link->heartbeat.awaiting_users)
              cluster.edit().launches_await_users(link->node, heartbeat.awaiting_users, os::now());
            link->heartbeat = heartbeat;
          }},
      *message);
}

void Agents::hello(const LinkPtr& link, const wire::Hello& hello) {
  if (auto same = check_version(hello.version); !same) return reject(link, same.error());
  if (auto own = check_name(*link, hello.name); !own) return reject(link, own.error());
  end_wait_for_report(link);
  link->name = hello.name;
  send_settings(link);
  if (link->host && link->host->role == Role::Login) return welcome(link);
  // A report that is still on its way by an earlier connection could come last, and be taken for the newest.
  if (auto earlier = awaiting_report_.extract(link->name))
    drop(earlier.mapped(), "its agent has connected again");
  awaiting_report_.emplace(link->name, link);
}

void Agents::end_wait_for_report(const LinkPtr& link) {
  const auto found = awaiting_report_.find(link->name);
  if (found != awaiting_report_.end() && found->second == link) awaiting_report_.erase(found);
}

void Agents::send_settings(const LinkPtr& link) {
  const Policy& policy = context_.cluster->policy();
  const bool is_pod = link->host && Membership::is_passing(*link->host);
  link->channel->send(wire::frame(
      wire::ToAgent{wire::Settings{.rules = is_pod ? rules_of_pod(policy) : rules_of_node(policy, link->name),
                                   .revoked = context_.hosts.revoked_ids(),
                                   .controllers = controllers_}}));
}

void Agents::send_settings() {
  for (const LinkPtr& link : links_) {
    if (!link->name.empty()) send_settings(link);
    if (link->interval != Duration{} && link->interval != heartbeat_interval(context_.cluster->policy()))
      welcome(link);
  }
}

void Agents::name_other_controllers(std::vector<std::string> addresses) {
  const std::string& own = context_.hosts.address();
  std::ranges::sort(addresses);
  addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
  std::erase_if(addresses, [&](const std::string& other) { return other.empty() || other == own; });
  addresses.insert(addresses.begin(), own);
  if (std::exchange(controllers_, addresses) != addresses) send_settings();
}

void Agents::pulse() {
  if (controllers_.size() < 2) return;
  const std::string frame = wire::frame(wire::ToAgent{wire::Pulse{}});
  for (const LinkPtr& link : links_) {
    if (link->host && !link->name.empty() && link->channel->backlog() == 0) link->channel->send(frame);
  }
}

void Agents::greet(const LinkPtr& link, const wire::Greeting& greeting) {
  end_wait_for_report(link);
  NodeReport report = greeting.report;
  if (auto same = check_version(greeting.version); !same) return reject(link, same.error());
  if (report.spec.name.empty()) return reject(link, {.problem = "the node has no name"});
  if (auto own = check_name(*link, report.spec.name); !own) return reject(link, own.error());
  // Other users' commands connect to it, so it must not name a socket on their hosts.
  const std::string& streams = report.spec.stream_address;
  if (link->host && !streams.empty() && streams.substr(0, streams.rfind('@')) != report.spec.name)
    return reject(link, {.fault = Fault::Denied, .problem = "the node's address is not its own"});
  if (const auto known = by_node_.find(report.spec.name); known != by_node_.end()) {
    const LinkPtr earlier = known->second;
    // A host that was cut off or lost power has not closed its last connection.
    if (!link->host && earlier->spool_id != report.spool_id && !earlier->channel->peer_has_gone()) {
      return reject(link, {.fault = Fault::Busy,
                           .problem = fmt::format("another agent is connected as {}", report.spec.name),
                           .fix = "give each node a name of its own"});
    }
    drop(earlier, "its agent has connected again");
  }
  // Orders made before the report may be for attempts that the report ends, so they must not reach this link.
  context_.cluster.collect();
  if (const std::size_t spared = restored_.amend(report, context_.cluster.edit()); spared > 0) {
    log_warning(
        fmt::format("node {} runs {} from after the backup, which the store does not know and leaves alone",
                    report.spec.name, counted(static_cast<std::int64_t>(spared), "step")));
  }
  if (auto joined = context_.cluster.edit().node_reported(report, os::now()); !joined) {
    return reject(link, joined.error());
  }
  link->node = report.spec.name;
  link->spool_id = report.spool_id;
  link->timer.cancel();
  by_node_[link->node] = link;
  log_info(fmt::format("node {} has connected, with {} steps running and {} ended", link->node,
                       report.running.size(), report.exited.size()));
  context_.cluster.hold(Hold::Prompt, [this, link] { welcome(link); });
}

void Agents::welcome(const LinkPtr& link) {
  if (!link->channel) return;
  link->interval = heartbeat_interval(context_.cluster->policy());
  link->channel->send(wire::frame(wire::ToAgent{wire::Welcome{link->interval}}));
  expect_heartbeat(link, link->interval);
}

void Agents::reject(const LinkPtr& link, const Error& error) {
  log_warning("an agent was turned away: " + error.text());
  link->channel->send(wire::frame(wire::ToAgent{wire::Rejection{error}}));
  drop(link, error.problem);
}

void Agents::drop(const LinkPtr& link, std::string_view why) {
  end_wait_for_report(link);
  link->channel.reset();
  link->timer.cancel();
  links_.erase(link);
  shares_.agent_disconnected();
  if (link->host) context_.hosts.heard_from(*link->host);
  if (link->node.empty()) return;
  const GroupMachine* machine = context_.cluster->find_machine(link->node);
  if ((!link->host || !Membership::is_passing(*link->host)) && (machine == nullptr || !machine->is_absent()))
    log_warning(fmt::format("node {} has disconnected: {}", link->node, why));
  by_node_.erase(link->node);
  context_.cluster.edit().launches_await_users(link->node, {}, os::now());
  context_.cluster.edit().node_disconnected(link->node, os::now());
}

void Agents::expect_heartbeat(const LinkPtr& link, Duration interval) {
  link->timer.after(interval, [this, weak = std::weak_ptr{link}, interval] {
    const LinkPtr expected = weak.lock();
    if (++expected->silent_intervals > kMostSilentIntervals)
      return drop(expected, "its heartbeats have stopped");
    expect_heartbeat(expected, interval);
  });
}

void Agents::send_when_stored(std::vector<Effect> effects) {
  std::vector<std::pair<LinkPtr, NodeOrder>> orders;
  Hold why = Hold::Leisurely;
  for (Effect& effect : effects) {
    const auto link = by_node_.find(effect.node);
    if (link == by_node_.end()) continue;
    if (is_awaited(effect.order)) why = Hold::Prompt;
    orders.emplace_back(link->second, std::move(effect.order));
  }
  context_.cluster.hold(why, [this, orders = std::move(orders)]() mutable {
    for (auto& [link, order] : orders) link->orders.push_back(std::move(order));
    for (const auto& [link, order] : orders) send_orders(link);
  });
}

void Agents::send_orders(const LinkPtr& link) {
  while (link->channel && link->channel->backlog() == 0 && !link->orders.empty() && !link->is_reading_texts) {
    std::string frames;
    while (!link->orders.empty() && frames.size() < kMostBytesAhead) {
      wire::Order order;
      if (const auto* launch = std::get_if<LaunchStep>(&link->orders.front())) {
        if (!find_texts(link, *launch)) break;
        order.script = *link->texts[0].body;
        order.environment = *link->texts[1].body;
        order.ticket = context_.hosts.ticket_for(launch->step.key);
      }
      order.order = std::move(link->orders.front());
      link->orders.pop_front();
      wire::append_frame(frames, wire::ToAgent{std::move(order)});
    }
    link->channel->send(frames);
  }
  if (link->orders.empty()) link->texts = {};
}

// False if they must be read from the store first; orders go on when they have been.
bool Agents::find_texts(const LinkPtr& link, const LaunchStep& launch) {
  const Program& program =
      launch.step.key.step == kBatchStep ? *launch.job.program : launch.step.spec->program;
  Texts wanted{{{.digest = program.script_digest}, {.digest = program.environment_digest}}};
  if (std::ranges::equal(wanted, link->texts, {}, &store::Text::digest, &store::Text::digest)) return true;
  const auto find_cached = [&](store::Text& text) {
    const auto body = context_.texts.find(text.digest);
    if (body) text.body = *body;
    return body.has_value();
  };
  if (find_cached(wanted[0]) && find_cached(wanted[1])) {
    link->texts = std::move(wanted);
    return true;
  }

  link->is_reading_texts = true;
  context_.lookups.run(
      0, [wanted](store::Reader& reader) { return read_texts(reader, wanted); },
      [this, link, key = launch.step.key](Result<Texts> texts) {
        link->is_reading_texts = false;
        if (!link->channel) return;
        if (!texts && texts.error().fault == Fault::Unreachable)
          return link->reread.after(1s, [this, weak = std::weak_ptr{link}] { send_orders(weak.lock()); });
        if (texts) {
          for (const store::Text& text : *texts) context_.texts.add(text);
          link->texts = std::move(*texts);
        } else {
          link->orders.pop_front();
          const StepExited failure{
              .key = key, .exit = {.code = 1}, .end = os::now(), .start_error = texts.error().text()};
          context_.cluster.edit().step_exited(link->node, failure, failure.end);
        }
        send_orders(link);
      });
  return false;
}

void Agents::add_heartbeats(std::vector<NodeView>& nodes) const {
  for (NodeView& node : nodes) {
    const auto link = by_node_.find(node.node.spec.name);
    if (link == by_node_.end()) continue;
    node.load_hundredths = link->second->heartbeat.load_hundredths;
    node.free_memory = link->second->heartbeat.free_memory;
  }
}

}  // namespace gangway::controller
