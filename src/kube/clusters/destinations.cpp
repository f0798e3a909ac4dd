#include "kube/clusters/destinations.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/scheduling/requests.h"
#include "model/member_clusters.h"

namespace gangway::kube {
namespace {

std::vector<std::string> wishes_of(const Unit& unit) {
  return parse_cluster_list(annotation_of(unit, kClustersAnnotation));
}

// A sentence; empty if the worker could take it.
std::string objection_of(World& world, Unit& unit, const std::string& name) {
  const auto found = world.workers.find(name);
  if (found == world.workers.end() || found->second.is_retired)
    return "Neither a MultiKueueCluster nor gangway.yaml says how to reach it.";
  const Worker& worker = found->second;
  const ObjectRef& object = unit.queued->ref;
  if (worker.namespaces.empty()) return "It has not answered yet.";
  if (!worker.namespaces.contains(object.name_space))
    return fmt::format("It has no namespace {}.", object.name_space);
  if (!worker.kinds.contains(object.kind))
    return fmt::format("It does not have the kind {}.", object.kind->name);
  if (const auto other = worker.workloads.find({object.kind, object.key()});
      other != worker.workloads.end() && other->second.empty()) {
    world.onlookers.insert(unit.key);
    return fmt::format("It has another {} of this name.", object.kind->name);
  }
  if (const auto& [words, until] = unit.dispatch->refusals[name]; world.now < until) {
    world.wake(unit, until);
    return fmt::format("The last copy failed there: {}.", words);
  }
  for (const PodSpec& pod : unit.queued->templates) {
    Constraints ignored;
    if (std::string lack = worker.volumes.constrain(pod, ignored); !lack.empty()) return lack;
  }
  return {};
}

}  // namespace

std::string find_destinations(World& world, Unit& unit, const Queueing& queueing) {
  if (!unit.is_dispatched()) {
    // A copy's pod that is larger than its template is on a worker already.
    if (!queueing.workers || unit.parent != nullptr) return {};
    if (!unit.queued)
      return "Its queue sends its jobs to worker clusters, where bare pods cannot go; use a Job.";
    return fmt::format(
        "Its queue sends its jobs to worker clusters; make it anew with managedBy: {}, as the webhook would.",
        kMultiKueue);
  }
  std::vector<std::string> names = queueing.workers.value_or(std::vector<std::string>{});
  for (const auto& [name, worker] : world.workers) {
    if (!queueing.workers && !worker.is_retired) names.push_back(name);
  }
  Dispatch& dispatch = *unit.dispatch;
  dispatch.destinations.clear();
  dispatch.ruled_out.clear();
  const std::vector<std::string> wishes = wishes_of(unit);
  for (const std::string& name : names) {
    const std::string objection = allows_cluster(wishes, name)
                                      ? objection_of(world, unit, name)
                                      : fmt::format("The annotation {} leaves it out.", kClustersAnnotation);
    if (objection.empty()) {
      dispatch.destinations.push_back(name);
    } else {
      dispatch.ruled_out += fmt::format(" Not cluster {}: {}", name, objection);
    }
  }
  if (!dispatch.destinations.empty()) return {};
  if (const auto known = chosen_clusters(wishes, cluster_names(world.cluster->policy())); !known)
    return fmt::format("The annotation {}: {}.", kClustersAnnotation, known.error().text());
  return names.empty()
             ? "It is to run on a worker cluster, and there is none; add one, or make it without managedBy."
             : "No worker cluster can take it." + dispatch.ruled_out;
}

std::string confine_to_destinations(const World& world, const Unit& unit, const PodSpec& pod,
                                    Constraints& constraints) {
  for (const std::string& name : unit.dispatch->destinations) {
    Constraints there;
    if (world.workers.contains(name) && world.volumes_of(name).constrain(pod, there).empty())
      constraints.workers.emplace(name, std::move(there.affinities));
  }
  return constraints.workers.empty() ? "No worker cluster can take it." : "";
}

void name_clusters(const World& world, const Unit& unit, Group& first, std::string& obstacle) {
  const Policy& policy = world.cluster->policy();
  for (const std::string& name : split_list(annotation_of(unit, kDataAnnotation)))
    first.preference += fmt::format("{}{}{}", first.preference.empty() ? "" : "&", kDataLabel, trim(name));
  const std::vector<std::string> wishes = wishes_of(unit);
  if (policy.clusters.empty() && wishes.empty()) return;
  if (const auto known = chosen_clusters(wishes, cluster_names(policy)); !known && obstacle.empty())
    obstacle = fmt::format("The annotation {}: {}.", kClustersAnnotation, known.error().text());
  if (unit.is_dispatched()) {
    first.clusters = unit.dispatch->destinations;
    return;
  }
  const PodSpec* lead = lead_of(unit);
  first.clusters = {lead != nullptr && !lead->cluster.empty() ? lead->cluster : managing_cluster(policy)};
  if (!allows_cluster(wishes, first.clusters.front()) && obstacle.empty()) {
    obstacle = fmt::format(
        "The annotation {} leaves out {}, where it was made, and only a workload with managedBy: {} can go "
        "elsewhere.",
        kClustersAnnotation, first.clusters.front(), kMultiKueue);
  }
}

}  // namespace gangway::kube
