#include "kube/queues/kueue.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace gangway::kube {
namespace {

using kueue::ClusterQueue;
using kueue::Quota;
using kueue::ResourceGroup;
using kueue::Stop;

constexpr std::string_view kPriorityLabel = "kueue.x-k8s.io/priority-class";
// Above all of Kueue's accounts, so that their weights meet only one another's.
constexpr std::string_view kTopAccount = "kueue-queues";
constexpr std::size_t kMostChoices = 64;

using NeedsByFlavor = std::map<std::string, Needs, std::less<>>;

std::string account_of_cohort(std::string_view cohort) {
  return cohort.empty() ? std::string{kTopAccount} : fmt::format("cohort.{}", cohort);
}

Amounts amounts_of(const std::vector<ResourceGroup>& groups, Needs Quota::* part) {
  Amounts all;
  for (const ResourceGroup& group : groups) {
    for (const Quota& quota : group.quotas) {
      for (Amount& amount : to_amounts(quota.*part, quota.flavor)) all.push_back(std::move(amount));
    }
  }
  return all;
}

// Unlike `add_to`, it keeps zeros: a cohort whose members have none of something may use none.
void add_nominal(NeedsByFlavor& total, const std::vector<ResourceGroup>& groups) {
  for (const ResourceGroup& group : groups) {
    for (const Quota& quota : group.quotas) {
      Needs& sum = total[quota.flavor];
      add_to(sum, quota.nominal);
      for (const std::string& resource : group.resources) sum.try_emplace(resource, 0);
    }
  }
}

Activity stopped(const Kind& kind, std::string_view name) {
  return {"Stopped", fmt::format("{} {} is stopped; set its stopPolicy to None", kind.name, name)};
}

std::string unchecked(std::string_view queue, std::string_view check) {
  return fmt::format(
      "ClusterQueue {} needs the admission check {}, and Gangway runs only MultiKueue's, on all "
      "flavors; create that AdmissionCheck, or remove it from the queue",
      queue, check);
}

bool can_share_a_node(const std::vector<Flavor>& flavors, const Flavor& other) {
  return std::ranges::all_of(flavors, [&](const Flavor& flavor) {
    return std::ranges::all_of(flavor.node_labels, [&](const auto& own) {
      const auto theirs = other.node_labels.find(own.first);
      return theirs == other.node_labels.end() || theirs->second == own.second;
    });
  });
}

// Whether one partition can charge for both. Every job has pods, so both count them or neither does.
bool agree(const Labels& known, const Labels& wanted) {
  return label(known, kPodCount) == label(wanted, kPodCount) &&
         std::ranges::all_of(wanted, [&](const auto& entry) {
           return !known.contains(entry.first) || label(known, entry.first) == entry.second;
         });
}

struct Tally {
  std::uint32_t waiting = 0;
  std::uint32_t admitted = 0;
  NeedsByFlavor used;
};

Json usage_of(const ClusterQueue* queue, const Tally& tally, bool shows_borrowed) {
  Json flavors = Json::list();
  if (queue == nullptr) return flavors;
  for (const ResourceGroup& group : queue->groups) {
    for (const Quota& quota : group.quotas) {
      Json flavor = Json::object({{"name", quota.flavor}});
      const auto used = tally.used.find(quota.flavor);
      for (const auto& [resource, nominal] : quota.nominal) {
        const std::int64_t total = used == tally.used.end() ? 0 : count_in(used->second, resource);
        Json entry = Json::object({{"name", resource}, {"total", quantity_text(resource, total)}});
        if (shows_borrowed)
          entry.set({"borrowed"}, quantity_text(resource, std::max<std::int64_t>(0, total - nominal)));
        flavor.append({"resources"}, std::move(entry));
      }
      flavors.append({}, std::move(flavor));
    }
  }
  return flavors;
}

Json status_of(const Observed& observed, const ClusterQueue* queue, const Tally& tally, Json conditions) {
  const bool is_local = observed.object.kind == &kLocalQueue;
  const Json usage = usage_of(queue, tally, !is_local);
  return Json::object(
      {{"conditions", std::move(conditions)},
       {"pendingWorkloads", tally.waiting},
       {"reservingWorkloads", tally.admitted},
       {"admittedWorkloads", tally.admitted},
       {"flavorsReservation", usage},
       {is_local && observed.api_version.ends_with("/v1beta1") ? "flavorUsage" : "flavorsUsage", usage}});
}

}  // namespace

