#include <algorithm>

#include "base/text.h"
#include "cli/native/census.h"
#include "dashboard/answers.h"
#include "dialect/slurm/node_values.h"
#include "model/names.h"
#include "model/task_total.h"

namespace gangway::dashboard {
namespace {

constexpr std::size_t kMostOnOverview = 8;

Json gauge_json(const cli::Gauge& gauge, double unit) {
  const auto scaled = [&](std::int64_t count) { return static_cast<double>(count) / unit; };
  return Json::object({{"total", scaled(gauge.total)},
                       {"allocated", scaled(gauge.allocated)},
                       {"outOfService", scaled(gauge.out_of_service)}});
}

Json census_json(std::string_view name, const cli::JobCensus& jobs) {
  return Json::object({{"name", name},
                       {"running", jobs.running},
                       {"waiting", jobs.waiting},
                       {"cpus", units(jobs.cpus)},
                       {"gpus", units(jobs.gpus)}});
}

Json counts_json(const std::map<std::string_view, std::uint64_t>& counts) {
  Json json = Json::object();
  for (const auto& [name, count] : counts) json.set(name, count);
  return json;
}

Json busiest_json(const std::map<std::string_view, cli::JobCensus>& by_name) {
  std::vector<std::pair<std::string_view, cli::JobCensus>> users{by_name.begin(), by_name.end()};
  std::ranges::stable_sort(users, std::greater{},
                           [](const auto& user) { return std::pair{user.second.cpus, user.second.waiting}; });
  users.resize(std::min(users.size(), kMostOnOverview));
  Json json = Json::array();
  for (const auto& [name, jobs] : users) json.push(census_json(name, jobs));
  return json;
}

Json partitions_json(const ClusterView& cluster, const Listing& queue) {
  std::map<std::string_view, std::pair<cli::NodeCensus, cli::JobCensus>> by_name;
  for (const NodeView& node : cluster.nodes) {
    for (const std::string& name : node.partitions) by_name[name].first.add(node);
  }
  for (const Listed& listed : queue.jobs) {
    for (const std::string_view name : split(listed.partition, ','))
      by_name[name].second.add(listed.view.job);
  }
  Json json = Json::array();
  for (const Partition& partition : cluster.policy.partitions) {
    const auto& [nodes, jobs] = by_name[partition.name];
    json.push(census_json(partition.name, jobs)
                  .set("state", partition_state_name(partition.state))
                  .set("nodes", nodes.count)
                  .set("capacity", gauge_json(nodes.cpus, 1000)));
  }
  return json;
}

Json pools_json(const ClusterView& cluster) {
  Json json = Json::array();
  for (const PoolCount& pool : cluster.policy.pools) {
    const PoolCount* used = find_named(cluster.pools_in_use, pool.name);
    json.push(Json::object(
        {{"name", pool.name}, {"total", pool.count}, {"used", used != nullptr ? used->count : 0}}));
  }
  return json;
}

// As Amount::count has it.
std::int64_t cluster_total(const ClusterView& cluster, std::string_view resource) {
  if (const PoolCount* pool = find_named(cluster.policy.pools, resource))
    return static_cast<std::int64_t>(pool->count) * 1000;
  std::int64_t total = 0;
  for (const NodeView& node : cluster.nodes) {
    const Resources& has = node.node.spec.capacity;
    if (resource == kCpus) total += has.cpus.thousandths;
    if (resource == kMemory) total += static_cast<std::int64_t>(has.memory.count);
    if (resource == kNodes) total += 1000;
    for (const DeviceCount& device : has.devices) {
      if (resource == device.kind || resource == device.kind + ':' + device.model)
        total += device.count.thousandths;
    }
  }
  return total;
}

class AmountWriter {
 public:
  explicit AmountWriter(const ClusterView& cluster) : cluster_{cluster} {}

  // Bytes of memory, and whole units of the rest.
  Json operator()(const Amounts& amounts) {
    Json json = Json::object();
    for (const Amount& amount : amounts) {
      auto count = static_cast<double>(amount.count);
      if (amount.is_share) count *= static_cast<double>(total(amount.resource)) / 1000;
      json.set(amount.resource, amount.resource == kMemory ? count : count / 1000);
    }
    return json;
  }

