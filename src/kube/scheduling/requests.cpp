#include "kube/scheduling/requests.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/limits.h"
#include "base/text.h"
#include "base/unit_syntax.h"

namespace gangway::kube {
namespace {

using Form = Unit::Form;

// No login has it, so no user of the controller's host owns a pod by having the same name.
constexpr std::uint32_t kNobody = 4'294'967'294;
// Kubernetes enforces activeDeadlineSeconds itself, and should be the first to.
constexpr Duration kDeadlineSlack = std::chrono::minutes{1};
constexpr std::int64_t kLongestDeadline = std::int64_t{1} << 31U;

const Unit& whole(const Unit& unit) { return unit.parent != nullptr ? *unit.parent : unit; }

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
  if (const PodSpec* lead = lead_of(unit)) {
    applicant.labels = lead->labels;
    applicant.annotations = lead->annotations;
    applicant.scheduler = lead->scheduler;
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
  const std::string cause = pod.fault.empty() ? world.volumes.constrain(pod, constraints) : pod.fault;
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
  const auto add = [&](const PodSpec& pod, std::uint32_t count, const std::string* uid) {
    std::optional<Part> part = part_for(world, unit, pod, obstacle);
    if (!part) return;
    const auto is_alike = [&](const Part& other) {
      return other.filter == part->filter && other.needs == part->needs;
    };
    auto alike = std::ranges::find_if(parts, is_alike);
    if (alike == parts.end()) (alike = parts.insert(alike, std::move(*part)))->count = 0;
    alike->count += count;
    if (uid != nullptr) alike->pods.push_back(*uid);
  };
  for (const Pod* pod : gang.founders) add(pod->facts.spec, 1, &pod->facts.object.uid);
  for (const Placeholders& some : gang.placeholders) add(some.pod, some.count, nullptr);
  // The hardest to place choose first.
  std::ranges::stable_sort(parts, std::greater{}, [](const Part& part) {
    const Resources each = to_resources(part.needs);
    return std::tuple{each.devices_of(kGpu), each.cpus, each.memory};
  });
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
