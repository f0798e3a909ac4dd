#include "faults/site.h"

#include "agent/compute_node.h"
#include "controller/server.h"

namespace gangway::faults {
namespace {

Policy random_policy(Random& random) {
  Policy policy{.kill_grace = 2s,
                .node_timeout = random.pick<Duration>({4s, 10s, 5min}),
                .keep_ended = random.pick<Duration>({0s, 5min}),
                .requeue_delay = random.pick<Duration>({0s, 2s})};
  policy.priority_classes = {{.name = "urgent", .priority = 1}};
  policy.pools = {{"licence", Site::kLicences}};
  policy.preemption = {
      .enabled = !random.one_in(3),
      .action = random.pick({WhenPreempted::Requeue, WhenPreempted::Suspend, WhenPreempted::Cancel}),
      .grace = random.pick<Duration>({0s, 1s}),
      .worth_waiting = 0s};
  if (random.one_in(4)) policy.each_user.running_jobs = 2;
  if (random.one_in(4)) policy.execution.hooks.prolog = "/prolog";
  if (random.one_in(4)) policy.execution.hooks.epilog = "/epilog";
  return policy;
}

struct Controller {
  Controller(Disk& disk, const Policy& policy)
      : store{disk.open()},
        server{controller::Server::start(loop, kDirectory, *store, policy, {.descriptors = 1000}).value()} {}

  net::Loop loop;
  std::unique_ptr<store::Store> store;
  std::unique_ptr<controller::Server> server;
};

// The parts of `gangwayd agent` that deal with jobs.
class Agent {
 public:
  explicit Agent(const Site::Node& node)
      : options_{.directory = kDirectory,
                 .name = node.host.name,
                 .cpus = node.cpus,
                 .memory = 4_GiB,
                 .gpus = node.gpus,
                 .starts_keeper = false},
        joined_{.settings = {.controller = {"head", os::kControllerPort}},
                .identity = node.host.identity,
                .tls = net::TlsContext::without_credentials()},
        uplink_{loop_,
                kDirectory,
                options_.name,
                node.is_remote ? &joined_ : nullptr,
                {.on_settings = [this](const wire::Settings& settings,
                                       bool is_first) { node_.adopt(settings.rules, is_first); },
                 .on_order = [this](wire::Order order) { node_.obey(std::move(order)); },
                 .on_welcome = [] {},
                 .on_refusal = complain}},
        node_{loop_, options_, "", uplink_, complain} {}

 private:
  static void complain(const Error& why) { world().trace("log: {}", why.text()); }

  agent::Options options_;
  agent::JoinedHost joined_;
  net::Loop loop_;
  agent::Uplink uplink_;
  agent::ComputeNode node_;
};

}  // namespace

Site::Site(Audit& audit)
    : policy{random_policy(world().random)},
      disk{[&audit](const store::Batch& batch) { audit.stored(batch); }},
      head{world().add_host("head", Role::Controller)},
      login{world().add_host("login", Role::Login)},
      audit_{audit} {
  Random& random = world().random;
  keep_running(controller, Part::Controller, "controller", head,
               [this] { return std::make_shared<Controller>(disk, policy); });
  Changes joined;
  const auto enrol = [&](const net::Identity& host) {
    joined.enrolments.push_back({host.id, host.name, host.role, host.issued, host.expires});
  };
  enrol(login.identity);
  for (std::uint32_t left = 1 + random.below(3); left > 0; --left) {
    const std::string name = fmt::format("n{}", nodes.size() + 1);
    Node& node = nodes.emplace_back(Node{.host = world().add_host(name, Role::Compute),
                                         .is_remote = !random.one_in(4),
                                         .cpus = 2 + random.below(3),
                                         .gpus = nodes.empty() ? 2U : 0U,
                                         .spool = {.written = {.spool_id = "first"}}});
    if (node.is_remote) enrol(node.host.identity);
    keep_running(node.keeper, Part::Keeper, "keeper-" + name, node.host, [this, &node] {
      const os::KeeperPaths paths{kDirectory, node.host.name};
      return std::make_shared<Keeper>(paths.agent_socket, node.spool, audit_);
    });
    keep_running(node.agent, Part::Agent, "agent-" + name, node.host,
                 [&node] { return std::make_shared<Agent>(node); });
    world().trace("node {} has {} CPUs and is {}", name, node.cpus, node.is_remote ? "remote" : "local");
  }
  Disk::write({.changes = {std::move(joined)}});
  audit_.may_preempt = policy.preemption.enabled;
  audit_.licences = kLicences;
  world().trace("node_timeout is {} s", policy.node_timeout / 1s);
}

void Site::keep_running(Daemon& daemon, Part part, const std::string& name, Host& host, const Start& start) {
  Process& process = world().add_process(part, name, host);
  daemon.process = &process;
  process.frozen_until = daemon.down_until;
  process.on_death = [=, &daemon, &host] {
    daemon.state.reset();
    daemon.down_until = std::max(daemon.down_until, world().now() + world().random.up_to(2s));
    keep_running(daemon, part, name, host, start);
  };
  world().after({}, &process, [&daemon, start] {
    world().trace("starts");
    daemon.state = start();
  });
}

void Site::stop_controller() const {
  world().after({}, controller.process, [this] {
    world().trace("FAULT: SIGTERM");
    if (controller.state) std::static_pointer_cast<Controller>(controller.state)->server->stop();
  });
}

std::string Site::leftovers() const {
  for (const Node& node : nodes) {
    if (!node.keeper.state) return fmt::format("the keeper of {} is down", node.host.name);
    if (std::string kept = std::static_pointer_cast<Keeper>(node.keeper.state)->leftovers(); !kept.empty())
      return fmt::format("the keeper of {} {}", node.host.name, kept);
    if (!node.host.scripts.empty())
      return fmt::format("the agent of {} holds the script of {}", node.host.name,
                         *node.host.scripts.begin());
  }
  const std::size_t connections = network().connections_of(*controller.process);
  if (connections == nodes.size()) return {};
  return fmt::format("the controller has {} connections for {} nodes", connections, nodes.size());
}

}  // namespace gangway::faults
