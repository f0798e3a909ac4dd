#include "kube/scheduling/constraints.h"

#include <algorithm>

#include "base/text.h"
#include "model/member_clusters.h"

namespace gangway::kube {
namespace {

constexpr std::string_view kRequired = "requiredDuringSchedulingIgnoredDuringExecution";
constexpr std::string_view kCordonTaint = "node.kubernetes.io/unschedulable";

tl::unexpected<Error> fail_in(std::string_view field, Error error) {
  error.place = field;
  return fail(std::move(error));
}

Result<NeighbourRule> parse_rule(NeighbourRule::Kind kind, JsonView term, const std::string& name_space,
                                 const Labels& labels) {
  auto pods = Selector::parse(term["labelSelector"]);
  auto namespaces = Selector::parse(term["namespaceSelector"]);
  if (!pods || !namespaces) return fail(pods ? namespaces.error() : pods.error());
  for (const auto& [field, test] : {std::pair{"matchLabelKeys", Requirement::Test::In},
                                    std::pair{"mismatchLabelKeys", Requirement::Test::NotIn}}) {
    for (const std::string& key : term[field].strings()) {
      const Requirement own{key, test, {std::string{label(labels, key)}}};
      // The API server has already added them to a pod, but not to a template.
      if (labels.contains(key) && !contains(pods->requirements, own)) pods->requirements.push_back(own);
    }
  }
  NeighbourRule rule{.kind = kind,
                     .match = {term["namespaces"].strings(), std::move(*namespaces), std::move(*pods)},
                     .topology_key = term["topologyKey"].string(),
                     .max_skew = term["maxSkew"].integer().value_or(1),
                     .min_domains = term["minDomains"].integer().value_or(1),
                     .honours_affinity = term["nodeAffinityPolicy"].text() != "Ignore",
                     .honours_taints = term["nodeTaintsPolicy"].text() == "Honor"};
  if (rule.match.namespaces.empty() && !term["namespaceSelector"]) rule.match.namespaces = {name_space};
  return rule;
}

std::vector<HostPort> host_ports(JsonView spec) {
  std::vector<HostPort> ports;
  for (const bool is_init : {false, true}) {
    for (const JsonView container : spec[is_init ? "initContainers" : "containers"].items()) {
      if (is_init && container["restartPolicy"].text() != "Always") continue;
      for (const JsonView port : container["ports"].items()) {
        const std::int64_t number =
            port[spec["hostNetwork"].is_true() ? "containerPort" : "hostPort"].integer().value_or(0);
        const std::string address = port["hostIP"].string();
        if (number > 0)
          ports.push_back({port["protocol"].string("TCP"), number, address == "0.0.0.0" ? "" : address});
      }
    }
  }
  return ports;
}

}  // namespace

KubeNode KubeNode::parse(JsonView node) {
  KubeNode parsed{.name = node.at("metadata.name").string(),
                  .labels = node.at("metadata.labels").labels(),
                  .taints = Taint::parse_all(node.at("spec.taints")),
                  .allocatable = parse_needs(node.at("status.allocatable")).value_or(Needs{}),
                  .is_cordoned = node.at("spec.unschedulable").is_true()};
  if (parsed.is_cordoned)
    parsed.taints.insert(parsed.taints.begin(), {std::string{kCordonTaint}, "", "NoSchedule"});
  for (const JsonView condition : node.at("status.conditions").items()) {
    if (condition["type"].text() == "Ready") parsed.is_ready = condition["status"].text() == "True";
  }
  return parsed;
}

Result<NodeAffinity> NodeAffinity::parse(JsonView required) {
  NodeAffinity affinity;
  for (const JsonView term : required["nodeSelectorTerms"].items()) {
    auto labels = Selector::of_expressions(term["matchExpressions"]);
    auto fields = Selector::of_expressions(term["matchFields"]);
    if (!labels || !fields) return fail(labels ? fields.error() : labels.error());
    // An empty term matches no node.
    if (!labels->requirements.empty() || !fields->requirements.empty())
      affinity.terms.push_back({std::move(*labels), std::move(*fields)});
  }
  return affinity;
}

NodeAffinity NodeAffinity::only(const std::string& node) {
  return {{{.fields = Selector::of_labels({{"metadata.name", node}})}}};
}

bool NodeAffinity::takes(const KubeNode& node) const {
  const std::string name{name_within_worker(node.name)};
  return std::ranges::any_of(terms, [&](const Term& term) {
    return term.labels.takes(node.labels) &&
           std::ranges::all_of(term.fields.requirements,
                               [&](const Requirement& one) { return one.holds(&name); });
  });
}

bool HostPort::clashes_with(const HostPort& other) const {
  return number == other.number && protocol == other.protocol &&
         (address.empty() || other.address.empty() || address == other.address);
}

Result<Constraints> Constraints::parse(JsonView spec, const std::string& name_space, const Labels& labels) {
  using enum NeighbourRule::Kind;
  Constraints parsed{.node_selector = spec["nodeSelector"].labels(),
                     .tolerations = Toleration::parse_all(spec["tolerations"]),
                     .ports = host_ports(spec)};
  const JsonView affinity = spec["affinity"];
  if (const JsonView required = affinity["nodeAffinity"][kRequired]) {
    auto own = NodeAffinity::parse(required);
    if (!own) return fail_in("spec.affinity.nodeAffinity", own.error());
    parsed.affinities.push_back(std::move(*own));
  }
  for (const auto& [kind, field, terms] :
       {std::tuple{Near, "spec.affinity.podAffinity", affinity["podAffinity"][kRequired]},
        std::tuple{Apart, "spec.affinity.podAntiAffinity", affinity["podAntiAffinity"][kRequired]},
        std::tuple{Spread, "spec.topologySpreadConstraints", spec["topologySpreadConstraints"]}}) {
    for (const JsonView term : terms.items()) {
      if (kind == Spread && term["whenUnsatisfiable"].text() == "ScheduleAnyway") continue;
      auto rule = parse_rule(kind, term, name_space, labels);
      if (!rule) return fail_in(field, rule.error());
      parsed.neighbours.push_back(std::move(*rule));
    }
  }
  return parsed;
}

bool Constraints::may_be_in_cluster_of(const KubeNode& node) const {
  const std::string_view cluster = worker_of_node(node.name);
  return workers.empty() ? cluster.empty() : workers.contains(cluster);
}

bool Constraints::selects(const KubeNode& node) const {
  const auto takes_it = [&](const NodeAffinity& one) { return one.takes(node); };
  return may_be_in_cluster_of(node) && has_labels(node.labels, node_selector) &&
         std::ranges::all_of(affinities, takes_it) &&
         (workers.empty() || std::ranges::all_of(workers.find(worker_of_node(node.name))->second, takes_it));
}

bool has_labels(const Labels& labels, const Labels& wanted) {
  return std::ranges::all_of(wanted, [&](const auto& entry) {
    const auto found = labels.find(entry.first);
    return found != labels.end() && found->second == entry.second;
  });
}

}  // namespace gangway::kube
