#pragma once

#include <map>
#include <string>

#include "kube/api/client.h"
#include "kube/queues/status.h"

namespace gangway::kube {

// Where a worker cluster's kubeconfig is.
struct Source {
  // A path, or for a Secret what messages call it.
  std::string location;
  std::string context;
  bool is_secret = false;
  // Of a Secret, in base64.
  std::string content;
  // Not empty if the object that names it is malformed.
  std::string fault;

  [[nodiscard]] Result<Access> read() const;
  bool operator==(const Source&) const = default;
};

// The worker clusters that MultiKueueCluster objects name.
class MultiKueueClusters {
 public:
  MultiKueueClusters(Client& client, std::string secrets_namespace, std::function<void()> on_change);

  void set(JsonView object);
  void remove(const ObjectRef& object);
  [[nodiscard]] bool is_empty() const { return clusters_.entries().empty(); }
  // By name.
  [[nodiscard]] std::map<std::string, Source> sources() const;
  // Sets the condition Active of each, where it differs.
  void report(const std::function<Activity(const std::string& name)>& activity_of, Instant now);

 private:
  struct Location {
    std::string name;
    bool is_secret = true;
  };

  static Location read_location(const Field& spec);
  void follow_secret(const std::string& name);

  Client& client_;
  std::string secrets_namespace_;
  std::function<void()> on_change_;
  std::uint64_t revision_ = 0;
  Shelf<Location> clusters_{"spec", read_location, revision_};
  // By name, for all that are followed.
  std::map<std::string, std::string> secrets_;
  std::size_t under_way_ = 0;
};

}  // namespace gangway::kube
