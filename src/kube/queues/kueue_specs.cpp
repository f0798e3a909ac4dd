#include "kube/queues/kueue_specs.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace gangway::kube::kueue {
namespace {

Quota read_quota(const Field& flavor, const std::vector<std::string>& covered, bool can_share) {
  flavor.knows({"name", "resources"});
  Quota quota{.flavor = flavor["name"].required_text()};
  for (const Field& entry : flavor["resources"].items()) {
    entry.knows({"name", "nominalQuota", "borrowingLimit", "lendingLimit"});
    const std::string resource = entry["name"].required_text();
    if (!contains(covered, resource))
      entry["name"].refuse(fmt::format("'{:.60}' is not among coveredResources", resource), "add it there");
    if (!entry["nominalQuota"]) entry["nominalQuota"].refuse("it is missing", "add it");
    const std::int64_t nominal = entry["nominalQuota"].quantity(resource).value_or(0);
    if (!quota.nominal.emplace(resource, nominal).second)
      entry["name"].refuse(fmt::format("'{:.60}' is listed twice", resource), "keep one of the two");
    for (const auto& [key, limits] :
         {std::pair{"borrowingLimit", &quota.borrow}, {"lendingLimit", &quota.lend}}) {
      const auto limit = entry[key].quantity(resource);
      if (!can_share) entry[key].has_no_effect("there is no cohort above to share with");
      if (can_share && limit) limits->emplace(resource, *limit);
    }
  }
  for (const std::string& resource : covered) {
    if (!quota.nominal.contains(resource))
      flavor["resources"].refuse(fmt::format("the covered resource '{:.60}' has no quota", resource),
                                 "add one");
  }
  return quota;
}

std::vector<ResourceGroup> read_groups(const Field& list, bool can_share) {
  std::vector<ResourceGroup> groups;
  std::set<std::string> resources;
  std::set<std::string> flavors;
  const auto note_once = [](std::set<std::string>& seen, const std::string& name, const Field& field) {
    if (!seen.insert(name).second)
      field.refuse(fmt::format("'{:.60}' is listed twice", name), "keep it in one resource group, once");
  };
  for (const Field& entry : list.items()) {
    entry.knows({"coveredResources", "flavors"});
    ResourceGroup& group = groups.emplace_back(ResourceGroup{.resources = entry["coveredResources"].texts()});
    if (group.resources.empty())
      entry["coveredResources"].refuse("it is empty", "list resources such as cpu");
    for (const std::string& resource : group.resources)
      note_once(resources, resource, entry["coveredResources"]);
    for (const Field& flavor : entry["flavors"].items()) {
      group.quotas.push_back(read_quota(flavor, group.resources, can_share));
      note_once(flavors, group.quotas.back().flavor, flavor["name"]);
    }
    if (group.quotas.empty()) entry["flavors"].refuse("it is empty", "list a ResourceFlavor and its quota");
  }
  return groups;
}

std::uint32_t read_weight(const Field& sharing) {
  sharing.knows({"weight"});
  // CPUs are what is counted in thousandths.
  return static_cast<std::uint32_t>(
      std::min<std::int64_t>(sharing["weight"].quantity("cpu").value_or(kUsualWeight), INT32_MAX));
}

Stop read_stop(const Field& policy) {
  return static_cast<Stop>(policy.one_of({"None", "Hold", "HoldAndDrain"}));
}

Selector read_selector(const Field& field) {
  // A slip here would let every namespace in.
  field.knows({"matchLabels", "matchExpressions"}, Field::Slip::IsFault);
  Selector selector = Selector::of_labels(field["matchLabels"].labels());
  selector.takes_nothing = !field;
  for (const Field& expression : field["matchExpressions"].items()) {
    if (!expression["operator"]) expression["operator"].refuse("it is missing", "add it");
    selector.requirements.push_back({expression["key"].required_text(),
                                     static_cast<Requirement::Test>(expression["operator"].one_of(
                                         {"In", "NotIn", "Exists", "DoesNotExist"})),
                                     expression["values"].texts()});
  }
  return selector;
}

void read_preemption(const Field& field, ClusterQueue& queue) {
  field.knows({"withinClusterQueue", "reclaimWithinCohort", "borrowWithinCohort"});
  const Field within = field["withinClusterQueue"];
  const std::size_t policy = within.one_of({"Never", "LowerPriority", "LowerOrNewerEqualPriority"});
  queue.displaces_own = policy > 0;
  if (policy == 2) within.has_no_effect("not on jobs of equal priority; it acts as LowerPriority");
  queue.reclaim =
      static_cast<Reclaim>(field["reclaimWithinCohort"].one_of({"Never", "LowerPriority", "Any"}));
  const Field borrow = field["borrowWithinCohort"];
  borrow.knows({"policy", "maxPriorityThreshold"});
  const std::int32_t highest = borrow["maxPriorityThreshold"].integer(INT32_MIN).value_or(INT32_MAX);
  if (borrow["policy"].one_of({"Never", "LowerPriority"}) == 0) return;
  if (queue.reclaim == Reclaim::Never) {
    borrow.has_no_effect("reclaimWithinCohort is Never");
  } else {
    queue.borrows_from = highest;
  }
}

void check_fungibility(const Field& field) {
  field.knows({"whenCanBorrow", "whenCanPreempt"});
  if (field["whenCanBorrow"].one_of({"MayStopSearch", "Borrow", "TryNextFlavor"}) == 2)
    field["whenCanBorrow"].has_no_effect("a job takes the first flavor that has room, borrowed or not");
  if (field["whenCanPreempt"].one_of({"TryNextFlavor", "MayStopSearch", "Preempt"}) != 0)
    field["whenCanPreempt"].has_no_effect("a job preempts only when no flavor has room");
}

std::vector<AdmissionCheck> read_checks(const Field& spec) {
  std::vector<AdmissionCheck> checks;
  for (std::string& name : spec["admissionChecks"].texts()) checks.push_back({.name = std::move(name)});
  const Field strategy = spec["admissionChecksStrategy"]["admissionChecks"];
  for (const Field& check : strategy.items())
    checks.push_back({check["name"].required_text(), check["onFlavors"].texts()});
  return checks;
}

}  // namespace