Kueue::Kueue(std::uint64_t& revision)
    : revision_{&revision},
      flavors_{"spec", kueue::read_flavor, revision},
      cluster_queues_{"spec", kueue::read_cluster_queue, revision},
      cohorts_{"spec", kueue::read_cohort, revision},
      local_queues_{"spec", kueue::read_local_queue, revision},
      priorities_{"value", kueue::read_priority, revision},
      checks_{"spec", kueue::read_checker, revision},
      worker_lists_{"spec", kueue::read_workers, revision} {}

std::vector<Notice> Kueue::set(const Kind& kind, JsonView object) {
  if (&kind == &kResourceFlavor) return flavors_.set(kind, object);
  if (&kind == &kClusterQueue) return cluster_queues_.set(kind, object);
  if (&kind == &kCohort) return cohorts_.set(kind, object);
  if (&kind == &kLocalQueue) return local_queues_.set(kind, object);
  if (&kind == &kAdmissionCheck) return checks_.set(kind, object);
  if (&kind == &kMultiKueueConfig) return worker_lists_.set(kind, object);
  return priorities_.set(kind, object);
}

void Kueue::remove(const ObjectRef& object) {
  if (object.kind == &kClusterQueue) cluster_queues_.remove(object);
  if (object.kind == &kCohort) cohorts_.remove(object);
  if (object.kind == &kLocalQueue) local_queues_.remove(object);
  if (object.kind == &kWorkloadPriorityClass) priorities_.remove(object);
  if (object.kind == &kResourceFlavor) flavors_.remove(object);
  if (object.kind == &kAdmissionCheck) checks_.remove(object);
  if (object.kind == &kMultiKueueConfig) worker_lists_.remove(object);
}

const kueue::Checker* Kueue::find_dispatcher(const std::string& check) const {
  const kueue::Checker* checker = checks_.find(check);
  return checker != nullptr && checker->controller == kMultiKueue ? checker : nullptr;
}

const kueue::Checker* Kueue::dispatcher_of(const ClusterQueue& queue) const {
  for (const kueue::AdmissionCheck& check : queue.checks) {
    const kueue::Checker* checker = find_dispatcher(check.name);
    if (checker != nullptr && check.flavors.empty()) return checker;
  }
  return nullptr;
}

Activity Kueue::activity_of_check(const kueue::Checker& checker) const {
  if (worker_lists_.find(checker.config) != nullptr) return {.reason = "Active"};
  return {"BadConfig", worker_lists_.why_missing(kMultiKueueConfig, checker.config,
                                                 "create it, or correct the AdmissionCheck's parameters")};
}

std::set<std::string> Kueue::dispatching_queues() const {
  std::set<std::string> keys;
  for (const auto& [key, entry] : local_queues_.entries()) {
    const ClusterQueue* queue = entry.spec ? cluster_queues_.find(entry.spec->cluster_queue) : nullptr;
    if (queue != nullptr && dispatcher_of(*queue) != nullptr) keys.insert(key);
  }
  return keys;
}

Activity Kueue::activity_of_cluster_queue(const std::string& name) const {
  const ClusterQueue* queue = cluster_queues_.find(name);
  if (queue == nullptr)
    return {"InvalidField", cluster_queues_.why_missing(
                                kClusterQueue, name, "create it, or correct the LocalQueue's clusterQueue")};
  if (queue->stop != Stop::None) return stopped(kClusterQueue, name);
  for (const ResourceGroup& group : queue->groups) {
    for (const Quota& quota : group.quotas) {
      if (flavors_.find(quota.flavor) != nullptr) continue;
      return {"FlavorNotFound", flavors_.why_missing(kResourceFlavor, quota.flavor,
                                                     "create it, or remove it from ClusterQueue " + name)};
    }
  }
  for (const kueue::AdmissionCheck& check : queue->checks) {
    if (!check.flavors.empty()) continue;
    const kueue::Checker* checker = find_dispatcher(check.name);
    if (checker == nullptr) return {"AdmissionCheckInactive", unchecked(name, check.name)};
    if (checker != dispatcher_of(*queue)) {
      return {"MultipleMultiKueueAdmissionChecks",
              fmt::format("ClusterQueue {} has more than one of MultiKueue's checks; keep one", name)};
    }
    if (Activity activity = activity_of_check(*checker); !activity.obstacle.empty())
      return {"AdmissionCheckInactive", std::move(activity.obstacle)};
  }
  return {};
}

