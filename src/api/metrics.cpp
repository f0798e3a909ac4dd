#include "api/metrics.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "cli/common/json.h"
#include "cli/common/terminal.h"
#include "cli/native/census.h"
#include "model/task_total.h"
#include "os/clock.h"

namespace gangway::api {
namespace {

// Counting a long queue costs the controller time, so scrapes share a count for this many times as long as it
// took. A short one is counted for each.
constexpr int kRestFactor = 20;
constexpr std::size_t kRecordsOfShortQueue = 10'000;
// Each adds up to three series to what Prometheus keeps.
constexpr std::size_t kMostAccounts = 1000;

using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

class Family {
 public:
  Family(std::string_view name, std::string_view help) : name_{name}, help_{help} {}

  double& operator[](Labels labels) {
    std::string text;
    // Without control characters, JSON's quoting is Prometheus's.
    for (const auto& [key, value] : labels)
      text += fmt::format("{}{}={}", text.empty() ? '{' : ',', key,
                          cli::Json{cli::without_controls(value)}.text());
    return samples_[text.empty() ? text : text + '}'];
  }

  [[nodiscard]] std::string text() const {
    std::string text = fmt::format("# HELP gangway_{0} {1}\n# TYPE gangway_{0} {2}\n", name_, help_,
                                   name_.ends_with("_total") ? "counter" : "gauge");
    for (const auto& [labels, value] : samples_)
      text += fmt::format("gangway_{}{} {}\n", name_, labels, value);
    return text;
  }

