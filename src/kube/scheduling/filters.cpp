#include "kube/scheduling/filters.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/spoken.h"
#include "base/text.h"

namespace gangway::kube {
namespace {

constexpr std::size_t kFirstSweep = 64;
constexpr std::size_t kMostCausesNamed = 4;

void add_count(CountsByNode& counts, const std::string& node, int change) {
  if ((counts[node] += change) == 0) counts.erase(node);
}

// The fixed rules of a filter in one partition.
class NodeTest {
 public:
  NodeTest(const FilterRules& rules, const std::string& partition)
      : constraints_{&rules.constraints}, tolerations_{rules.constraints.tolerations} {
    if (const auto found = rules.flavors.find(partition); found != rules.flavors.end())
      flavor_ = found->second;
    tolerations_.insert(tolerations_.end(), flavor_.tolerations.begin(), flavor_.tolerations.end());
  }

  [[nodiscard]] bool passes(const KubeNode& node) const {
    return constraints_->selects(node) && has_labels(node.labels, flavor_.node_selector) &&
           taint_on(node) == nullptr;
  }

  // For a node that does not pass.
  [[nodiscard]] std::string cause(const KubeNode& node) const {
    if (!has_labels(node.labels, constraints_->node_selector)) return "its nodeSelector";
    if (!constraints_->selects(node)) return "its node affinity or its volumes";
    if (!has_labels(node.labels, flavor_.node_selector)) return "its flavor's nodeLabels";
    return node.is_cordoned && taint_on(node) == node.taints.data() ? "a cordon"
                                                                    : "the taint " + taint_on(node)->key;
  }

 private:
  [[nodiscard]] const Taint* taint_on(const KubeNode& node) const {
    const Taint* own = untolerated(node.taints, tolerations_);
    return own != nullptr ? own : untolerated(flavor_.taints, tolerations_);
  }

