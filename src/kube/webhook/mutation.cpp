#include "kube/webhook/mutation.h"

#include <openssl/evp.h>

#include <algorithm>

#include "base/text.h"
#include "kube/queues/queues.h"
#include "kube/workloads/copy.h"
#include "kube/workloads/documents.h"
#include "kube/workloads/workload.h"

namespace gangway::kube {
namespace {

constexpr std::string_view kUserAnnotation = "yunikorn.apache.org/user.info";

// The others make pods for someone else, whom the pod's template names.
bool is_person(std::string_view user) {
  return !user.starts_with("system:serviceaccount:") && !user.starts_with("system:node:") &&
         user != "system:kube-controller-manager";
}

void name_its_user(Json& pod, JsonView request) {
  const auto claim = [](JsonView object) { return object["metadata"]["annotations"][kUserAnnotation]; };
  const JsonView user = request["userInfo"];
  if (pod["spec"]["schedulerName"].text() != "yunikorn" || !is_person(user["username"].text())) return;
  if (request["oldObject"] && claim(request["oldObject"]) == claim(pod.view())) return;
  pod.set({"metadata", "annotations", kUserAnnotation},
          Json::object({{"user", user["username"]}, {"groups", user["groups"]}}).serialize());
}

void steer_new_pod(Json& pod, const Mutation& mutation) {
  // A DaemonSet's pod must also start on a node that is cordoned, not ready or kept for a job.
  const bool is_daemon = std::ranges::any_of(pod["metadata"]["ownerReferences"].items(), [](JsonView owner) {
    return owner["kind"].text() == "DaemonSet";
  });
  if (is_daemon || !pod["spec"]["nodeName"].text().empty()) return;
  if (contains(mutation.scheduler_names, pod["spec"]["schedulerName"].text())) return;
  Json gates;
  bool is_gated = false;
  for (const JsonView gate : pod["spec"]["schedulingGates"].items()) {
    if (gate["name"].text() == kPlacementGate) {
      is_gated = true;
    } else {
      gates.append({}, gate);
    }
  }
  if (mutation.routes) {
    // Its template may have got the gate for the scheduler that it names.
    pod.set({"spec", "schedulingGates"}, std::move(gates));
    pod.set({"spec", "schedulerName"}, mutation.scheduler_names.front());
  } else if (!is_gated && !pod["metadata"]["labels"][kQueueLabel].text().empty()) {
    pod.append({"spec", "schedulingGates"}, Json::object({{"name", kPlacementGate}}));
  }
}

void hand_labels_to_pods(Json& owner) {
  if (owner["metadata"]["labels"][kQueueLabel].text().empty()) return;
  for (const std::string_view key : {kQueueLabel, std::string_view{"kueue.x-k8s.io/priority-class"}}) {
    if (const JsonView value = owner["metadata"]["labels"][key])
      owner.set({"spec", "template", "metadata", "labels", key}, value);
  }
}

std::string pointer_step(std::string_view key) {
  std::string step = "/";
  for (const char letter : key) {
    if (letter == '~' || letter == '/') {
      step += letter == '~' ? "~0" : "~1";
    } else {
      step += letter;
    }
  }
  return step;
}

// Adds the JSON Patch operations that do to `before` what the merge patch `change` does.
// NOLINTNEXTLINE(misc-no-recursion): parsing limits the depth
void add_operations(Json& operations, const std::string& pointer, JsonView before, JsonView change) {
  if (!change) return operations.append({}, Json::object({{"op", "remove"}, {"path", pointer}}));
  if (!before.is_object() || !change.is_object())
    return operations.append({}, Json::object({{"op", "add"}, {"path", pointer}, {"value", change}}));
  for (const auto& [key, value] : change.members())
    add_operations(operations, pointer + pointer_step(key), before[key], value);
}

std::string base64(const std::string& text) {
  const std::vector<unsigned char> bytes{text.begin(), text.end()};
  std::vector<unsigned char> coded((bytes.size() + 2) / 3 * 4 + 1);
  const int size = EVP_EncodeBlock(coded.data(), bytes.data(), static_cast<int>(bytes.size()));
  return {coded.begin(), coded.begin() + size};
}

}  // namespace

Json Mutation::wanted(JsonView request) const {
  Json object = request["object"];
  const std::string_view group = request["kind"]["group"].text();
  const std::string_view name = request["kind"]["kind"].text();
  const bool is_new = request["operation"].text() == "CREATE";
  if (!request["subResource"].text().empty() || !object.view().is_object()) return object;
  if (group.empty() && name == kPod.name) {
    if (is_new) steer_new_pod(object, *this);
    name_its_user(object, request);
  } else if (group == "apps" && (name == "Deployment" || name == "StatefulSet")) {
    hand_labels_to_pods(object);
  } else if (const Kind* kind = find_workload_kind(group, name);
             kind != nullptr && is_new && is_queued(object.view())) {
    object.set({"spec"}, merged(object["spec"], suspension(*kind, object.view()).body["spec"]));
    const std::string queue =
        request["namespace"].string() + '/' + object["metadata"]["labels"][kQueueLabel].string();
    if (dispatching_queues && dispatching_queues->contains(queue))
      object = for_dispatch(*kind, object.view());
  }
  return object;
}

Result<Json> Mutation::mutate(JsonView review) const {
  const JsonView request = review["request"];
  if (!request["uid"].is_text())
    return fail(Fault::Invalid, "there is no request.uid", "send an AdmissionReview of admission.k8s.io/v1");
  Json response = Json::object({{"uid", request["uid"]}, {"allowed", true}});
  Json operations;
  if (const JsonView object = request["object"]; object.is_object())
    add_operations(operations, "", object, merge_patch(object, wanted(request).view()).view());
  if (operations.view()) {
    response.set({"patchType"}, "JSONPatch");
    response.set({"patch"}, base64(operations.serialize()));
  }
  return Json::object(
      {{"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"response", response}});
}

}  // namespace gangway::kube
