#include "agent/agent.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <csignal>
#include <cstdlib>

#include "agent/compute_node.h"
#include "agent/relay.h"
#include "os/pid_file.h"

namespace gangway::agent {
namespace {

constexpr std::size_t kTagDigits = 8;
constexpr Duration kBetweenLooksAtStreams{20};

// A compute node, a relay for a host that has joined, or both.
class Agent {
 public:
  Agent(Options options, std::optional<JoinedHost> host)
      : options_{std::move(options)},
        host_{std::move(host)},
        uplink_{loop_,
                options_.directory,
                options_.name,
                host_ ? &*host_ : nullptr,
                {.on_settings = [this](const wire::Settings& settings,
                                       bool is_first) { adopt(settings, is_first); },
                 .on_order =
                     [this](wire::Order order) {
                       if (node_) node_->obey(std::move(order));
                     },
                 .on_welcome = [this] { was_welcomed_ = true; },
                 .on_refusal = [this](const Error& why) { complain(why); }}} {
    loop_.on_signals({SIGTERM, SIGINT}, [this](int) { stop(); });
    loop_.on_signals({SIGHUP, SIGPIPE, SIGXFSZ}, [](int) {});
  }

  int run() {
    std::string stream_address = os::KeeperPaths{options_.directory, options_.name}.stream_socket;
    if (host_) {
      Relay& relay = relay_.emplace(loop_, options_.directory, *host_, uplink_);
      if (const Result<> listening = relay.listen(); !listening) {
        complain(listening.error());
        return status_;
      }
      stream_address = relay.stream_address();
    }
    if (host_ && host_->identity.role == Role::Login) {
      uplink_.connect();
    } else {
      node_.emplace(loop_, options_, std::move(stream_address), uplink_,
                    [this](const Error& why) { complain(why); });
    }
    loop_.run();
    if (node_) node_->leave();
    return status_;
  }

 private:
  // The kubelet's SIGKILL bounds the wait.
  void stop() {
    if (!options_.is_pod || !relay_ || !relay_->serves_streams()) return loop_.stop();
    stop_timer_.after(kBetweenLooksAtStreams, [this] { stop(); });
  }

  void adopt(const wire::Settings& settings, bool is_first) {
    if (relay_) relay_->refuse(settings.revoked);
    if (const Result<> followed = relay_ && is_first ? relay_->follow(settings.controllers) : Result<>{};
        !followed)
      spdlog::error("this host's commands cannot reach the leader: {}", followed.error().text());
    if (node_) node_->adopt(settings.rules, is_first);
  }

  // Whoever is starting the node waits to hear of a fault. Later on, it may pass.
  void complain(const Error& error) {
    spdlog::error("{}", error.text());
    if (was_welcomed_) return;
    status_ = 1;
    loop_.stop();
  }

  Options options_;
  std::optional<JoinedHost> host_;
  net::Loop loop_;
  net::Timer stop_timer_{loop_};
  Uplink uplink_;
  std::optional<Relay> relay_;
  std::optional<ComputeNode> node_;
  bool was_welcomed_ = false;
  int status_ = 0;
};

Result<> serve(Options options) {
  std::optional<JoinedHost> host;
  if (options.name.empty()) {
    if (!JoinedHost::is_in(options.directory))
      return fail(Fault::Invalid, "this host has joined no cluster under " + options.directory.root,
                  "run `gangway join`, or add --name NODE");
    Result<JoinedHost> loaded = JoinedHost::load(options.directory);
    if (!loaded) return fail(loaded.error());
    const HostSettings& sizes = loaded->settings;
    options.name = loaded->identity.name;
    options.cluster_tag = net::short_digest(loaded->credentials.authority).substr(0, kTagDigits);
    if (!options.cpus) options.cpus = sizes.cpus;
    if (!options.gpus) options.gpus = sizes.gpus;
    if (!options.memory && sizes.memory_mib) options.memory = Bytes::from_mib(*sizes.memory_mib);
    host = std::move(*loaded);
  }
  const Result<os::Descriptor> pid_file =
      os::claim_pid_file(options.directory.pid_file("agent-" + options.name));
  if (!pid_file) return fail(pid_file.error());
  Agent agent{std::move(options), std::move(host)};
  // A thread may be waiting for a file system or a name service that hangs.
  std::_Exit(agent.run());
}

}  // namespace

int run(const Options& options) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("agent"));
  spdlog::error("{}", serve(options).error().text());
  return 1;
}

}  // namespace gangway::agent
