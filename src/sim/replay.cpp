#include "sim/replay.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <queue>
#include <tuple>

namespace gangway::sim {
namespace {

// With nothing running or to come, so many of the core's timers may pass before the rest is taken to be
// stuck.
constexpr int kMostIdleTimers = 1000;

class Player {
 public:
  Player(const Workload& workload, Cluster& cluster, Instant start)
      : workload_{workload}, cluster_{cluster}, now_{start} {
    result_.runs.resize(workload.jobs.size());
    planned_ends_.resize(workload.jobs.size());
    for (const NodeGroup& group : cluster.policy().elastic.groups)
      result_.group_cpus.thousandths += group.capacity.cpus.thousandths * std::ssize(group.nodes);
    specs_.reserve(workload.requests.size());
    for (const Request& request : workload.requests)
      specs_.push_back(spec_of(cluster.policy(), request, kUnlimited));
  }

  Replay run() && {
    for (int idle_timers = 0; idle_timers < kMostIdleTimers;) {
      const Instant arrival = next_ < workload_.jobs.size() ? workload_.jobs[next_].submitted : kNever;
      const Instant event = std::min({arrival, ends_.empty() ? kNever : std::get<Instant>(ends_.top()),
                                      boots_.empty() ? kNever : boots_.begin()->first});
      const Instant now = now_ = std::max(now_, std::min(event, cluster_.next_tick()));
      if (now == kNever) break;
      idle_timers = event == kNever ? idle_timers + 1 : 0;
      end_jobs(now);
      join_nodes(now);
      while (next_ < workload_.jobs.size() && workload_.jobs[next_].submitted == now) submit(next_++, now);
      while (cluster_.next_tick() <= now) cluster_.tick(now);
      const Outbox outbox = cluster_.take_outbox();
      for (const Job& job : outbox.changes.jobs) observe(job, now);
      for (const MachineOrder& order : outbox.machine_orders) obey(order, now);
    }
    // What a group keeps on is paid for until the last job ends.
    for (const auto& [node, place] : rented_)
      result_.rentals[place].end = std::max(result_.rentals[place].begin, last_end_);
    return std::move(result_);
  }

 private:
  void submit(std::size_t index, Instant now) {
    const LoggedJob& job = workload_.jobs[index];
    SubmitJob command{.spec = specs_[job.request]};
    if (job.limit != kUnlimited) command.spec.request.time_limit = job.limit;
    const auto admitted = cluster_.apply(workload_.users[job.user], std::move(command), {}, now);
    if (admitted) {
      indices_.push_back(index);
      return;
    }
    result_.runs[index].is_refused = true;
    if (result_.first_refusal.empty())
      result_.first_refusal = fmt::format("job {}: {}", job.name, admitted.error().problem);
  }

  void end_jobs(Instant now) {
    for (; !ends_.empty() && std::get<Instant>(ends_.top()) == now; ends_.pop()) {
      const JobId id = std::get<JobId>(ends_.top());
      const std::size_t index = indices_[number(id) - 1];
      // Otherwise it was suspended or displaced since.
      if (planned_ends_[index] == now)
        std::ignore = cluster_.apply(workload_.users[workload_.jobs[index].user], ReleaseAllocation{id}, now);
    }
  }

  void observe(const Job& job, Instant now) {
    const std::size_t index = indices_[number(job.id) - 1];
    Instant end;
    if (job.state == State::Running) {
      end = now + std::min(workload_.jobs[index].run, job.terms->time_limit) - run_time(job, now);
      if (end != planned_ends_[index]) ends_.emplace(end, job.id);
    } else if (has_ended(job.state) && job.run.is_set() && !job.outcome->requeue) {
      last_end_ = now;
      Run& run = result_.runs[index] = {job.run->start,   job.outcome->end, run_time(job, now), {}, {},
                                        job.displacements};
      for (const Slot& slot : job.run->slots) {
        run.cpus.thousandths += slot.resources.cpus.thousandths;
        run.gpus.thousandths += slot.resources.devices_of(kGpu).thousandths;
      }
    }
    planned_ends_[index] = end;
  }

