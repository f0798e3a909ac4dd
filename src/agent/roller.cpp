#include "agent/roller.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/site_program.h"
#include "base/text.h"
#include "os/descriptor.h"
#include "os/files.h"

namespace gangway::agent {
namespace {

constexpr Duration kBetweenLooks{100};
constexpr Duration kBetweenChecks = std::chrono::seconds{5};
// A shell's codes for a death by signal, which is how a reboot may end its own command.
constexpr std::uint32_t kLeastSignalCode = 129;

std::string name_of(const RollNode& order) {
  return fmt::format("{} ", order.roll.time_since_epoch().count());
}

std::string mark_of(const RollNode& order) {
  return name_of(order) + os::read_file("/proc/sys/kernel/random/boot_id").value_or("");
}

}  // namespace

Roller::Roller(net::Loop& loop, HealthMonitor& health, const LaunchSite& site, std::string spool,
               std::string log, std::function<void(const Rolled&)> on_rolled)
    : health_{health},
      site_{site},
      begun_path_{spool + "/roll"},
      status_path_{std::move(spool) + "/roll-status"},
      log_{std::move(log)},
      on_rolled_{std::move(on_rolled)},
      timer_{loop} {}

void Roller::obey(const RollNode& order) {
  if (!order.was_wiped && !os::read_file(begun_path_).value_or("").starts_with(name_of(order))) {
    if (const Result<> started = start(order); !started)
      return on_rolled_({order.roll, started.error().text()});
  }
  look(order);
}

Result<> Roller::start(const RollNode& order) {
  const std::string& command = site_.rules.execution.roll.command;
  if (command.empty()) return fail(Fault::Invalid, "roll.command is no longer set");
  const os::Descriptor log{::open(log_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)};
  if (!log) return os::system_failure("cannot open " + log_);
  ::unlink(status_path_.c_str());
  return os::replace_file(begun_path_, mark_of(order), 0600)
      .and_then([&] {
        return os::start_site_program(
            {"/bin/sh", "-c", R"(/bin/sh -c "$0"; echo $? >"$1")", command, status_path_},
            site_environment(site_), log.get());
      })
      .map([this](pid_t child) { child_ = child; });
}

void Roller::look(const RollNode& order) {
  if (child_ != 0 && ::waitpid(child_, nullptr, WNOHANG) != 0) child_ = 0;
  const bool has_rebooted = os::read_file(begun_path_).value_or("") != mark_of(order);
  const auto code = parse_number<std::uint32_t>(trim(os::read_file(status_path_).value_or("")));
  if (!has_rebooted && code.value_or(0) != 0 && (!order.expects_reboot || *code < kLeastSignalCode)) {
    const os::Descriptor log{::open(log_.c_str(), O_RDONLY | O_CLOEXEC)};
    return on_rolled_({order.roll, "the command ended with " +
                                       os::failure_words({.code = *code}, os::last_words(log.get()))});
  }
  if (!has_rebooted && (order.expects_reboot || !code))
    return timer_.after(kBetweenLooks, [this, order] { look(order); });
  health_.check(true, [this, order](const std::string& fault) {
    if (fault.empty()) return on_rolled_({.roll = order.roll});
    timer_.after(std::min(kBetweenChecks, site_.rules.execution.health.interval),
                 [this, order] { look(order); });
  });
}

}  // namespace gangway::agent
