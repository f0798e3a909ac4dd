#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kube/scheduling/pod.h"

namespace gangway::kube {

inline constexpr std::string_view kSelectedNodeAnnotation = "volume.kubernetes.io/selected-node";

// Claims, volumes and storage classes, as far as they decide where and when a pod may be bound.
class Volumes {
 public:
  struct Claim {
    ObjectRef object;
    std::string storage_class;
    // Empty until it is Bound.
    std::string volume;
    std::string selected_node;
    bool is_leaving = false;
    bool is_for_one_pod = false;
  };

  void set(const Kind& kind, JsonView object, const std::string& cluster = {});
  void remove(const ObjectRef& object);

  // Adds what its volumes demand of a node. Returns a sentence if it must wait for one, and else nothing.
  std::string constrain(const PodSpec& pod, Constraints& constraints) const;
  // Those whose volumes are made only once a node has been chosen.
  [[nodiscard]] std::vector<const Claim*> unbound_claims(const PodSpec& pod) const;
  // The names of its claims that are ReadWriteOncePod.
  [[nodiscard]] std::vector<std::string> exclusive_claims(const PodSpec& pod) const;

 private:
  struct StorageClass {
    bool waits_for_pod = false;
    bool makes_volumes = true;
    std::optional<NodeAffinity> topologies;
  };

  std::map<std::string, Claim> claims_;
  std::map<std::string, std::optional<NodeAffinity>> volumes_;
  std::map<std::string, StorageClass> classes_;
};

}  // namespace gangway::kube
