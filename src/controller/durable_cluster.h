#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "cluster/cluster.h"
#include "controller/commit_gate.h"
#include "controller/edge.h"
#include "controller/worker.h"

namespace gangway::controller {

// The core, with its changes going to the store. It issues a pass after each turn of the loop that changed
// something, so that all that came in one turn, and the starts that follow from it, share a commit.
class DurableCluster {
 public:
  // Told what the core has put out, before it is stored: what they send they must `hold`.
  struct Observers {
    std::function<void(const Changes&)> on_changes;
    std::function<void(std::vector<Effect>)> on_effects;
    std::function<void(std::vector<MachineOrder>)> on_machine_orders;
  };

  DurableCluster(net::Loop& loop, store::Store& store, Policy policy, Snapshot snapshot, Observers observers);

  // It may be ahead of the store.
  const Cluster* operator->() const { return &cluster_; }
  // For a read that depends on the time.
  const Cluster& as_of_now();
  // For one call; a pass and a commit follow.
  Cluster& edit();
  // These are stored together with the edits of the same turn.
  void add(store::Text text);
  void add(store::CallRecord call);
  void add(Enrolment host);
  // Rows that are the driver's own.
  void add(Changes changes);

  // Runs `action` once the state as it is now has been stored.
  void hold(Hold why, CommitGate::Action action);
  // Passes on at once what the core has put out so far.
  void collect();

  // Set while a commit is being tried again.
  [[nodiscard]] const std::optional<Error>& failure() const { return gate_.failure(); }
  // The store's server has only just gone, so a change may wait for it.
  [[nodiscard]] bool failure_may_pass() const;
  // While it fails no job starts: a start would use the room that is kept for exits and cancellations, and
  // would fail on any node that shares the disk.
  Result<> check_room();
  [[nodiscard]] bool disk_is_full() const { return disk_is_full_; }
  // Those that have ended, and how long they took in all.
  [[nodiscard]] std::uint64_t commits() const { return commits_; }
  [[nodiscard]] std::chrono::microseconds commit_time() const { return commit_time_; }
  void set_policy(Policy policy);
  void attach(Edge& edge) { edge_ = &edge; }
  // Also for the edge to call when it would extend the policy differently.
  void apply_policy();

 private:
  void settle_soon();
  void settle();
  void schedule_tick();
  void commit();
  void finish_commit(const Result<>& result);

  net::Loop& loop_;
  store::Store& store_;
  // As configured. The core's has every partition down while the disk is full.
  Policy policy_;
  Cluster cluster_;
  Observers observers_;
  Edge* edge_ = nullptr;
  CommitGate gate_;
  // On the monotonic clock.
  Duration failed_at_{};
  std::uint64_t commits_ = 0;
  std::chrono::microseconds commit_time_{};
  bool has_edits_ = true;
  bool settle_is_posted_ = false;
  net::Timer tick_timer_;
  Instant tick_at_ = kNever;
  // For lingering, and for the pause after a failure.
  net::Timer commit_timer_;
  enum class Linger : std::uint8_t { No, Running, Over } linger_ = Linger::No;
  bool disk_is_full_ = false;
  net::Timer room_timer_;
  Worker writer_;
};

}  // namespace gangway::controller
