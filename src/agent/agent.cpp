#include "agent/agent.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <csignal>

#include "agent/health.h"
#include "agent/keeper_link.h"
#include "agent/machine.h"
#include "agent/roller.h"
#include "agent/step_book.h"
#include "base/overloaded.h"
#include "os/paths.h"
#include "os/pid_file.h"
#include "os/unix_socket.h"
#include "wire/frame.h"

namespace gangway::agent {
namespace {

constexpr Duration kShortestPause{2};
constexpr Duration kLongestPause{250};
constexpr Duration kPauseAfterRejection = std::chrono::seconds{5};

// Joins the controller to the keeper. It is connected to the controller only while it knows what the keeper
// has, and each connection begins with a full report, so neither side has to remember what it sent.
class Agent {
 public:
  explicit Agent(const Options& options)
      : directory_{options.directory},
        machine_{loop_, options},
        site_{.node = options.name,
              .command_socket = directory_.command_socket(),
              .command_directory = os::program_directory().value_or(""),
              .spool = directory_.spool(options.name),
              .machine = &machine_},
        keeper_{loop_,
                options,
                {.on_inventory = [this](wire::Inventory inventory) { begin(std::move(inventory)); },
                 .on_exit = [this](StepExited exit) { steps_.record(std::move(exit)); },
                 .on_lost = [this] { lose_keeper(); },
                 .on_cannot_start = [this](const Error& error) { complain(error); }}},
        health_{loop_, machine_, site_, [this](const std::string& fault) { report_health(fault); }},
        steps_{loop_, keeper_, machine_, health_, site_, [this](const StepExited& exit) { send(exit); }},
        roller_{loop_,
                health_,
                site_,
                site_.spool,
                directory_.log("roll-" + options.name),
                [this](const Rolled& news) { send(news); }},
        retry_{loop_},
        heartbeat_{loop_} {
    loop_.on_signals({SIGTERM, SIGINT}, [this](int) { loop_.stop(); });
    loop_.on_signals({SIGHUP, SIGPIPE, SIGXFSZ}, [](int) {});
  }

  int run() {
    loop_.run();
    keeper_.flush();
    return status_;
  }

 private:
  // Whoever is starting the node waits to hear of a fault. Later on, it may pass.
  void complain(const Error& error) {
    spdlog::error("{}", error.text());
    if (was_welcomed_) return;
    status_ = 1;
    loop_.stop();
  }

  void begin(wire::Inventory inventory) {
    spdlog::info("the keeper has {} steps running and {} exits to report", inventory.running.size(),
                 inventory.exited.size());
    machine_.keeper_found(inventory);
    described_by_.clear();
    steps_.start_from(std::move(inventory));
    pause_ = {};
    connect();
  }

  void lose_keeper() {
    spdlog::warn("the keeper has gone");
    steps_.drop_waiting();
    disconnect();
    retry_.cancel();
  }

  void connect() {
    Result<os::Descriptor> socket = os::connect_unix(directory_.agent_socket());
    if (!socket) {
      connect_later();
      return;
    }
    controller_.emplace(
        loop_, std::move(*socket),
        net::Channel::Handlers{.on_message = [this](std::string_view bytes) { receive(bytes); },
                               .on_closed = [this](const Error& why) { lose_controller(why); }});
    unsent_.clear();
    has_greeted_ = false;
    controller_->send(wire::frame(wire::FromAgent{wire::Hello{.name = site_.node}}));
  }

