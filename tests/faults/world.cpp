#include "faults/world.h"

#include <algorithm>
#include <cstdio>

namespace gangway::faults {
namespace {

// Some hundred times what a seed takes.
constexpr std::uint64_t kMostEvents = 2'000'000;

World* the_world = nullptr;

}  // namespace

World& world() { return *the_world; }

World::World(std::uint64_t seed, bool traces, Tally& tally)
    : traces{traces},
      random{Random{seed}.next()},
      tally_{tally},
      // Budgets' periods end under way.
      epoch_{std::chrono::sys_days{std::chrono::year{2030} / 1 / 1} - 20s} {
  the_world = this;
}

World::~World() { the_world = nullptr; }

Instant World::wall_time() const {
  return epoch_ + std::chrono::floor<Duration>(now_) +
         (running_ != nullptr ? running_->host.clock_error : 0ms);
}

Host& World::add_host(const std::string& name, Role role) {
  const net::Identity identity{name, role, "id-" + name, epoch_, epoch_ + std::chrono::days{3650}};
  return hosts_.emplace_back(Host{.name = name, .identity = identity});
}

Process& World::add_process(Part part, std::string name, Host& host, std::uint32_t uid) {
  return processes_.emplace_back(Process{part, std::move(name), host, uid});
}

bool World::is_later(const Event& one, const Event& other) {
  return std::tie(one.at, one.lane, one.number) > std::tie(other.at, other.lane, other.number);
}

void World::after(Time delay, Process* owner, std::function<void()> work, int lane) {
  events_.push_back({now_ + delay, lane, ++events_made_, owner, std::move(work)});
  std::ranges::push_heap(events_, is_later);
}

bool World::step() {
  std::ranges::pop_heap(events_, is_later);
  Event event = std::move(events_.back());
  events_.pop_back();
  now_ = event.at;
  if (event.owner != nullptr && !event.owner->is_alive) return true;
  if (event.owner != nullptr && event.owner->frozen_until > now_) {
    after(event.owner->frozen_until - now_, event.owner, std::move(event.work), event.lane);
    return true;
  }
  running_ = event.owner;
  event.work();
  expect(events_made_ < kMostEvents, "something spins");
  running_ = nullptr;
  return violation_.empty();
}

void World::print(std::string_view line) const {
  fmt::print("{:4}.{:06} {:<11} {}\n", now_ / 1s, (now_ % 1s).count(),
             running_ != nullptr ? running_->name : "", line);
  // An assertion may be next.
  std::fflush(stdout);
}

void World::note_violation(std::string text) {
  trace("VIOLATION: {}", text);
  if (violation_.empty()) violation_ = std::move(text);
}

}  // namespace gangway::faults
