#include "agent/health.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "agent/site_program.h"
#include "base/spoken.h"
#include "os/clock.h"
#include "os/descriptor.h"
#include "os/process.h"

namespace gangway::agent {
namespace {

constexpr Duration kLongestPauseWhenIll = std::chrono::minutes{1};
constexpr Duration kBetweenQuickChecks = std::chrono::seconds{2};
constexpr Bytes kRoomForScripts{std::uint64_t{64} << 10U};
// Lets the thread say first that the script was too slow.
constexpr Duration kSlackForThread = std::chrono::seconds{2};

std::string check_disk(const std::string& path, Bytes least_free) {
  struct statvfs disk{};
  if (::statvfs(path.c_str(), &disk) != 0) return os::system_failure("cannot reach " + path).value().text();
  if ((disk.f_flag & ST_RDONLY) != 0) return path + " is read-only";
  if (disk.f_files != 0 && disk.f_favail == 0) return path + " has no room for another file";
  if (disk.f_blocks != 0 && disk.f_bavail * disk.f_frsize < least_free.count)
    return fmt::format("{} has less than {} MiB free", path, least_free.mib());
  return {};
}

std::string run_script(const HealthChecks& checks, std::string environment, std::atomic<pid_t>& running) {
  const os::Descriptor output{::memfd_create("health", MFD_CLOEXEC)};
  const Result<pid_t> child = os::start_site_program({checks.script}, std::move(environment), output.get());
  if (!child) return child.error().text();
  running = *child;
  const Duration began = os::monotonic_now();
  int status = 0;
  while (::waitpid(*child, &status, WNOHANG) == 0) {
    const Duration waited = os::monotonic_now() - began;
    if (waited > checks.timeout) {
      ::kill(-*child, SIGKILL);
      ::waitpid(*child, nullptr, 0);
      return fmt::format("{} did not end within {}", checks.script, spoken(checks.timeout));
    }
    std::this_thread::sleep_for(std::clamp(waited / 10, Duration{1}, Duration{100}));
  }
  if (status == 0) return {};
  const std::string words = os::last_words(output.get());
  return words.empty()
             ? fmt::format("{} ended with {}", checks.script, os::failure_words(os::exit_of(status), {}))
             : words;
}

std::string check_slowly(const HealthChecks& checks, std::string environment, std::atomic<pid_t>& script) {
  for (const std::string& disk : checks.disks) {
    if (std::string fault = check_disk(disk, checks.least_free_disk); !fault.empty()) return fault;
  }
  std::string fault = checks.script.empty() ? "" : run_script(checks, std::move(environment), script);
  script = 0;
  return fault;
}

}  // namespace

HealthMonitor::HealthMonitor(net::Loop& loop, Machine& machine, const LaunchSite& site, Then on_result)
    : loop_{loop},
      machine_{machine},
      site_{site},
      on_result_{std::move(on_result)},
      deadline_{loop},
      interval_{loop} {}

std::string HealthMonitor::check_quickly() {
  const Execution& site = site_.rules.execution;
  std::string fault = check_disk(site.confinement.tmp_dir, site.health.least_free_disk);
  if (fault.empty()) fault = check_disk(site_.spool, kRoomForScripts);
  if (fault.empty() && os::monotonic_now() < unkillable_until_) fault = unkillable_;
  if (fault.empty() && site.health.gpus) fault = machine_.check_gpus();
  fails_quickly_ = !fault.empty();
  if (fails_quickly_ && last_result_ == "") {
    last_result_ = fault;
    plan_next();
  }
  return fault;
}

void HealthMonitor::check(bool with_script, Then then) {
  next_.push_back(std::move(then));
  next_has_script_ = next_has_script_ || with_script;
  if (current_.empty()) begin();
}

void HealthMonitor::check_for_job(Then then) {
  if (site_.rules.execution.health.script_before_jobs) return check(true, std::move(then));
  if (last_result_ != "" && !current_.empty()) return current_.push_back(std::move(then));
  if (last_result_ != "") return check(true, std::move(then));
  // The one under way has just looked at the disks, and its script may take long.
  if (!current_.empty() && is_full_) return then(check_quickly());
  check(false, std::move(then));
}

void HealthMonitor::note(const wire::Unkillable& stuck) {
  unkillable_ = fmt::format("processes of job {} outlive SIGKILL, as on a hung file system: {}",
                            number(stuck.job), stuck.pids.to_string());
  unkillable_until_ = os::monotonic_now() + 3 * wire::Unkillable::kBetweenAlarms;
  if (last_result_ == "") check(false);
}

void HealthMonitor::kill_script() const {
  if (const pid_t script = script_; script != 0) ::kill(-script, SIGKILL);
}

void HealthMonitor::begin() {
  current_ = std::exchange(next_, {});
  HealthChecks checks = site_.rules.execution.health;
  is_full_ = std::exchange(next_has_script_, false) || checks.script.empty();
  if (!is_full_) checks.script.clear();
  const std::string fault = check_quickly();
  if (!fault.empty() || (checks.script.empty() && checks.disks.empty())) return end(fault);

  const std::string hung = fmt::format("a check has hung for more than {}", spoken(checks.timeout));
  if (std::exchange(thread_is_busy_, true)) return end(hung);
  deadline_.after(checks.timeout + kSlackForThread, [this, hung] { end(hung); });
  std::thread{[this, checks, environment = site_environment(site_)] {
    loop_.post([this, found = check_slowly(checks, environment, script_)] {
      thread_is_busy_ = false;
      if (!current_.empty()) end(found);
    });
  }}.detach();
}

void HealthMonitor::end(const std::string& fault) {
  deadline_.cancel();
  // A check without the script cannot say that the node is well.
  if (is_full_ || !fault.empty()) {
    last_result_ = fault;
    on_result_(fault);
    plan_next();
  }
  for (const Then& then : std::exchange(current_, {})) {
    if (then) then(fault);
  }
  if (current_.empty() && !next_.empty()) begin();
}

void HealthMonitor::plan_next() {
  const Duration interval = site_.rules.execution.health.interval;
  const Duration longest = last_result_ == "" ? interval
                           : fails_quickly_   ? kBetweenQuickChecks
                                              : kLongestPauseWhenIll;
  interval_.after(std::min(interval, longest), [this] { check(true); });
}

}  // namespace gangway::agent
