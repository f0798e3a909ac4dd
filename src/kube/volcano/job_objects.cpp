#include "kube/volcano/job_objects.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/api/timestamps.h"

namespace gangway::kube::vcjob {
namespace {

constexpr std::string_view kJobVersion = "batch.volcano.sh/v1alpha1";
constexpr std::array kSshFiles{"id_rsa", "id_rsa.pub", "authorized_keys", "config"};

Call creation(const Spec& spec, const Kind& kind, const std::string& name, Json body) {
  body.set({"metadata", "name"}, name);
  body.append({"metadata", "ownerReferences"}, Json::object({{"apiVersion", kJobVersion},
                                                             {"kind", kVolcanoJob.name},
                                                             {"name", spec.object.name},
                                                             {"uid", spec.object.uid},
                                                             {"controller", true}}));
  return {Verb::Create, {&kind, spec.object.name_space, name}, {}, std::move(body)};
}

std::string group_name(const Spec& spec) { return spec.object.name + '-' + spec.object.uid; }

Labels pod_selector(const Spec& spec) {
  return {{"volcano.sh/job-name", spec.object.name}, {"volcano.sh/job-namespace", spec.object.name_space}};
}

const Labels* plugin(const Spec& spec, std::string_view name) {
  const auto found = spec.plugins.find(name);
  return found == spec.plugins.end() ? nullptr : &found->second;
}

std::string_view own_text(const Task& task, std::string_view key, std::string_view otherwise) {
  const std::string_view given = task.pod["spec"][key].text();
  return given.empty() ? otherwise : given;
}

// "HOST.SUBDOMAIN" for each pod. A template with a hostname of its own has only that.
std::vector<std::string> addresses(const Spec& spec, const Task* task) {
  std::vector<std::string> all;
  if (task == nullptr) return all;
  const int count = own_text(*task, "hostname", "").empty() ? task->replicas : std::min(task->replicas, 1);
  all.reserve(count);
  for (int index = 0; index < count; ++index) {
    all.push_back(fmt::format("{}.{}", own_text(*task, "hostname", spec.pod_name(*task, index)),
                              own_text(*task, "subdomain", spec.object.name)));
  }
  return all;
}

std::string underscored(std::string name) {
  std::ranges::replace(name, '-', '_');
  return name;
}

std::string hosts_variable(const Task& task, std::string_view ending) {
  return fmt::format("VC_{}_{}", upper_case(underscored(task.name)), ending);
}

// A pod in the making, which the plugins add to.
class Draft {
 public:
  enum class Reach : std::uint8_t { Containers, InitContainersToo };

  Draft(const Spec& spec, const Task& task, int index)
      : spec_{spec}, task_{task}, index_{index}, pod_{task.pod["spec"]} {
    for (const JsonView each : pod_["containers"].items()) containers_.emplace_back(each);
    main_count_ = containers_.size();
    for (const JsonView each : pod_["initContainers"].items()) containers_.emplace_back(each);
  }

  Json finish() && {
    fill("schedulerName", spec_.scheduler_name);
    fill("priorityClassName", spec_.priority_class);
    if (pod_["hostNetwork"].is_true()) fill("dnsPolicy", "ClusterFirstWithHostNet");
    add_volumes();
    if (plugin(spec_, "env") != nullptr) {
      for (const char* name : {"VC_TASK_INDEX", "VK_TASK_INDEX"})
        add_variable(name, std::to_string(index_), Reach::InitContainersToo);
    }
    if (plugin(spec_, "svc") != nullptr) add_svc();
    if (const Labels* options = plugin(spec_, "ssh")) add_ssh(*options);
    if (const Labels* options = plugin(spec_, "mpi")) add_mpi(*options);
    if (const Labels* options = plugin(spec_, "pytorch")) add_pytorch(*options);
    if (const Labels* options = plugin(spec_, "tensorflow")) add_tensorflow(*options);
    pod_.erase({"containers"});
    pod_.erase({"initContainers"});
    for (std::size_t each = 0; each < containers_.size(); ++each)
      pod_.append({each < main_count_ ? "containers" : "initContainers"}, std::move(containers_[each]));
    return std::move(pod_);
  }

 private:
  void fill(std::string_view key, const std::string& value) {
    if (pod_[key].text().empty() && !value.empty()) pod_.set({key}, value);
  }

  void add(std::string_view list, const Json& item, Reach reach) {
    const std::size_t count = reach == Reach::Containers ? main_count_ : containers_.size();
    for (std::size_t each = 0; each < count; ++each) containers_[each].append({list}, item);
  }

  void add_variable(std::string_view name, const std::string& value, Reach reach = Reach::Containers) {
    add("env", Json::object({{"name", name}, {"value", value}}), reach);
  }

  void open_port(std::string_view name, const Labels& options) {
    const int port = parse_number<int>(options.at("port")).value_or(0);
    for (std::size_t each = 0; each < main_count_; ++each) {
      Json& container = containers_[each];
      if (std::ranges::none_of(container["ports"].items(),
                               [port](JsonView open) { return open["containerPort"].integer() == port; }))
        container.append({"ports"}, Json::object({{"name", name}, {"containerPort", port}}));
    }
  }

