// Vnodes, as hosts with labels and placement sets.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "config/values.h"
#include "dialect/pbs/values.h"
#include "importer/pbs/parts.h"

namespace gangway::importer {
namespace {

using enum Verdict;

constexpr std::string_view kAvailable = "resources_available.";
constexpr auto kRules = std::to_array<Rule>({
    {"pcpus np *.ncpus *.mem *.vmem *.hpmem *.ngpus gpus *.arch *.host *.vnode Mom Port ntype", NotNeeded,
     "nodes report their own size and name; `gangway join --cpus --mem --gpus` offers less"},
    {"resources_assigned.* jobs resv last_* pbs_version license* in_multivnode_host topology_info status "
     "server_instance_id current_* mom_*_port power_state",
     NotNeeded, "it is PBS's own view of the node"},
    {"comment note", NotNeeded, "give it again with `scontrol update` once the node has joined"},
    {"state", NotNeeded, "a node takes jobs once it has joined"},
    {"resv_enable", Unsupported, "any node may be reserved", "true"},
    {"max_running max_user_run max_group_run no_multinode_jobs", Unsupported,
     "limits are on partitions, not on nodes"},
    {"provision_enable power* *.aoe *.eoe", Unsupported,
     "Gangway does not provision nodes or manage their power"},
    {"partition", Unsupported, "there is one scheduler"},
});

struct Host {
  NodeSettings settings;
  std::uint64_t cpus = 0;
  std::uint64_t memory = 0;
  std::uint64_t gpus = 0;
  std::int64_t vnodes = 0;
};

// "n1[0]" is a part of n1, and a node is called by its host's short name.
std::string host_of(const Record& vnode) {
  std::string name = vnode.value("resources_available.host");
  if (name.empty()) name = vnode.name.substr(0, vnode.name.find('['));
  const bool is_address = name.find_first_not_of("0123456789.") == std::string::npos;
  return is_address ? name : name.substr(0, name.find('.'));
}

void add_label(Host& host, Setting& source, const std::string& label) {
  if (config::parse_labels(label) != Names{label})
    return source.unsupported("a label cannot have blanks or & | ( ) [ ] * !");
  add_once(host.settings.labels, label);
  source.carry("nodes[].labels");
}

void read_resource(const PbsSite& pbs, Host& host, Setting& setting) {
  const std::string name = setting.key.substr(kAvailable.size());
  const auto declared = pbs.resource_types.find(name);
  const std::string type = declared != pbs.resource_types.end() ? declared->second
                           : setting.is("true false")           ? "boolean"
                           : pbs::parse_size(setting.value)     ? "long"
                                                                : "string";
  if (type == "boolean") {
    const auto is_on = setting.read(parse_pbs_boolean);
    is_on == true ? add_label(host, setting, name) : setting.needless("a node without the label lacks it");
  } else if (type.starts_with("string")) {
    setting.needless("it is empty");
    for (const std::string& value : trimmed_list(setting.value)) add_label(host, setting, name + '=' + value);
  } else if (setting.is("0 0kb 0b")) {
    setting.needless("it has none");
  } else {
    setting.unsupported("a node counts only CPUs, memory and devices; list this one's files under devices");
  }
}

void read_vnode(PbsSite& pbs, Record& vnode, const std::string& name, Host& host) {
  vnode.head->carry("nodes[].names", ++host.vnodes > 1 ? "the vnodes of a host are one node" : "");
  const auto count = [&](std::string_view keys) -> std::uint64_t {
    Setting* setting = vnode.find(keys);
    // One vnode may point to another's.
    return setting == nullptr || setting->value.starts_with('@')
               ? 0
               : setting->read(parse_whole_number).value_or(0);
  };
  host.cpus += count("resources_available.ncpus np");
  host.gpus += count("resources_available.ngpus gpus");
  host.memory +=
      pbs::parse_size(vnode.value("resources_available.mem")).value_or(pbs::Size{}).bytes.count >> 20U;
  if (pbs.uses_node_priority)
    vnode.carry("Priority", config::parse_rank, host.settings.priority, "nodes[].priority");
  if (Setting* idle = vnode.take("Priority")) idle->needless("PBS did not use it, by its node_sort_key");
  if (Setting* queue = vnode.take("queue")) {
    pbs.kept_for[queue->value].push_back(name);
    queue->carry("partitions[].nodes");
  }
  if (Setting* sharing = vnode.take("sharing")) {
    if (sharing->is("*_excl *_exclhost")) pbs.exclusive_hosts.insert(name);
    sharing->is("ignore_excl")
        ? sharing->unsupported("a job may ask for any node to itself")
        : sharing->carry("partitions[].sharing", "a queue is exclusive if all its nodes are");
  }
  if (vnode.has("state", "*offline* *maintenance*"))
    vnode.take("state")->unsupported("drain the node once it has joined");
  if (Setting* properties = vnode.take("properties")) {
    for (const std::string& label : trimmed_list(properties->value)) add_label(host, *properties, label);
  }
  std::erase_if(vnode.settings, [&](Setting* setting) {
    const auto has_rule = [&](const Rule& rule) { return matches(setting->key, rule.keys); };
    const bool is_own = setting->key.starts_with(kAvailable) && std::ranges::none_of(kRules, has_rule);
    if (is_own) read_resource(pbs, host, *setting);
    return is_own;
  });
  vnode.judge_rest(kRules);
}

void import_sets(PbsSite& pbs) {
  bool is_on = false;
  pbs.server.carry("node_group_enable", parse_pbs_boolean, is_on, "placement_sets");
  std::vector<Setting*> keys = pbs.server.take_all("node_group_key");
  for (Record& queue : pbs.queues) {
    if (Setting* own = queue.take("node_group_key")) keys.push_back(own);
  }
  for (Setting* key : keys) {
    key->needless(is_on ? "no node has these resources" : "node_group_enable was off");
    for (const std::string& resource : is_on ? trimmed_list(key->value) : Names{}) {
      for (const auto& [label, nodes] : pbs.labelled) {
        if (!label.starts_with(resource + '=')) continue;
        std::string name = label;
        std::ranges::replace_if(name, [](char c) { return !parse_name(std::string{'a', c}); }, '-');
        if (!pbs.site.set_names.contains(name)) add_placement_set(pbs.site, {name, nodes}, *key);
        if (!key->subject.empty())
          key->carry("placement_sets", "the sets hold for the jobs of all partitions");
      }
    }
  }
  Placement& placement = pbs.site.policy.placement;
  bool never_spans = false;
  Setting* strict = pbs.server.take("do_not_span_psets");
  if (strict != nullptr) never_spans = strict->read(parse_pbs_boolean).value_or(false);
  if (placement.sets.empty()) {
    for (Setting* idle : pbs.server.take_all("only_explicit_psets"))
      idle->needless("there are no placement sets");
    if (strict != nullptr) strict->needless("there are no placement sets");
    return;
  }
  placement.when_sets_are_full = never_spans ? WhenSetsAreFull::NeverSpan : WhenSetsAreFull::Wait;
  if (strict != nullptr) strict->carry("when_sets_are_full");
}

}  // namespace

void import_pbs_nodes(PbsSite& pbs) {
  std::map<std::string, Host> hosts;
  for (Record& vnode : pbs.vnodes) {
    const Result<std::string> name = parse_name(host_of(vnode));
    name ? read_vnode(pbs, vnode, *name, hosts[*name]) : vnode.judge_all(Unsupported, name.error().text());
  }
  NodeEntries nodes;
  for (auto& [name, host] : hosts) {
    pbs.hosts.push_back(name);
    for (const std::string& label : host.settings.labels) pbs.labelled[label].push_back(name);
    if (host.settings.priority == 0) host.settings.priority.reset();
    // Like hosts differ by a few pages.
    nodes[name] = {std::move(host.settings),
                   fmt::format("ncpus={} mem={}gb{}", host.cpus, host.memory / 1024,
                               host.gpus == 0 ? "" : fmt::format(" ngpus={}", host.gpus))};
  }
  set_nodes(pbs.site, nodes);
  import_sets(pbs);
}

}  // namespace gangway::importer
