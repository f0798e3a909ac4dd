#include "kube/batch/batch_pods.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/spoken.h"
#include "base/text.h"
#include "kube/batch/agent_pod.h"

namespace gangway::kube {
namespace {

constexpr int kConflict = 409;
constexpr Duration kTimeToStart = std::chrono::minutes{15};
// A pod on a node that is cut off stays for ever. After this it is only load, and its job may run again.
constexpr Duration kTimeToLeave = std::chrono::minutes{1};
constexpr std::array<std::string_view, 4> kHopelessWaits{"ImagePullBackOff", "InvalidImageName",
                                                         "ErrImageNeverPull", "CreateContainerConfigError"};

std::string with_words(std::string_view what, JsonView state) {
  const std::vector<std::string> lines = split_list(state["message"].text(), '\n');
  return fmt::format("{} ({}){}{}", what, state["reason"].text("no reason given"), lines.empty() ? "" : ": ",
                     lines.empty() ? "" : lines.back());
}

std::optional<PodEnd> end_of(JsonView pod) {
  const JsonView status = pod["status"];
  const std::string_view own = pod["spec"]["containers"].items().front()["name"].text();
  for (const JsonView container : status["containerStatuses"].items()) {
    if (container["name"].text() != own) continue;
    if (const JsonView waiting = container.at("state.waiting");
        contains(kHopelessWaits, waiting["reason"].text()))
      return PodEnd{with_words("cannot start", waiting)};
    // An eviction, which the pod's own status tells of, is the cause of its container's end.
    if (const JsonView ended = container.at("state.terminated"); ended && !status["reason"]) {
      if (ended["reason"].text() == "OOMKilled") return PodEnd{"ran out of memory", true};
      return PodEnd{pod.at("metadata.deletionTimestamp") ? "was deleted" : with_words("has ended", ended)};
    }
  }
  const std::string_view phase = status["phase"].text();
  if (phase == "Failed" || phase == "Succeeded") return PodEnd{with_words("has ended", status)};
  return std::nullopt;
}

}  // namespace

BatchPods::BatchPods(net::Loop& loop, World& world, const controller::Membership& hosts)
    : world_{world}, hosts_{hosts}, timer_{loop} {}

ObjectRef BatchPods::ref(const Kind& kind, const std::string& name) const {
  return {&kind, world_.options.batch_namespace, name, {}, places_.at(name).worker};
}

void BatchPods::touch(const std::string& name) {
  dirty_.insert(name);
  world_.review_soon();
}

void BatchPods::template_changed(const ObjectRef& ref, JsonView object) {
  if (object) {
    templates_[{ref.name, ref.cluster}] = {ref, object["template"], fault_in_template(object["template"])};
  } else {
    templates_.erase({ref.name, ref.cluster});
  }
  templates_changed_ = true;
  world_.review_soon();
}

void BatchPods::volumes_changed() {
  volumes_changed_ = true;
  world_.review_soon();
}

void BatchPods::pod_changed(JsonView object, const std::string& worker) {
  const JsonView metadata = object["metadata"];
  if (!metadata["labels"][kBatchJobLabel] || metadata["namespace"].text() != world_.options.batch_namespace)
    return;
  Place& place = places_[metadata["name"].string()];
  place.worker = worker;
  place.uid = metadata["uid"].string();
  place.mark = metadata["annotations"][kAttemptAnnotation].string();
  place.is_leaving = metadata["deletionTimestamp"].is_text();
  if (!place.end) place.end = end_of(object);
  touch(metadata["name"].string());
}

void BatchPods::pod_removed(const ObjectRef& object) {
  const auto found = places_.find(object.name);
  if (found == places_.end() || found->second.uid != object.uid) return;
  found->second.uid.clear();
  touch(object.name);
}

void BatchPods::worker_changed(const std::string& worker) {
  for (auto& [name, place] : places_) {
    if (place.worker != worker) continue;
    if (world_.standing_of(worker) == Standing::Lost) place = {.worker = worker};
    touch(name);
  }
  volumes_changed();
}

void BatchPods::job_changed(const Job& job) {
  if (!job.run.is_set() || !holds_resources(job.state)) return;
  for (const Slot& slot : job.run->slots) {
    if (!slot.host.empty()) touch(slot.node);
  }
}

void BatchPods::extend(Policy& policy) const {
  for (const auto& [key, one] : templates_) {
    const std::string& name = one.object.name;
    if (find_named(policy.partitions, name) == nullptr) policy.partitions.push_back({.name = name});
  }
}

void BatchPods::review() {
  if (std::exchange(volumes_changed_, false) || templates_changed_) review_templates();
  while (!dirty_.empty()) review_place(dirty_.extract(dirty_.begin()).value());
}

void BatchPods::review_templates() {
  std::map<std::string, std::vector<Filter>> filters;
  for (const auto& [key, one] : templates_) {
    const std::string& worker = one.object.cluster;
    if (!worker.empty() && world_.workers.at(worker).is_retired) continue;
    const Volumes& volumes = world_.volumes_of(worker);
    const PodSpec pod = PodSpec::parse(one.pod.view(), one.object.name_space);
    Constraints constraints = pod.constraints;
    if (!worker.empty()) constraints.workers.try_emplace(worker);
    std::string fault = one.fault.empty() ? volumes.constrain(pod, constraints) : one.fault;
    if (fault.empty() && !volumes.unbound_claims(pod).empty())
      fault = "A claim of its is not bound; use one whose class binds at once.";
    if (fault.empty()) {
      filters[one.object.name].push_back(world_.filters.of(pod, std::move(constraints), {}));
    } else {
      world_.client.announce({one.object, "InvalidField", fault + " Until then no job runs in it."});
    }
  }
  if (!std::exchange(templates_changed_, false) && filters == world_.agent_filters) return;
  world_.agent_filters = std::move(filters);
  world_.cluster.apply_policy();
}

void BatchPods::review_place(const std::string& name) {
  Place& place = places_[name];
  const Node* node = world_.cluster->find_pod(name);
  if (node != nullptr && place.uid.empty()) place.worker = worker_of(*world_.cluster->find(node->pod_of));
  const Standing standing = world_.standing_of(place.worker);
  if (standing == Standing::Unread) return;
  if (standing == Standing::Lost) {
    if (node != nullptr)
      world_.cluster.edit().lose_pod(name, {"is out of reach: " + why_lost(world_.workers, place.worker)},
                                     world_.now);
    if (place.uid.empty()) places_.erase(name);
    return;
  }
  const bool is_own = node != nullptr && place.mark == attempt_mark(*world_.cluster->find(node->pod_of));
  if (!is_own && !place.uid.empty()) return remove(name, place);
  if (node == nullptr) return static_cast<void>(places_.erase(name));
  if (!is_own && !place.mark.empty()) place = {.worker = place.worker};
  const std::optional<PodEnd> end = tend(name, place, *node);
  set_seated(place, !end);
  if (!end) return;
  remove(name, place);
  world_.cluster.edit().lose_pod(name, *end, world_.now);
  if (place.uid.empty()) places_.erase(name);
}

std::optional<PodEnd> BatchPods::tend(const std::string& name, Place& place, const Node& node) {
  const Job& job = *world_.cluster->find(node.pod_of);
  const bool is_wanted =
      job.state != State::Completing || (!job.run->is_preparing && !world_.cluster->steps_of(job.id).empty());
  if (place.making == Place::Making::UnderWay) return std::nullopt;
  if (place.end) return place.end;
  if (place.uid.empty()) {
    // An agent that has reported may have started something, which another would start again.
    if (!place.mark.empty() || !node.spool_id.empty()) return PodEnd{"was deleted"};
    if (place.making == Place::Making::No && !is_wanted) return PodEnd{"was not made"};
    if (place.making == Place::Making::No) make(name, job);
  } else if (!is_wanted) {
    remove(name, place);
  }
  if (place.is_leaving && !place.left_at) place.left_at = world_.now;
  if (!place.left_at && !node.spool_id.empty()) return std::nullopt;
  const Instant deadline = place.left_at ? *place.left_at + kTimeToLeave : job.run->start + kTimeToStart;
  if (world_.now >= deadline)
    return PodEnd{place.left_at ? "was deleted"
                                : "had no agent that reported within " + spoken(kTimeToStart)};
  wake_at(deadline);
  return std::nullopt;
}

// The Secret comes first, since a kubelet that misses it waits long before it looks again.
void BatchPods::make(const std::string& name, const Job& job) {
  Place& place = places_.at(name);
  const auto found = templates_.find({job.run->partition, place.worker});
  const Result<net::Credentials> credentials = hosts_.passing_credentials(name, Role::Compute);
  if (found == templates_.end() || !credentials) {
    place.end = PodEnd{credentials ? "has no PodTemplate any more" : credentials.error().text()};
    return touch(name);
  }
  place.making = Place::Making::UnderWay;
  Call secret{Verb::Create,
              ref(kSecret, name),
              {},
              agent_secret(job, name, credentials->key + credentials->certificate + credentials->authority)};
  Call pod{
      Verb::Create, ref(kPod, name), {}, agent_pod(found->second.pod.view(), job, name, hosts_.address())};
  const auto make_pod = [this, name, pod = std::move(pod)](const Reply& reply) {
    if (!reply.ok() && reply.status != kConflict) return note_answer(name, reply);
    world_.client.send(pod, Urgency::Binding, [this, name](const Reply& made) { note_answer(name, made); });
  };
  // One that is there may be of another authority.
  world_.cluster.hold(controller::Hold::Prompt, [this, secret = std::move(secret), make_pod] {
    world_.client.send(
        {Verb::Delete, secret.object}, Urgency::Binding,
        [this, secret, make_pod](const Reply&) { world_.client.send(secret, Urgency::Binding, make_pod); });
  });
}

// A conflict is the same call, arriving twice.
void BatchPods::note_answer(const std::string& name, const Reply& reply) {
  Place& place = places_[name];
  place.making = Place::Making::Done;
  if (!reply.ok() && reply.status != kConflict) place.end = PodEnd{"was refused: " + reply.message()};
  touch(name);
}

void BatchPods::remove(const std::string& name, Place& place) {
  if (std::exchange(place.deletion_was_sent, true)) return;
  if (!place.left_at) place.left_at = world_.now;
  ObjectRef pod = ref(kPod, name);
  pod.uid = place.uid;
  // The job's end must be stored first, or a restart would take it for a failure of the pod.
  world_.cluster.hold(controller::Hold::Prompt, [this, secret = ref(kSecret, name), pod = std::move(pod)] {
    world_.client.send({Verb::Delete, secret}, Urgency::Change, [this, pod](const Reply&) {
      if (pod.uid.empty()) return;
      const Json only_this = Json::object({{"preconditions", Json::object({{"uid", pod.uid}})}});
      world_.client.send({Verb::Delete, pod, {}, only_this}, Urgency::Change);
    });
  });
}

void BatchPods::set_seated(const Place& place, bool is_seated) {
  Pod* pod = world_.find_pod(place.uid);
  if (pod == nullptr || pod->has_agent_slots == is_seated) return;
  world_.uncount(*pod);
  pod->has_agent_slots = is_seated;
  world_.count(*pod);
}

void BatchPods::wake_at(Instant when) {
  if (when >= next_waking_) return;
  next_waking_ = when;
  timer_.after(when - world_.now, [this] {
    next_waking_ = kNever;
    for (const auto& [name, place] : places_) touch(name);
  });
}

}  // namespace gangway::kube