 private:
  std::int64_t total(const std::string& resource) {
    const auto [known, is_new] = totals_.try_emplace(resource);
    if (is_new) known->second = cluster_total(cluster_, resource);
    return known->second;
  }

  const ClusterView& cluster_;
  std::map<std::string, std::int64_t> totals_;
};

}  // namespace

Result<Json> overview(Source& source, const Question& question) {
  const auto info = source.cluster();
  if (!info) return fail(info.error());
  const auto listing = source.queue();
  if (!listing) return fail(listing.error());
  const ClusterView& cluster = (*info)->cluster;

  cli::NodeCensus nodes;
  std::vector<Json> troubled;
  std::uint64_t troubled_count = 0;
  for (const NodeView& node : cluster.nodes) {
    nodes.add(node);
    const std::string_view state = cli::node_state_name(node);
    const bool is_well = !node.node.down && !node.node.lost && !node.node.drained && state != "unreachable";
    if ((is_well && node.node.suspicion.empty()) || troubled_count++ >= kMostOnOverview) continue;
    troubled.push_back(
        Json::object({{"name", node.node.spec.name},
                      {"state", state},
                      {"reason", is_well ? node.node.suspicion : slurm::node_reason_text(node)}}));
  }
  cli::JobCensus jobs;
  std::map<std::string_view, cli::JobCensus> users;
  std::map<std::string_view, std::uint64_t> reasons;
  for (const Listed& listed : (*listing)->jobs) {
    const Job& job = listed.view.job;
    jobs.add(job);
    users[job.user->name].add(job);
    if (job.state == State::Pending || listed.view.reason == WaitReason::UserLookup)
      reasons[reason_code(listed.view.reason)] += task_total(job);
  }
  const Json busiest = busiest_json(users);
  return Json::object({{"name", cluster.policy.cluster_name},
                       {"cpus", gauge_json(nodes.cpus, 1000)},
                       {"memory", gauge_json(nodes.memory, 1)},
                       {"gpus", gauge_json(nodes.gpus, 1000)},
                       {"nodes", counts_json(nodes.by_state)},
                       {"troubled", troubled},
                       {"troubledCount", troubled_count},
                       {"jobs", census_json("", jobs)},
                       {"mine", census_json(question.user, users[question.user])},
                       {"users", busiest},
                       {"reasons", counts_json(reasons)},
                       {"partitions", partitions_json(cluster, **listing)},
                       {"pools", pools_json(cluster)}});
}

Result<Json> accounts(Source& source, const Question& /*question*/) {
  const auto info = source.cluster();
  if (!info) return fail(info.error());
  const auto listing = source.queue();
  if (!listing) return fail(listing.error());
  const Result<wire::Shares> shares = source.client().call(wire::ListShares{});
  if (!shares) return fail(shares.error());

  std::map<std::pair<std::string_view, std::string_view>, std::uint64_t> waiting;
  for (const Listed& listed : (*listing)->jobs) {
    const Job& job = listed.view.job;
    const std::string_view account = job.terms->account.empty() ? kRootAccount : job.terms->account;
    if (job.state != State::Pending) continue;
    waiting[{account, job.user->name}] += task_total(job);
    waiting[{account, ""}] += task_total(job);
  }
  std::map<std::string_view, const Account*> defined;
  for (const Account& account : (*info)->cluster.policy.accounts) defined[account.name] = &account;

  const Account blank;
  AmountWriter amounts{(*info)->cluster};
  Json rows = Json::array();
  for (const Share& share : shares->rows) {
    const auto found = share.user.empty() ? defined.find(share.account) : defined.end();
    const Account& account = found == defined.end() ? blank : *found->second;
    rows.push(Json::object({{"account", share.account},
                            {"user", share.user},
                            {"depth", share.depth},
                            {"description", account.description},
                            {"share", share.share / 1e6},
                            {"usedShare", share.usage_part / 1e6},
                            {"running", share.running_jobs},
                            {"waitingHere", waiting[{share.account, share.user}]},
                            {"inUse", amounts(share.in_use)},
                            {"guarantee", amounts(account.guarantee)},
                            {"most", amounts(account.limits.at_once)},
                            {"spentSeconds", share.spent},
                            {"budgetSeconds", account.budget}}));
  }
  return Json::object({{"rows", rows}});
}

}  // namespace gangway::dashboard
