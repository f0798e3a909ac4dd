#include "kube/scheduling/intake.h"

#include <fmt/core.h>

#include "kube/batch/agent_pod.h"
#include "kube/scheduling/calls.h"
#include "kube/scheduling/ignored_fields.h"
#include "kube/scheduling/pod_defaults.h"
#include "kube/scheduling/room.h"
#include "kube/workloads/copy.h"
#include "model/member_clusters.h"

namespace gangway::kube {
namespace {

using Form = Unit::Form;

std::string_view first_of(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (!name.empty()) return name;
  }
  return {};
}

// The key of the gang that it names; empty if none.
std::string gang_named_by(const PodSpec& pod) {
  const auto named = [&](Form form, std::string_view name) {
    return unit_key(form, fmt::format("{}/{}", pod.name_space, name));
  };
  const Labels& labels = pod.labels;
  const Labels& annotations = pod.annotations;
  if (const auto uid = label(annotations, kWorkloadAnnotation); !uid.empty())
    return named(Form::Workload, uid);
  if (const auto name = label(labels, "kueue.x-k8s.io/pod-group-name"); !name.empty())
    return named(Form::KueueGroup, name);
  if (const auto name = first_of({label(annotations, "scheduling.k8s.io/group-name"),
                                  label(annotations, "scheduling.volcano.sh/group-name")});
      !name.empty())
    return named(Form::VolcanoGroup, name);
  if (const auto name = label(labels, "scheduling.x-k8s.io/pod-group"); !name.empty())
    return named(Form::PluginsGroup, name);
  if (!annotations.contains("yunikorn.apache.org/task-group-name") &&
      !annotations.contains("yunikorn.apache.org/task-groups"))
    return {};
  return named(Form::TaskGroups, first_of({application_id(labels, annotations), "autogen"}));
}

Form form_of_group(const Kind* kind) {
  return kind == &kVolcanoPodGroup ? Form::VolcanoGroup : Form::PluginsGroup;
}

// A pod can name a workload only in its own namespace.
std::string id_of_workload(const ObjectRef& object) { return object.name_space + '/' + object.uid; }

void read_queued(World& world, QueuedObject& queued, const Kind& kind) {
  queued.workload = read_workload(kind, queued.object.view(), template_finder(world));
  queued.templates.clear();
  if (!queued.workload) return;
  const std::string& name_space = queued.ref.name_space;
  for (const PodSet& set : queued.workload->sets)
    queued.templates.push_back(PodSpec::parse(with_defaults(world, set.pod, name_space).view(), name_space));
}

void note_success(World& world, const ObjectRef& object) {
  if (world.successes.insert(object.key()).second) world.touch_onlookers();
}

void note_application(World& world, const PodFacts& pod) {
  const std::string key = application_key(pod.spec);
  if (key.empty() || pod.has_ended()) return;
  std::string& uid = world.first_pods[key];
  const Pod* first = world.find_pod(uid);
  if (first == nullptr || first->facts.has_ended() || pod.created < first->facts.created)
    uid = pod.object.uid;
}

void wake_rivals_for_claims(World& world, const Pod& pod) {
  if (!world.volumes_of(pod.facts.spec.cluster).exclusive_claims(pod.facts.spec).empty())
    world.touch_onlookers();
}

// All other pods on a worker cluster only take up room, also those of a copy that is out of date.
bool is_of_present_copy(World& world, const PodSpec& pod) {
  const Unit* unit =
      pod.annotations.contains(kCopyAnnotation) ? world.find_unit(gang_named_by(pod)) : nullptr;
  const Job* job = unit == nullptr ? nullptr : world.job_of(*unit);
  return job != nullptr && holds_resources(job->state) && worker_of(*job) == pod.cluster &&
         attempt_mark(*job) == label(pod.annotations, kCopyAnnotation);
}

}  // namespace

TemplateFinder template_finder(const World& world) {
  return [&world](const Kind& kind, const std::string& key) {
    const auto found = world.templates.find({&kind, key});
    return found == world.templates.end() ? JsonView{} : found->second.view();
  };
}