Activity Kueue::activity_of_local_queue(const std::string& key) const {
  const kueue::LocalQueue* queue = local_queues_.find(key);
  if (queue == nullptr)
    return {"InvalidField",
            local_queues_.why_missing(kLocalQueue, key,
                                      fmt::format("create it, or correct the label {}", kQueueLabel))};
  if (queue->stop != Stop::None) return stopped(kLocalQueue, key);
  if (queue->cluster_queue.empty()) return {};
  Activity activity = activity_of_cluster_queue(queue->cluster_queue);
  if (!activity.obstacle.empty())
    activity.reason = cluster_queues_.entries().contains(queue->cluster_queue) ? "ClusterQueueIsInactive"
                                                                               : "ClusterQueueDoesNotExist";
  return activity;
}

// A job that is held still gets its account and choices, since it may be running and must be counted.
Queueing Kueue::place(const Applicant& applicant) {
  const std::string key = fmt::format("{}/{}", applicant.name_space, label(applicant.labels, kQueueLabel));
  Queueing queueing{.obstacle = activity_of_local_queue(key).obstacle};
  const auto hold = [&](std::string obstacle) {
    if (queueing.obstacle.empty()) queueing.obstacle = std::move(obstacle);
  };
  if (const std::string_view name = label(applicant.labels, kPriorityLabel); !name.empty()) {
    if (const std::int32_t* priority = priorities_.find(name)) {
      queueing.priority = *priority;
    } else {
      hold(priorities_.why_missing(kWorkloadPriorityClass, name,
                                   fmt::format("create it, or correct the label {}", kPriorityLabel)));
    }
  }
  const kueue::LocalQueue* local = local_queues_.find(key);
  if (local == nullptr) return queueing;
  queueing.must_stop = local->stop == Stop::HoldAndDrain;
  const ClusterQueue* queue = cluster_queues_.find(local->cluster_queue);
  if (queue == nullptr) return queueing;
  queueing.account = std::string{kPrefix} + local->cluster_queue;
  queueing.must_stop = queueing.must_stop || queue->stop == Stop::HoldAndDrain;
  queueing.is_strict = queue->is_strict;
  if (const kueue::Checker* checker = dispatcher_of(*queue)) {
    const std::vector<std::string>* workers = worker_lists_.find(checker->config);
    queueing.workers = workers == nullptr ? std::vector<std::string>{} : *workers;
  }
  if (!queue->namespaces.takes(applicant.namespace_labels)) {
    hold(fmt::format("ClusterQueue {} does not take namespace {}; {}", local->cluster_queue,
                     applicant.name_space,
                     queue->namespaces.takes_nothing ? "give it a namespaceSelector, where {} takes all"
                                                     : "label the namespace as its namespaceSelector asks"));
  }
  hold(choose(local->cluster_queue, *queue, applicant.needs, queueing.choices));
  return queueing;
}

