#include "kube/workloads/copy.h"

#include <algorithm>

#include "kube/queues/queues.h"
#include "kube/workloads/table.h"

namespace gangway::kube {
namespace {

bool is_job(const Kind& kind) { return kind.group == "batch"; }

// Wherever admission has marked a pod template.
// NOLINTNEXTLINE(misc-no-recursion): parsing limits the depth
Json with_mark(JsonView part, const std::string& mark) {
  if (!part.is_list() && !part.is_object()) return part;
  Json marked = part.is_list() ? Json::list() : Json::object();
  for (const JsonView item : part.items()) marked.append({}, with_mark(item, mark));
  for (const auto& [key, value] : part.members()) marked.set({key}, with_mark(value, mark));
  if (part[kWorkloadAnnotation].is_text()) marked.set({kCopyAnnotation}, mark);
  return marked;
}

// The API server makes them from the Job's uid, and refuses those of another.
void drop_generated_selector(Json& job) {
  if (job["spec"]["manualSelector"].is_true()) return;
  job.erase({"spec", "selector"});
  for (const std::string_view key : {"controller-uid", "batch.kubernetes.io/controller-uid"}) {
    job.erase({"metadata", "labels", key});
    job.erase({"spec", "template", "metadata", "labels", key});
  }
}

}  // namespace

Json for_dispatch(const Kind& kind, JsonView object) {
  const Path manager = Path::of(row_of(kind).controls) / "managedBy";
  const bool has_choice = kind.name != "SparkApplication" && part_at(object, manager).text().empty();
  return has_choice ? replaced(object, manager, kMultiKueue) : Json{object};
}

Json copy_of(const Kind& kind, JsonView object, const std::string& origin, const std::string& mark) {
  const JsonView metadata = object["metadata"];
  Labels labels = metadata["labels"].labels();
  labels.erase(std::string{kQueueLabel});
  labels[std::string{kOriginLabel}] = origin;
  Labels annotations = metadata["annotations"].labels();
  annotations.erase(std::string{kAdmissionAnnotation});
  annotations.erase("kubectl.kubernetes.io/last-applied-configuration");
  annotations[std::string{kWorkloadAnnotation}] = metadata["uid"].text();
  annotations[std::string{kCopyAnnotation}] = mark;
  Json copy = Json::object({{"metadata", Json::object({{"labels", labels}, {"annotations", annotations}})},
                            {"spec", with_mark(object["spec"], mark)}});
  // A copy that removed itself could be gone before its end is seen, and would then run again.
  for (const std::string_view field : {"managedBy", "ttlSecondsAfterFinished"})
    copy = replaced(copy.view(), Path::of(row_of(kind).controls) / field, {});
  if (is_job(kind)) drop_generated_selector(copy);
  return copy;
}

Json mirrored_status(const Kind& kind, JsonView object, JsonView copy) {
  Json status = copy["status"].is_object() ? Json{copy["status"]} : Json::object();
  if (!is_job(kind)) return status;
  // The API server lets no count of a Job fall, its start not change, and no condition of its end be undone.
  const JsonView own = object["status"];
  for (const std::string_view count : {"succeeded", "failed"}) {
    if (own[count].integer() > status[count].integer()) status.set({count}, own[count]);
  }
  if (own["startTime"]) status.set({"startTime"}, own["startTime"]);
  if (!has_ended(kind, copy)) status.erase({"conditions"});
  return status;
}

Json status_at_rest(const Kind& kind, JsonView object) { return mirrored_status(kind, object, {}); }

bool has_ended(const Kind& kind, JsonView object) {
  return row_of(kind).end(object) != Workload::End::NotYet;
}

}  // namespace gangway::kube
