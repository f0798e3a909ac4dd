// Pod affinity, anti-affinity, spread and host ports, as one placement sees them.

#include <algorithm>
#include <deque>
#include <set>

#include "base/text.h"
#include "kube/scheduling/filters.h"
#include "model/member_clusters.h"

namespace gangway::kube {

class NeighbourTrial final : public sched::Trial {
 public:
  explicit NeighbourTrial(const Filters& filters) : filters_{filters} {}

  const char* objection(const std::string& filter, const std::string& name) override {
    const FilterRules* rules = filters_.find(filter);
    const auto found = filters_.nodes_->find(name);
    if (rules == nullptr || found == filters_.nodes_->end()) return "they have just changed";
    const KubeNode& node = found->second;
    cluster_ = worker_of_node(node.name);
    if (has_port_clash(*rules, node)) return "a host port that it needs is taken";
    if (is_avoided(*rules, node)) return "another pod's anti-affinity keeps it away";
    if (!is_near_enough(*rules, node)) return "the pods that its affinity names are not there";
    for (std::size_t index = 0; index < rules->subjects.size(); ++index) {
      const NeighbourRule& rule = rules->constraints.neighbours[index];
      if (rule.kind == Kind::Apart &&
          tally({rules->subjects[index].get(), Whom::Members, rule.topology_key}).at(node) > 0)
        return "a pod that its anti-affinity names is there";
      if (rule.kind == Kind::Spread && !spreads_evenly(*rules, index, node))
        return "it would be spread too unevenly";
    }
    return nullptr;
  }

  void add(const std::string& filter, const std::string& name) override {
    const Added& added = added_.emplace_back(filters_.find(filter), &filters_.nodes_->at(name));
    for (const HostPort& port : added.rules->constraints.ports) ports_.emplace(name, port);
    for (std::size_t index = 0; index < added.rules->subjects.size(); ++index) {
      const NeighbourRule& rule = added.rules->constraints.neighbours[index];
      if (rule.kind == Kind::Apart) avoided_.emplace(added.rules->subjects[index].get(), rule.topology_key);
    }
    for (auto& [question, known] : tallies_) note(question, known, added);
  }

 private:
  using Kind = NeighbourRule::Kind;
  enum class Whom : std::uint8_t { Members, Avoiders, Spread };

  struct Added {
    const FilterRules* rules;
    const KubeNode* node;
  };

  struct Question {
    const Topic* topic = nullptr;
    Whom whom = Whom::Members;
    std::string_view topology_key;
    // For Spread, where only some nodes count.
    const FilterRules* rules = nullptr;
    const NeighbourRule* rule = nullptr;
    // Two clusters share no domain, whatever their nodes' labels say.
    std::string_view cluster;
    auto operator<=>(const Question&) const = default;
  };

  // Pods in each domain.
  struct Tally {
    std::string_view topology_key;
    std::unordered_map<std::string_view, int> domains;
    std::optional<int> least;

    [[nodiscard]] int at(const KubeNode& node) const {
      const auto domain = node.labels.find(topology_key);
      const auto found = domain == node.labels.end() ? domains.end() : domains.find(domain->second);
      return found == domains.end() ? 0 : found->second;
    }
  };

  static bool is_member(const FilterRules& rules, const Topic* topic) {
    return std::ranges::count(rules.topics, topic, &std::shared_ptr<Topic>::get) > 0;
  }

  static bool counts_for_spread(const Question& question, const KubeNode& node) {
    const Constraints& constraints = question.rules->constraints;
    const auto has_key = [&](const NeighbourRule& rule) {
      return rule.kind != Kind::Spread || node.labels.contains(rule.topology_key);
    };
    return std::ranges::all_of(constraints.neighbours, has_key) &&
           (!question.rule->honours_affinity || constraints.selects(node)) &&
           (!question.rule->honours_taints || untolerated(node.taints, constraints.tolerations) == nullptr);
  }

  static void count(const Question& question, Tally& tally, const KubeNode& node, int pods) {
    if (worker_of_node(node.name) != question.cluster) return;
    const auto domain = node.labels.find(question.topology_key);
    if (domain == node.labels.end() || (question.whom == Whom::Spread && !counts_for_spread(question, node)))
      return;
    tally.domains[domain->second] += pods;
    tally.least.reset();
  }

