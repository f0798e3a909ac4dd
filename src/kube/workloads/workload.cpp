#include "kube/workloads/workload.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "kube/objects/amounts.h"
#include "kube/objects/selectors.h"
#include "kube/queues/queues.h"
#include "kube/workloads/table.h"

namespace gangway::kube {
namespace {

// The record is {"uid", "partition", "added": {SET: {"nodeSelector": [KEY], "tolerations", "template"}}}. It
// says what was added, and not what was there, so that undoing it keeps what others have changed since.
Json record_of(JsonView object) {
  return Json::parse(object["metadata"]["annotations"][kAdmissionAnnotation].text()).value_or(Json{});
}

Path suspend_path(const WorkloadRow& row) { return Path::of(row.controls) / "suspend"; }
Path runtime_patches_path() { return Path::of("spec.runtimePatches"); }

// Null if none is left.
template <class Test>
Json list_without(JsonView list, Test is_dropped) {
  Json kept;
  for (const JsonView item : list.items()) {
    if (!is_dropped(item)) kept.append({}, item);
  }
  return kept;
}

Json tolerations_without(JsonView tolerations, JsonView others) {
  const std::vector<Toleration> dropped = Toleration::parse_all(others);
  return list_without(tolerations, [&dropped](JsonView each) {
    return std::ranges::any_of(Toleration::parse_all(Json::list({each}).view()),
                               [&dropped](const Toleration& one) { return contains(dropped, one); });
  });
}

Json gates_of_others(JsonView pod) {
  return list_without(pod.at("spec.schedulingGates"),
                      [](JsonView gate) { return gate["name"].text() == kPlacementGate; });
}

// What of `steering` the pod lacks.
Json additions(JsonView pod, const Steering& steering) {
  Json added = Json::object();
  for (const auto& [key, value] : steering.node_selector) {
    if (!pod.at("spec.nodeSelector")[key]) added.append({"nodeSelector"}, key);
  }
  const Json tolerations = tolerations_without(steering.tolerations.view(), pod.at("spec.tolerations"));
  if (tolerations.view()) added.set({"tolerations"}, tolerations);
  return added;
}

Json steered(Json pod, std::string_view uid, std::string_view set, const Steering& steering, JsonView added) {
  pod.set({"metadata", "annotations", kWorkloadAnnotation}, uid);
  pod.set({"metadata", "annotations", kPodSetAnnotation}, set);
  for (const std::string& key : added["nodeSelector"].strings())
    pod.set({"spec", "nodeSelector", key}, label(steering.node_selector, key));
  for (const JsonView toleration : added["tolerations"].items())
    pod.append({"spec", "tolerations"}, toleration);
  if (steering.gate) pod.append({"spec", "schedulingGates"}, Json::object({{"name", kPlacementGate}}));
  return pod;
}

Json unsteered(Json pod, JsonView added) {
  const auto put = [&pod](std::vector<std::string> steps, const Json& value) {
    pod = replaced(pod.view(), {std::move(steps)}, value);
  };
  put({"metadata", "annotations", std::string{kWorkloadAnnotation}}, {});
  put({"metadata", "annotations", std::string{kPodSetAnnotation}}, {});
  for (const std::string& key : added["nodeSelector"].strings()) put({"spec", "nodeSelector", key}, {});
  put({"spec", "tolerations"}, tolerations_without(pod["spec"]["tolerations"], added["tolerations"]));
  put({"spec", "schedulingGates"}, gates_of_others(pod.view()));
  return pod;
}

// The parts that are read or changed here, since the rest may be far larger.
Json essentials(JsonView object) {
  Json copy = Json::object({{"spec", object["spec"]}, {"status", object["status"]}});
  copy.set({"metadata", "namespace"}, object["metadata"]["namespace"]);
  copy.set({"metadata", "annotations", kAdmissionAnnotation},
           object["metadata"]["annotations"][kAdmissionAnnotation]);
  return copy;
}

// The object without what admitting it has added.
Json original(const WorkloadRow& row, JsonView object) {
  Json copy = essentials(object);
  copy.erase({"metadata", "annotations", kAdmissionAnnotation});
  if (const JsonView patches = part_at(object, runtime_patches_path())) {
    copy = replaced(copy.view(), runtime_patches_path(), list_without(patches, [](JsonView patch) {
                      return patch["manager"].text() == kAdmissionAnnotation;
                    }));
  }
  const Json record = record_of(object);
  // A kind that needs another object for its roles has no templates of its own.
  const auto roles = row.roles(object, [](const Kind&, const std::string&) { return JsonView{}; });
  for (const Role& role : roles.value_or(Roles{})) {
    const JsonView pod = part_at(object, role.place);
    if (!pod["metadata"]["annotations"][kWorkloadAnnotation]) continue;
    const JsonView added = record["added"][role.set.name];
    copy = replaced(copy.view(), role.place, added["template"].is_true() ? Json{} : unsteered(pod, added));
  }
  return copy;
}

Call patch_call(const Kind& kind, JsonView object, Json patch, std::string_view part = {}) {
  patch.set({"metadata", "resourceVersion"}, object["metadata"]["resourceVersion"]);
  return {.verb = Verb::MergePatch,
          .object = ObjectRef::of(kind, object),
          .part = part,
          .body = std::move(patch)};
}

Call change_into(const Kind& kind, JsonView object, const Json& wanted) {
  return patch_call(kind, object, merge_patch(essentials(object).view(), wanted.view()));
}

bool is_locked(const WorkloadRow& row, JsonView object) {
  return !row.locked_by.empty() && object["status"][row.locked_by];
}

}  // namespace

std::span<const Kind* const> workload_kinds() {
  static const std::vector<const Kind*> kinds = [] {
    std::vector<const Kind*> all;
    for (const WorkloadRow& row : workload_rows()) all.push_back(&row.kind);
    return all;
  }();
  return kinds;
}

std::span<const Kind* const> template_kinds() {
  static constexpr std::array kKinds{&kTrainingRuntime, &kClusterTrainingRuntime};
  return kKinds;
}

const Kind* find_workload_kind(std::string_view group, std::string_view name) {
  const auto kinds = workload_kinds();
  const auto found = std::ranges::find_if(
      kinds, [&](const Kind* kind) { return kind->group == group && kind->name == name; });
  return found == kinds.end() ? nullptr : *found;
}

bool is_queued(JsonView object) {
  const JsonView metadata = object["metadata"];
  if (metadata["labels"][kQueueLabel].text().empty()) return false;
  return std::ranges::none_of(metadata["ownerReferences"].items(), [](JsonView owner) {
    return find_workload_kind(split(owner["apiVersion"].text(), '/').front(), owner["kind"].text()) !=
           nullptr;
  });
}

Result<Workload> read_workload(const Kind& kind, JsonView object, const TemplateFinder& find) {
  const WorkloadRow& row = row_of(kind);
  const JsonView controls = object.at(row.controls);
  Workload workload{.object = ObjectRef::of(kind, object),
                    .is_suspended = controls["suspend"].is_true(),
                    .end = row.end(object),
                    .is_active = row.is_active(object["status"]),
                    .deadline_seconds = controls["activeDeadlineSeconds"].integer(),
                    .is_dispatched = controls["managedBy"].text() == kMultiKueue};
  // A copy of an admitted object has the record of another.
  if (const Json record = record_of(object);
      record["uid"].is_text() && record["uid"].text() == workload.object.uid) {
    workload.admitted_to = record["partition"].string();
  } else if (workload.is_suspended && is_locked(row, object)) {
    workload.admitted_to = "";
  }
  auto roles = row.roles(original(row, object).view(), find);
  if (!roles && workload.end != Workload::End::NotYet) return workload;
  if (!roles) return fail(roles.error());
  std::set<std::string> names;
  for (Role& role : *roles) {
    const std::string place = role.place.steps.empty() ? role.set.name : role.place.text();
    if (!names.insert(role.set.name).second) {
      return fail(Error{.place = place,
                        .problem = fmt::format("two sets of pods are called '{}'", role.set.name),
                        .fix = "rename one"});
    }
    if (auto needs = needs_of_pod(role.set.pod["spec"]); !needs) {
      needs.error().place = fmt::format("{}: {}", place, needs.error().place);
      return fail(needs.error());
    }
    workload.sets.push_back(std::move(role.set));
  }
  return workload;
}

Call admission(const Kind& kind, JsonView object, const TemplateFinder& find, const std::string& partition,
               const std::vector<Steering>& steerings) {
  const WorkloadRow& row = row_of(kind);
  const std::string_view uid = object["metadata"]["uid"].text();
  Json wanted = original(row, object);
  Json record = Json::object({{"uid", uid}, {"partition", partition}});
  Json runtime_patch;
  const Roles roles = row.roles(wanted.view(), find).value_or(Roles{});
  for (std::size_t index = 0; index < std::min(roles.size(), steerings.size()); ++index) {
    const Role& role = roles[index];
    Json added = additions(role.set.pod.view(), steerings[index]);
    const auto steer = [&](Json pod) {
      return steered(std::move(pod), uid, role.set.name, steerings[index], added.view());
    };
    if (role.place.steps.empty()) {
      // A patch's tolerations replace the runtime's.
      Json pod;
      if (added["tolerations"]) pod.set({"spec", "tolerations"}, role.set.pod["spec"]["tolerations"]);
      Json job = Json::object({{"name", role.set.name}});
      job.set({"template", "spec", "template"}, steer(pod));
      runtime_patch.append({"trainingRuntimeSpec", "template", "spec", "replicatedJobs"}, std::move(job));
      continue;
    }
    const JsonView own = part_at(wanted.view(), role.place);
    if (!own) added.set({"template"}, true);
    wanted = replaced(wanted.view(), role.place, steer(own ? Json{own} : role.stand_in));
    if (!added.view().members().empty()) record.set({"added", role.set.name}, added);
  }
  if (runtime_patch.view()) {
    runtime_patch.set({"manager"}, kAdmissionAnnotation);
    wanted.append({"spec", "runtimePatches"}, std::move(runtime_patch));
  }
  wanted.set({"metadata", "annotations", kAdmissionAnnotation}, record.serialize());
  return change_into(kind, object, replaced(wanted.view(), suspend_path(row), false));
}

Call suspension(const Kind& kind, JsonView object) {
  return patch_call(kind, object, replaced({}, suspend_path(row_of(kind)), true));
}

Call restoration(const Kind& kind, JsonView object) {
  const WorkloadRow& row = row_of(kind);
  if (!is_locked(row, object)) return change_into(kind, object, original(row, object));
  Json patch;
  patch.set({"status", row.locked_by}, {});
  return patch_call(kind, object, std::move(patch), "status");
}

}  // namespace gangway::kube
