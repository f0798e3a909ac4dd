#include "kube/scheduling/volumes.h"

#include <fmt/core.h>

#include "base/text.h"

namespace gangway::kube {
namespace {

std::optional<NodeAffinity> allowed_topologies(JsonView storage_class) {
  NodeAffinity affinity;
  for (const JsonView topology : storage_class["allowedTopologies"].items()) {
    Selector& selector = affinity.terms.emplace_back().labels;
    for (const JsonView one : topology["matchLabelExpressions"].items())
      selector.requirements.push_back({one["key"].string(), Requirement::Test::In, one["values"].strings()});
  }
  return affinity.terms.empty() ? std::nullopt : std::optional{affinity};
}

}  // namespace

void Volumes::set(const Kind& kind, JsonView object, const std::string& cluster) {
  const ObjectRef ref = ObjectRef::of(kind, object, cluster);
  if (&kind == &kClaim) {
    claims_[ref.key()] = {
        .object = ref,
        .storage_class = object.at("spec.storageClassName").string(),
        .volume = object.at("status.phase").text() == "Bound" ? object.at("spec.volumeName").string() : "",
        .selected_node = object.at("metadata.annotations")[kSelectedNodeAnnotation].string(),
        .is_leaving = object.at("metadata.deletionTimestamp").is_text(),
        .is_for_one_pod = contains(object.at("spec.accessModes").strings(), "ReadWriteOncePod")};
  } else if (&kind == &kVolume) {
    const JsonView required = object.at("spec.nodeAffinity.required");
    volumes_[ref.name] =
        required ? std::optional{NodeAffinity::parse(required).value_or(NodeAffinity{})} : std::nullopt;
  } else {
    classes_[ref.name] = {.waits_for_pod = object["volumeBindingMode"].text() == "WaitForFirstConsumer",
                          .makes_volumes = object["provisioner"].text() != "kubernetes.io/no-provisioner",
                          .topologies = allowed_topologies(object)};
  }
}

void Volumes::remove(const ObjectRef& object) {
  if (object.kind == &kClaim) claims_.erase(object.key());
  if (object.kind == &kVolume) volumes_.erase(object.name);
  if (object.kind == &kStorageClass) classes_.erase(object.name);
}

std::string Volumes::constrain(const PodSpec& pod, Constraints& constraints) const {
  for (const std::string& name : pod.claims) {
    const auto found = claims_.find(pod.name_space + '/' + name);
    if (found == claims_.end()) return fmt::format("There is no PersistentVolumeClaim {}.", name);
    const Claim& claim = found->second;
    if (claim.is_leaving) return fmt::format("PersistentVolumeClaim {} is being deleted.", name);
    if (!claim.volume.empty()) {
      const auto volume = volumes_.find(claim.volume);
      if (volume == volumes_.end()) return fmt::format("There is no PersistentVolume {}.", claim.volume);
      if (volume->second) constraints.affinities.push_back(*volume->second);
      continue;
    }
    const auto storage = classes_.find(claim.storage_class);
    if (storage == classes_.end() || !storage->second.waits_for_pod)
      return fmt::format("PersistentVolumeClaim {} is not bound yet.", name);
    if (!storage->second.makes_volumes) {
      return fmt::format(
          "Gangway cannot choose among the volumes of StorageClass {}; name one in spec.volumeName of "
          "PersistentVolumeClaim {}.",
          claim.storage_class, name);
    }
    if (storage->second.topologies) constraints.affinities.push_back(*storage->second.topologies);
    if (!claim.selected_node.empty())
      constraints.affinities.push_back(NodeAffinity::only(claim.selected_node));
  }
  return {};
}

std::vector<const Volumes::Claim*> Volumes::unbound_claims(const PodSpec& pod) const {
  std::vector<const Claim*> unbound;
  for (const std::string& name : pod.claims) {
    const auto found = claims_.find(pod.name_space + '/' + name);
    if (found != claims_.end() && found->second.volume.empty()) unbound.push_back(&found->second);
  }
  return unbound;
}

std::vector<std::string> Volumes::exclusive_claims(const PodSpec& pod) const {
  std::vector<std::string> names = pod.claims;
  std::erase_if(names, [&](const std::string& name) {
    const auto found = claims_.find(pod.name_space + '/' + name);
    return found == claims_.end() || !found->second.is_for_one_pod;
  });
  return names;
}

}  // namespace gangway::kube
