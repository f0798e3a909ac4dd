// A host's clocks, hardware, disk and users.

#include <sys/statvfs.h>

#include "agent/devices.h"
#include "agent/script_spool.h"
#include "agent/topology.h"
#include "directory/lookup_threads.h"
#include "directory/name_service.h"
#include "faults/world.h"
#include "os/clock.h"
#include "os/files.h"
#include "wire/call_key.h"

using gangway::faults::world;
using namespace std::chrono_literals;

int statvfs(const char* /*path*/, struct statvfs* disk) noexcept {
  const bool is_full = world().running().host.disk_full_until > world().now();
  *disk = {.f_frsize = 1U << 30U, .f_blocks = 1, .f_bavail = is_full ? 0U : 1U};
  return 0;
}

namespace gangway::os {

Instant now() { return world().wall_time(); }
Duration monotonic_now() { return 1h + std::chrono::floor<Duration>(world().now()); }
Result<> make_directories(const std::string& /*path*/, mode_t /*mode*/) { return {}; }

}  // namespace gangway::os

namespace gangway::wire {

std::string new_call_key() { return std::to_string(world().random.next()); }

}  // namespace gangway::wire

namespace gangway::directory {

Result<Profile> look_up(const Question& question) {
  const std::string name = question.uid == 0 ? "root" : fmt::format("user{}", question.uid);
  return Profile{.user = {name, question.uid, name, question.gid}, .is_known = true, .own_gid = question.gid};
}

Result<Profile> with_groups(Profile profile, Detail /*detail*/,
                            const std::vector<std::uint32_t>& /*earlier*/) {
  profile.group_ids = {profile.own_gid};
  profile.group_names = {profile.user.group};
  return profile;
}

// The controller runs as root, whoever runs the simulation.
std::optional<Result<Profile>> look_up_within(const Question& /*question*/, Duration /*patience*/) {
  return look_up({});
}

LookupThreads::LookupThreads(net::Loop& /*loop*/) {}
LookupThreads::~LookupThreads() = default;
bool LookupThreads::has_room(Lane /*lane*/) const { return true; }

void LookupThreads::add(Lane /*lane*/, Begin begin) {
  const bool is_slow = world().random.one_in(world().odds.slow_thread / 8);
  world().after(world().random.up_to(is_slow ? 5s : 5ms), &world().running(), [begin = std::move(begin)] {
    if (const Lookup lookup = begin()) lookup([](const std::function<void()>& work) { work(); });
  });
}

}  // namespace gangway::directory

namespace gangway::agent {

Result<Topology> find_topology() { return imagined_topology(1, 1_GiB); }
std::vector<Device> find_nvidia_gpus() { return {}; }
std::vector<Device> find_amd_gpus() { return {}; }

// A script's path is its text, by which the keeper sees that it is the job's own.
void ScriptSpool::adopt(const std::vector<wire::KeptStep>& running) {
  std::multiset<std::string>& held = world().running().host.scripts;
  held.clear();
  for (const wire::KeptStep& step : running) {
    if (!step.spooled_script.empty()) held.insert(step.spooled_script);
  }
}

Result<std::string> ScriptSpool::hold(const wire::Credentials& /*user*/, const std::string& /*digest*/,
                                      std::string_view text, const std::string& /*nodes*/) {
  return *world().running().host.scripts.emplace(text);
}

void ScriptSpool::release(const std::string& path) {
  std::multiset<std::string>& held = world().running().host.scripts;
  if (const auto one = held.find(path); one != held.end()) held.erase(one);
}

}  // namespace gangway::agent