std::string Kueue::choose(const std::string& name, const ClusterQueue& queue, const Needs& needs,
                          std::vector<Choice>& choices) {
  std::vector<std::vector<Flavor>> mixtures(1);
  std::string obstacle;
  for (const ResourceGroup& group : queue.groups) {
    if (std::ranges::none_of(group.resources,
                             [&](const std::string& resource) { return needs.contains(resource); }))
      continue;
    std::vector<std::vector<Flavor>> longer;
    for (const std::vector<Flavor>& mixture : mixtures) {
      for (const Quota& quota : group.quotas) {
        const Flavor* flavor = flavors_.find(quota.flavor);
        if (flavor == nullptr || longer.size() == kMostChoices || !can_share_a_node(mixture, *flavor))
          continue;
        const auto check = std::ranges::find_if(
            queue.checks, [&](const auto& one) { return contains(one.flavors, quota.flavor); });
        if (check != queue.checks.end()) {
          obstacle = unchecked(name, check->name);
          continue;
        }
        Flavor& added = longer.emplace_back(mixture).emplace_back(*flavor);
        added.name = quota.flavor;
        added.resources = group.resources;
      }
    }
    mixtures = std::move(longer);
  }
  if (mixtures.empty()) {
    return !obstacle.empty() ? obstacle
                             : fmt::format(
                                   "the flavors of ClusterQueue {} that it needs have nodeLabels that no one "
                                   "node can have; correct them",
                                   name);
  }
  for (std::vector<Flavor>& mixture : mixtures) {
    if (!mixture.empty()) choices.push_back({partition_for(mixture), std::move(mixture)});
  }
  for (const auto& need : needs) {
    const auto covers = [&](const ResourceGroup& group) { return contains(group.resources, need.first); };
    if (need.first != kPodCount && std::ranges::none_of(queue.groups, covers))
      return fmt::format(
          "ClusterQueue {} has no quota of {}; add it to the queue's coveredResources, or ask for none", name,
          need.first);
  }
  return {};
}

std::string Kueue::partition_for(const std::vector<Flavor>& flavors) {
  std::string plain;
  Charging wanted;
  for (const Flavor& flavor : flavors) {
    plain += (plain.empty() ? "flavor." : "+") + flavor.name;
    for (const std::string& resource : flavor.resources) wanted.emplace(resource, flavor.name);
  }
  // Two queues may put different resources under the same flavors.
  std::string name = plain;
  for (int number = 2; partitions_.contains(name) && !agree(partitions_[name], wanted); ++number)
    name = fmt::format("{}~{}", plain, number);
  Charging& charging = partitions_[name];
  const std::size_t before = charging.size();
  charging.merge(wanted);
  if (charging.size() != before) ++*revision_;
  return name;
}

void Kueue::keep_only(const std::vector<QueuedJob>& jobs) {
  std::erase_if(partitions_, [&](const auto& partition) {
    const auto is_gone = [&](const auto& charge) { return flavors_.find(charge.second) == nullptr; };
    return std::ranges::any_of(partition.second, is_gone) &&
           std::ranges::count(jobs, partition.first, &QueuedJob::partition) == 0;
  });
}

std::string_view Kueue::parent_of(std::string_view cohort) const {
  const kueue::Cohort* found = cohorts_.find(cohort);
  return found == nullptr ? std::string_view{} : found->parent;
}

std::string_view Kueue::top_of(std::string_view cohort) const {
  while (!parent_of(cohort).empty()) cohort = parent_of(cohort);
  return cohort;
}

void Kueue::extend(Policy& policy) const {
  for (const auto& [name, charging] : partitions_) {
    Partition& partition = policy.partitions.emplace_back(Partition{.name = name});
    for (const auto& [resource, flavor] : charging)
      partition.flavored_resources.push_back(core_name(resource) + kFlavorMark + flavor);
  }
  std::vector<Account> accounts;
  std::map<std::string_view, NeedsByFlavor> totals;
  const auto add_from = [&](std::string_view cohort, const std::vector<ResourceGroup>& groups) {
    for (; !cohort.empty(); cohort = parent_of(cohort)) add_nominal(totals[cohort], groups);
  };
  const auto account_for = [](const auto& spec, const std::string& name, std::string_view cohort) {
    return Account{.name = name,
                   .parent = account_of_cohort(cohort),
                   .weight = spec.weight,
                   .borrow = amounts_of(spec.groups, &Quota::borrow),
                   .lend = amounts_of(spec.groups, &Quota::lend),
                   .owner = Owner::Kubernetes};
  };
  for (const auto& [name, entry] : cohorts_.entries()) {
    if (entry.spec) add_from(name, entry.spec->groups);
  }
  for (const auto& [name, entry] : cluster_queues_.entries()) {
    if (!entry.spec) continue;
    const ClusterQueue& queue = *entry.spec;
    add_from(queue.cohort, queue.groups);
    Account& account = accounts.emplace_back(account_for(queue, std::string{kPrefix} + name, queue.cohort));
    account.guarantee = amounts_of(queue.groups, &Quota::nominal);
    if (queue.cohort.empty()) account.limits.at_once = account.guarantee;
  }
  if (accounts.empty()) return;
  policy.accounts.push_back({.name = std::string{kTopAccount}, .owner = Owner::Kubernetes});
  for (const auto& [name, total] : totals) {
    const kueue::Cohort* defined = cohorts_.find(name);
    const kueue::Cohort cohort = defined == nullptr ? kueue::Cohort{} : *defined;
    Account& account =
        policy.accounts.emplace_back(account_for(cohort, account_of_cohort(name), cohort.parent));
    // A guarantee at the top would put borrowers level with the queues that are short of their own.
    Amounts& sum = cohort.parent.empty() ? account.limits.at_once : account.guarantee;
    for (const auto& [flavor, needs] : total)
      std::ranges::move(to_amounts(needs, flavor), std::back_inserter(sum));
  }
  std::ranges::move(accounts, std::back_inserter(policy.accounts));
}

