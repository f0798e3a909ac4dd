#pragma once

#include <map>
#include <set>
#include <string>

#include "controller/membership.h"
#include "kube/scheduling/world.h"

namespace gangway::kube {

// Keeps the pods of the batch namespace in line with the core: one for each node of a started job that is a
// pod there, and no others. Like the units, it looks only at how things stand, so a restart needs no care.
class BatchPods {
 public:
  BatchPods(net::Loop& loop, World& world, const controller::Membership& hosts);

  // `object` is null for one that has gone.
  void template_changed(const ObjectRef& ref, JsonView object);
  // These two after the world has been told.
  void volumes_changed();
  void pod_changed(JsonView object, const std::string& worker = {});
  void pod_removed(const ObjectRef& object);
  // After a change in a worker cluster's standing. Nothing that was known of a lost one's pods holds.
  void worker_changed(const std::string& worker);
  void job_changed(const Job& job);
  // Once all kinds are listed, and after every change in them.
  void review();
  // A template is a partition, unless there is one of its name.
  void extend(Policy& policy) const;

 private:
  struct Template {
    ObjectRef object;
    Json pod;
    std::string fault;
  };

  // One name: the core's node, the pod, or both.
  struct Place {
    // Empty for the managing cluster.
    std::string worker;
    // Of the pod that the API server has; empty if none.
    std::string uid;
    std::string mark;
    bool is_leaving = false;
    // Set once it cannot serve its job.
    std::optional<PodEnd> end;
    enum class Making : std::uint8_t { No, UnderWay, Done } making = Making::No;
    // When it was deleted, or seen to be leaving.
    std::optional<Instant> left_at;
    bool deletion_was_sent = false;
  };

  void touch(const std::string& name);
  void review_templates();
  void review_place(const std::string& name);
  // Empty while the pod is, or may yet be, of use or in the way.
  std::optional<PodEnd> tend(const std::string& name, Place& place, const Node& node);
  void make(const std::string& name, const Job& job);
  void note_answer(const std::string& name, const Reply& reply);
  void remove(const std::string& name, Place& place);
  void set_seated(const Place& place, bool is_seated);
  void wake_at(Instant when);
  [[nodiscard]] ObjectRef ref(const Kind& kind, const std::string& name) const;

  World& world_;
  const controller::Membership& hosts_;
  // By name and worker cluster.
  std::map<std::pair<std::string, std::string>, Template> templates_;
  bool templates_changed_ = false;
  bool volumes_changed_ = false;
  std::map<std::string, Place> places_;
  std::set<std::string> dirty_;
  net::Timer timer_;
  Instant next_waking_ = kNever;
};

}  // namespace gangway::kube