 private:
  std::string_view name_;
  std::string_view help_;
  std::map<std::string, double> samples_;
};

std::string single(std::string_view name, std::string_view help, double value) {
  Family family{name, help};
  family[{}] = value;
  return family.text();
}

double seconds(Duration length) { return std::chrono::duration<double>{length}.count(); }

Result<std::string> count_queue(Client& client, const Policy& policy, std::size_t& records) {
  std::map<std::pair<std::string, State>, std::uint64_t> counts;
  std::map<WaitReason, std::uint64_t> reasons;
  std::map<std::string, Duration> waits;
  for (const Partition& partition : policy.partitions) {
    for (const State state : {State::Pending, State::Running, State::Suspended, State::Completing})
      counts[{partition.name, state}] = 0;
    waits[partition.name] = {};
  }
  const Result<> listed = client.each_page(wire::ListJobs{}, [&](wire::JobPage& page) {
    records += page.jobs.size();
    for (const JobView& view : page.jobs) {
      const Job& job = view.job;
      const std::vector<std::string>& asked = job.terms->partitions;
      const std::string partition = job.run.is_set() ? job.run->partition
                                    : asked.empty()  ? ""
                                                     : asked.front();
      counts[{partition, job.state}] += task_total(job);
      if (job.state == State::Pending || view.reason == WaitReason::UserLookup)
        reasons[view.reason] += task_total(job);
      if (job.state != State::Pending) continue;
      if (job.eligible != Instant{} && !job.holds.any() && view.reason != WaitReason::ArrayThrottle)
        waits[partition] = std::max(waits[partition], page.now - job.eligible);
    }
  });
  if (!listed) return fail(listed.error());
  Family jobs{"jobs", "Jobs and array tasks that have not ended."};
  for (const auto& [key, count] : counts)
    jobs[{{"partition", key.first}, {"state", state_name(key.second)}}] = count;
  Family waiting{"waiting_jobs", "Waiting jobs and array tasks, by why they wait."};
  for (std::uint8_t reason = 0; reason <= number(kLastWaitReason); ++reason)
    waiting[{{"reason", reason_code(WaitReason{reason})}}] = reasons[WaitReason{reason}];
  Family longest{"longest_wait_seconds",
                 "The longest that a job has waited since nothing of its own held it back."};
  for (const auto& [partition, wait] : waits) longest[{{"partition", partition}}] = seconds(wait);
  return jobs.text() + waiting.text() + longest.text();
}

Result<std::string> queue_text(Client& client, const Policy& policy) {
  static std::mutex turn;
  static std::string counted;
  static Duration holds_until{};
  const std::scoped_lock lock{turn};
  const Duration begun = os::monotonic_now();
  if (begun < holds_until) return counted;
  std::size_t records = 0;
  return count_queue(client, policy, records).map([&](std::string text) {
    const Duration took = os::monotonic_now() - begun;
    const bool is_long = records > kRecordsOfShortQueue;
    holds_until = is_long ? begun + (kRestFactor * took) : Duration{};
    return counted = std::move(text);
  });
}

std::string gauge_text(std::string_view name, std::string_view help, const cli::Gauge& gauge, double unit) {
  Family family{name, help};
  family[{{"state", "allocated"}}] = gauge.allocated / unit;
  family[{{"state", "out_of_service"}}] = gauge.out_of_service / unit;
  family[{{"state", "free"}}] =
      std::max<std::int64_t>(gauge.total - gauge.allocated - gauge.out_of_service, 0) / unit;
  return family.text();
}

std::string nodes_text(const ClusterView& cluster) {
  cli::NodeCensus census;
  for (const NodeView& node : cluster.nodes) census.add(node);
  Family nodes{"nodes", "Nodes, by their state in `gangway nodes`."};
  for (const char* state : {"idle", "busy", "draining", "drained", "down", "unreachable"})
    nodes[{{"state", state}}] = 0;
  for (const auto& [state, count] : census.by_state) nodes[{{"state", state}}] = count;
  Family sizes{"pool_size", "What each pool, such as of licences, holds."};
  Family used{"pool_in_use", "What jobs hold of each pool."};
  for (const PoolCount& pool : cluster.policy.pools) {
    const PoolCount* taken = find_named(cluster.pools_in_use, pool.name);
    sizes[{{"pool", pool.name}}] = pool.count;
    used[{{"pool", pool.name}}] = taken != nullptr ? taken->count : 0;
  }
  return nodes.text() + gauge_text("cpus", "CPUs of all nodes.", census.cpus, 1000) +
         gauge_text("gpus", "GPUs of all nodes.", census.gpus, 1000) +
         gauge_text("memory_bytes", "Memory of all nodes.", census.memory, 1) + sizes.text() + used.text();
}

std::string accounts_text(const Policy& policy, const std::vector<Share>& shares) {
  Family running{"account_running_jobs", "Running jobs of the account and those below it."};
  Family factor{"account_fair_share_factor",
                "1 with no usage, 0.5 when it has had its share, and near 0 beyond."};
  Family budget{"account_budget_used_ratio", "The part of its budget that it has spent in this period."};
  std::size_t count = 0;
  for (const Share& share : shares) {
    if (!share.user.empty() || ++count > kMostAccounts) continue;
    running[{{"account", share.account}}] += share.running_jobs;
    factor[{{"account", share.account}}] = share.factor / 1e6;
    const Account* account = find_named(policy.accounts, share.account);
    if (account != nullptr && account->budget > 0)
      budget[{{"account", share.account}}] = static_cast<double>(share.spent) / *account->budget;
  }
  return running.text() + factor.text() + budget.text();
}

std::string controller_text(const wire::ClusterInfo& info, const wire::Vitals& vitals) {
  Family build{"build_info", "The controller's version and the cluster's name."};
  build[{{"version", info.controller_version}, {"cluster_name", info.cluster.policy.cluster_name}}] = 1;
  Family ended{"jobs_ended_total", "Attempts of jobs and array tasks that have ended, by how."};
  for (const auto& [state, count] : vitals.ended) ended[{{"state", state_name(state)}}] = count;
  return build.text() +
         single("start_time_seconds", "When the controller started, since 1970.",
                seconds(info.controller_started.time_since_epoch())) +
         single("job_ids_total", "Job numbers given out; an array's tasks get theirs as they start.",
                number(info.cluster.next_job) - 1) +
         ended.text() + single("commits_total", "Commits to the store.", vitals.commits) +
         single("commit_seconds_total", "The time that commits have taken.",
                vitals.commit_microseconds / 1e6) +
         single("store_failing", "1 while a commit is being tried again, and changes are refused.",
                vitals.store_is_failing ? 1 : 0) +
         single("disk_full", "1 while no job is accepted or started for lack of room.",
                vitals.disk_is_full ? 1 : 0) +
         single("user_lookups_overdue",
                "Lookups that the controller's user directory has failed or not answered.",
                vitals.overdue_lookups) +
         single("submit_hook_refusals_total", "Jobs and changes that the submit hook has refused.",
                vitals.hook_refusals) +
         single("submit_hook_failures_total", "Jobs and changes that the submit hook has failed to judge.",
                vitals.hook_failures);
}

}  // namespace

Result<std::string> metrics_text(Client& client) {
  const auto info = client.call(wire::DescribeCluster{});
  if (!info) return fail(info.error());
  const auto vitals = client.call(wire::ReadVitals{});
  if (!vitals) return fail(vitals.error());
  const auto shares = client.call(wire::ListShares{});
  if (!shares) return fail(shares.error());
  const Policy& policy = info->cluster.policy;
  return queue_text(client, policy).map([&](const std::string& queue) {
    return controller_text(*info, *vitals) + queue + nodes_text(info->cluster) +
           accounts_text(policy, shares->rows);
  });
}

}  // namespace gangway::api