  static void note(const Question& question, Tally& tally, const Added& added) {
    bool matters = question.whom != Whom::Avoiders && is_member(*added.rules, question.topic);
    for (std::size_t index = 0; question.whom == Whom::Avoiders && index < added.rules->subjects.size();
         ++index) {
      const NeighbourRule& rule = added.rules->constraints.neighbours[index];
      matters = matters || (rule.kind == Kind::Apart && rule.topology_key == question.topology_key &&
                            added.rules->subjects[index].get() == question.topic);
    }
    if (matters) count(question, tally, *added.node, 1);
  }

  Tally& tally(Question question) {
    question.cluster = cluster_;
    const auto [entry, is_new] = tallies_.try_emplace(question, Tally{question.topology_key});
    Tally& made = entry->second;
    if (!is_new) return made;
    const Topic& topic = *question.topic;
    const auto count_all = [&](const CountsByNode& counts) {
      for (const auto& [name, pods] : counts) {
        if (const auto node = filters_.nodes_->find(name); node != filters_.nodes_->end())
          count(question, made, node->second, pods);
      }
    };
    if (question.whom == Whom::Spread) {
      for (const auto& [name, node] : *filters_.nodes_) count(question, made, node, 0);
      count_all(topic.staying);
    } else if (question.whom == Whom::Members) {
      count_all(topic.all);
    } else if (const auto found = topic.avoiders.find(std::string{question.topology_key});
               found != topic.avoiders.end()) {
      count_all(found->second);
    }
    for (const Added& added : added_) note(question, made, added);
    return made;
  }

  [[nodiscard]] bool has_port_clash(const FilterRules& rules, const KubeNode& node) const {
    return std::ranges::any_of(rules.constraints.ports, [&](const HostPort& port) {
      const auto clashes = [&](const HostPort& other) { return port.clashes_with(other); };
      const auto taken = filters_.ports_.find(node.name);
      const auto [first, end] = ports_.equal_range(node.name);
      return (taken != filters_.ports_.end() && std::ranges::any_of(taken->second, clashes)) ||
             std::any_of(first, end, [&](const auto& entry) { return clashes(entry.second); });
    });
  }

  bool is_avoided(const FilterRules& rules, const KubeNode& node) {
    for (const std::shared_ptr<Topic>& topic : rules.topics) {
      for (const auto& [key, counts] : topic->avoiders) avoided_.emplace(topic.get(), key);
    }
    return std::ranges::any_of(avoided_, [&](const auto& entry) {
      return is_member(rules, entry.first) && tally({entry.first, Whom::Avoiders, entry.second}).at(node) > 0;
    });
  }

  bool is_near_enough(const FilterRules& rules, const KubeNode& node) {
    bool is_near = true;
    // The first of some pods that want to be together has nobody to be near.
    bool is_first = true;
    for (std::size_t index = 0; index < rules.subjects.size(); ++index) {
      const NeighbourRule& rule = rules.constraints.neighbours[index];
      if (rule.kind != Kind::Near) continue;
      if (!node.labels.contains(rule.topology_key)) return false;
      const Tally& near = tally({rules.subjects[index].get(), Whom::Members, rule.topology_key});
      is_near = is_near && near.at(node) > 0;
      is_first = is_first && near.domains.empty() && is_member(rules, rules.subjects[index].get());
    }
    return is_near || is_first;
  }

  bool spreads_evenly(const FilterRules& rules, std::size_t index, const KubeNode& node) {
    const NeighbourRule& rule = rules.constraints.neighbours[index];
    if (!node.labels.contains(rule.topology_key)) return false;
    const Topic* topic = rules.subjects[index].get();
    Tally& spread = tally({topic, Whom::Spread, rule.topology_key, &rules, &rule});
    if (!spread.least) {
      const auto pods = [](const auto& domain) { return domain.second; };
      const bool has_too_few = spread.domains.empty() || std::ssize(spread.domains) < rule.min_domains;
      spread.least = has_too_few ? 0 : std::ranges::min_element(spread.domains, {}, pods)->second;
    }
    return spread.at(node) + (is_member(rules, topic) ? 1 : 0) - *spread.least <= rule.max_skew;
  }

  const Filters& filters_;
  // Of the node in question.
  std::string_view cluster_;
  std::deque<Added> added_;
  std::multimap<std::string, HostPort> ports_;
  std::set<std::pair<const Topic*, std::string_view>> avoided_;
  std::map<Question, Tally> tallies_;
};

std::unique_ptr<sched::Trial> Filters::trial() const { return std::make_unique<NeighbourTrial>(*this); }

}  // namespace gangway::kube
