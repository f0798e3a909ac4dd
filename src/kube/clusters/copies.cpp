#include "kube/clusters/copies.h"

#include <fmt/core.h>

#include "kube/batch/agent_pod.h"
#include "kube/scheduling/calls.h"
#include "kube/workloads/copy.h"
#include "kube/workloads/documents.h"
#include "os/clock.h"

namespace gangway::kube {
namespace {

constexpr int kNotFound = 404;
constexpr int kConflict = 409;
constexpr Duration kRetryPause = std::chrono::seconds{5};
constexpr Duration kRefusalCounts = std::chrono::minutes{5};

std::string_view mark_of(JsonView copy) { return copy["metadata"]["annotations"][kCopyAnnotation].text(); }

// Null if it has gone.
Unit* find_dispatched(World& world, const std::string& key) {
  Unit* unit = world.find_unit(key);
  return unit != nullptr && unit->dispatch ? unit : nullptr;
}

void try_later(World& world, Unit& unit) {
  unit.dispatch->quiet_until = os::now() + kRetryPause;
  world.wake(unit, unit.dispatch->quiet_until);
}

void remove_copy(World& world, Unit& unit, Copy& copy) {
  if (world.standing_of(copy.ref.cluster) != Standing::Up || std::exchange(copy.removal_was_sent, true))
    return;
  // Left to itself, the API server orphans a Job's pods.
  Json options = Json::object(
      {{"propagationPolicy", "Background"}, {"preconditions", Json::object({{"uid", copy.ref.uid}})}});
  send_when_stored(world, {Verb::Delete, copy.ref, {}, std::move(options)}, Urgency::Change,
                   [&world, key = unit.key, uid = copy.ref.uid](const Reply& reply) {
                     Unit* still = find_dispatched(world, key);
                     if (reply.ok() || still == nullptr || !still->dispatch->copies.contains(uid)) return;
                     still->dispatch->copies.at(uid).removal_was_sent = false;
                     try_later(world, *still);
                   });
}

void give_up_cluster(World& world, Unit& unit, const std::string& cluster, const std::string& words) {
  pass_over(unit, cluster, words);
  unit.breakdown = fmt::format("cluster {} refused its copy: {:.300}", cluster, words);
  world.touch(unit);
}

void make_copy(World& world, Unit& unit, const std::string& cluster, const std::string& mark) {
  const ObjectRef& own = unit.queued->ref;
  const auto& workloads = world.workers.at(cluster).workloads;
  if (const auto other = workloads.find({own.kind, own.key()}); other != workloads.end()) {
    world.onlookers.insert(unit.key);
    if (other->second.empty()) give_up_cluster(world, unit, cluster, "it has another of this name");
    return;
  }
  if (std::exchange(unit.dispatch->mark_sent, mark) == mark) return;
  Call call{Verb::Create,
            {own.kind, own.name_space, own.name, {}, cluster},
            {},
            copy_of(*own.kind, unit.queued->object.view(), world.cluster->policy().cluster_name, mark)};
  send_when_stored(
      world, std::move(call), Urgency::Change,
      [&world, key = unit.key, own, cluster, mark](const Reply& reply) {
        if (reply.ok())
          return world.client.announce({own, "Dispatched", "It runs on cluster " + cluster, false});
        Unit* still = find_dispatched(world, key);
        const Job* job = still == nullptr ? nullptr : world.job_of(*still);
        if (job == nullptr || job->state != State::Running || attempt_mark(*job) != mark) return;
        if (reply.status != kConflict) return give_up_cluster(world, *still, cluster, reply.message());
        // The watch will tell whether that is this very call's work.
        still->dispatch->mark_sent.clear();
        try_later(world, *still);
      });
}

void set_status(World& world, Unit& unit, const Json& status) {
  const JsonView object = unit.queued->object.view();
  const Json present = object["status"].is_object() ? Json{object["status"]} : Json::object();
  if (present.view() == status.view()) return;
  Json patch = Json::object({{"status", merge_patch(present.view(), status.view())}});
  patch.set({"metadata", "resourceVersion"}, object.at("metadata.resourceVersion"));
  // A server that drops some of its fields must not be sent it for ever.
  if (const std::string text = patch.serialize(); std::exchange(unit.dispatch->status_sent, text) == text)
    return;
  world.client.send(
      {Verb::MergePatch, unit.queued->ref, "status", std::move(patch)}, Urgency::Change,
      [&world, key = unit.key, own = unit.queued->ref](const Reply& reply) {
        Unit* still = find_dispatched(world, key);
        // After a conflict the watch brings the newer version.
        if (reply.ok() || reply.status == kConflict || reply.status == kNotFound || still == nullptr) return;
        world.client.announce({own, "FailedUpdate", reply.message()});
        still->dispatch->status_sent.clear();
        try_later(world, *still);
      });
}

bool has_ended_it(const Unit& unit, const Copy& copy) {
  if (!unit.queued) return false;
  const Kind& kind = *copy.ref.kind;
  const JsonView object = unit.queued->object.view();
  if (!has_ended(kind, object) || !has_ended(kind, copy.object.view())) return false;
  return object.at("status.conditions") == copy.object.view().at("status.conditions");
}

}  // namespace

void pass_over(Unit& unit, const std::string& cluster, const std::string& cause) {
  unit.dispatch->refusals[cluster] = {fmt::format("{:.300}", cause), os::now() + kRefusalCounts};
}

void worker_workload_changed(World& world, const ObjectRef& ref, JsonView object) {
  const JsonView metadata = object["metadata"];
  // An operator may hand a copy's labels on to the workloads that it makes for it.
  const bool is_copy = metadata["labels"][kOriginLabel].text() == world.cluster->policy().cluster_name &&
                       !mark_of(object).empty() && metadata["ownerReferences"].items().empty();
  if (!is_copy) {
    const auto& known = world.workers.at(ref.cluster).workloads;
    if (const auto was = known.find({ref.kind, ref.key()}); was != known.end() && !was->second.empty())
      worker_workload_removed(world, ref);
    world.workers.at(ref.cluster).workloads.try_emplace({ref.kind, ref.key()});
    return;
  }
  Unit& unit = world.unit(Unit::Form::Workload,
                          ref.name_space + '/' + metadata["annotations"][kWorkloadAnnotation].string());
  if (!unit.dispatch) unit.dispatch = std::make_unique<Dispatch>();
  unit.name_space = ref.name_space;
  Copy& copy = unit.dispatch->copies[ref.uid];
  copy.ref = ref;
  copy.object = object;
  world.workers.at(ref.cluster).workloads[{ref.kind, ref.key()}] = unit.key;
  world.touch(unit);
}

void worker_workload_removed(World& world, const ObjectRef& ref) {
  const auto entry = world.workers.at(ref.cluster).workloads.extract({ref.kind, ref.key()});
  if (entry.empty()) return;
  world.touch_onlookers();
  Unit* unit = find_dispatched(world, entry.mapped());
  if (unit == nullptr) return;
  Dispatch& dispatch = *unit->dispatch;
  if (const auto copy = dispatch.copies.extract(ref.uid);
      copy && mark_of(copy.mapped().object.view()) == dispatch.mark_sent)
    dispatch.mark_sent.clear();
  world.touch(*unit);
}

void tend_copies(World& world, Unit& unit) {
  if (world.now < unit.dispatch->quiet_until) return world.wake(unit, unit.dispatch->quiet_until);
  const Job* job = world.job_of(unit);
  const bool runs = unit.queued && job != nullptr && job->state == State::Running;
  const std::string cluster = runs ? worker_of(*job) : "";
  const std::string mark = runs ? attempt_mark(*job) : "";
  const Copy* present = nullptr;
  for (auto& [uid, copy] : unit.dispatch->copies) {
    if (copy.ref.cluster == cluster && mark_of(copy.object.view()) == mark) {
      present = &copy;
    } else if (!has_ended_it(unit, copy)) {
      remove_copy(world, unit, copy);
    }
  }
  const Workload* workload = unit.workload();
  if (!unit.is_dispatched() || workload->end != Workload::End::NotYet) return;
  const Kind& kind = *unit.queued->ref.kind;
  const JsonView object = unit.queued->object.view();
  if (workload->is_suspended) {
    if (workload->is_active || workload->admitted_to) set_status(world, unit, status_at_rest(kind, object));
  } else if (present != nullptr) {
    set_status(world, unit, mirrored_status(kind, object, present->object.view()));
  } else if (!cluster.empty() && workload->admitted_to && world.standing_of(cluster) == Standing::Up) {
    make_copy(world, unit, cluster, mark);
  }
}

}  // namespace gangway::kube
