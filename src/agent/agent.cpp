#include "agent/agent.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <csignal>

#include "agent/keeper_link.h"
#include "agent/machine.h"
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
        spec_{describe_machine(options)},
        keeper_{loop_,
                options,
                {.on_inventory = [this](wire::Inventory inventory) { begin(std::move(inventory)); },
                 .on_exit = [this](const StepExited& exit) { report_exit(exit); },
                 .on_lost = [this] { lose_keeper(); },
                 .on_cannot_start = [this](const Error& error) { complain(error); }}},
        steps_{loop_,
               keeper_,
               {.node = spec_.name,
                .has_gpus = spec_.capacity.devices_of(kGpu) != Quantity{},
                .command_socket = directory_.command_socket(),
                .command_directory = os::program_directory().value_or("")},
               directory_.spool(spec_.name)},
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
    controller_->send(wire::frame(wire::FromAgent{wire::Greeting{.report = steps_.report(spec_)}}));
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
                   [&](wire::Order& order) { steps_.obey(std::move(order)); },
                   [&](const wire::Welcome& welcome) {
                     spdlog::info("node {} has joined the cluster", spec_.name);
                     was_welcomed_ = true;
                     pause_ = {};
                     beat(welcome.heartbeat_interval);
                   },
                   [&](const wire::Rejection& rejection) {
                     disconnect();
                     complain(rejection.error);
                     retry_.after(kPauseAfterRejection, [this] { connect(); });
                   },
               },
               *message);
  }

  void beat(Duration interval) {
    send(measure_machine());
    if (interval > Duration{}) heartbeat_.after(interval, [this, interval] { beat(interval); });
  }

  void report_exit(const StepExited& exit) {
    steps_.record(exit);
    send(exit);
  }

  // What one turn of the loop has to say leaves together, so that one commit covers it.
  void send(const wire::FromAgent& message) {
    if (!controller_) return;
    if (unsent_.empty()) {
      loop_.post([this] {
        if (controller_) controller_->send(unsent_);
        unsent_.clear();
      });
    }
    wire::append_frame(unsent_, message);
  }

  os::ClusterDirectory directory_;
  NodeSpec spec_;
  net::Loop loop_;
  KeeperLink keeper_;
  StepBook steps_;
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
  return Agent{options}.run();
}

}  // namespace gangway::agent
