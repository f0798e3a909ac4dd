#include "kube/queues/volcano_queues.h"

#include <fmt/core.h>

#include <algorithm>

#include "kube/queues/status.h"

namespace gangway::kube {
namespace {

using Queue = VolcanoQueues::Queue;

constexpr std::string_view kDefault = "default";
constexpr std::string_view kRoot = "root";

Queue read_queue(const Field& spec) {
  spec.knows({"weight", "capability", "deserved", "guarantee", "reclaimable", "parent", "priority",
              "dequeueStrategy"});
  spec["guarantee"].knows({"resource"});
  Queue queue{.parent = spec["parent"].text(),
              .weight = static_cast<std::uint32_t>(std::max(1, spec["weight"].integer(0).value_or(1))),
              .capability = spec["capability"].amounts(),
              .deserved = spec["deserved"].amounts(),
              .reserved = spec["guarantee"]["resource"].amounts(),
              .is_reclaimable = spec["reclaimable"].flag(true)};
  if (queue.parent == kRoot) queue.parent.clear();
  if (spec["priority"].integer(INT32_MIN).value_or(0) != 0)
    spec["priority"].has_no_effect("queues take turns by weight and deserved");
  if (spec["dequeueStrategy"].one_of({"traverse", "fifo"}) != 0)
    spec["dequeueStrategy"].has_no_effect("later jobs may pass one that waits");
  for (const auto& [resource, most] : queue.capability) {
    if (count_in(queue.reserved, resource) > most)
      spec["guarantee"]["resource"][resource].refuse("it is more than the queue's capability",
                                                     "lower it, or raise that");
  }
  return queue;
}

std::string account_of(std::string_view queue) { return fmt::format("{}{}", VolcanoQueues::kPrefix, queue); }

// The core has one guarantee, of which it lends a part: all but what Volcano reserves.
void set_guarantee(const Queue& queue, Needs guarantee, Account& account) {
  Needs lend;
  for (const auto& [resource, count] : queue.reserved) {
    std::int64_t& most = guarantee[resource];
    most = std::max(most, count);
    if (count > 0) lend[resource] = most - count;
  }
  account.guarantee = to_amounts(guarantee);
  account.lend = to_amounts(lend);
}

struct Tally {
  std::uint32_t pending = 0;
  std::uint32_t inqueue = 0;
  std::uint32_t running = 0;
  Needs allocated;
};

}  // namespace

VolcanoQueues::VolcanoQueues(std::uint64_t& revision)
    : revision_{&revision}, queues_{"spec", read_queue, revision} {}

std::vector<Notice> VolcanoQueues::set(JsonView object) {
  const std::uint64_t before = *revision_;
  std::vector<Notice> notices = queues_.set(kVolcanoQueue, object);
  if (*revision_ != before) {
    note_parents();
    share_by_weight();
  }
  // Volcano keeps this one setting in the status.
  const std::string_view state = object["status"]["state"].text();
  const std::string name = object["metadata"]["name"].string();
  if (state == "Closed" || state == "Closing" ? closed_.insert(name).second : closed_.erase(name) > 0)
    ++*revision_;
  return notices;
}

void VolcanoQueues::remove(const ObjectRef& object) {
  queues_.remove(object);
  closed_.erase(object.name);
  note_parents();
  share_by_weight();
}

void VolcanoQueues::set_capacity(Needs capacity) {
  capacity_ = std::move(capacity);
  share_by_weight();
}

void VolcanoQueues::keep_only(const std::vector<QueuedJob>& jobs) {
  if (askers_.empty()) return;
  std::set<std::string_view> busy;
  for (const QueuedJob& job : jobs) busy.insert(job.account);
  std::size_t gone = 0;
  for (auto& [resource, names] : askers_)
    gone += std::erase_if(names, [&](const std::string& name) { return !busy.contains(account_of(name)); });
  if (gone > 0) share_by_weight();
}

// A site that uses `deserved` or parents runs Volcano's capacity plugin, under which weights divide nothing.
void VolcanoQueues::share_by_weight() {
  const bool goes_by_weight = std::ranges::all_of(queues_.entries(), [](const auto& entry) {
    const auto& spec = entry.second.spec;
    return entry.first == kRoot || !spec || (spec->deserved.empty() && spec->parent.empty());
  });
  const auto weight_of = [&](const std::string& name) {
    const Queue* queue = queues_.find(name);
    return queue == nullptr ? 1 : queue->weight;
  };
  std::map<std::string, Needs, std::less<>> shares;
  for (const auto& [resource, names] : askers_) {
    if (!goes_by_weight || names.size() < 2) continue;
    std::int64_t weights = 0;
    for (const std::string& name : names) weights += weight_of(name);
    for (const std::string& name : names)
      shares[name][resource] =
          static_cast<std::int64_t>(__int128{count_in(capacity_, resource)} * weight_of(name) / weights);
  }
  if (std::exchange(shares_, shares) != shares) ++*revision_;
}

void VolcanoQueues::note_parents() {
  parents_ = {std::string{kRoot}};
  for (const auto& [name, entry] : queues_.entries()) {
    if (entry.spec) parents_.insert(entry.spec->parent);
  }
}

std::vector<std::string_view> VolcanoQueues::line_of(std::string_view name) const {
  std::vector<std::string_view> line{name};
  for (const Queue* queue = queues_.find(name); queue != nullptr && !queue->parent.empty();
       queue = queues_.find(queue->parent))
    line.emplace_back(queue->parent);
  if (name != kRoot && queues_.find(kRoot) != nullptr) line.push_back(kRoot);
  return line;
}

std::string VolcanoQueues::obstacle(std::string_view name) const {
  for (const std::string_view one : line_of(name)) {
    if (queues_.find(one) == nullptr && (one != kDefault || queues_.entries().contains(one))) {
      return "Volcano's " + queues_.why_missing(kVolcanoQueue, one,
                                                one == name ? "create it, or name another queue"
                                                            : "create it, since it is named as a parent");
    }
    if (closed_.contains(one))
      return fmt::format("Volcano's Queue {} is closed; set its status.state to Open, or name another queue",
                         one);
  }
  if (parents_.contains(name))
    return fmt::format("Volcano's Queue {} has queues below it; name one of those", name);
  return {};
}

Queueing VolcanoQueues::place(std::string_view name, const Needs& needs) {
  if (name.empty()) name = kDefault;
  if (name == kDefault && !std::exchange(has_used_default_, true) && queues_.find(name) == nullptr)
    ++*revision_;
  const bool exists = name == kDefault || queues_.find(name) != nullptr;
  bool has_news = false;
  for (const auto& [resource, count] : needs)
    has_news = (exists && resource != kPodCount && askers_[resource].emplace(name).second) || has_news;
  if (has_news) share_by_weight();
  return {.account = exists ? account_of(name) : std::string{}, .obstacle = obstacle(name)};
}

void VolcanoQueues::extend(Policy& policy) const {
  const bool needs_default =
      queues_.find(kDefault) == nullptr && (has_used_default_ || parents_.contains(kDefault));
  const std::string top = queues_.find(kRoot) == nullptr ? "" : account_of(kRoot);
  const auto share_of = [&](std::string_view name) {
    const auto found = shares_.find(name);
    return found == shares_.end() ? Needs{} : found->second;
  };
  if (needs_default)
    policy.accounts.push_back({.name = account_of(kDefault),
                               .parent = top,
                               .guarantee = to_amounts(share_of(kDefault)),
                               .owner = Owner::Kubernetes});
  for (const auto& [name, entry] : queues_.entries()) {
    if (!entry.spec) continue;
    const Queue& queue = *entry.spec;
    Account& account = policy.accounts.emplace_back(
        Account{.name = account_of(name), .weight = queue.weight, .owner = Owner::Kubernetes});
    account.limits.at_once = to_amounts(queue.capability);
    // Volcano makes the root deserve the whole cluster, which would put every queue first.
    if (name == kRoot) continue;
    account.parent =
        queue.parent == kDefault || queues_.find(queue.parent) != nullptr ? account_of(queue.parent) : top;
    set_guarantee(queue, queue.deserved.empty() ? share_of(name) : queue.deserved, account);
  }
}

bool VolcanoQueues::is_reclaimable(std::string_view account) const {
  const Queue* queue = queues_.find(account.substr(kPrefix.size()));
  return queue == nullptr || queue->is_reclaimable;
}

std::string VolcanoQueues::why_not_inqueue(std::string_view name, const Needs& needs) const {
  if (name.empty()) name = kDefault;
  if (std::string found = obstacle(name); !found.empty()) return found;
  for (const std::string_view one : line_of(name)) {
    const Queue* queue = queues_.find(one);
    if (queue == nullptr) continue;
    for (const auto& [resource, most] : queue->capability) {
      const std::int64_t wanted = count_in(needs, resource);
      if (wanted <= most) continue;
      return fmt::format(
          "it needs {} of {}, and the capability of Volcano's Queue {} is {}; ask for less, or raise that",
          quantity_text(resource, wanted), resource, one, quantity_text(resource, most));
    }
  }
  return {};
}

void VolcanoQueues::add_status_changes(const std::vector<QueuedJob>& jobs, std::vector<Call>& calls) const {
  if (queues_.entries().empty()) return;
  std::map<std::string_view, Tally> tallies;
  for (const QueuedJob& job : jobs) {
    if (!job.account.starts_with(kPrefix)) continue;
    const std::string_view name = std::string_view{job.account}.substr(kPrefix.size());
    Tally& tally = tallies[name];
    if (job.partition.empty()) {
      ++(job.is_pending || !obstacle(name).empty() ? tally.pending : tally.inqueue);
      continue;
    }
    ++tally.running;
    for (const std::string_view one : line_of(name)) add_to(tallies[one].allocated, job.needs);
  }
  for (const auto& [name, entry] : queues_.entries()) {
    const Tally& tally = tallies[name];
    Json status =
        Json::object({{"pending", tally.pending}, {"inqueue", tally.inqueue}, {"running", tally.running}});
    // A merge patch keeps the keys that it does not name.
    for (const auto& stale : entry.status["allocated"].members()) status.set({"allocated", stale.first}, "0");
    for (const auto& [resource, count] : tally.allocated)
      status.set({"allocated", resource}, quantity_text(resource, count));
    const std::string_view state = entry.status["state"].text();
    if (state.empty()) status.set({"state"}, "Open");
    if (state == "Closing" && tally.running == 0) status.set({"state"}, "Closed");
    const std::size_t before = calls.size();
    const bool sets_state = static_cast<bool>(status["state"]);
    patch_status(entry, std::move(status), calls);
    // Someone may have closed or opened the queue meanwhile.
    if (sets_state && calls.size() > before && !entry.version.empty())
      calls.back().body.set({"metadata", "resourceVersion"}, entry.version);
  }
}

}  // namespace gangway::kube
