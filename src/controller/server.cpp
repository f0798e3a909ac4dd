#include "controller/server.h"

#include <fmt/core.h>

#include "base/version.h"
#include "config/config.h"
#include "controller/agents.h"
#include "controller/event_log.h"
#include "controller/http_process.h"
#include "controller/log.h"
#include "controller/notifier.h"
#include "controller/providers.h"
#include "controller/queries.h"
#include "controller/remote_hosts.h"
#include "controller/reports.h"
#include "controller/submit_gate.h"
#include "controller/tokens.h"
#include "os/clock.h"
#include "os/host_name.h"
#include "os/http_settings.h"

namespace gangway::controller {
namespace {

constexpr std::size_t kMostUsersAtOnce = 10'000;

// What can fail at the start.
struct Supplies {
  Policy policy;
  RestoredSteps restored;
  Snapshot snapshot;
  std::unique_ptr<store::Reader> lookups;
  std::unique_ptr<store::Reader> history;
  os::Descriptor agent_socket;
  os::Descriptor command_socket;
  std::optional<Network> network;
  std::vector<Enrolment> enrolments;
  Policy defaults;
  std::vector<Token> tokens;
  std::string command_path;
  std::string directory;
};

class RunningServer final : public Server {
 public:
  RunningServer(net::Loop& loop, std::string config_path, store::Store& store, Supplies supplies,
                ServerLimits limits)
      : config_path_{std::move(config_path)},
        defaults_{std::move(supplies.defaults)},
        shares_{limits.descriptors},
        system_{loop, "system"},
        lookups_{loop, "lookups", std::move(supplies.lookups)},
        history_{loop, "history", std::move(supplies.history)},
        names_{loop, [this]() -> const Policy& { return cluster_->policy(); }},
        cluster_{loop,
                 store,
                 std::move(supplies.policy),
                 std::move(supplies.snapshot),
                 {.on_changes =
                      [this](const Changes& changes) {
                        waiting_.wake(changes);
                        events_.note(changes);
                        notifier_.on_changes(changes);
                      },
                  .on_effects =
                      [this](std::vector<Effect> effects) { agents_.send_when_stored(std::move(effects)); },
                  .on_machine_orders =
                      [this](std::vector<MachineOrder> orders) {
                        providers_.run_when_stored(std::move(orders));
                      }}},
        hosts_{cluster_, supplies.network ? std::optional{supplies.network->authority} : std::nullopt,
               supplies.network ? supplies.network->address : "", supplies.enrolments},
        context_{loop, cluster_, texts_, names_, system_, lookups_, history_, hosts_},
        agents_{context_, shares_, std::move(supplies.restored)},
        providers_{context_, std::move(supplies.directory)},
        gate_{context_, supplies.command_path},
        commands_{context_, waiting_, limits.sweep_interval},
        queries_{context_, waiting_, commands_},
        tokens_{context_, commands_, supplies.tokens},
        events_{context_},
        callers_{loop, shares_, names_, limits.sweep_interval, [this](const Peer& peer) { dispatch(peer); }},
        remote_{context_, agents_, callers_, commands_},
        notifier_{loop, cluster_, supplies.command_path} {
    commands_.screen_with(gate_);
    callers_.check_tokens_with(
        [this](std::string_view secret, const wire::Call& call) { return tokens_.check(secret, call); });
    if (supplies.network) remote_.listen(std::move(*supplies.network), limits.descriptors / 2);
    agent_listener_.emplace(loop, std::move(supplies.agent_socket),
                            [this](os::Descriptor socket) { agents_.accept(std::move(socket)); });
    command_listener_.emplace(loop, std::move(supplies.command_socket),
                              [this](os::Descriptor socket) { callers_.accept(std::move(socket)); });
  }

  Result<> attach(const Variant& variant) {
    if (!variant.make_edge) return {};
    return variant.make_edge(context_.loop, cluster_, hosts_).map([&](std::unique_ptr<Edge> edge) {
      edge_ = std::move(edge);
      cluster_.attach(*edge_);
    });
  }

  Result<> serve_http(const os::ClusterDirectory& directory) {
    return HttpProcess::start(context_.loop, directory).map([&](std::unique_ptr<HttpProcess> process) {
      http_ = std::move(process);
      tokens_.set_url(os::http_url(directory));
    });
  }

