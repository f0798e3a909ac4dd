// The pod sets of the kinds that spell out their pods' templates.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/queues/queues.h"
#include "kube/workloads/table.h"

namespace gangway::kube {
namespace {

// The most that Kubernetes lets an indexed Job run at once.
constexpr std::int64_t kMostPods = 100'000;

tl::unexpected<Error> bad_field(const Path& place, std::string problem, std::string fix) {
  return fail(Error{.place = place.text(), .problem = std::move(problem), .fix = std::move(fix)});
}

Result<Role> role_at(JsonView root, const Path& place, std::string name, std::uint64_t count) {
  const JsonView pod = part_at(root, place);
  if (pod.at("spec.containers").items().empty())
    return bad_field(place / "spec.containers", "there are none", "give the pod a container");
  if (count > kMostPods)
    return bad_field(place, fmt::format("{} pods are too many", count),
                     fmt::format("ask for at most {}", kMostPods));
  return Role{.set = {std::move(name), static_cast<std::uint32_t>(count), pod}, .place = place};
}

std::uint32_t less_succeeded(std::uint32_t count, JsonView status) {
  return count - static_cast<std::uint32_t>(
                     std::clamp<std::int64_t>(status["succeeded"].integer().value_or(0), 0, count));
}

// How many pods the Job with the spec at `place` runs at once.
Result<std::uint32_t> job_size(JsonView root, const Path& place, JsonView status = {}) {
  auto parallelism = count_at(root, place / "parallelism", 1);
  if (!parallelism) return parallelism;
  auto completions = count_at(root, place / "completions", *parallelism);
  if (!completions) return completions;
  return std::min(*parallelism, less_succeeded(*completions, status));
}

JsonView named(JsonView list, std::string_view name) {
  const std::vector<JsonView> items = list.items();
  const auto found = std::ranges::find(items, name, [](JsonView item) { return item["name"].text(); });
  return found == items.end() ? JsonView{} : *found;
}

Result<Roles> replicated_roles(JsonView root, const Path& list, JsonView statuses) {
  Roles roles;
  for (const JsonView job : part_at(root, list).items()) {
    const Path place = list / roles.size();
    const auto replicas = count_at(root, place / "replicas", 1);
    const auto size = job_size(root, place / "template.spec");
    if (!replicas || !size) return fail(replicas ? size.error() : replicas.error());
    const std::uint64_t left = less_succeeded(*replicas, named(statuses, job["name"].text()));
    auto role = role_at(root, place / "template.spec.template", job["name"].string(), left * *size);
    if (!role) return fail(role.error());
    roles.push_back(std::move(*role));
  }
  if (roles.empty()) return bad_field(list, "there are none", "add a replicated job");
  return roles;
}

void apply_runtime_patches(PodSet& set, JsonView train_job) {
  for (const JsonView entry : train_job.at("spec.runtimePatches").items()) {
    const JsonView patch = named(entry.at("trainingRuntimeSpec.template.spec.replicatedJobs"), set.name)
                               .at("template.spec.template");
    if (patch["metadata"]) set.pod.set({"metadata"}, merged(set.pod["metadata"], patch["metadata"]));
    for (const auto& [key, value] : patch["spec"].members()) {
      const JsonView before = set.pod["spec"][key];
      if (key == "volumes" || key == "schedulingGates") {
        set.pod.set({"spec", key}, joined(before, value));
      } else if (key == "nodeSelector" || key == "affinity" || key == "tolerations") {
        set.pod.set({"spec", key}, merged(before, value));
      }
    }
  }
}

void set_node_resources(PodSet& set, JsonView resources) {
  const Path containers = Path::of("spec.containers");
  const std::vector<JsonView> items = part_at(set.pod.view(), containers).items();
  for (std::size_t index = 0; index < items.size(); ++index) {
    if (items[index]["name"].text() != "node") continue;
    set.pod = replaced(set.pod.view(), containers / index / "resources",
                       merged(items[index]["resources"], resources));
    return;
  }
}

Json ray_container(std::string_view name, JsonView head, const Labels& requests, const Labels& limits) {
  return Json::object({{"name", name},
                       {"image", part_at(head, Path::of("spec.containers.0.image"))},
                       {"resources", Json::object({{"requests", requests}, {"limits", limits}})}});
}

Result<std::uint64_t> ray_group_size(JsonView root, const Path& group) {
  const auto replicas = count_at(root, group / "replicas", 0);
  const auto least = count_at(root, group / "minReplicas", 0);
  const auto most = count_at(root, group / "maxReplicas", kMostPods);
  const auto hosts = count_at(root, group / "numOfHosts", 1);
  for (const auto* count : {&replicas, &least, &most, &hosts}) {
    if (!*count) return fail(count->error());
  }
  if (part_at(root, group)["suspend"].is_true()) return 0;
  return std::uint64_t{std::min(std::max(*replicas, *least), *most)} * std::max(*hosts, 1U);
}

Result<Roles> ray_roles(JsonView object, const Path& cluster) {
  auto head = role_at(object, cluster / "headGroupSpec.template", "head", 1);
  if (!head) return fail(head.error());
  const JsonView spec = part_at(object, cluster);
  if (spec["enableInTreeAutoscaling"].is_true()) {
    const Labels usual{{"cpu", "500m"}, {"memory", "512Mi"}};
    Json autoscaler = ray_container("autoscaler", head->set.pod.view(), usual, usual);
    if (const JsonView own = spec.at("autoscalerOptions.resources")) autoscaler.set({"resources"}, own);
    head->set.pod.append({"spec", "containers"}, std::move(autoscaler));
  }
  Roles roles{std::move(*head)};
  for (const JsonView group : spec["workerGroupSpecs"].items()) {
    const Path place = cluster / "workerGroupSpecs" / (roles.size() - 1);
    const auto count = ray_group_size(object, place);
    if (!count) return fail(count.error());
    auto role = role_at(object, place / "template", "group-" + group["groupName"].string(), *count);
    if (!role) return fail(role.error());
    roles.push_back(std::move(*role));
  }
  return roles;
}

}  // namespace

Result<std::uint32_t> count_at(JsonView root, const Path& place, std::uint32_t otherwise) {
  const JsonView value = part_at(root, place);
  if (!value) return otherwise;
  if (const auto count = parse_number<std::uint32_t>(value.serialize())) return *count;
  return bad_field(place, fmt::format("{:.60} is not a count", value.serialize()),
                   "write a whole number from 0, without quotes");
}

Result<Roles> job_roles(JsonView object, const TemplateFinder& /*find*/) {
  // Each copy on a worker cluster begins anew, whatever those before it have done.
  const bool is_dispatched = object.at("spec.managedBy").text() == kMultiKueue;
  const auto count = job_size(object, Path::of("spec"), is_dispatched ? JsonView{} : object["status"]);
  if (!count) return fail(count.error());
  return role_at(object, Path::of("spec.template"), "main", *count).map([](Role role) {
    return Roles{std::move(role)};
  });
}

Result<Roles> job_set_roles(JsonView object, const TemplateFinder& /*find*/) {
  return replicated_roles(object, Path::of("spec.replicatedJobs"), object.at("status.replicatedJobsStatus"));
}

Result<Roles> kubeflow_roles(JsonView object, std::string_view place) {
  Roles roles;
  for (const auto& member : object.at(place).members()) {
    Path spec = Path::of(place);
    spec.steps.emplace_back(member.first);
    const auto count = count_at(object, spec / "replicas", 1);
    if (!count) return fail(count.error());
    auto role = role_at(object, spec / "template", lower_case(member.first), *count);
    if (!role) return fail(role.error());
    roles.push_back(std::move(*role));
  }
  if (roles.empty()) return bad_field(Path::of(place), "there are none", "add a role, such as Worker");
  std::ranges::sort(roles, {}, [](const Role& role) -> const std::string& { return role.set.name; });
  return roles;
}

Result<Roles> train_job_roles(JsonView object, const TemplateFinder& find) {
  const JsonView reference = object.at("spec.runtimeRef");
  const bool is_local = reference["kind"].text() == kTrainingRuntime.name;
  const Kind& kind = is_local ? kTrainingRuntime : kClusterTrainingRuntime;
  const std::string key =
      (is_local ? object.at("metadata.namespace").string() + '/' : "") + reference["name"].string();
  const JsonView runtime = find(kind, key);
  if (!runtime) {
    return bad_field(Path::of("spec.runtimeRef.name"), fmt::format("there is no {} '{}'", kind.name, key),
                     "create it, or name another");
  }
  const Path jobs = Path::of("spec.template.spec.replicatedJobs");
  const JsonView statuses = object.at("status.jobsStatus");
  auto roles = replicated_roles(runtime, jobs, statuses);
  auto nodes = count_at(runtime, Path::of("spec.mlPolicy.numNodes"), 1);
  if (!roles || !nodes) {
    Error error = roles ? nodes.error() : roles.error();
    error.place = fmt::format("{} {}: {}", kind.name, key, error.place);
    return fail(error);
  }
  nodes = count_at(object, Path::of("spec.trainer.numNodes"), *nodes);
  if (!nodes) return fail(nodes.error());
  // With MPI the trainer is the launcher, and the nodes are another job.
  const JsonView mpi = runtime.at("spec.mlPolicy.mpi");
  const bool launcher_is_node = mpi["runLauncherAsNode"].is_true();
  const JsonView resources = object.at("spec.trainer.resourcesPerNode");
  for (std::size_t index = 0; index < roles->size(); ++index) {
    (*roles)[index].place = {};
    PodSet& set = (*roles)[index].set;
    const JsonView labels = part_at(runtime, jobs / index / "template.metadata.labels");
    const bool is_trainer = labels["trainer.kubeflow.org/trainjob-ancestor-step"].text() == "trainer";
    const bool is_node = mpi ? set.name == "node" : is_trainer;
    if (is_node && set.count > 0) set.count = launcher_is_node && *nodes > 1 ? *nodes - 1 : *nodes;
    if (resources && (is_trainer || (is_node && launcher_is_node))) set_node_resources(set, resources);
    apply_runtime_patches(set, object);
  }
  return roles;
}

Result<Roles> ray_cluster_roles(JsonView object, const TemplateFinder& /*find*/) {
  return ray_roles(object, Path::of("spec"));
}

Result<Roles> ray_job_roles(JsonView object, const TemplateFinder& /*find*/) {
  const JsonView spec = object["spec"];
  if (!spec["clusterSelector"].members().empty()) {
    return bad_field(Path::of("spec.clusterSelector"), "a job on an existing cluster cannot be suspended",
                     "put the queue's label on the RayCluster instead");
  }
  if (!spec["shutdownAfterJobFinishes"].is_true()) {
    return bad_field(Path::of("spec.shutdownAfterJobFinishes"),
                     "the cluster would keep its room after the job", "set it to true");
  }
  auto roles = ray_roles(object, Path::of("spec.rayClusterSpec"));
  if (!roles) return roles;
  Json& head = roles->front().set.pod;
  const Json submitter =
      ray_container("ray-job-submitter", head.view(), {{"cpu", "500m"}, {"memory", "200Mi"}},
                    {{"cpu", "1"}, {"memory", "1Gi"}});
  const std::string_view mode = spec["submissionMode"].text("K8sJobMode");
  if (mode == "SidecarMode") head.append({"spec", "containers"}, submitter);
  if (mode != "K8sJobMode") return roles;
  const Json usual = Json::object(
      {{"spec", Json::object({{"containers", Json::list({submitter})}, {"restartPolicy", "Never"}})}});
  const JsonView own = spec["submitterPodTemplate"];
  roles->push_back({.set = {"submitter", 1, own ? Json{own} : usual},
                    .place = Path::of("spec.submitterPodTemplate"),
                    .stand_in = usual});
  return roles;
}

}  // namespace gangway::kube
