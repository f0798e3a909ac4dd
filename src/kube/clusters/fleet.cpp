#include "kube/clusters/fleet.h"

#include <fmt/core.h>

#include <algorithm>

#include "controller/log.h"
#include "os/clock.h"

namespace gangway::kube {
namespace {

constexpr Duration kLongestGathering = std::chrono::seconds{5};
constexpr Duration kLongestInterval = std::chrono::seconds{2};
constexpr int kLeastTicksInTimeout = 10;

// Whether gangway.yaml leaves the name free for a MultiKueueCluster.
bool is_free(const Policy& policy, const std::string& name) {
  const MemberCluster* listed = find_named(policy.clusters, name);
  return name != policy.cluster_name &&
         (listed == nullptr || (listed->kubeconfig.empty() && !listed->is_managing && listed->nodes.empty()));
}

}  // namespace

Fleet::Fleet(net::Loop& loop, World& world, BatchPods& batch, Client& managing)
    : loop_{loop},
      world_{world},
      batch_{batch},
      objects_{managing, world.options.multikueue_namespace, world.review_soon},
      timer_{loop} {}

std::map<std::string, Source> Fleet::sources() const {
  const Policy& policy = world_.cluster->policy();
  std::map<std::string, Source> all = objects_.sources();
  std::erase_if(all, [&](const auto& entry) { return !is_free(policy, entry.first); });
  for (const MemberCluster& cluster : policy.clusters) {
    if (!cluster.kubeconfig.empty()) all[cluster.name] = {cluster.kubeconfig, cluster.context};
  }
  return all;
}

void Fleet::namespace_changed(JsonView object) {
  const JsonView metadata = object["metadata"];
  if (metadata["name"].text() == kTellingNamespace) identities_.try_emplace(metadata["uid"].string());
}

void Fleet::review() {
  if (!gathers_until_) gathers_until_ = os::monotonic_now() + kLongestGathering;
  const std::map<std::string, Source> wanted = sources();
  for (const auto& [name, source] : wanted)
    links_.try_emplace(name, loop_, world_, batch_, identities_, name).first->second.use(source);
  for (auto link = links_.begin(); link != links_.end();) {
    const bool is_wanted = wanted.contains(link->first);
    if (!is_wanted) link->second.retire();
    if (is_wanted || !link->second.is_done()) {
      ++link;
      continue;
    }
    link->second.close();
    link = links_.erase(link);
  }
  if (!is_gathering()) gathers_until_ = Duration{};
  if ((!links_.empty() || !objects_.is_empty()) && !std::exchange(is_ticking_, true)) tick_later();

  const std::map<std::string, std::string> before = std::exchange(troubles_, troubles());
  if (before == troubles_) return;
  for (const auto& [name, trouble] : troubles_) {
    if (!before.contains(name) || before.at(name) == trouble) continue;
    trouble.empty() ? controller::log_info(fmt::format("cluster {} takes jobs", name))
                    : controller::log_warning(fmt::format("cluster {} {}", name, trouble));
  }
  world_.cluster.apply_policy();
}

bool Fleet::is_gathering() const {
  return os::monotonic_now() < gathers_until_ &&
         std::ranges::any_of(
             links_, [](const auto& entry) { return entry.second.standing() == Standing::Unread; });
}

std::map<std::string, std::string> Fleet::troubles() const {
  std::map<std::string, std::string> all;
  for (const auto& [name, link] : links_) all.emplace(name, link.trouble());
  return all;
}

void Fleet::extend(Policy& policy) const {
  for (const auto& [name, trouble] : troubles_) {
    if (find_named(policy.clusters, name) == nullptr) policy.clusters.push_back({.name = name});
    std::ranges::find(policy.clusters, name, &MemberCluster::name)->trouble = trouble;
  }
}

Duration Fleet::interval() const {
  return std::clamp(world_.cluster->policy().cluster_timeout / kLeastTicksInTimeout, Duration{1},
                    kLongestInterval);
}

void Fleet::tick_later() {
  timer_.after(interval(), [this] { tick(); });
}

void Fleet::tick() {
  bool has_news = gathers_until_ != Duration{};
  for (auto& [name, link] : links_) {
    link.tick(interval(), world_.cluster->policy().cluster_timeout);
    has_news = has_news || link.is_done();
  }
  if (has_news || troubles() != troubles_) world_.review_soon();
  // Kueue has its own word to say while it serves some of the namespaces.
  if (world_.options.namespaces.requirements.empty())
    objects_.report([this](const std::string& name) { return activity_of(name); }, os::now());
  is_ticking_ = !links_.empty() || !objects_.is_empty();
  if (is_ticking_) tick_later();
}

Activity Fleet::activity_of(const std::string& name) const {
  const auto link = links_.find(name);
  if (link == links_.end())
    return {"BadConfig", "gangway.yaml has this name for another cluster; rename one"};
  const std::string trouble = link->second.trouble();
  return trouble.empty() ? Activity{.reason = "Active"} : Activity{"ClientConnectionFailed", "It " + trouble};
}

}  // namespace gangway::kube