void claim(World& world, Pod& pod) {
  const PodFacts& facts = pod.facts;
  const std::string& worker = facts.spec.cluster;
  // One that has a job of its own may outlast its workload's.
  if (!worker.empty() && !is_of_present_copy(world, facts.spec) &&
      world.find_unit(unit_key(Form::Pod, facts.object.uid)) == nullptr)
    return;
  if (worker.empty()) release_from_kueue(world, facts);
  const bool was_steered = facts.spec.annotations.contains(kNodeAnnotation);
  const bool is_agent =
      facts.object.name_space == world.options.batch_namespace && facts.spec.labels.contains(kBatchJobLabel);
  if (pod.unit != nullptr || is_agent ||
      !(world.binds(facts.spec) || was_steered || !facts.own_gates.empty()) ||
      !world.serves(facts.object.name_space))
    return;
  if (was_steered && !world.binds(facts.spec) && facts.own_gates.empty()) {
    world.uncount(pod);
    pod.chosen = node_in_worker(worker, label(facts.spec.annotations, kNodeAnnotation));
    pod.binding_was_sent = true;
    world.count(pod);
  }
  note_application(world, facts);
  if (pod.waits()) announce_ignored_fields(world, facts.object, facts.spec.annotations);
  const std::string gang = gang_named_by(facts.spec);
  if (gang.empty()) return world.join(pod, world.unit(Form::Pod, facts.object.uid));
  world.join(pod, world.unit(gang));
  // The store says that it had a job of its own.
  if (world.find_unit(unit_key(Form::Pod, facts.object.uid)) != nullptr) split_off(world, pod);
}

void split_off(World& world, Pod& pod) {
  Unit& gang = *pod.unit;
  Unit& own = world.unit(Form::Pod, pod.facts.object.uid);
  world.leave(pod);
  world.join(pod, own);
  if (std::exchange(own.parent, &gang) == nullptr) gang.offshoots.push_back(&own);
}

void take_in(World& world, Pod& pod) {
  Unit& gang = *pod.unit->parent;
  world.leave(pod);
  world.join(pod, gang);
}

void pod_changed(World& world, JsonView object, const std::string& worker) {
  PodFacts facts = PodFacts::parse(object, worker);
  Pod& pod = world.pods[facts.object.uid];
  if (pod.is_seated && (pod.place() != (facts.node.empty() ? pod.chosen : facts.node) ||
                        pod.facts.spec.needs != facts.spec.needs))
    pod.unit->slots_changed = true;
  world.uncount(pod);
  pod.facts = std::move(facts);
  pod.was_ready = pod.was_ready || pod.facts.is_ready;
  pod.was_cut_short = pod.was_cut_short || (pod.facts.is_leaving && !pod.facts.has_ended());
  world.count(pod);
  claim(world, pod);
  wake_rivals_for_claims(world, pod);
  world.review_soon();
  if (pod.unit == nullptr) return;
  if (pod.ended_as(Phase::Succeeded)) note_success(world, pod.facts.object);
  world.touch(*pod.unit);
  if (pod.unit->parent != nullptr) world.touch(*pod.unit->parent);
}

void pod_removed(World& world, const ObjectRef& object) {
  Pod* pod = world.find_pod(object.uid);
  if (pod == nullptr) return;
  if (pod->is_founder && pod->facts.node.empty())
    pod->unit->breakdown = fmt::format("pod {} was deleted before it was bound", object.name);
  if (pod->is_seated) unseat(world, *pod);
  if (pod->unit != nullptr) world.successes.erase(object.key());
  if (const auto first = world.first_pods.find(application_key(pod->facts.spec));
      first != world.first_pods.end() && first->second == object.uid)
    world.first_pods.erase(first);
  wake_rivals_for_claims(world, *pod);
  world.leave(*pod);
  world.uncount(*pod);
  world.pods.erase(object.uid);
  world.review_soon();
}