Displacing Kueue::displacing(Party by, Party victim) const {
  const ClusterQueue* own = cluster_queues_.find(by.account.substr(kPrefix.size()));
  const ClusterQueue* other = cluster_queues_.find(victim.account.substr(kPrefix.size()));
  if (own == nullptr || other == nullptr) return {};
  if (own == other) return {.by_priority = own->displaces_own};
  if (own->cohort.empty() || top_of(own->cohort) != top_of(other->cohort)) return {};
  return {.by_priority = own->borrows_from && victim.priority <= *own->borrows_from,
          .by_guarantee = own->reclaim == kueue::Reclaim::Any ||
                          (own->reclaim == kueue::Reclaim::LowerPriority && victim.priority < by.priority),
          .only_if_borrowed = true};
}

void Kueue::add_status_changes(const std::vector<QueuedJob>& jobs, Instant now, const Division& division,
                               std::vector<Call>& calls) const {
  std::map<std::string, Tally> by_account;
  std::map<std::string, Tally> by_local_queue;
  for (const QueuedJob& job : jobs) {
    if (job.local_queue.empty()) continue;
    const auto charging = partitions_.find(job.partition);
    for (Tally* tally : {&by_account[job.account], &by_local_queue[job.name_space + '/' + job.local_queue]}) {
      ++(job.partition.empty() ? tally->waiting : tally->admitted);
      if (charging == partitions_.end()) continue;
      for (const auto& [resource, flavor] : charging->second)
        add_to(tally->used[flavor], {{resource, count_in(job.needs, resource)}});
    }
  }
  const auto is_served = [&](const Observed& local) {
    return !division.serves || division.serves(local.object.name_space);
  };
  // For each ClusterQueue that LocalQueues name: whether all of those are served.
  std::map<std::string_view, bool> is_own;
  for (const auto& [key, entry] : local_queues_.entries()) {
    if (entry.spec) is_own.try_emplace(entry.spec->cluster_queue, true).first->second &= is_served(entry);
  }
  for (const auto& [name, entry] : cluster_queues_.entries()) {
    if (division.serves && !is_own[name]) continue;
    Json conditions = conditions_with(entry, activity_of_cluster_queue(name), now);
    patch_status(entry,
                 status_of(entry, cluster_queues_.find(name), by_account[std::string{kPrefix} + name],
                           std::move(conditions)),
                 calls);
  }
  for (const auto& [name, entry] : checks_.entries()) {
    const kueue::Checker* checker = find_dispatcher(name);
    if (checker == nullptr || division.serves) continue;
    patch_status(entry,
                 Json::object({{"conditions", conditions_with(entry, activity_of_check(*checker), now)}}),
                 calls);
  }
  for (const auto& [key, entry] : local_queues_.entries()) {
    if (!is_served(entry)) continue;
    const ClusterQueue* queue = entry.spec ? cluster_queues_.find(entry.spec->cluster_queue) : nullptr;
    Json conditions = conditions_with(entry, activity_of_local_queue(key), now);
    patch_status(entry, status_of(entry, queue, by_local_queue[key], std::move(conditions)), calls);
  }
}

}  // namespace gangway::kube
