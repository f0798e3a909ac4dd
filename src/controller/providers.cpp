#include "controller/providers.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "base/environment_block.h"
#include "controller/log.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/own_variables.h"
#include "os/paths.h"
#include "os/process.h"
#include "os/site_program.h"

namespace gangway::controller {
namespace {

constexpr std::size_t kMostCommandsAtOnce = 32;
constexpr Duration kBetweenLooks{100};
// A command is killed this long before the core gives it up.
constexpr Duration kLongestMargin = std::chrono::seconds{1};

}  // namespace

Providers::Providers(Context& context, std::string directory)
    : context_{context}, directory_{std::move(directory)}, reaper_{context.loop} {}

void Providers::run_when_stored(std::vector<MachineOrder> orders) {
  context_.cluster.hold(Hold::Prompt, [this, orders = std::move(orders)] {
    // A stop saves money, and makes room under the caps.
    for (const MachineOrder& order : orders)
      waiting_.insert(order.is_start ? waiting_.end() : waiting_.begin(), order);
    // Not from inside the commit's own actions, since a failure edits the cluster.
    if (!std::exchange(is_reaping_, true)) reaper_.after({}, [this] { reap(); });
  });
}

void Providers::start_more() {
  while (!waiting_.empty() && running_.size() < kMostCommandsAtOnce) {
    MachineOrder order = std::move(waiting_.front());
    waiting_.pop_front();
    start(std::move(order));
  }
}

std::string Providers::environment_for(const MachineOrder& order) const {
  Variables own;
  own.set("PATH", fmt::format("{}:{}", os::program_directory().value_or("/usr/bin"),
                              os::variable("PATH").value_or("/usr/local/bin:/usr/bin:/bin")));
  own.set("GANGWAY_DIR", directory_);
  own.set("GANGWAY_CLUSTER", context_.cluster->policy().cluster_name);
  own.set("GANGWAY_GROUP", order.group);
  own.set("GANGWAY_NODE", order.node);
  own.set("GANGWAY_START_ID", order.begun.time_since_epoch().count());
  if (order.is_start) {
    own.set("GANGWAY_CONTROLLER", context_.hosts.address());
    own.set("GANGWAY_TOKEN", context_.hosts.token_for(order));
  }
  // The cloud's tools find their credentials and proxies in the controller's environment.
  return own.over(os::own_variables(), [](std::string_view name) { return name.starts_with("GANGWAY_"); });
}

void Providers::start(MachineOrder order) {
  const GroupMachine* machine = context_.cluster->find_machine(order.node);
  if (machine == nullptr || machine->busy_until != order.busy_until) return;
  // It was given back while it waited its turn.
  if (order.is_start && machine->phase != GroupMachine::Phase::Starting)
    return context_.cluster.edit().machine_order_ended(order, {}, os::now());
  const Duration left = order.busy_until - os::now();
  const Duration limit = left - std::min(kLongestMargin, left / 10);
  if (limit <= Duration{}) return report(order, "other commands took all of its time");
  os::Descriptor output{::memfd_create("provider", MFD_CLOEXEC)};
  if (!output) return report(order, os::system_failure("cannot keep its output").value().problem);

  log_info(fmt::format("{} node {} of group {}{}{}", order.is_start ? "starting" : "stopping", order.node,
                       order.group, machine->failure.empty() ? "" : ", after this: ", machine->failure));
  // Through timeout(1), so that the limit also holds for a command that outlives this controller.
  std::vector<std::string> command{"/usr/bin/timeout", "-s", "KILL",
                                   fmt::format("{}.{:03}", limit.count() / 1000, limit.count() % 1000)};
  command.insert(command.end(), order.command.begin(), order.command.end());
  auto launch = [command = std::move(command), environment = environment_for(order), file = output.get()] {
    return os::start_site_program(command, environment, file);
  };
  const auto entry =
      running_.insert(running_.end(), {std::move(order), std::move(output), 0, os::monotonic_now() + limit});
  if (!starter_) starter_ = std::make_unique<Worker>(context_.loop, "providers");
  starter_->run(0, std::move(launch), [this, entry](const Result<pid_t>& pid) {
    if (pid) {
      entry->pid = *pid;
      return;
    }
    report(entry->order, pid.error().problem);
    running_.erase(entry);
  });
}

void Providers::reap() {
  std::erase_if(running_, [&](const Running& one) {
    int status = 0;
    const pid_t ended = one.pid == 0 ? 0 : ::waitpid(one.pid, &status, WNOHANG);
    if (ended == 0) return false;
    if (ended < 0) {
      report(one.order, os::system_failure("cannot tell how it ended").value().problem);
    } else if (WIFSIGNALED(status) && os::monotonic_now() >= one.killed_at) {
      report(one.order, "it did not end in time");
    } else {
      report(one.order,
             status == 0 ? "" : os::failure_words(os::exit_of(status), os::last_words(one.output.get())));
    }
    return true;
  });
  start_more();
  is_reaping_ = !running_.empty();
  if (is_reaping_) reaper_.after(kBetweenLooks, [this] { reap(); });
}

void Providers::report(const MachineOrder& order, const std::string& failure) {
  if (!failure.empty())
    log_warning(fmt::format("the {} command of node {} failed: {}", order.is_start ? "start" : "stop",
                            order.node, failure));
  context_.cluster.edit().machine_order_ended(order, failure, os::now());
}

}  // namespace gangway::controller