  // Every command succeeds at once, and a node joins after its group's boot time.
  void obey(const MachineOrder& order, Instant now) {
    if (order.is_start) {
      const NodeGroup& group = *find_named(cluster_.policy().elastic.groups, order.group);
      rented_[order.node] = result_.rentals.size();
      result_.rentals.push_back({now, now, group.cost, group.capacity.cpus, group.capacity.devices_of(kGpu)});
      boots_.emplace(after(now, group.boot_time), Boot{{order.node, group.capacity}, order.begun});
    } else {
      result_.rentals[rented_.extract(order.node).mapped()].end = now;
    }
    cluster_.machine_order_ended(order, {}, now);
  }

  void join_nodes(Instant now) {
    for (; !boots_.empty() && boots_.begin()->first <= now; boots_.erase(boots_.begin())) {
      const Boot& boot = boots_.begin()->second;
      // It is refused if it has been given back since.
      if (cluster_.find_machine(boot.node.name)->begun == boot.begun)
        std::ignore = cluster_.node_reported({.spec = boot.node}, now);
    }
  }

  struct Boot {
    NodeSpec node;
    Instant begun;
  };
  using End = std::tuple<Instant, JobId>;

  const Workload& workload_;
  Cluster& cluster_;
  Instant now_;
  std::vector<JobSpec> specs_;
  std::size_t next_ = 0;
  // By job id, from 1.
  std::vector<std::size_t> indices_;
  std::vector<Instant> planned_ends_;
  std::priority_queue<End, std::vector<End>, std::greater<>> ends_;
  Instant last_end_;
  std::multimap<Instant, Boot> boots_;
  // The place among the rentals of each node that has a machine.
  std::map<std::string, std::size_t> rented_;
  Replay result_;
};

}  // namespace

Result<std::unique_ptr<Cluster>> make_cluster(Policy policy, const std::vector<NodeSpec>& nodes,
                                              Instant now) {
  policy.keep_ended = std::chrono::hours{1};
  for (const NodeGroup& group : policy.elastic.groups) {
    if (group.boot_time < group.start_timeout) continue;
    return fail(
        Fault::Invalid,
        fmt::format("the boot_time of group {} is not within its start_timeout, so no node would join",
                    group.name),
        "shorten the first or lengthen the second");
  }
  auto cluster = std::make_unique<Cluster>(std::move(policy), Snapshot{}, now);
  for (const NodeSpec& node : nodes) {
    if (cluster->find_machine(node.name) != nullptr) continue;
    NodeReport report{.spec = node};
    // A real cluster's nodes would be asked to prepare for each job, and nothing here answers.
    report.spec.checks_health = false;
    if (auto joined = cluster->node_reported(report, now); !joined) return fail(joined.error());
  }
  // With groups, the first tick gives orders, which are the caller's to carry out.
  if (!cluster->policy().elastic.groups.empty()) return cluster;
  cluster->tick(now);
  std::ignore = cluster->take_outbox();
  return cluster;
}

JobSpec spec_of(const Policy& policy, Request request, Duration limit) {
  std::erase_if(request.partitions,
                [&](const std::string& name) { return find_named(policy.partitions, name) == nullptr; });
  if (!request.account.empty() && find_named(policy.accounts, request.account) == nullptr)
    request.account.clear();
  if (find_named(policy.priority_classes, request.priority_class) == nullptr) request.priority_class.clear();
  if (limit != kUnlimited) request.time_limit = limit;
  return {.kind = JobKind::DetachedAllocation,
          .request = std::move(request),
          .rules = {.may_requeue = policy.requeue_by_default}};
}

Result<Replay> replay(const Workload& workload, const Policy& policy) {
  const Instant start = workload.jobs.empty() ? kDefaultOrigin : workload.jobs.front().submitted;
  return make_cluster(policy, workload.nodes, start).map([&](const std::unique_ptr<Cluster>& cluster) {
    return Player{workload, *cluster, start}.run();
  });
}

}  // namespace gangway::sim
