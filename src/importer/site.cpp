#include "importer/site.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/text.h"

namespace gangway::importer {

Names sorted_hosts(Names names) {
  std::ranges::sort(names, host_name_less);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

void add_once(Names& names, const std::string& name) {
  if (!contains(names, name)) names.push_back(name);
}

void set_amount(Amounts& amounts, Amount amount) {
  std::erase_if(amounts, [&](const Amount& other) { return other.resource == amount.resource; });
  amounts.push_back(std::move(amount));
}

void set_nodes(Site& site, const NodeEntries& nodes) {
  Names names;
  for (const auto& [name, entry] : nodes) names.push_back(name);
  std::map<std::string, std::size_t> places;
  for (const std::string& name : sorted_hosts(std::move(names))) {
    const auto& [settings, size] = nodes.at(name);
    std::string kind =
        fmt::format("{} {} {} {} {}", size, join(settings.labels, ","), settings.priority.value_or(0),
                    settings.cpu.has_value(), settings.gpu_model);
    for (const DeviceFiles& devices : settings.devices)
      kind += fmt::format(" {}:{}:{}", devices.kind, devices.model, join(devices.files, ","));
    const auto [place, is_new] = places.emplace(kind, site.policy.nodes.size());
    if (is_new) {
      site.policy.nodes.push_back(settings);
      if (!size.empty()) site.remarks["nodes/" + name] = fmt::format("{} had {}.", site.scheduler, size);
    }
    site.policy.nodes[place->second].names.push_back(name);
  }
}

void add_placement_set(Site& site, PlacementSet set, Setting& source) {
  set.nodes = sorted_hosts(std::move(set.nodes));
  if (set.nodes.empty()) return source.needless("it has no nodes");
  if (site.set_names.contains(set.name))
    return source.unsupported("two sets would have the name " + set.name);
  std::vector<PlacementSet>& sets = site.policy.placement.sets;
  std::map<std::size_t, std::size_t> shared_with;
  for (const std::string& node : set.nodes) {
    for (const std::size_t place : site.sets_of_node[node]) ++shared_with[place];
  }
  for (const auto& [place, shared] : shared_with) {
    const PlacementSet& other = sets[place];
    if (shared == set.nodes.size() && shared == other.nodes.size())
      return source.needless("an earlier set has the same nodes");
    if (shared != std::min(set.nodes.size(), other.nodes.size())) {
      return source.unsupported(
          fmt::format("{} is left out, since it shares only some nodes with {}; placement sets must nest",
                      set.name, other.name));
    }
  }
  source.carry("placement_sets");
  for (const std::string& node : set.nodes) site.sets_of_node[node].push_back(sets.size());
  site.set_names.insert(set.name);
  sets.push_back(std::move(set));
}

void finish_partitions(Site& site, std::vector<Partition> partitions) {
  if (partitions.empty()) return;
  for (Partition& partition : partitions) {
    if (partition.default_time > partition.max_time) partition.default_time.reset();
  }
  const auto chosen =
      std::find_if(partitions.rbegin(), partitions.rend(), [](const auto& p) { return p.is_default; });
  Partition& preferred = chosen == partitions.rend() ? partitions.front() : *chosen;
  if (!preferred.is_default)
    site.remarks["partitions/" + preferred.name] += " There was no default, and Gangway needs one.";
  for (Partition& partition : partitions) partition.is_default = &partition == &preferred;
  site.policy.partitions = std::move(partitions);
}

}  // namespace gangway::importer