  void adopt(const wire::Settings& settings) {
    const NodeSpec before = spec_;
    const std::string rules = wire::encode(wire::ToAgent{wire::Settings{.rules = settings.rules}});
    if (std::exchange(described_by_, rules) != rules) {
      Result<NodeSpec> spec = machine_.describe(settings.rules);
      if (!spec) {
        described_by_.clear();
        return withdraw(spec.error());
      }
      spec_ = std::move(*spec);
      spec_.checks_health = true;
      spec_.stream_address = os::KeeperPaths{directory_, site_.node}.stream_socket;
      site_.rules = settings.rules;
      site_.has_gpus = spec_.capacity.devices_of(kGpu) != Quantity{};
      health_.check(true);
    }
    if (!std::exchange(has_greeted_, true)) {
      send(wire::Greeting{.report = steps_.report(spec_)});
      if (health_.last_result()) send(NodeHealth{*health_.last_result()});
    } else if (spec_.capacity != before.capacity || spec_.unenforced != before.unenforced) {
      disconnect();
      connect();
    }
  }

  void withdraw(const Error& why) {
    disconnect();
    complain(why);
    retry_.after(kPauseAfterRejection, [this] { connect(); });
  }

  void connect_later() {
    pause_ = std::min(pause_ + pause_ / 4 + kShortestPause, kLongestPause);
    retry_.after(pause_, [this] { connect(); });
  }

  void disconnect() {
    controller_.reset();
    heartbeat_.cancel();
  }

  void lose_controller(const Error& why) {
    if (pause_ == Duration{}) spdlog::warn("the controller has gone ({}); jobs go on", why.text());
    disconnect();
    connect_later();
  }

  void receive(std::string_view bytes) {
    Result<wire::ToAgent> message = wire::decode<wire::ToAgent>(bytes);
    if (!message) {
      lose_controller(message.error());
      return;
    }
    std::visit(Overloaded{
                   [&](wire::Order& order) {
                     const auto* roll = std::get_if<RollNode>(&order.order);
                     roll != nullptr ? roller_.obey(*roll) : steps_.obey(std::move(order));
                   },
                   [&](const wire::Settings& settings) { adopt(settings); },
                   [&](const wire::Renewed&) {},
                   [&](const wire::Welcome& welcome) {
                     spdlog::info("node {} has joined the cluster", spec_.name);
                     was_welcomed_ = true;
                     pause_ = {};
                     beat(welcome.heartbeat_interval);
                   },
                   [&](const wire::Rejection& rejection) { withdraw(rejection.error); },
               },
               *message);
  }

  void beat(Duration interval) {
    send(measure_machine());
    if (interval > Duration{}) heartbeat_.after(interval, [this, interval] { beat(interval); });
  }

  void report_health(const std::string& fault) {
    if (std::exchange(logged_fault_, fault) != fault)
      fault.empty() ? spdlog::info("the health check passes")
                    : spdlog::warn("the health check fails: {}", fault);
    send(NodeHealth{fault});
  }

  // What one turn of the loop has to say leaves together, so that one commit covers it.
  void send(const wire::FromAgent& message) {
    if (!controller_ || !has_greeted_) return;
    if (unsent_.empty()) {
      loop_.post([this] {
        if (controller_) controller_->send(unsent_);
        unsent_.clear();
      });
    }
    wire::append_frame(unsent_, message);
  }

  os::ClusterDirectory directory_;
  net::Loop loop_;
  Machine machine_;
  LaunchSite site_;
  NodeSpec spec_;
  // The rules that `spec_` follows, encoded.
  std::string described_by_;
  KeeperLink keeper_;
  HealthMonitor health_;
  std::string logged_fault_;
  StepBook steps_;
  Roller roller_;
  bool has_greeted_ = false;
  std::optional<net::Channel> controller_;
  std::string unsent_;
  Duration pause_{};
  net::Timer retry_;
  net::Timer heartbeat_;
  bool was_welcomed_ = false;
  int status_ = 0;
};

}  // namespace

int run(const Options& options) {
  spdlog::set_default_logger(spdlog::stderr_logger_st("agent"));
  const Result<os::Descriptor> pid_file =
      os::claim_pid_file(options.directory.pid_file("agent-" + options.name));
  if (!pid_file) {
    spdlog::error("{}", pid_file.error().text());
    return 1;
  }
  Agent agent{options};
  // A thread may be waiting for a file system or a name service that hangs.
  std::_Exit(agent.run());
}

}  // namespace gangway::agent