Flavor read_flavor(const Field& spec) {
  spec.knows({"nodeLabels", "nodeTaints", "tolerations"});
  Flavor flavor{.node_labels = spec["nodeLabels"].labels(), .tolerations = Json::list()};
  for (const Field& taint : spec["nodeTaints"].items())
    flavor.node_taints.push_back(
        {taint["key"].required_text(), taint["value"].text(), taint["effect"].required_text()});
  for (const Field& toleration : spec["tolerations"].items()) {
    Json copy = Json::object();
    for (const auto& [key, value] : toleration.members())
      copy.set({key}, key == "tolerationSeconds" ? Json{value.json()} : Json{value.text()});
    flavor.tolerations.append({}, std::move(copy));
  }
  return flavor;
}

ClusterQueue read_cluster_queue(const Field& spec) {
  spec.knows({"cohortName", "cohort", "namespaceSelector", "resourceGroups", "queueingStrategy", "stopPolicy",
              "fairSharing", "admissionChecks", "admissionChecksStrategy", "preemption",
              "flavorFungibility"});
  ClusterQueue queue{.cohort = spec["cohortName"].text()};
  if (queue.cohort.empty()) queue.cohort = spec["cohort"].text();
  if (queue.cohort != spec["cohort"].text()) spec["cohort"].has_no_effect("cohortName names another");
  queue.namespaces = read_selector(spec["namespaceSelector"]);
  queue.groups = read_groups(spec["resourceGroups"], !queue.cohort.empty());
  queue.weight = read_weight(spec["fairSharing"]);
  queue.stop = read_stop(spec["stopPolicy"]);
  queue.is_strict = spec["queueingStrategy"].one_of({"BestEffortFIFO", "StrictFIFO"}) == 1;
  queue.checks = read_checks(spec);
  read_preemption(spec["preemption"], queue);
  check_fungibility(spec["flavorFungibility"]);
  return queue;
}

Cohort read_cohort(const Field& spec) {
  spec.knows({"parentName", "parent", "resourceGroups", "fairSharing"});
  Cohort cohort{.parent = spec[spec["parentName"] ? "parentName" : "parent"].text()};
  cohort.groups = read_groups(spec["resourceGroups"], !cohort.parent.empty());
  cohort.weight = read_weight(spec["fairSharing"]);
  return cohort;
}

LocalQueue read_local_queue(const Field& spec) {
  // A slip here would lift every quota.
  spec.knows({"clusterQueue", "stopPolicy"}, Field::Slip::IsFault);
  return {spec["clusterQueue"].text(), read_stop(spec["stopPolicy"])};
}

Checker read_checker(const Field& spec) {
  Checker checker{.controller = spec["controllerName"].required_text()};
  if (checker.controller == kMultiKueue) checker.config = spec["parameters"]["name"].required_text();
  return checker;
}

std::vector<std::string> read_workers(const Field& spec) {
  spec.knows({"clusters"});
  return spec["clusters"].texts();
}

std::int32_t read_priority(const Field& value) {
  if (!value) value.refuse("it is missing", "add it beside metadata, not under spec");
  return value.integer(INT32_MIN).value_or(0);
}

}  // namespace gangway::kube::kueue
