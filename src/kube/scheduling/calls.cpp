#include "kube/scheduling/calls.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/api/timestamps.h"
#include "kube/scheduling/intake.h"
#include "model/member_clusters.h"
#include "os/clock.h"

namespace gangway::kube {
namespace {

using controller::Hold;

constexpr int kNotFound = 404;
constexpr int kConflict = 409;
constexpr Duration kRetryPause = std::chrono::seconds{5};

// What the unit's flavors in that partition add to such a pod.
Steering steering_for(const Unit& unit, const std::string& partition, const PodSpec& pod) {
  Steering steering;
  const auto choice = std::ranges::find(unit.choices, partition, &Choice::partition);
  if (choice == unit.choices.end()) return steering;
  for (const Flavor& flavor : choice->flavors) {
    if (!draws_on(pod.needs, flavor)) continue;
    steering.node_selector.insert(flavor.node_labels.begin(), flavor.node_labels.end());
    const std::vector<Toleration> parsed = Toleration::parse_all(flavor.tolerations.view());
    const std::vector<JsonView> written = flavor.tolerations.view().items();
    for (std::size_t index = 0; index < parsed.size(); ++index) {
      if (!contains(pod.constraints.tolerations, parsed[index]))
        steering.tolerations.append({}, written[index]);
    }
  }
  return steering;
}

// Null if the pod can be bound as it is.
Json preparation_of(const World& world, const Pod& pod, const std::string& partition) {
  const PodFacts& facts = pod.facts;
  Json patch;
  if (const Json more = steering_for(*pod.unit, partition, facts.spec).tolerations; more.view()) {
    patch.set({"spec", "tolerations"}, facts.tolerations);
    for (const JsonView one : more.view().items()) patch.append({"spec", "tolerations"}, one);
  }
  for (const std::string& gate : facts.own_gates)
    patch.append({"spec", "schedulingGates"}, Json::object({{"$patch", "delete"}, {"name", gate}}));
  if (!world.binds(facts.spec)) {
    const auto node = world.nodes.find(pod.chosen);
    const std::string_view host = node == world.nodes.end() ? "" : label(node->second.labels, kHostLabel);
    patch.set({"spec", "nodeSelector", kHostLabel}, host.empty() ? name_within_worker(pod.chosen) : host);
    patch.set({"metadata", "annotations", kNodeAnnotation}, name_within_worker(pod.chosen));
  }
  if (patch.view()) patch.set({"metadata", "uid"}, facts.object.uid);
  return patch;
}

// Null, and the unit is told, unless the server has done it.
Pod* pod_after(World& world, const std::string& uid, const Reply& reply) {
  Pod* pod = world.find_pod(uid);
  if (pod == nullptr || pod->unit == nullptr || !pod->binding_was_sent) return nullptr;
  // A binding may arrive twice, and the watch will tell where the pod went.
  const bool is_bound =
      reply.status == kConflict && reply.message().find("already assigned") != std::string::npos;
  if (reply.ok() || is_bound) return pod;
  pod->refusal = fmt::format("pod {} could not be bound: {:.300}", pod->facts.object.name, reply.message());
  world.touch(*pod->unit);
  return nullptr;
}

Call binding_of(const Pod& pod) {
  const ObjectRef& object = pod.facts.object;
  Call call{Verb::Create, object, "binding"};
  call.body.set({"metadata", "name"}, object.name);
  call.body.set({"metadata", "uid"}, object.uid);
  call.body.set({"target", "kind"}, "Node");
  call.body.set({"target", "name"}, name_within_worker(pod.chosen));
  return call;
}

void send_binding(World& world, Pod& pod, const std::string& partition) {
  pod.binding_was_sent = true;
  const ObjectRef& object = pod.facts.object;
  const auto announce = [&world, uid = object.uid](const Reply& reply) {
    const Pod* bound = pod_after(world, uid, reply);
    if (bound == nullptr || !reply.ok()) return;
    world.client.announce({bound->facts.object, "Scheduled",
                           fmt::format("Successfully assigned {} to {}", bound->facts.object.key(),
                                       name_within_worker(bound->place())),
                           false});
  };
  Json patch = preparation_of(world, pod, partition);
  if (!patch.view()) return send_when_stored(world, binding_of(pod), Urgency::Binding, announce);
  send_when_stored(world, {Verb::StrategicPatch, object, {}, std::move(patch)}, Urgency::Binding,
                   [&world, announce, uid = object.uid](const Reply& reply) {
                     const Pod* ready = pod_after(world, uid, reply);
                     if (ready != nullptr && world.binds(ready->facts.spec))
                       world.client.send(binding_of(*ready), Urgency::Binding, announce);
                   });
}

// `done` is told if the server has done it.
void remove_pod(World& world, Pod& pod, Call call, std::function<void(const ObjectRef&)> done) {
  if (pod.facts.is_leaving || std::exchange(pod.removal_was_sent, true)) return;
  send_when_stored(world, std::move(call), Urgency::Change,
                   [&world, object = pod.facts.object, done = std::move(done)](const Reply& reply) {
                     if (reply.ok()) return done(object);
                     Pod* still = world.find_pod(object.uid);
                     if (still == nullptr || still->unit == nullptr || reply.status == kNotFound) return;
                     world.client.announce({object, "FailedEviction", reply.message()});
                     still->removal_was_sent = false;
                     world.wake(*still->unit, os::now() + kRetryPause);
                   });
}

Json only_this_pod(const Pod& pod) {
  return Json::object({{"preconditions", Json::object({{"uid", pod.facts.object.uid}})}});
}

template <class MakeCall>
void change_workload(World& world, Unit& unit, const MakeCall& make, Notice notice = {}) {
  const JsonView object = unit.queued->object.view();
  const std::string version = object.at("metadata.resourceVersion").string();
  if (std::exchange(unit.version_called, version) == version) return;
  notice.about = unit.queued->ref;
  send_when_stored(
      world, make(*unit.queued->ref.kind, object), Urgency::Change,
      [&world, key = unit.key, notice](const Reply& reply) {
        if (reply.ok() && !notice.reason.empty()) world.client.announce(notice);
        Unit* still = world.find_unit(key);
        // After a conflict the watch brings the newer version.
        if (reply.ok() || reply.status == kConflict || reply.status == kNotFound || still == nullptr) return;
        world.client.announce({notice.about, "FailedUpdate", reply.message()});
        still->version_called.clear();
        if (notice.reason == "Admitted")
          still->breakdown = fmt::format("it could not be admitted: {:.300}", reply.message());
        world.wake(*still, os::now() + (notice.reason == "Admitted" ? Duration{} : kRetryPause));
      });
}

}  // namespace

void send_when_stored(World& world, Call call, Urgency urgency, std::function<void(const Reply&)> done) {
  world.cluster.hold(Hold::Prompt,
                     [&world, call = std::move(call), urgency, done = std::move(done)]() mutable {
                       world.client.send(std::move(call), urgency, std::move(done));
                     });
}

void send_bindings(World& world, Unit& unit, const std::string& partition) {
  std::vector<Pod*> unsent;
  bool awaits_volumes = false;
  for (Pod* pod : unit.members) {
    if (!pod->is_seated || !pod->facts.node.empty() || pod->binding_was_sent) continue;
    unsent.push_back(pod);
    for (const Volumes::Claim* claim :
         world.volumes_of(pod->facts.spec.cluster).unbound_claims(pod->facts.spec)) {
      awaits_volumes = true;
      if (!claim->selected_node.empty()) continue;
      Call call{Verb::MergePatch, claim->object};
      call.body.set({"metadata", "annotations", kSelectedNodeAnnotation}, name_within_worker(pod->chosen));
      send_when_stored(world, std::move(call), Urgency::Change, {});
    }
  }
  if (awaits_volumes) {
    world.onlookers.insert(unit.key);
    return;
  }
  for (Pod* pod : unsent) send_binding(world, *pod, partition);
}

void evict(World& world, Pod& pod, const std::string& why) {
  Call call{Verb::Create, pod.facts.object, "eviction",
            Json::object(
                {{"apiVersion", "policy/v1"}, {"kind", "Eviction"}, {"deleteOptions", only_this_pod(pod)}})};
  call.body.set({"metadata", "name"}, pod.facts.object.name);
  remove_pod(world, pod, std::move(call), [&world, why](const ObjectRef& object) {
    world.client.announce({object, "Preempted", why, false});
    Call mark{Verb::StrategicPatch, object, "status"};
    mark.body.set({"metadata", "uid"}, object.uid);
    mark.body.append({"status", "conditions"},
                     Json::object({{"type", "DisruptionTarget"},
                                   {"status", "True"},
                                   {"reason", "PreemptionByScheduler"},
                                   {"message", why},
                                   {"lastTransitionTime", timestamp_text(os::now())}}));
    world.client.send(std::move(mark), Urgency::Change);
  });
}

void delete_pod(World& world, Pod& pod, const std::string& why) {
  remove_pod(world, pod, {Verb::Delete, pod.facts.object, {}, only_this_pod(pod)},
             [&world, why](const ObjectRef& object) { world.client.announce({object, "Stopped", why}); });
}

void fail_pod(World& world, Pod& pod, std::string_view reason, const std::string& why) {
  Call call{Verb::MergePatch, pod.facts.object, "status"};
  call.body.set({"metadata", "uid"}, pod.facts.object.uid);
  call.body.set({"status"}, Json::object({{"phase", "Failed"}, {"reason", reason}, {"message", why}}));
  remove_pod(world, pod, std::move(call),
             [&world, why](const ObjectRef& object) { world.client.announce({object, "Stopped", why}); });
}

void release_from_kueue(World& world, const PodFacts& pod) {
  if (!pod.has_kueue_finalizer || !(pod.has_ended() || pod.is_leaving) ||
      !world.serves(pod.object.name_space))
    return;
  Call call{Verb::StrategicPatch, pod.object};
  call.body.set({"metadata", "uid"}, pod.object.uid);
  call.body.append({"metadata", "$deleteFromPrimitiveList/finalizers"}, kKueueFinalizer);
  world.client.send(std::move(call), Urgency::Change);
}

void admit_workload(World& world, Unit& unit, const std::string& partition) {
  const auto make = [&](const Kind& kind, JsonView object) {
    std::vector<Steering> steerings;
    for (const PodSpec& pod : unit.queued->templates)
      steerings.emplace_back(steering_for(unit, partition, pod)).gate = !world.binds(pod);
    return admission(kind, object, template_finder(world), partition, steerings);
  };
  change_workload(world, unit, make,
                  {.reason = "Admitted",
                   .message = fmt::format("As job {}, in partition {}", number(unit.job), partition),
                   .is_warning = false});
}

void suspend_workload(World& world, Unit& unit) { change_workload(world, unit, suspension); }

void restore_workload(World& world, Unit& unit) { change_workload(world, unit, restoration); }

void mark_stopped(World& world, Unit& unit, const std::string& why) {
  change_workload(world, unit, [&](const Kind& /*kind*/, JsonView /*object*/) {
    Call call{Verb::MergePatch, unit.queued->ref};
    call.body.set({"metadata", "annotations", kStoppedAnnotation}, why);
    return call;
  });
}

}  // namespace gangway::kube
