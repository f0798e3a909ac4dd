#include "agent/stray_watch.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>

#include "agent/own_thread.h"
#include "base/text.h"
#include "directory/name_service.h"
#include "os/clock.h"
#include "os/keeper_paths.h"
#include "os/pid_file.h"

namespace gangway::agent {
namespace {

constexpr Duration kShortestPause = std::chrono::seconds{2};
constexpr Duration kLongestPause = std::chrono::seconds{30};
// Between those, looking takes a hundredth of one CPU.
constexpr int kPauseToLook = 100;
constexpr Duration kTimeToAnswer = std::chrono::seconds{30};
constexpr Duration kTimeForName{500};

std::string name_of(uid_t uid) {
  const Result<directory::Profile> found = directory::look_up({.uid = uid});
  return found && found->is_known ? found->user.name : "";
}

// For one thread at a time. A name service that hangs must not keep a stray from being told of.
std::function<std::string(uid_t)> user_namer() {
  return [names = std::make_shared<std::map<uid_t, std::shared_future<std::string>>>()](uid_t uid) {
    const auto [entry, is_new] = names->try_emplace(uid);
    if (is_new) entry->second = on_own_thread([uid] { return name_of(uid); }).share();
    const bool is_known = is_ready(entry->second, is_new ? kTimeForName : Duration{});
    return is_known && !entry->second.get().empty() ? entry->second.get() : fmt::format("uid {}", uid);
  };
}

}  // namespace

StrayWatch::StrayWatch(net::Loop& loop, const Options& options, std::function<void()> on_change)
    : loop_{loop},
      keeper_pid_file_{options.shares_machine ? ""
                                              : os::KeeperPaths{options.directory, options.name}.pid_file},
      on_change_{std::move(on_change)},
      search_{.node = options.name, .name_user = user_namer()},
      timer_{loop} {}

void StrayWatch::watch(const NodeLayout& layout, const HealthChecks& checks) {
  search_.devices = layout.devices;
  std::erase_if(search_.devices, [&](const auto& kind) {
    return !checks.strays ||
           std::ranges::all_of(kind.second, [](const Device& device) { return device.files.empty(); });
  });
  search_.harmless_programs = checks.harmless_programs;
  look([] {});
}

void StrayWatch::look(std::function<void()> then) {
  // The health check tells of a driver that hangs.
  if (hangs_ || (search_.devices.empty() && strays_.empty() && !is_looking_)) return then();
  next_.push_back(std::move(then));
  if (!is_looking_) begin();
}

void StrayWatch::begin() {
  is_looking_ = true;
  current_ = std::exchange(next_, {});
  search_.keeper = keeper_pid_file_.empty() ? 0 : os::pid_file_holder(keeper_pid_file_).value_or(0);
  timer_.after(kTimeToAnswer, [this] {
    hangs_ = true;
    release(current_);
    release(next_);
  });
  std::thread{[this, search = search_, known = strays_] {
    const Duration began = os::monotonic_now();
    std::vector<Stray> found = find_strays(search, known);
    loop_.post([this, found = std::move(found), took = os::monotonic_now() - began] { end(found, took); });
  }}.detach();
}

void StrayWatch::end(std::vector<Stray> found, Duration took) {
  timer_.cancel();
  hangs_ = false;
  if (found != strays_) {
    for (const Stray& stray : found) {
      if (!contains(strays_, stray)) spdlog::warn("{}, outside any job", to_string(stray));
    }
    if (found.empty()) spdlog::info("no process outside a job holds a device any more");
    strays_ = std::move(found);
    on_change_();
  }
  release(current_);
  is_looking_ = false;
  if (!next_.empty()) return begin();
  timer_.after(std::clamp(took * kPauseToLook, kShortestPause, kLongestPause), [this] { look([] {}); });
}

void StrayWatch::release(std::vector<std::function<void()>>& waiting) {
  for (const auto& then : std::exchange(waiting, {})) then();
}

}  // namespace gangway::agent
