#pragma once

// Drives the real core with a clock that only `advance` moves, and with nodes that do as they are told.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cluster/cluster.h"

namespace gangway {

using namespace std::chrono_literals;

struct Machine {
  std::uint32_t nodes = 1;
  std::int64_t cpus = 4;
  std::int64_t gpus = 0;
  std::string model;
  Bytes memory = 16_GiB;
};

struct Ask {
  std::string user = "ada";
  // Whole nodes if there are no CPUs.
  std::uint32_t nodes = 0;
  std::int64_t cpus = 0;
  Duration limit = 60min;
  // By default until its limit.
  Duration runs = kUnlimited;
  std::int64_t gpu_thousandths = 0;
  std::string account;
  std::string priority_class;
  std::vector<std::string> partitions;
  std::function<void(JobSpec&)> more;
};

inline Amount cpus(std::int64_t count) { return {"cpus", count * 1000}; }
inline Caller user(std::string name, std::vector<std::string> groups = {}) {
  return {.user = {.name = std::move(name)}, .groups = std::move(groups)};
}
inline const Caller kRoot{.user = {.name = "root"}, .is_administrator = true};
// A Monday.
inline constexpr Instant kStart = std::chrono::sys_days{std::chrono::year{2030} / 1 / 7};

JobSpec spec_of(const Ask& ask);

class Scenario {
 public:
  // The nodes are n1, n2 and so on.
  explicit Scenario(const std::vector<Machine>& machines, Policy policy = {});

  Result<JobId> try_submit(const Caller& caller, JobSpec spec, Duration runs = kUnlimited);
  Result<JobId> try_submit(const Ask& ask) { return try_submit(user(ask.user), spec_of(ask), ask.runs); }
  JobId submit(const Ask& ask);
  // Its script exits.
  void finish(JobId id, std::uint32_t code = 0);
  Result<> control(JobId id, JobAction action, const Caller& caller = kRoot);
  Result<> edit(EditPolicy command, const Caller& caller = kRoot);
  void set_node(const std::string& name, NodeAction action);
  void set_policy(Policy policy);
  // After a call straight to the core.
  void settle();
  void advance(Duration length);
  // From what was stored.
  void restart();

  // As last stored.
  [[nodiscard]] const Job& job(JobId id) const { return jobs_.at(id); }
  [[nodiscard]] const std::map<JobId, Job>& jobs() const { return jobs_; }
  [[nodiscard]] State state(JobId id) const { return job(id).state; }
  [[nodiscard]] bool runs(JobId id) const { return state(id) == State::Running; }
  [[nodiscard]] std::string nodes(JobId id) const;
  [[nodiscard]] WaitReason reason(JobId id) const { return cluster_->view(id)->reason; }
  [[nodiscard]] Explanation why(JobId id) const { return cluster_->explain({.id = id}).value(); }
  [[nodiscard]] const std::vector<NodeSpec>& node_specs() const { return nodes_; }
  [[nodiscard]] Instant now() const { return now_; }
  Cluster* operator->() const { return cluster_.get(); }

  std::vector<std::pair<JobId, std::uint32_t>> signals;
  // Attempts that were followed by another.
  std::vector<Job> earlier_attempts;
  // Those that no test has taken yet.
  std::vector<MachineOrder> machine_orders;
  // Called whenever the core has come to rest.
  std::function<void()> on_rest;

 private:
  struct Process {
    std::string node;
    Duration left;
    // kNever while it is suspended.
    Instant ends;
  };

  void store(const Changes& changes);
  void obey(const Effect& effect);
  void exit(const StepKey& key, ExitStatus status, StopCause cause);

  Policy policy_;
  std::vector<NodeSpec> nodes_;
  Instant now_ = kStart;
  std::unique_ptr<Cluster> cluster_;
  std::map<JobId, Job> jobs_;
  Snapshot stored_;
  std::map<StepKey, Step> steps_;
  std::map<JobId, Duration> run_times_;
  std::map<StepKey, Process> processes_;
};

}  // namespace gangway
