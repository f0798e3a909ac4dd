#pragma once

#include <map>
#include <string>
#include <vector>

#include "kube/objects/amounts.h"
#include "kube/objects/selectors.h"

// What a pod demands of its node and its neighbours.
namespace gangway::kube {

inline constexpr std::string_view kHostLabel = "kubernetes.io/hostname";

struct KubeNode {
  // As the core has it: CLUSTER/NODE in a worker cluster.
  std::string name;
  Labels labels;
  // A cordon is among them.
  std::vector<Taint> taints;
  Needs allocatable;
  bool is_ready = false;
  bool is_cordoned = false;

  static KubeNode parse(JsonView node);
  bool operator==(const KubeNode&) const = default;
};

// A node meets any one of the terms.
struct NodeAffinity {
  struct Term {
    Selector labels;
    // On `metadata.name`.
    Selector fields;
    auto operator<=>(const Term&) const = default;
  };
  std::vector<Term> terms;

  // Of an object with `nodeSelectorTerms`.
  static Result<NodeAffinity> parse(JsonView required);
  static NodeAffinity only(const std::string& node);
  [[nodiscard]] bool takes(const KubeNode& node) const;
  auto operator<=>(const NodeAffinity&) const = default;
};

// The pods that a rule is about.
struct PodMatch {
  std::vector<std::string> namespaces;
  // These as well.
  Selector namespace_labels{.takes_nothing = true};
  Selector labels;
  auto operator<=>(const PodMatch&) const = default;
};

struct NeighbourRule {
  enum class Kind : std::uint8_t { Near, Apart, Spread };
  Kind kind = Kind::Near;
  PodMatch match;
  std::string topology_key;
  // For Spread.
  std::int64_t max_skew = 1;
  std::int64_t min_domains = 1;
  bool honours_affinity = true;
  bool honours_taints = false;
  auto operator<=>(const NeighbourRule&) const = default;
};

struct HostPort {
  std::string protocol;
  std::int64_t number = 0;
  // Empty is every address.
  std::string address;

  [[nodiscard]] bool clashes_with(const HostPort& other) const;
  auto operator<=>(const HostPort&) const = default;
};

struct Constraints {
  Labels node_selector;
  // All hold: the pod's own, and its volumes'.
  std::vector<NodeAffinity> affinities;
  std::vector<Toleration> tolerations;
  std::vector<NeighbourRule> neighbours;
  std::vector<HostPort> ports;
  // The worker clusters that it may go to, each with what its volumes there demand. With none it stays in the
  // managing cluster.
  std::map<std::string, std::vector<NodeAffinity>, std::less<>> workers;

  // An error's place is the field.
  static Result<Constraints> parse(JsonView spec, const std::string& name_space, const Labels& labels);
  [[nodiscard]] bool may_be_in_cluster_of(const KubeNode& node) const;
  // By its clusters, the selector and the affinities.
  [[nodiscard]] bool selects(const KubeNode& node) const;
  auto operator<=>(const Constraints&) const = default;
};

bool has_labels(const Labels& labels, const Labels& wanted);

}  // namespace gangway::kube