  void reload() override { reload_for(names_.self(), nullptr); }

  void name_other_controllers(std::vector<std::string> addresses) override {
    agents_.name_other_controllers(std::move(addresses));
  }
  void pulse() override { agents_.pulse(); }

  void stop() override {
    agent_listener_.reset();
    command_listener_.reset();
    remote_.stop_listening();
    cluster_.hold(Hold::Read, [this] { context_.loop.stop(); });
  }

 private:
  [[nodiscard]] bool is_warming_up() const { return edge_ != nullptr && edge_->is_warming_up(); }

  void dispatch(const Peer& peer) {
    if (auto vouched = remote_.vouch(peer); !vouched) return peer->refuse(vouched.error());
    if (peer->relayed() != nullptr) callers_.close_twins(peer);
    const bool submits = std::holds_alternative<wire::Submit>(peer->call()) ||
                         std::holds_alternative<wire::SubmitAll>(peer->call());
    if (submits && is_warming_up()) return peer->close();
    if (Commands::handles(peer->call())) return commands_.receive(peer);
    wire::Call call = std::move(peer->call());
    std::visit(
        [&](auto& query) {
          if constexpr (requires { queries_.answer(peer, query); }) {
            queries_.answer(peer, std::move(query));
          } else if constexpr (requires { reports_.answer(peer, query); }) {
            reports_.answer(peer, std::move(query));
          } else if constexpr (requires { remote_.answer(peer, query); }) {
            remote_.answer(peer, query);
          } else if constexpr (requires { tokens_.answer(peer, query); }) {
            tokens_.answer(peer, query);
          } else if constexpr (requires { events_.answer(peer, query); }) {
            events_.answer(peer, std::move(query));
          } else if constexpr (requires { this->answer(peer, query); }) {
            answer(peer, std::move(query));
          }
        },
        call);
  }

  void answer(const Peer& peer, wire::DescribeCluster call) {
    ClusterView view = cluster_.as_of_now().describe();
    if (!call.with_nodes) view.nodes.clear();
    agents_.add_heartbeats(view.nodes);
    for (NodeView& node : view.nodes) {
      const Reservation* under_way = find_named(view.policy.reservations, node.reservation);
      node.in_maintenance = under_way != nullptr && under_way->is_maintenance;
    }
    const std::size_t nodes = view.nodes.size();
    std::string frame =
        answer_frame(wire::ClusterInfo{.cluster = std::move(view),
                                       .now = os::now(),
                                       .controller_started = started_,
                                       .controller_host = host_,
                                       .controller_version = std::string{version()},
                                       .config_path = config_path_,
                                       .controller_user = names_.self().user,
                                       .caller = peer->caller().user,
                                       .caller_is_operator = cluster_->is_operator(peer->caller()),
                                       .caller_groups = peer->caller().groups});
    if (!call.with_nodes || nodes == nodes_shown_) return peer->finish(frame);
    // `gangway up` returns once it sees its nodes, and a crash must not then forget them. Only that answer
    // waits, so that a slow disk holds up no other listing.
    cluster_.hold(Hold::Read, [this, peer, nodes, frame = std::move(frame)] {
      nodes_shown_ = nodes;
      peer->finish(frame);
    });
  }

  void answer(const Peer& peer, const wire::FindUsers& call) {
    if (call.users.size() > kMostUsersAtOnce) {
      return peer->refuse({.fault = Fault::TooLarge,
                           .problem = fmt::format("{} users are past the limit of {} in one call",
                                                  call.users.size(), kMostUsersAtOnce)});
    }
    names_.find(peer->uid(), call, [this, peer, call](Result<wire::FoundUsers> found) {
      if (found) return peer->finish(answer_frame(std::move(*found)));
      peer->say_waiting(std::move(found.error()));
      if (peer->is_open()) answer(peer, call);
    });
  }

  void answer(const Peer& peer, wire::ReadVitals /*call*/) {
    wire::Vitals vitals = events_.vitals();
    vitals.overdue_lookups = names_.overdue_lookups();
    gate_.add_vitals(vitals, cluster_->is_operator(peer->caller()));
    peer->finish(answer_frame(std::move(vitals)));
  }

