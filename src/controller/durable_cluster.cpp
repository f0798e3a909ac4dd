#include "controller/durable_cluster.h"

#include <fmt/core.h>

#include <algorithm>

#include "controller/log.h"
#include "os/clock.h"
#include "os/huge_pages.h"

namespace gangway::controller {
namespace {

// An exit that starts nothing waits this long to share the commit of whatever comes next.
constexpr Duration kLinger{10};
constexpr int kTicksPerTurn = 4;
// Timers are monotonic and the core's times are not, so a step of the clock is noticed within this.
constexpr Duration kLongestSleep = std::chrono::minutes{1};
constexpr Duration kBetweenRoomChecks{250};
constexpr Duration kTimeForServerToReturn = std::chrono::seconds{30};

Policy with_no_starts(Policy policy) {
  for (Partition& partition : policy.partitions) {
    if (partition.state == PartitionState::Up) partition.state = PartitionState::Down;
    if (partition.state == PartitionState::Draining) partition.state = PartitionState::Inactive;
  }
  return policy;
}

}  // namespace

DurableCluster::DurableCluster(net::Loop& loop, store::Store& store, Policy policy, Snapshot snapshot,
                               Observers observers)
    : loop_{loop},
      store_{store},
      policy_{std::move(policy)},
      cluster_{policy_, std::move(snapshot), os::now()},
      observers_{std::move(observers)},
      tick_timer_{loop},
      commit_timer_{loop},
      room_timer_{loop},
      writer_{loop, "commits"} {
  std::ignore = check_room();
  settle_soon();
}

Result<> DurableCluster::check_room() {
  Result<> room = store_.check_room();
  if (std::exchange(disk_is_full_, !room) != !room) {
    room ? log_info("the disk has room again, so jobs are accepted and started")
         : log_warning("every partition is down, because " + room.error().text());
    apply_policy();
  }
  if (!room) room_timer_.after(kBetweenRoomChecks, [this] { std::ignore = check_room(); });
  return room;
}

bool DurableCluster::failure_may_pass() const {
  return failure() && (failure()->fault == Fault::Unreachable || failure()->fault == Fault::Stale) &&
         os::monotonic_now() - failed_at_ < kTimeForServerToReturn;
}

void DurableCluster::set_policy(Policy policy) {
  policy_ = std::move(policy);
  apply_policy();
}

void DurableCluster::apply_policy() {
  Policy policy = policy_;
  if (edge_ != nullptr) edge_->extend(policy);
  edit().set_policy(disk_is_full_ ? with_no_starts(std::move(policy)) : std::move(policy), os::now());
}

const Cluster& DurableCluster::as_of_now() {
  edit().advance_to(os::now());
  return cluster_;
}

Cluster& DurableCluster::edit() {
  has_edits_ = true;
  settle_soon();
  return cluster_;
}

void DurableCluster::add(store::Text text) {
  gate_.add(std::move(text));
  settle_soon();
}

void DurableCluster::add(store::CallRecord call) {
  gate_.add(std::move(call));
  settle_soon();
}

void DurableCluster::add(Enrolment host) { add(Changes{.enrolments = {std::move(host)}}); }

void DurableCluster::add(Changes changes) {
  gate_.add(std::move(changes));
  settle_soon();
}

void DurableCluster::hold(Hold why, CommitGate::Action action) {
  // An edge's server knows no epochs, so only a commit shows that this controller may still act on it. The
  // empty text makes one, and stores nothing.
  if (edge_ != nullptr && (why == Hold::Prompt || why == Hold::Reply)) gate_.add(store::Text{});
  gate_.hold(why, std::move(action));
  settle_soon();
}

void DurableCluster::collect() {
  // An observer may edit in turn, and its reply must not leave without those edits.
  while (std::exchange(has_edits_, false)) {
    Outbox outbox = cluster_.take_outbox();
    if (!outbox.effects.empty()) observers_.on_effects(std::move(outbox.effects));
    if (!outbox.machine_orders.empty()) observers_.on_machine_orders(std::move(outbox.machine_orders));
    observers_.on_changes(outbox.changes);
    if (edge_ != nullptr) edge_->on_changes(outbox.changes);
    gate_.add(std::move(outbox.changes));
  }
}

// While a commit is under way nothing could leave, so edits pile up in the core until it has ended.
void DurableCluster::settle_soon() {
  if (gate_.is_committing() || std::exchange(settle_is_posted_, true)) return;
  loop_.post([this] { settle(); });
}

void DurableCluster::settle() {
  settle_is_posted_ = true;
  if (!gate_.is_committing()) {
    const Instant now = os::now();
    if (cluster_.next_tick() <= now) std::ignore = check_room();
    for (int ticks = 0; ticks < kTicksPerTurn && cluster_.next_tick() <= now; ++ticks) edit().tick(now);
    collect();
    os::use_huge_pages_if_large();
  }
  settle_is_posted_ = false;
  if (gate_.is_committing()) return;

  if (!gate_.may_linger() || linger_ == Linger::Over) {
    if (std::exchange(linger_, Linger::No) == Linger::Running) commit_timer_.cancel();
    if (gate_.begin()) return commit();
  } else if (std::exchange(linger_, Linger::Running) == Linger::No) {
    commit_timer_.after(kLinger, [this] {
      linger_ = Linger::Over;
      settle_soon();
    });
  }
  schedule_tick();
}

void DurableCluster::schedule_tick() {
  const Instant due = cluster_.next_tick();
  if (due == kNever) return;
  const Instant now = os::now();
  if (due <= now) return settle_soon();
  // A timer that is early costs less than setting it anew after each command.
  if (now < tick_at_ && tick_at_ <= due) return;
  tick_at_ = std::min(due, now + kLongestSleep);
  tick_timer_.after(tick_at_ - now, [this] {
    tick_at_ = kNever;
    settle_soon();
  });
}

void DurableCluster::commit() {
  writer_.run(
      0, [&store = store_, &batch = gate_.batch()] { return store.commit(batch); },
      [this, begun = std::chrono::steady_clock::now()](const Result<>& result) {
        ++commits_;
        commit_time_ +=
            std::chrono::floor<std::chrono::microseconds>(std::chrono::steady_clock::now() - begun);
        finish_commit(result);
      });
}

void DurableCluster::finish_commit(const Result<>& result) {
  if (!result) {
    if (!failure()) {
      failed_at_ = os::monotonic_now();
      log_warning(fmt::format("commit {} failed, and is tried until it succeeds: {}", gate_.number(),
                              result.error().text()));
    }
    return commit_timer_.after(gate_.failed(result.error()), [this] { commit(); });
  }
  if (failure()) log_info(fmt::format("commit {} succeeded, and changes are accepted again", gate_.number()));
  gate_.committed();
  settle();
}

}  // namespace gangway::controller
