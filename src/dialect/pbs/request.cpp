#include "dialect/pbs/request.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/spelling.h"
#include "base/text.h"

namespace gangway::pbs {
namespace {

using Arrangement = Place::Arrangement;

constexpr Duration kDefaultMaxWalltime = std::chrono::days{5 * 365};

// What a site has defined by giving its nodes devices and labels.
struct Site {
  std::set<std::string, std::less<>> devices;
  std::set<std::string, std::less<>> labels;
  // Of the labels NAME=VALUE.
  std::set<std::string, std::less<>> names;
  std::vector<PoolCount> pools;

  explicit Site(const ClusterView& cluster) : pools{cluster.policy.pools} {
    for (const NodeView& node : cluster.nodes) {
      for (const DeviceCount& device : node.node.spec.capacity.devices) devices.insert(device.kind);
      labels.insert(node.labels.begin(), node.labels.end());
    }
    for (const std::string& label : labels) {
      if (contains(label, '=')) names.insert(label.substr(0, label.find('=')));
    }
  }
};

tl::unexpected<Refusal> refuse_unknown(std::string_view name, const Site& site) {
  std::vector<std::string_view> known;
  for (const BuiltIn& resource : built_in_resources()) known.push_back(resource.name);
  for (const auto* words : {&site.devices, &site.labels, &site.names})
    known.insert(known.end(), words->begin(), words->end());
  const auto meant = nearest_word(name, known);
  return refuse(Status::UnknownResource, fmt::format("Unknown resource: {}", name),
                meant ? fmt::format("did you mean {}?", *meant)
                      : "a site's resources are its nodes' labels and devices, and its pools; `pbsnodes -a` "
                        "lists the first two");
}

void require_label(Group& group, std::string_view label) {
  group.constraint += fmt::format("{}{}", group.constraint.empty() ? "" : "&", label);
}

void add_devices(Group& group, std::string_view kind, std::uint32_t count) {
  if (count > 0) group.per_task.devices.push_back({.kind = std::string{kind}, .count = Quantity::of(count)});
}

Checked<> add_site_resource(Group& group, const std::string& name, const std::string& value,
                            const Site& site) {
  const std::string attribute = std::string{kResourcePrefix} + name;
  if (site.devices.contains(name)) {
    const auto count = parse_number<std::uint32_t>(value);
    if (!count) return refuse_value(attribute, value, name + " is a whole number");
    add_devices(group, name, *count);
  } else if (site.labels.contains(name + '=' + value)) {
    require_label(group, name + '=' + value);
  } else if (site.labels.contains(name)) {
    const auto wanted = parse_boolean(value);
    if (!wanted) return refuse_value(attribute, value, name + " is true or false");
    require_label(group, (*wanted ? "" : "!") + name);
  } else if (site.names.contains(name)) {
    return refuse_value(attribute, value,
                        fmt::format("no node has that {}; `pbsnodes -a` lists theirs", name));
  } else {
    return refuse_unknown(name, site);
  }
  return {};
}

Checked<Group> group_of(const Chunk& chunk, const Place& place, const Site& site) {
  Group group{.tasks = {chunk.count, chunk.count},
              .per_task = {.cpus = Quantity::of(chunk.cpus()), .memory = chunk.size_of("mem").bytes},
              .sharing = place.is_exclusive ? Sharing::Exclusive : Sharing::Shared,
              .apart = place.arrangement == Arrangement::Scatter,
              .alike_in = place.group};
  if (place.arrangement == Arrangement::Pack) group.nodes = {1, 1};
  add_devices(group, kGpu, chunk.number_of("ngpus"));
  for (const auto& [name, value] : chunk.resources.entries) {
    if (name == "host" || name == "vnode") {
      group.required_nodes = {value};
      group.nodes = {1, 1};
    } else if (find_built_in(name) == nullptr) {
      if (auto added = add_site_resource(group, name, value, site); !added) return refuse(added.error());
    }
  }
  if (!group.apart) return group;
  if (chunk.count > 1 && !group.required_nodes.empty())
    return refuse_value("Resource_List.place", "scatter", "several chunks cannot be scattered over one host");
  group.nodes = group.tasks;
  return group;
}

// The core places groups one by one, so those that must share a node become one.
Group packed(const std::vector<Group>& groups) {
  Group all{.nodes = {1, 1}, .sharing = groups.front().sharing, .alike_in = groups.front().alike_in};
  for (const Group& group : groups) {
    all.tasks.max = all.tasks.min += group.tasks.min;
    all.per_node += least_size(group, {}).resources;
    if (!group.constraint.empty()) require_label(all, group.constraint);
    for (const std::string& node : group.required_nodes) {
      if (!contains(all.required_nodes, node)) all.required_nodes.push_back(node);
    }
  }
  return all;
}

Checked<> set_times(Request& request, const ResourceList& list) {
  const auto time_of = [&](std::string_view name) { return parse_duration(list.find(name).value_or("")); };
  const auto most = time_of("max_walltime");
  request.min_time = time_of("min_walltime");
  request.time_limit = request.min_time ? most.value_or(kDefaultMaxWalltime) : time_of("walltime");
  if (most && !request.min_time) {
    return refuse(Status::BadValue, R"(Cannot have "max_walltime" without "min_walltime")",
                  "give both, or walltime alone");
  }
  if (request.min_time && request.min_time > request.time_limit) {
    return refuse(Status::BadValue, R"("min_walltime" can not be greater than "max_walltime")");
  }
  if (request.min_time.value_or(request.time_limit.value_or(kUnlimited)) != Duration{}) return {};
  return refuse_value(request.min_time ? "Resource_List.min_walltime" : "Resource_List.walltime", "00:00:00",
                      "that leaves no time to run");
}

// Outside select, a site's resource is a pool, or else is wanted of every chunk's node.
Checked<> add_job_wide(Request& request, const ResourceList& list, const Site& site) {
  for (const auto& [name, value] : list.entries) {
    if (find_built_in(name) != nullptr) continue;
    if (find_named(site.pools, name) != nullptr) {
      const auto count = parse_number<std::uint32_t>(value);
      if (!count)
        return refuse_value(std::string{kResourcePrefix} + name, value, name + " is a whole number");
      if (*count > 0) request.pools.push_back({name, *count});
      continue;
    }
    for (Group& group : request.groups) {
      if (auto added = add_site_resource(group, name, value, site); !added) return added;
    }
  }
  return {};
}

Chunk chunk_with(std::uint32_t count, const Resources& resources, std::uint32_t ranks) {
  Chunk chunk{.count = count};
  chunk.resources.set("ncpus", std::to_string(resources.cpus.whole()));
  if (resources.memory.count != 0) chunk.resources.set("mem", size_text(Size::of(resources.memory)));
  if (const std::int64_t gpus = resources.devices_of(kGpu).whole(); gpus != 0)
    chunk.resources.set("ngpus", std::to_string(gpus));
  if (ranks > 1) chunk.resources.set("mpiprocs", std::to_string(ranks));
  return chunk;
}

// A chunk for each node.
Layout described(const Request& request, const Terms& terms) {
  Layout layout{.place_text = "free"};
  for (const Group& group : request.groups) {
    const LeastSize size = least_size(group, terms.default_memory_per_cpu);
    Resources each = size.resources;
    each.cpus.thousandths /= size.nodes;
    each.memory.count /= size.nodes;
    for (DeviceCount& device : each.devices) device.count.thousandths /= size.nodes;
    layout.chunks.push_back(chunk_with(size.nodes, each, (size.tasks + size.nodes - 1) / size.nodes));
    if (size.nodes > 1) layout.place_text = "scatter";
  }
  if (std::ranges::count(request.groups, Sharing::Exclusive, &Group::sharing) > 0)
    layout.place_text += ":excl";
  layout.select = select_text(layout.chunks);
  return layout;
}

// Empty if it did not come from qsub, or scontrol has changed its size since.
std::optional<Layout> typed_layout(const Job& job) {
  if (job.program->dialect != Dialect::Pbs) return std::nullopt;
  Checked<Layout> layout = layout_of(recorded_resources(job.program->record));
  if (!layout) return std::nullopt;
  std::uint32_t chunks = 0;
  for (const Chunk& chunk : layout->chunks) chunks += chunk.count;
  const std::size_t groups = job.request->groups.size();
  if ((groups != 1 && groups != layout->chunks.size()) ||
      least_size(*job.request, *job.terms).tasks != chunks)
    return std::nullopt;
  return std::move(*layout);
}

}  // namespace

bool names_site_resource(const ResourceList& list, const Layout& layout) {
  const auto has_one = [](const ResourceList& resources) {
    return std::ranges::any_of(resources.entries,
                               [](const auto& entry) { return find_built_in(entry.key) == nullptr; });
  };
  return has_one(list) || !layout.place.group.empty() ||
         std::ranges::any_of(layout.chunks, has_one, &Chunk::resources);
}

Checked<Request> request_of(const ResourceList& list, const Layout& layout, const ClusterView& cluster) {
  const Site site{cluster};
  if (!layout.place.group.empty() && !site.names.contains(layout.place.group))
    return refuse_unknown(layout.place.group, site);
  Request request;
  for (const Chunk& chunk : layout.chunks) {
    auto group = group_of(chunk, layout.place, site);
    if (!group) return refuse(group.error());
    request.groups.push_back(std::move(*group));
  }
  const Checked<> completed =
      add_job_wide(request, list, site).and_then([&] { return set_times(request, list); });
  if (!completed) return refuse(completed.error());
  if (layout.place.arrangement == Arrangement::Pack && request.groups.size() > 1)
    request.groups = {packed(request.groups)};
  return request;
}

std::vector<std::vector<Group>> looser_groups(const std::vector<Group>& groups) {
  std::vector<std::vector<Group>> forms;
  const Group& first = groups.front();
  if (!first.alike_in.empty()) {
    for (Group& group : forms.emplace_back(groups)) group.alike_in.clear();
  }
  if (groups.size() > 1 && first.sharing == Sharing::Exclusive && !first.apart) {
    forms.push_back({packed(groups)});
    forms.back().front().alike_in.clear();
  }
  return forms;
}

Layout layout_of(const Job& job) {
  std::optional<Layout> typed = typed_layout(job);
  return typed ? std::move(*typed) : described(*job.request, *job.terms);
}

std::vector<Share> shares_of(const Job& job) {
  const std::optional<Layout> layout = typed_layout(job);
  std::vector<Share> shares;
  if (!layout) {
    for (const Slot& slot : job.run->slots)
      shares.push_back({slot.node, chunk_with(1, slot.resources, slot.tasks)});
    return shares;
  }
  const bool is_packed = job.request->groups.size() < layout->chunks.size();
  for (std::uint32_t kind = 0; kind < layout->chunks.size(); ++kind) {
    for (const Slot& slot : job.run->slots) {
      if (!is_packed && slot.group != kind) continue;
      Share& share = shares.emplace_back(Share{slot.node, layout->chunks[kind]});
      if (!is_packed) share.chunk.count = slot.tasks;
    }
  }
  return shares;
}

}  // namespace gangway::pbs