  const Constraints* constraints_;
  std::vector<Toleration> tolerations_;
  FlavorTerms flavor_;
};

}  // namespace

bool draws_on(const Needs& needs, const Flavor& flavor) {
  return std::ranges::any_of(flavor.resources,
                             [&](const std::string& resource) { return needs.contains(resource); });
}

bool Filters::belongs(const PodSpec& pod, const PodMatch& match) const {
  if (!match.labels.takes(pod.labels)) return false;
  if (contains(match.namespaces, pod.name_space)) return true;
  const auto found = namespaces_->find(pod.name_space);
  return match.namespace_labels.takes(found == namespaces_->end() ? Labels{} : found->second);
}

Filter Filters::of(const PodSpec& pod, Constraints constraints, const std::vector<Choice>& choices) {
  if (filters_.size() + topics_.size() >= sweep_at_) sweep();
  FilterRules rules{.constraints = std::move(constraints)};
  for (const NeighbourRule& rule : rules.constraints.neighbours)
    rules.subjects.push_back(topic_for(rule.match));
  for (const auto& [match, topic] : topics_) {
    if (belongs(pod, match)) rules.topics.push_back(topic);
  }
  for (const Choice& choice : choices) {
    FlavorTerms& terms = rules.flavors[choice.partition];
    for (const Flavor& flavor : choice.flavors) {
      if (!draws_on(pod.needs, flavor)) continue;
      terms.node_selector.insert(flavor.node_labels.begin(), flavor.node_labels.end());
      terms.taints.insert(terms.taints.end(), flavor.node_taints.begin(), flavor.node_taints.end());
      for (Toleration& one : Toleration::parse_all(flavor.tolerations.view()))
        terms.tolerations.push_back(std::move(one));
    }
  }
  const auto [entry, is_new] = filters_.try_emplace(std::move(rules));
  if (is_new) {
    entry->second = std::make_shared<const std::string>(
        fmt::format("{:x}.{}", started_.time_since_epoch().count(), ++made_));
    by_name_.emplace(*entry->second, &entry->first);
  }
  return entry->second;
}

void Filters::sweep() {
  std::erase_if(filters_, [&](const auto& entry) {
    return entry.second.use_count() == 1 && by_name_.erase(*entry.second) > 0;
  });
  std::erase_if(topics_, [](const auto& entry) {
    return entry.second.use_count() == 1 && entry.second->avoiders.empty();
  });
  sweep_at_ = std::max(kFirstSweep, 2 * (filters_.size() + topics_.size()));
}

std::shared_ptr<Topic> Filters::topic_for(const PodMatch& match) {
  std::shared_ptr<Topic>& topic = topics_[match];
  if (topic) return topic;
  topic = std::make_shared<Topic>(Topic{.match = match});
  for (const auto& [pod, node] : placed_) count_in(*topic, *pod, node, 1);
  new_topics_.push_back(match);
  return topic;
}

void Filters::count_in(Topic& topic, const PodFacts& pod, const std::string& node, int change) {
  if (!belongs(pod.spec, topic.match)) return;
  add_count(topic.all, node, change);
  if (!pod.is_leaving) add_count(topic.staying, node, change);
  has_news_ = true;
}

// The pod is not among those that are placed, so a new topic does not count it twice.
void Filters::count(const PodFacts& pod, const std::string& node, int change) {
  for (const NeighbourRule& rule : pod.spec.constraints.neighbours) {
    if (rule.kind != NeighbourRule::Kind::Apart) continue;
    auto& avoiders = topic_for(rule.match)->avoiders;
    add_count(avoiders[rule.topology_key], node, change);
    if (avoiders[rule.topology_key].empty()) avoiders.erase(rule.topology_key);
    has_news_ = true;
  }
  for (const auto& [match, topic] : topics_) count_in(*topic, pod, node, change);
  for (const HostPort& port : pod.spec.constraints.ports) {
    std::vector<HostPort>& taken = ports_[node];
    if (change > 0) {
      taken.push_back(port);
    } else {
      taken.erase(std::ranges::find(taken, port));
    }
    if (taken.empty()) ports_.erase(node);
    has_news_ = true;
  }
}

void Filters::add(const PodFacts& pod, const std::string& node) {
  count(pod, node, 1);
  placed_.emplace(&pod, node);
}

void Filters::remove(const PodFacts& pod) {
  if (const auto entry = placed_.extract(&pod)) count(pod, entry.mapped(), -1);
}

void Filters::recount() {
  for (const auto& [match, topic] : topics_) {
    if (match.namespace_labels.takes_nothing) continue;
    topic->all = topic->staying = {};
    for (const auto& [pod, node] : placed_) count_in(*topic, *pod, node, 1);
  }
}

const FilterRules* Filters::find(const std::string& filter) const {
  const auto found = by_name_.find(filter);
  return found == by_name_.end() ? nullptr : found->second;
}

std::vector<bool> Filters::allowed(const std::string& filter, const std::string& partition,
                                   const std::vector<sched::Host>& hosts) const {
  std::vector<bool> passing(hosts.size());
  const FilterRules* rules = find(filter);
  if (rules == nullptr) return passing;
  const NodeTest test{*rules, partition};
  for (std::size_t place = 0; place < hosts.size(); ++place) {
    const auto node = nodes_->find(hosts[place].name);
    passing[place] = hosts[place].takes_pods && node != nodes_->end() && test.passes(node->second);
  }
  return passing;
}

std::string Filters::ruled_out(const std::string& filter, const std::string& partition) const {
  const FilterRules* rules = find(filter);
  if (rules == nullptr) return {};
  const NodeTest test{*rules, partition};
  std::map<std::string, std::int64_t> causes;
  std::int64_t within_reach = 0;
  for (const auto& [name, node] : *nodes_) {
    if (!rules->constraints.may_be_in_cluster_of(node)) continue;
    ++within_reach;
    if (!test.passes(node)) ++causes[test.cause(node)];
  }
  std::vector<std::string> parts;
  for (const auto& [cause, count] : causes) {
    if (parts.size() < kMostCausesNamed) parts.push_back(fmt::format("{} by {}", count, cause));
  }
  return parts.empty()
             ? ""
             : fmt::format("Ruled out, of {}: {}", counted(within_reach, "node"), join(parts, ", "));
}

bool Filters::minds_neighbours(const std::string& filter) const {
  const FilterRules* rules = find(filter);
  return rules != nullptr &&
         !(rules->subjects.empty() && rules->topics.empty() && rules->constraints.ports.empty());
}

}  // namespace gangway::kube
