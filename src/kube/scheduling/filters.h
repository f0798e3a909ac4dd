#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "kube/queues/queues.h"
#include "kube/scheduling/pod.h"
#include "sched/platform.h"

// Which nodes a pod may have: the rules behind Group::filter, and counts of the pods that they are about.
namespace gangway::kube {

using Nodes = std::unordered_map<std::string, KubeNode>;
using Namespaces = std::map<std::string, Labels, std::less<>>;
using CountsByNode = std::unordered_map<std::string, int>;

// Some pods that a rule names.
struct Topic {
  PodMatch match;
  CountsByNode all;
  // Those that are not being deleted.
  CountsByNode staying;
  // By topology key: the pods that may not be near these.
  std::map<std::string, CountsByNode> avoiders;
};

// What Kueue's flavors add in one partition.
struct FlavorTerms {
  Labels node_selector;
  std::vector<Taint> taints;
  std::vector<Toleration> tolerations;
  auto operator<=>(const FlavorTerms&) const = default;
};

struct FilterRules {
  Constraints constraints;
  // One for each of the constraints' neighbour rules.
  std::vector<std::shared_ptr<Topic>> subjects;
  // Those that the pod itself belongs to.
  std::vector<std::shared_ptr<Topic>> topics;
  std::map<std::string, FlavorTerms> flavors;
  auto operator<=>(const FilterRules&) const = default;
};

// Its name. It is known for as long as a copy of this is kept.
using Filter = std::shared_ptr<const std::string>;

class Filters {
 public:
  // Names from a run that `started` earlier are in the store, and must not come to mean something else.
  Filters(const Nodes& nodes, const Namespaces& namespaces, Instant started)
      : nodes_{&nodes}, namespaces_{&namespaces}, started_{started} {}

  // Like pods get the same. `constraints` stand in for the pod's.
  Filter of(const PodSpec& pod, Constraints constraints, const std::vector<Choice>& choices);
  // Those made since the last call. A filter from before them is out of date if its pod belongs to one.
  std::vector<PodMatch> take_new_topics() { return std::exchange(new_topics_, {}); }
  [[nodiscard]] bool belongs(const PodSpec& pod, const PodMatch& match) const;

  // A pod takes room there. It must stay as it is until it is removed.
  void add(const PodFacts& pod, const std::string& node);
  void remove(const PodFacts& pod);
  // After a change in the namespaces' labels.
  void recount();
  // Whether a count that some filter reads has changed since the last call.
  bool take_news() { return std::exchange(has_news_, false); }

  // See sched::Platform.
  [[nodiscard]] std::vector<bool> allowed(const std::string& filter, const std::string& partition,
                                          const std::vector<sched::Host>& hosts) const;
  [[nodiscard]] std::string ruled_out(const std::string& filter, const std::string& partition) const;
  [[nodiscard]] bool minds_neighbours(const std::string& filter) const;
  [[nodiscard]] std::unique_ptr<sched::Trial> trial() const;

 private:
  friend class NeighbourTrial;

  // Null for one of an earlier run.
  [[nodiscard]] const FilterRules* find(const std::string& filter) const;
  std::shared_ptr<Topic> topic_for(const PodMatch& match);
  void count_in(Topic& topic, const PodFacts& pod, const std::string& node, int change);
  void count(const PodFacts& pod, const std::string& node, int change);
  void sweep();

  const Nodes* nodes_;
  const Namespaces* namespaces_;
  Instant started_;
  std::map<FilterRules, Filter> filters_;
  std::unordered_map<std::string, const FilterRules*> by_name_;
  std::uint64_t made_ = 0;
  std::size_t sweep_at_ = 0;
  std::map<PodMatch, std::shared_ptr<Topic>> topics_;
  std::vector<PodMatch> new_topics_;
  std::unordered_map<const PodFacts*, std::string> placed_;
  std::unordered_map<std::string, std::vector<HostPort>> ports_;
  bool has_news_ = false;
};

// Whether a flavor holds for such a pod.
bool draws_on(const Needs& needs, const Flavor& flavor);

}  // namespace gangway::kube
