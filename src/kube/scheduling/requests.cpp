#include "kube/scheduling/requests.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/limits.h"
#include "base/text.h"
#include "base/unit_syntax.h"
#include "kube/clusters/destinations.h"

namespace gangway::kube {
namespace {

using Form = Unit::Form;

// No login has it, so no user of the controller's host owns a pod by having the same name.
constexpr std::uint32_t kNobody = 4'294'967'294;
// Kubernetes enforces activeDeadlineSeconds itself, and should be the first to.
constexpr Duration kDeadlineSlack = std::chrono::minutes{1};
constexpr std::int64_t kLongestDeadline = std::int64_t{1} << 31U;
constexpr std::string_view kKueueTimeLimit = "kueue.x-k8s.io/max-exec-time-seconds";

const Unit& whole(const Unit& unit) { return *(unit.parent != nullptr ? unit.parent : &unit); }

std::string name_of(const Unit& unit) {
  if (unit.queued) return unit.queued->ref.name;
  if (unit.form == Form::Pod)
    return unit.members.empty() ? unit.name : unit.members.front()->facts.object.name;
  const PodSpec* lead = lead_of(unit);
  const std::string_view volcano_job = lead == nullptr ? "" : label(lead->labels, "volcano.sh/job-name");
  return volcano_job.empty() ? unit.key.substr(unit.key.find('/') + 1) : std::string{volcano_job};
}

Applicant applicant_of(const World& world, const Unit& unit, const Gang& gang) {
  Applicant applicant{.name_space = unit.name_space};
  if (const auto found = world.namespaces.find(unit.name_space); found != world.namespaces.end())
    applicant.namespace_labels = found->second;
  if (const auto found = world.namespace_annotations.find(unit.name_space);
      found != world.namespace_annotations.end())
    applicant.namespace_annotations = found->second;
  if (const PodSpec* lead = lead_of(unit)) {
    applicant.labels = lead->labels;
    applicant.annotations = lead->annotations;
    applicant.scheduler = lead->scheduler;
    const auto uid = world.first_pods.find(application_key(*lead));
    const auto first = uid == world.first_pods.end() ? world.pods.end() : world.pods.find(uid->second);
    if (first != world.pods.end())
      inherit_from_first_pod(first->second.facts.spec.labels, first->second.facts.spec.annotations,
                             applicant);
  }
  const Unit& owner = whole(unit);
  if (owner.queued) {
    applicant.labels = owner.queued->labels;
    applicant.annotations = owner.queued->annotations;
  }
  if (owner.form == Form::VolcanoGroup && owner.group) {
    const std::string queue = owner.group->spec["queue"].string();
    applicant.volcano_queue = queue.empty() ? "default" : queue;
  }
  for (const Pod* pod : unit.members) add_to(applicant.needs, pod->facts.spec.needs);
  for (const Placeholders& some : gang.placeholders) add_to(applicant.needs, some.pod.needs, some.count);
  applicant.is_running = std::ranges::any_of(unit.members, &Pod::holds_room);
  return applicant;
}

void find_priority(World& world, Unit& unit, const Queueing& queueing, std::string& obstacle) {
  const PodSpec* lead = lead_of(unit);
  const Unit& owner = whole(unit);
  std::string name = owner.group ? owner.group->spec["priorityClassName"].string() : "";
  PodPriority priority;
  if (name.empty() && lead != nullptr && lead->priority) {
    priority = {*lead->priority, lead->never_preempts};
    for (const Pod* pod : unit.members)
      priority.value = std::max(priority.value, pod->facts.spec.priority.value_or(0));
  } else {
    if (name.empty() && lead != nullptr) name = lead->priority_class;
    const auto found = name.empty()
                           ? std::ranges::find_if(world.priorities,
                                                  [](const auto& entry) { return entry.second.is_default; })
                           : world.priorities.find(name);
    if (found != world.priorities.end()) {
      priority = found->second;
    } else if (!name.empty()) {
      world.onlookers.insert(unit.key);
      if (obstacle.empty()) obstacle = fmt::format("There is no PriorityClass {:.200}; create it.", name);
    }
  }
  unit.priority = queueing.priority.value_or(priority.value);
  unit.never_preempts = priority.never_preempts;
}

void await_dependencies(World& world, Unit& unit, std::string& obstacle) {
  if (unit.parent != nullptr) return;
  for (const std::string& written : split_list(annotation_of(unit, kAfterAnnotation))) {
    const std::string name{trim(written)};
    if (world.successes.contains(unit.name_space + '/' + name)) unit.dependencies_met.insert(name);
    if (name.empty() || unit.dependencies_met.contains(name)) continue;
    world.onlookers.insert(unit.key);
    if (obstacle.empty()) obstacle = fmt::format("It waits for {:.200} in its namespace to succeed.", name);
  }
}

std::optional<Duration> time_limit_of(const Unit& unit, std::string& obstacle) {
  const Result<Duration> asked = duration_of(unit, kTimeLimitAnnotation, Duration{});
  if (!asked && obstacle.empty()) obstacle = asked.error().text() + '.';
  if (asked && *asked > Duration{}) return *asked;
  const PodSpec* lead = lead_of(unit);
  const std::string_view kueues = whole(unit).queued ? label(whole(unit).queued->labels, kKueueTimeLimit)
                                  : lead != nullptr  ? label(lead->labels, kKueueTimeLimit)
                                                     : "";
  if (const auto most = parse_number<std::int32_t>(kueues); most > 0) return std::chrono::seconds{*most};
  if (!kueues.empty() && obstacle.empty())
    obstacle = fmt::format("The label {} is '{}'; give a number of seconds.", kKueueTimeLimit, kueues);
  const Workload* workload = unit.workload();
  const auto seconds = workload != nullptr                               ? workload->deadline_seconds
                       : unit.form == Form::Pod && !unit.members.empty() ? lead_of(unit)->deadline_seconds
                                                                         : std::nullopt;
  if (!seconds) return std::nullopt;
  return std::chrono::seconds{std::clamp<std::int64_t>(*seconds, 0, kLongestDeadline)} + kDeadlineSlack;
}

std::string account_of(const World& world, const Unit& unit, std::string& obstacle) {
  if (!unit.account.empty()) return unit.account;
  std::string asked{trim(annotation_of(unit, kAccountAnnotation))};
  const Account* named = asked.empty() ? nullptr : find_named(world.cluster->policy().accounts, asked);
  if (named == nullptr || named->owner != Owner::Kubernetes) return asked;
  if (obstacle.empty())
    obstacle = fmt::format("The annotation {} names {}, which is entered only through its queue.",
                           kAccountAnnotation, asked);
  return {};
}

// Of the pods that want a ReadWriteOncePod claim, the one with a node has it, and else the oldest.
std::string why_claim_is_taken(const World& world, const PodSpec& pod) {
  const auto turn = [](const Pod* one) {
    return std::tuple{!one->holds_room(), one->facts.created, one->facts.object.name};
  };
  for (const std::string& claim : world.volumes_of(pod.cluster).exclusive_claims(pod)) {
    const Pod* first = nullptr;
    for (const auto& [uid, other] : world.pods) {
      const bool wants_it = (other.holds_room() || (other.waits() && other.unit != nullptr)) &&
                            other.facts.spec.name_space == pod.name_space &&
                            other.facts.spec.cluster == pod.cluster &&
                            contains(other.facts.spec.claims, claim);
      if (wants_it && (first == nullptr || turn(&other) < turn(first))) first = &other;
    }
    if (first != nullptr && &first->facts.spec != &pod)
      return fmt::format("PersistentVolumeClaim {} is ReadWriteOncePod, and pod {} has it.", claim,
                         first->facts.object.name);
  }
  return {};
}

// True if the nodes that take such a pod could not hold all of the gang even when idle.
bool must_spill_over(const World& world, const Gang& gang, const Constraints& constraints) {
  Needs missing;
  for (const Pod* pod : gang.founders) add_to(missing, pod->facts.spec.needs);
  for (const Placeholders& some : gang.placeholders) add_to(missing, some.pod.needs, some.count);
  bool has_nodes = false;
  for (const auto& [name, node] : world.nodes) {
    if (!constraints.selects(node) || untolerated(node.taints, constraints.tolerations) != nullptr) continue;
    has_nodes = true;
    add_to(missing, node.allocatable, -1);
    if (missing.empty()) return false;
  }
  return has_nodes;
}

std::int64_t ease_of(const World& world, const Unit& unit, const PodSpec& pod) {
  Constraints constraints = pod.constraints;
  if (unit.is_dispatched()) confine_to_destinations(world, unit, pod, constraints);
  const auto takes_it = [&](const auto& entry) {
    const KubeNode& node = entry.second;
    const auto has = [&](const auto& need) {
      const auto offer = node.allocatable.find(need.first);
      return offer != node.allocatable.end() && offer->second >= need.second;
    };
    // A flavor may add tolerations.
    return constraints.selects(node) && std::ranges::all_of(pod.needs, has) &&
           (!unit.choices.empty() || untolerated(node.taints, constraints.tolerations) == nullptr);
  };
  return std::ranges::count_if(world.nodes, takes_it);
}

// No node that has the flavor's labels could suit the pod, whatever other labels it had.
bool rules_out(const PodSpec& pod, const Flavor& flavor) {
  const auto contradicts = [&](const Selector& selector) {
    return std::ranges::any_of(selector.requirements, [&](const Requirement& one) {
      const auto given = flavor.node_labels.find(one.key);
      return given != flavor.node_labels.end() && !one.holds(&given->second);
    });
  };
  return draws_on(pod.needs, flavor) &&
         (contradicts(Selector::of_labels(pod.constraints.node_selector)) ||
          std::ranges::any_of(pod.constraints.affinities, [&](const NodeAffinity& affinity) {
            return std::ranges::all_of(affinity.terms, contradicts, &NodeAffinity::Term::labels);
          }));
}

// Their unused quota would make it seem that the gang lacks only nodes.
void drop_useless_choices(std::vector<Choice>& choices, const Gang& gang) {
  const auto is_useless = [&](const Choice& choice) {
    return std::ranges::any_of(choice.flavors, [&](const Flavor& flavor) {
      return std::ranges::any_of(gang.founders,
                                 [&](const Pod* pod) { return rules_out(pod->facts.spec, flavor); }) ||
             std::ranges::any_of(gang.placeholders, [&](const Placeholders& some) {
               return !some.are_guessed && rules_out(some.pod, flavor);
             });
    });
  };
  if (!std::ranges::all_of(choices, is_useless)) std::erase_if(choices, is_useless);
}

}  // namespace

const PodSpec* lead_of(const Unit& unit) {
  if (unit.queued && !unit.queued->templates.empty()) return &unit.queued->templates.front();
  return unit.members.empty() ? nullptr : &unit.members.front()->facts.spec;
}

std::string_view annotation_of(const Unit& unit, std::string_view key) {
  const Unit& owner = whole(unit);
  const PodSpec* lead = lead_of(unit);
  for (const Labels* annotations :
       std::array<const Labels*, 3>{owner.queued ? &owner.queued->annotations : nullptr,
                                    owner.group ? &owner.group->annotations : nullptr,
                                    lead != nullptr ? &lead->annotations : nullptr}) {
    if (annotations != nullptr && annotations->contains(key)) return label(*annotations, key);
  }
  return {};
}

Result<Duration> duration_of(const Unit& unit, std::string_view key, Duration otherwise) {
  const std::string_view text = trim(annotation_of(unit, key));
  if (text.empty()) return otherwise;
  Result<Duration> length = parse_duration(text);
  if (!length) length.error().place = fmt::format("The annotation {}", key);
  return length;
}

std::string priority_class_name(std::int32_t value) {
  return value == 0 ? "" : fmt::format("priority.{}", value);
}

void want_resources(World& world, const Needs& needs) {
  for (const auto& [resource, count] : needs) {
    if (!world.wanted_resources.insert(resource).second) continue;
    for (const auto& [name, node] : world.nodes) {
      if (node.allocatable.contains(resource)) world.changed_nodes.insert(name);
    }
  }
}

Queueing find_queue(World& world, Unit& unit, const Gang& gang) {
  Queueing queueing = world.queues.place(applicant_of(world, unit, gang));
  unit.name = name_of(unit);
  unit.account = queueing.account;
  unit.application = queueing.application;
  unit.choices = queueing.choices;
  unit.minimum = gang.minimum;
  unit.keeps_room = gang.keeps_room;
  // A gang's pods all have one flavor.
  if (const Job* job = world.job_of(whole(unit)); job != nullptr && job->run.is_set()) {
    const auto is_other = [&](const Choice& choice) { return choice.partition != job->run->partition; };
    if (!std::ranges::all_of(unit.choices, is_other)) std::erase_if(unit.choices, is_other);
  } else {
    drop_useless_choices(unit.choices, gang);
  }
  find_priority(world, unit, queueing, queueing.obstacle);
  const bool has_new_priority = unit.priority != 0 && world.priority_values.insert(unit.priority).second;
  if (std::exchange(world.queues_revision, world.queues.revision()) != world.queues.revision() ||
      has_new_priority)
    world.cluster.apply_policy();
  return queueing;
}

std::optional<Part> part_for(World& world, Unit& unit, const PodSpec& pod, std::string& obstacle) {
  Constraints constraints = pod.constraints;
  if (!pod.claims.empty()) world.onlookers.insert(unit.key);
  std::string cause = pod.fault;
  if (cause.empty() && pod.cluster.empty() && unit.is_dispatched()) {
    cause = confine_to_destinations(world, unit, pod, constraints);
  } else if (cause.empty()) {
    if (!pod.cluster.empty()) constraints.workers.try_emplace(pod.cluster);
    cause = world.volumes_of(pod.cluster).constrain(pod, constraints);
    if (cause.empty()) cause = why_claim_is_taken(world, pod);
  }
  if (obstacle.empty()) obstacle = cause;
  if (!cause.empty()) return std::nullopt;
  want_resources(world, pod.needs);
  return Part{world.filters.of(pod, std::move(constraints), unit.choices), pod.needs, 1};
}

Group group_of(const Part& part) {
  return {.tasks = {part.count, part.count}, .per_task = to_resources(part.needs), .filter = *part.filter};
}

Request request_for(World& world, Unit& unit, const Gang& gang, std::string& obstacle) {
  std::vector<Part> parts;
  std::vector<const PodSpec*> models;
  const auto add = [&](const PodSpec& pod, std::uint32_t count, const std::string* uid) {
    std::optional<Part> part = part_for(world, unit, pod, obstacle);
    if (!part) return;
    const auto is_alike = [&](const Part& other) {
      return other.filter == part->filter && other.needs == part->needs;
    };
    auto alike = std::ranges::find_if(parts, is_alike);
    if (alike == parts.end()) {
      (alike = parts.insert(alike, std::move(*part)))->count = 0;
      models.push_back(&pod);
    }
    alike->count += count;
    if (uid != nullptr) alike->pods.push_back(*uid);
  };
  for (const Pod* pod : gang.founders) add(pod->facts.spec, 1, &pod->facts.object.uid);
  std::vector<Placeholders> placeholders = gang.placeholders;
  for (Placeholders& some : placeholders) {
    // Executors often run on other nodes than their driver.
    if (some.are_guessed && must_spill_over(world, gang, some.pod.constraints))
      some.pod.constraints = {.tolerations = {{.takes_any_value = true}}};
    add(some.pod, some.count, nullptr);
  }
  for (std::size_t index = 0; parts.size() > 1 && index < parts.size(); ++index)
    parts[index].ease = ease_of(world, unit, *models[index]);
  // The hardest to place choose first.
  std::ranges::stable_sort(parts, std::greater{}, [](const Part& part) {
    const Resources each = to_resources(part.needs);
    return std::tuple{each.devices_of(kGpu), each.cpus, each.memory};
  });
  std::ranges::stable_sort(parts, {}, &Part::ease);
  unit.parts = std::move(parts);
  await_dependencies(world, unit, obstacle);
  if (const auto timeout = duration_of(unit, kReadyTimeoutAnnotation, {}); !timeout && obstacle.empty())
    obstacle = timeout.error().text() + '.';

  Request request{.account = account_of(world, unit, obstacle),
                  .priority_class = priority_class_name(unit.priority),
                  .time_limit = time_limit_of(unit, obstacle)};
  for (const Part& part : unit.parts) request.groups.push_back(group_of(part));
  // A request has a group, even while none of its pods can be read.
  if (request.groups.empty()) request.groups.push_back({.filter = "none"});
  name_clusters(world, unit, request.groups.front(), obstacle);
  for (const Choice& choice : unit.choices) request.partitions.push_back(choice.partition);
  return request;
}

void add_job(World& world, Unit& unit, const Queueing& queueing) {
  const std::string_view kind = unit.queued              ? unit.queued->ref.kind->name
                                : unit.form == Form::Pod ? "Pod"
                                                         : "PodGroup";
  JobSpec spec{.kind = JobKind::Pods,
               .name = unit.name.substr(0, kMaxJobNameBytes),
               .request = {.groups = {{.filter = "none"}}},
               .program = {.dialect = Dialect::Kubernetes,
                           .command = fmt::format("{} {}/{}", kind, unit.name_space, unit.name)},
               .rules = {.may_requeue = unit.form == Form::Workload}};
  spec.program.record.set(kUnitKey, unit.key);
  const User user{queueing.user.empty() ? unit.name_space : queueing.user, kNobody, unit.name_space, kNobody};
  unit.job = world.cluster.edit().add_pods(user, spec, world.now);
  world.by_job.emplace(unit.job, &unit);
}

void drop_job(World& world, Unit& unit) {
  world.by_job.erase(std::exchange(unit.job, {}));
  unit.parts.clear();
}

}  // namespace gangway::kube