  void add_volumes() {
    Labels volume_of_claim;
    for (const Volume& volume : spec_.volumes) {
      const auto [entry, is_new] =
          volume_of_claim.emplace(volume.claim_name, fmt::format("job-volume-{}", volume_of_claim.size()));
      if (is_new)
        add_volume(entry->second, "persistentVolumeClaim", Json::object({{"claimName", volume.claim_name}}));
      add("volumeMounts", Json::object({{"name", entry->second}, {"mountPath", volume.mount_path}}),
          Reach::Containers);
    }
  }

  void add_volume(const std::string& name, std::string_view type, const Json& source) {
    pod_.append({"volumes"}, Json::object({{"name", name}, {type, source}}));
  }

  void add_svc() {
    fill("hostname", spec_.pod_name(task_, index_));
    fill("subdomain", spec_.object.name);
    const std::string map = spec_.object.name + "-svc";
    add_volume(map, "configMap", Json::object({{"name", map}}));
    add("volumeMounts", Json::object({{"name", map}, {"mountPath", "/etc/volcano"}}),
        Reach::InitContainersToo);
    for (const Task& task : spec_.tasks) {
      for (const char* ending : {"HOSTS", "NUM"}) {
        const std::string name = hosts_variable(task, ending);
        Json variable = Json::object({{"name", name}});
        variable.set({"valueFrom", "configMapKeyRef"}, Json::object({{"name", map}, {"key", name}}));
        add("env", variable, Reach::InitContainersToo);
      }
    }
  }

  // By a subPath, since sshd refuses keys in the top folder of a Secret's volume, which all may write to.
  void add_ssh(const Labels& options) {
    const std::string secret = spec_.object.name + "-ssh";
    Json source = Json::object({{"secretName", secret}, {"defaultMode", 0600}});
    for (const char* file : kSshFiles)
      source.append({"items"}, Json::object({{"key", file}, {"path", fmt::format(".ssh/{}", file)}}));
    add_volume(secret, "secret", source);
    add("volumeMounts",
        Json::object({{"name", secret}, {"mountPath", options.at("ssh-key-file-path")}, {"subPath", ".ssh"}}),
        Reach::InitContainersToo);
  }

  void add_mpi(const Labels& options) {
    open_port("mpijob-port", options);
    if (task_.name != options.at("master")) return;
    add_variable("MPI_HOST", join(addresses(spec_, spec_.task(options.at("worker"))), ","),
                 Reach::InitContainersToo);
  }

  void add_pytorch(const Labels& options) {
    const Task& master = *spec_.task(options.at("master"));
    const Task* worker = spec_.task(options.at("worker"));
    if (master.replicas == 0) return;
    open_port("pytorchjob-port", options);
    add_variable("MASTER_ADDR", addresses(spec_, &master).front());
    add_variable("MASTER_PORT", options.at("port"));
    const bool has_workers = worker != nullptr && worker != &master;
    add_variable("WORLD_SIZE", std::to_string(master.replicas + (has_workers ? worker->replicas : 0)));
    if (&task_ == &master || &task_ == worker)
      add_variable("RANK", std::to_string(index_ + (&task_ == &master ? 0 : master.replicas)));
  }

  void add_tensorflow(const Labels& options) {
    if (spec_.tasks.size() == 1 && task_.replicas == 1) return;
    Json config = Json::object({{"cluster", Json::object()}});
    config.set({"task"}, Json::object({{"type", task_.name}, {"index", index_}}));
    for (const char* role : {"ps", "worker", "chief", "evaluator"}) {
      if (options.at(role) == task_.name) config.set({"task", "type"}, role);
      for (const std::string& address : addresses(spec_, spec_.task(options.at(role))))
        config.append({"cluster", role}, address + ':' + options.at("port"));
    }
    add_variable("TF_CONFIG", config.serialize());
  }