void node_changed(World& world, JsonView object, const std::string& worker) {
  KubeNode node = KubeNode::parse(object);
  node.name = node_in_worker(worker, node.name);
  KubeNode& known = world.nodes[node.name];
  if (known == node) return;
  known = std::move(node);
  world.changed_nodes.insert(known.name);
  world.review_soon();
}

void node_removed(World& world, const ObjectRef& object) {
  const std::string name = node_in_worker(object.cluster, object.name);
  world.nodes.erase(name);
  world.changed_nodes.insert(name);
  world.review_soon();
}

bool namespace_changed(World& world, JsonView object) {
  const std::string name = object.at("metadata.name").string();
  Labels labels = object.at("metadata.labels").labels();
  Labels annotations = scheduling_annotations(object["metadata"]);
  if (world.namespaces[name] == labels && world.namespace_annotations[name] == annotations) return false;
  world.namespace_annotations[name] = std::move(annotations);
  world.namespaces[name] = std::move(labels);
  world.filters.recount();
  for (auto& [key, unit] : world.units) {
    if (unit.name_space == name) world.touch(unit);
  }
  if (world.options.namespaces.requirements.empty()) return false;
  for (auto& [uid, pod] : world.pods) claim(world, pod);
  return true;
}

void group_changed(World& world, const Kind& kind, JsonView object) {
  const ObjectRef ref = ObjectRef::of(kind, object);
  Unit& unit = world.unit(form_of_group(&kind), ref.key());
  const JsonView metadata = object["metadata"];
  if (!unit.group || unit.group->spec.view() != object["spec"])
    announce_ignored_fields(world, ref, scheduling_annotations(metadata), object["spec"]);
  unit.group = std::make_unique<PodGroup>(PodGroup{
      ref, metadata["labels"].labels(), scheduling_annotations(metadata), object["spec"], object["status"]});
  unit.name_space = ref.name_space;
  unit.created = creation_time(metadata);
  world.touch(unit);
}

void group_removed(World& world, const ObjectRef& object) {
  Unit* unit = world.find_unit(unit_key(form_of_group(object.kind), object.key()));
  if (unit == nullptr) return;
  unit->group.reset();
  world.touch(*unit);
}

void workload_changed(World& world, const Kind& kind, JsonView object) {
  const ObjectRef ref = ObjectRef::of(kind, object);
  if (!is_queued(object)) {
    workload_removed(world, ref);
    const auto plain = read_workload(kind, object, template_finder(world));
    if (plain && plain->end == Workload::End::Succeeded) note_success(world, ref);
    return;
  }
  Unit& unit = world.unit(Form::Workload, id_of_workload(ref));
  const JsonView metadata = object["metadata"];
  if (!unit.queued) announce_ignored_fields(world, ref, scheduling_annotations(metadata));
  unit.queued = std::make_unique<QueuedObject>(
      QueuedObject{ref, object, metadata["labels"].labels(), scheduling_annotations(metadata)});
  read_queued(world, *unit.queued, kind);
  unit.name_space = ref.name_space;
  unit.created = creation_time(metadata);
  if (unit.workload() != nullptr && unit.workload()->end == Workload::End::Succeeded)
    note_success(world, ref);
  world.touch(unit);
}

void workload_removed(World& world, const ObjectRef& object) {
  world.successes.erase(object.key());
  Unit* unit = world.find_unit(unit_key(Form::Workload, id_of_workload(object)));
  if (unit == nullptr) return;
  unit->queued.reset();
  world.touch(*unit);
}

void volcano_job_changed(World& world, JsonView object) {
  if (object.at("status.state.phase").text() == "Completed")
    note_success(world, ObjectRef::of(kVolcanoJob, object));
}

void template_changed(World& world, const ObjectRef& ref, JsonView object) {
  if (object) {
    world.templates[{ref.kind, ref.key()}] = object;
  } else {
    world.templates.erase({ref.kind, ref.key()});
  }
  for (auto& [key, unit] : world.units) {
    if (!unit.queued || (!ref.name_space.empty() && ref.name_space != unit.name_space)) continue;
    read_queued(world, *unit.queued, *unit.queued->ref.kind);
    world.touch(unit);
  }
}

}  // namespace gangway::kube
