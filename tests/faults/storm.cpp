#include "faults/storm.h"

#include <algorithm>

namespace gangway::faults {
namespace {

// Longer than TCP's patience, and than most seeds' node_timeout.
constexpr Time kLongestOutage = 40s;

struct Scene {
  Site& site;
  Audit& audit;
  Site::Node& node;
  // Of whatever lasts.
  Time until;
};

void put_off(Time& end, Time until) { end = std::max(end, until); }

void kill_until(Daemon& daemon, Time until, bool has_power = true) {
  put_off(daemon.down_until, until);
  network().kill(*daemon.process, has_power);
}

void kill_keeper(const Scene& scene) {
  scene.audit.may_lose_jobs = true;
  scene.audit.processes_gone(scene.node.host.name);
  kill_until(scene.node.keeper, scene.until);
}

void cut_power_of(Host& host, Time until) {
  world().trace("FAULT: {} loses power until {} s", host.name, until / 1s);
  world().count(Case::PowerCut);
  put_off(host.cut_off_until, until);
}

void reboot_node(const Scene& scene) {
  Site::Node& node = scene.node;
  cut_power_of(node.host, scene.until);
  kill_keeper(scene);
  kill_until(node.agent, scene.until, false);
  // A node with no disk comes back with no record.
  if (world().random.one_in(3)) node.spool.synced = {.spool_id = std::to_string(world().random.next())};
  node.spool.written = node.spool.synced;
}

void reboot_head(const Scene& scene) {
  cut_power_of(scene.site.head, scene.until);
  kill_until(scene.site.controller, scene.until, false);
}

void freeze(const Scene& scene) {
  Process& process = *world().random.pick(
      {scene.site.controller.process, scene.node.agent.process, scene.node.keeper.process});
  world().trace("FAULT: {} is frozen until {} s", process.name, scene.until / 1s);
  put_off(process.frozen_until, scene.until);
}

void partition(const Scene& scene) {
  Host& host =
      *world().random.pick({&scene.node.host, &scene.node.host, &scene.site.head, &scene.site.login});
  world().trace("FAULT: {} is cut off until {} s", host.name, scene.until / 1s);
  put_off(host.cut_off_until, scene.until);
}

void jump_clock(const Scene& scene) {
  Random& random = world().random;
  Host& host = random.one_in(2) ? scene.site.head : scene.node.host;
  const auto jump = std::chrono::floor<Duration>(
      random.one_in(2) ? -random.up_to(1min) : random.up_to(random.one_in(4) ? 1000h : 1min));
  world().trace("FAULT: the clock of {} jumps by {} ms", host.name, jump.count());
  world().count(Case::ClockJump);
  host.clock_error += jump;
  if (&host != &scene.site.head || jump < 0ms) return;
  scene.audit.may_lose_jobs = true;
  scene.audit.may_time_out = true;
}

void fail_commits(const Scene& scene) {
  world().trace("FAULT: commits fail until {} s", scene.until / 1s);
  scene.site.disk.failure = world().random.pick({Fault::System, Fault::Unreachable});
  put_off(scene.site.disk.failing_until, scene.until);
}

void fill_disk(const Scene& scene) {
  const bool is_nodes = world().random.one_in(2);
  world().trace("FAULT: the disk of {} is full until {} s", is_nodes ? scene.node.host.name : "the store",
                scene.until / 1s);
  put_off(is_nodes ? scene.node.host.disk_full_until : scene.site.disk.full_until, scene.until);
  scene.audit.may_lose_jobs = scene.audit.may_lose_jobs || is_nodes;
}

using Strike = void (*)(const Scene&);
constexpr auto kStrikes =
    std::to_array<Strike>({[](const Scene& scene) { kill_until(scene.site.controller, scene.until); },
                           [](const Scene& scene) { scene.site.stop_controller(); },
                           [](const Scene& scene) { kill_until(scene.node.agent, scene.until); },
                           [](const Scene&) { network().break_connection(); }, kill_keeper, reboot_node,
                           reboot_head, freeze, partition, jump_clock, fail_commits, fill_disk});

Odds random_odds(Random& random) {
  const auto sometimes = [&](std::uint32_t odds) { return random.one_in(3) ? odds << random.below(3) : 0; };
  return {.late_packet = sometimes(15),
          .repeated_message = sometimes(2),
          .death_at_send = sometimes(25),
          .death_at_commit = sometimes(15),
          .failed_commit = sometimes(4),
          .failed_read = sometimes(3),
          .slow_thread = sometimes(16),
          .failed_hook = sometimes(6)};
}

}  // namespace

void plan_storm(Site& site, Audit& audit, const std::vector<Time>& busy_times) {
  Random& random = world().random;
  world().odds = random_odds(random);
  world().after(kStormLength, nullptr, [] {
    world().trace("the storm is over");
    world().odds = {};
  });
  const Hooks& hooks = site.policy.execution.hooks;
  audit.may_lose_jobs = site.policy.node_timeout < kStormLength + 2 * kLongestOutage ||
                        (world().odds.failed_hook != 0 && !hooks.prolog.empty());

  std::vector<Strike> kinds;
  for (std::uint32_t left = 1 + random.below(5); left > 0; --left)
    kinds.push_back(kStrikes.at(random.below(kStrikes.size())));
  for (std::uint32_t left = random.below(12); left > 0; --left) {
    const Time at = std::min(busy_times[random.below(busy_times.size())] + random.up_to(5s), kStormLength);
    const Scene scene{site, audit, site.nodes[random.below(site.nodes.size())],
                      at + random.up_to(kLongestOutage)};
    put_off(site.faulty_until, scene.until);
    world().after(at, nullptr, [scene, strike = kinds[random.below(kinds.size())]] { strike(scene); });
  }
}

}  // namespace gangway::faults