  const Spec& spec_;
  const Task& task_;
  int index_;
  Json pod_;
  // The init containers come last.
  std::vector<Json> containers_;
  std::size_t main_count_ = 0;
};

// Of the first `min_available` pods: each task's own minimum if those count, then the earliest to start.
Labels minimum_resources(const Spec& spec) {
  Needs total;
  const bool has_minimums = spec.covers_task_minimums();
  int left = spec.min_available;
  const auto take = [&](const Task& task, int most) {
    const int count = std::min(left, most);
    if (count > 0) add_to(total, task.needs, count);
    left -= count;
  };
  for (const Task& task : spec.tasks) take(task, has_minimums ? task.min_available : 0);
  for (const bool starts_first : {true, false}) {
    for (const Task& task : spec.tasks) {
      if (task.depends_on.empty() == starts_first)
        take(task, task.replicas - (has_minimums ? task.min_available : 0));
    }
  }
  Labels amounts;
  for (const auto& [resource, count] : total) {
    if (resource != kPodCount) amounts.emplace(resource, quantity_text(resource, count));
  }
  return amounts;
}

void add_svc_objects(const Spec& spec, const Labels& options, std::vector<Call>& calls) {
  Labels files;
  for (const Task& task : spec.tasks) {
    const std::vector<std::string> hosts = addresses(spec, &task);
    files[underscored(task.name) + ".host"] = join(hosts, "\n");
    files[hosts_variable(task, "HOSTS")] = join(hosts, ",");
    files[hosts_variable(task, "NUM")] = std::to_string(hosts.size());
  }
  calls.push_back(creation(spec, kConfigMap, spec.object.name + "-svc", Json::object({{"data", files}})));

  const Json service =
      Json::object({{"clusterIP", "None"},
                    {"selector", pod_selector(spec)},
                    {"publishNotReadyAddresses", options.at("publish-not-ready-addresses") == "true"}});
  calls.push_back(creation(spec, kService, spec.object.name, Json::object({{"spec", service}})));

  if (options.at("disable-network-policy") == "true") return;
  Json policy = Json::object({{"podSelector", Json::object({{"matchLabels", pod_selector(spec)}})}});
  policy.append({"ingress"}, Json::object({{"from", Json::list({policy})}}));
  policy.append({"policyTypes"}, "Ingress");
  calls.push_back(creation(spec, kNetworkPolicy, spec.object.name, Json::object({{"spec", policy}})));
}

Call ssh_secret(const Spec& spec, const SshKeys& keys) {
  std::string config = "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n";
  for (const Task& task : spec.tasks) {
    for (const std::string& address : addresses(spec, &task))
      config += fmt::format("Host {}\n  HostName {}\n", address.substr(0, address.find('.')), address);
  }
  const Labels files{{"id_rsa", keys.private_key},
                     {"id_rsa.pub", keys.public_key},
                     {"authorized_keys", keys.public_key},
                     {"config", config}};
  return creation(spec, kSecret, spec.object.name + "-ssh", Json::object({{"stringData", files}}));
}

}  // namespace

std::string_view controlling_job(JsonView object) {
  for (const JsonView owner : object["metadata"]["ownerReferences"].items()) {
    if (owner["controller"].is_true() && owner["apiVersion"].text() == kJobVersion &&
        owner["kind"].text() == kVolcanoJob.name)
      return owner["uid"].text();
  }
  return {};
}

// Pods that are made only once others run cannot be waited for, so they count in minResources alone.
Call pod_group(const Spec& spec) {
  const bool has_minimums = spec.covers_task_minimums();
  Json group;
  int members = spec.min_available;
  int first_pods = 0;
  for (const Task& task : spec.tasks) {
    if (task.depends_on.empty()) {
      first_pods += task.replicas;
      if (has_minimums) group.set({"spec", "minTaskMember", task.name}, task.min_available);
    } else if (has_minimums) {
      members -= task.min_available;
    }
  }
  group.set({"spec", "minMember"}, std::min(members, first_pods));
  group.set({"spec", "queue"}, spec.queue);
  if (const Labels amounts = minimum_resources(spec); !amounts.empty())
    group.set({"spec", "minResources"}, amounts);
  if (!spec.priority_class.empty()) group.set({"spec", "priorityClassName"}, spec.priority_class);
  group.set({"metadata", "labels"}, spec.labels);
  group.set({"metadata", "annotations"}, spec.annotations);
  group.erase({"metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"});
  return creation(spec, kVolcanoPodGroup, group_name(spec), std::move(group));
}

Call pod(const Spec& spec, const Task& task, int index, std::int64_t version,
         std::optional<Instant> evicted) {
  // In each merge, what is there already wins.
  Labels annotations{{"volcano.sh/job-name", spec.object.name},
                     {std::string{kTaskMark}, task.name},
                     {"volcano.sh/task-index", std::to_string(index)},
                     {"volcano.sh/queue-name", spec.queue}};
  Labels labels = annotations;
  labels.merge(pod_selector(spec));
  labels.merge(task.pod["metadata"]["labels"].labels());
  annotations.emplace("scheduling.k8s.io/group-name", group_name(spec));
  annotations.emplace("volcano.sh/job-version", std::to_string(version));
  if (evicted) annotations.emplace(kEvictedAnnotation, timestamp_text(*evicted));
  annotations.merge(task.pod["metadata"]["annotations"].labels());
  for (const auto& [key, value] : spec.annotations) {
    if (key.starts_with("gangway/") || key == "volcano.sh/preemptable") annotations.emplace(key, value);
  }
  Json made = Json::object({{"metadata", Json::object({{"labels", labels}, {"annotations", annotations}})}});
  made.set({"spec"}, Draft{spec, task, index}.finish());
  return creation(spec, kPod, spec.pod_name(task, index), std::move(made));
}

std::vector<Call> supplies(const Spec& spec, const SshKeys& keys) {
  std::vector<Call> calls;
  for (const Volume& volume : spec.volumes) {
    if (volume.claim.view())
      calls.push_back(creation(spec, kClaim, volume.claim_name, Json::object({{"spec", volume.claim}})));
  }
  if (const Labels* options = plugin(spec, "svc")) add_svc_objects(spec, *options, calls);
  if (plugin(spec, "ssh") != nullptr) calls.push_back(ssh_secret(spec, keys));
  return calls;
}

}  // namespace gangway::kube::vcjob