  void answer(const Peer& peer, wire::Reload /*call*/) {
    if (cluster_->is_operator(peer->caller())) return reload_for(peer->caller(), peer);
    peer->refuse({.fault = Fault::Denied,
                  .problem = "only an operator may reload the configuration",
                  .fix = "ask one, or run this as root"});
  }

  // `peer` is null for a signal.
  void reload_for(const Caller& caller, const Peer& peer) {
    const auto adopt = [this, caller, peer](Result<Policy> policy) {
      if (!policy) {
        log_warning("the configuration stays as it was: " + policy.error().text());
        if (peer) peer->refuse(policy.error());
        return;
      }
      cluster_.set_policy(std::move(*policy));
      cluster_.collect();
      notifier_.adopt_policy();
      gate_.adopt_policy();
      names_.expire_all();
      agents_.send_settings();
      commands_.record(caller, "reload the configuration");
      log_info("reloaded " + config_path_);
      if (peer) cluster_.hold(Hold::Read, [peer] { peer->finish(answer_frame(Done{})); });
    };
    system_.run(0, [this] { return config::load_policy(config_path_, defaults_); }, adopt);
  }

  std::string config_path_;
  Policy defaults_;
  Instant started_ = os::now();
  std::string host_ = os::host_name();
  std::size_t nodes_shown_ = 0;
  Shares shares_;
  TextCache texts_;
  Worker system_;
  ReadingWorker lookups_;
  ReadingWorker history_;
  UserNames names_;
  DurableCluster cluster_;
  Membership hosts_;
  Context context_;
  WaitingRoom waiting_;
  Agents agents_;
  Providers providers_;
  SubmitGate gate_;
  Commands commands_;
  Queries queries_;
  TokenBook tokens_;
  EventLog events_;
  Reports reports_{context_};
  Callers callers_;
  RemoteHosts remote_;
  Notifier notifier_;
  std::unique_ptr<Edge> edge_;
  std::unique_ptr<HttpProcess> http_;
  std::optional<net::Listener> agent_listener_;
  std::optional<net::Listener> command_listener_;
};

}  // namespace

Result<std::unique_ptr<Server>> Server::start(net::Loop& loop, const os::ClusterDirectory& directory,
                                              store::Store& store, Policy policy, ServerLimits limits,
                                              const Variant& variant) {
  auto snapshot = store.load(os::now() - policy.keep_ended);
  if (!snapshot) return fail(snapshot.error());
  auto lookups = store.open_reader();
  if (!lookups) return fail(lookups.error());
  auto history = store.open_reader();
  if (!history) return fail(history.error());
  auto network = Network::open(directory, policy);
  if (!network) return fail(network.error());
  if (*network && !variant.address.empty()) (*network)->address = variant.address;
  std::vector<Enrolment> enrolments = std::move(snapshot->enrolments);
  std::vector<Token> tokens = std::move(snapshot->tokens);
  auto agent_socket = os::listen_unix(directory.agent_socket(), 0600);
  if (!agent_socket) return fail(agent_socket.error());
  // The directory's mode says who may reach it, and the kernel says who has.
  auto command_socket = os::listen_unix(directory.command_socket(), 0666);
  if (!command_socket) return fail(command_socket.error());

  log_info(fmt::format("Gangway {} serves {}, with {} jobs and {} nodes from its store", version(),
                       directory.root, snapshot->jobs.size(), snapshot->nodes.size()));
  auto server = std::make_unique<RunningServer>(
      loop, variant.config_path.empty() ? directory.config() : variant.config_path, store,
      Supplies{std::move(policy), RestoredSteps{*snapshot}, std::move(*snapshot), std::move(*lookups),
               std::move(*history), std::move(*agent_socket), std::move(*command_socket), std::move(*network),
               std::move(enrolments), variant.defaults, std::move(tokens), directory.command_socket(),
               directory.root},
      limits);
  if (auto attached = server->attach(variant); !attached) return fail(attached.error());
  if (auto served = server->serve_http(directory); !served) return fail(served.error());
  return server;
}

}  // namespace gangway::controller
