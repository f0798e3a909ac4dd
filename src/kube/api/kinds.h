#pragma once

#include <array>
#include <string>
#include <string_view>

#include "kube/api/json.h"

namespace gangway::kube {

// A type of object. Kinds are constants, and are told apart by address.
struct Kind {
  // Empty for the core group.
  std::string_view group;
  // The first that the server has is used.
  std::array<std::string_view, 2> versions;
  std::string_view name;
  std::string_view plural;
};

inline constexpr Kind kPod{"", {"v1"}, "Pod", "pods"};
inline constexpr Kind kPodTemplate{"", {"v1"}, "PodTemplate", "podtemplates"};
inline constexpr Kind kNode{"", {"v1"}, "Node", "nodes"};
inline constexpr Kind kNamespace{"", {"v1"}, "Namespace", "namespaces"};
inline constexpr Kind kEvent{"", {"v1"}, "Event", "events"};
inline constexpr Kind kConfigMap{"", {"v1"}, "ConfigMap", "configmaps"};
inline constexpr Kind kSecret{"", {"v1"}, "Secret", "secrets"};
inline constexpr Kind kService{"", {"v1"}, "Service", "services"};
inline constexpr Kind kClaim{"", {"v1"}, "PersistentVolumeClaim", "persistentvolumeclaims"};
inline constexpr Kind kVolume{"", {"v1"}, "PersistentVolume", "persistentvolumes"};
inline constexpr Kind kStorageClass{"storage.k8s.io", {"v1"}, "StorageClass", "storageclasses"};
inline constexpr Kind kPodPriorityClass{"scheduling.k8s.io", {"v1"}, "PriorityClass", "priorityclasses"};
inline constexpr Kind kDisruptionBudget{"policy", {"v1"}, "PodDisruptionBudget", "poddisruptionbudgets"};
inline constexpr Kind kPluginsPodGroup{"scheduling.x-k8s.io", {"v1alpha1"}, "PodGroup", "podgroups"};
inline constexpr Kind kVolcanoPodGroup{"scheduling.volcano.sh", {"v1beta1"}, "PodGroup", "podgroups"};
inline constexpr Kind kVolcanoJob{"batch.volcano.sh", {"v1alpha1"}, "Job", "jobs"};

// One object, without its content.
struct ObjectRef {
  const Kind* kind = nullptr;
  // Empty for an object of the whole cluster.
  std::string name_space;
  // Empty means the collection.
  std::string name;
  std::string uid;
  // The worker cluster that has it; empty for the managing one.
  std::string cluster;

  static ObjectRef of(const Kind& kind, JsonView object, std::string cluster = {}) {
    const JsonView metadata = object["metadata"];
    return {&kind, metadata["namespace"].string(), metadata["name"].string(), metadata["uid"].string(),
            std::move(cluster)};
  }
  // Unique within its kind.
  [[nodiscard]] std::string key() const { return name_space.empty() ? name : name_space + '/' + name; }
};

enum class Verb : std::uint8_t { Get, Create, Delete, MergePatch, JsonPatch, StrategicPatch };

// One request to the API server.
struct Call {
  Verb verb = Verb::Get;
  ObjectRef object;
  // Such as "status" or "binding". Create without one goes to the object's collection.
  std::string_view part;
  Json body;
};

// What `kubectl describe` shows of an object.
struct Notice {
  ObjectRef about;
  // One word, such as "FailedScheduling", "InvalidField" or "FieldWithoutEffect".
  std::string reason;
  std::string message;
  bool is_warning = true;
};

}  // namespace gangway::kube
