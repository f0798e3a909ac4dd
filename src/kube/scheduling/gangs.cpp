#include "kube/scheduling/gangs.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace gangway::kube {
namespace {

using Form = Unit::Form;

constexpr std::int64_t kMostMembers = 1'000'000;
constexpr std::int64_t kMostPlaceholders = 10'000;
constexpr std::string_view kTotalCount = "kueue.x-k8s.io/pod-group-total-count";
constexpr std::string_view kTaskGroups = "yunikorn.apache.org/task-groups";
constexpr std::string_view kTaskGroupName = "yunikorn.apache.org/task-group-name";
constexpr Duration kPlaceholderTimeout = std::chrono::minutes{15};

bool is_present(const Pod& pod) {
  return pod.facts.phase == Phase::Succeeded || (pod.holds_room() && !pod.facts.is_leaving);
}

bool may_found(const Pod& pod) { return pod.waits() && pod.facts.other_gate.empty(); }

bool is_count(std::optional<std::int64_t> count) { return count && *count >= 0 && *count <= kMostMembers; }

// Adds waiting members that `is_wanted` takes, until there are `count` of them. Returns how many are missing.
template <class Wanted>
std::int64_t enlist(const Unit& unit, Gang& gang, std::int64_t count, const Wanted& is_wanted) {
  const std::unordered_set<const Pod*> enlisted{gang.founders.begin(), gang.founders.end()};
  for (const Pod* pod : pods_of(unit))
    count -= is_wanted(*pod) && (is_present(*pod) || enlisted.contains(pod)) ? 1 : 0;
  for (Pod* pod : unit.members) {
    if (count <= 0 || !is_wanted(*pod) || !may_found(*pod) || enlisted.contains(pod)) continue;
    gang.founders.push_back(pod);
    --count;
  }
  return std::max<std::int64_t>(count, 0);
}

void enlist_minimum(const Unit& unit, Gang& gang, std::int64_t minimum) {
  gang.minimum = static_cast<std::uint32_t>(std::max<std::int64_t>(minimum, 1));
  const std::int64_t missing = enlist(unit, gang, gang.minimum, [](const Pod& /*pod*/) { return true; });
  if (missing == 0 || !gang.obstacle.empty()) return;
  const auto gated =
      std::ranges::find_if(unit.members, [](const Pod* pod) { return pod->waits() && !may_found(*pod); });
  gang.obstacle =
      gated != unit.members.end()
          ? fmt::format("Pod {} has the scheduling gate {}.", (*gated)->facts.object.name,
                        (*gated)->facts.other_gate)
          : fmt::format("Its gang needs {} pods, and has {}.", gang.minimum, gang.minimum - missing);
}

// The pods to come are unknown, so the room is kept in pieces like the pod that there is.
void keep_room_like(const PodSpec& model, Needs rest, Gang& gang) {
  rest.erase(std::string{kPodCount});
  if (rest.empty()) return;
  const auto is_divisible = [](std::string_view resource) {
    return resource == "cpu" || resource == kMemory || resource == "ephemeral-storage";
  };
  std::int64_t pieces = 1;
  for (const auto& [resource, count] : rest) {
    const auto own = model.needs.find(resource);
    const std::int64_t each = own != model.needs.end() ? own->second : is_divisible(resource) ? count : 1;
    pieces = std::max(pieces, std::min(kMostPlaceholders, (count + each - 1) / each));
  }
  // The first few get one more of what cannot be divided evenly.
  std::set<std::int64_t> ends{pieces};
  for (const auto& [resource, count] : rest) {
    if (!is_divisible(resource) && count % pieces != 0) ends.insert(count % pieces);
  }
  std::int64_t first = 0;
  for (const std::int64_t end : ends) {
    PodSpec pod{.name_space = model.name_space,
                .needs = {{std::string{kPodCount}, 1}},
                .constraints = {model.constraints.node_selector, model.constraints.affinities,
                                model.constraints.tolerations}};
    for (const auto& [resource, count] : rest)
      add_to(pod.needs,
             {{resource, count / pieces + (!is_divisible(resource) && first < count % pieces ? 1 : 0)}});
    gang.placeholders.push_back(
        {std::move(pod), static_cast<std::uint32_t>(end - std::exchange(first, end)), true});
  }
}

void read_pod_group(const Unit& unit, Gang& gang) {
  const std::string name = unit.key.substr(unit.key.find('/') + 1);
  if (!unit.group) {
    gang.obstacle = fmt::format("There is no PodGroup {} in namespace {}; create it.", name, unit.name_space);
    return;
  }
  const JsonView spec = unit.group->spec.view();
  const auto check_count = [&](std::string_view field, JsonView value) {
    if (!value || is_count(value.integer())) return value.integer().value_or(0);
    gang.obstacle = fmt::format("PodGroup {} has {:.60} for spec.{}; give a whole number of pods.", name,
                                value.serialize(), field);
    return std::int64_t{0};
  };
  const std::int64_t minimum = check_count("minMember", spec["minMember"]);
  std::int64_t of_tasks = 0;
  for (const auto& [task, count] : spec["minTaskMember"].members())
    of_tasks += check_count("minTaskMember", count);
  for (const auto& [task, count] : spec["minTaskMember"].members()) {
    if (of_tasks > minimum || !gang.obstacle.empty()) break;
    const auto is_of_task = [&task](const Pod& pod) {
      return label(pod.facts.spec.annotations, "volcano.sh/task-spec") == task ||
             label(pod.facts.spec.labels, "volcano.sh/task-spec") == task;
    };
    // A task that depends on another has no pods yet.
    if (std::ranges::none_of(unit.members, [&](const Pod* pod) { return is_of_task(*pod); })) continue;
    if (const std::int64_t missing = enlist(unit, gang, count.integer().value_or(0), is_of_task); missing > 0)
      gang.obstacle = fmt::format("Its gang needs {} more of task {}.", missing, task);
  }
  enlist_minimum(unit, gang, minimum);
  auto rest = least_resources(*unit.group);
  if (!rest)
    gang.obstacle =
        fmt::format("PodGroup {} cannot be read: spec.minResources.{}.", name, rest.error().text());
  gang.keeps_room = rest && !rest->empty();
  if (!gang.keeps_room || gang.founders.empty()) return;
  for (const Pod* pod : pods_of(unit)) add_to(*rest, pod->facts.spec.needs, is_present(*pod) ? -1 : 0);
  for (const Pod* pod : gang.founders) add_to(*rest, pod->facts.spec.needs, -1);
  keep_room_like(gang.founders.front()->facts.spec, std::move(*rest), gang);
}

void read_kueue_group(const Unit& unit, Gang& gang) {
  const std::string_view text =
      unit.members.empty() ? "1" : label(unit.members.front()->facts.spec.annotations, kTotalCount);
  const auto count = parse_number<std::int64_t>(trim(text));
  if (!is_count(count))
    gang.obstacle =
        fmt::format("The annotation {} is '{:.60}'; give the number of its pods.", kTotalCount, text);
  enlist_minimum(unit, gang, is_count(count) ? *count : 1);
}

void read_policy_parameters(const PodSpec& pod, Gang& gang) {
  gang.patience = kPlaceholderTimeout;
  gang.is_soft = true;
  for (const std::string& word :
       split_list(label(pod.annotations, "yunikorn.apache.org/schedulingPolicyParameters"), ' ')) {
    const std::vector<std::string_view> setting = split(word, '=');
    const auto seconds = parse_number<std::int32_t>(setting.back());
    if (setting.front() == "gangSchedulingStyle") gang.is_soft = setting.back() != "Hard";
    if (setting.front() == "placeholderTimeoutInSeconds" && seconds > 0)
      gang.patience = std::chrono::seconds{*seconds};
  }
}

Result<> read_task_group(const Unit& unit, JsonView group, Gang& gang) {
  const std::string_view name = group["name"].text();
  auto needs = parse_needs(group["minResource"]);
  auto constraints = Constraints::parse(group, unit.name_space, group["labels"].labels());
  if (!needs || !constraints) return fail(needs ? constraints.error() : needs.error());
  if (name.empty() || !is_count(group["minMember"].integer()))
    return fail(Fault::Invalid, "a group lacks its name or its minMember");
  const std::int64_t missing = enlist(unit, gang, *group["minMember"].integer(), [&](const Pod& pod) {
    return label(pod.facts.spec.annotations, kTaskGroupName) == name;
  });
  (*needs)[std::string{kPodCount}] = 1;
  if (missing == 0) return {};
  gang.placeholders.push_back({{.name_space = unit.name_space,
                                .labels = group["labels"].labels(),
                                .needs = std::move(*needs),
                                .constraints = std::move(*constraints)},
                               static_cast<std::uint32_t>(missing)});
  return {};
}

void read_task_groups(const Unit& unit, Gang& gang) {
  const std::vector<Pod*> pods = pods_of(unit);
  const auto lead = std::ranges::find_if(
      pods, [](const Pod* pod) { return pod->facts.spec.annotations.contains(kTaskGroups); });
  gang.minimum = 0;
  if (lead == pods.end()) return;
  read_policy_parameters((*lead)->facts.spec, gang);
  const Result<Json> groups = Json::parse(label((*lead)->facts.spec.annotations, kTaskGroups));
  Result<> read = groups.and_then([](const Json& list) {
    return list.view().is_list() ? Result<>{} : fail(Fault::Invalid, "it is not a list");
  });
  for (const JsonView group : read ? groups->view().items() : std::vector<JsonView>{}) {
    read = read.and_then([&] { return read_task_group(unit, group, gang); });
    if (read) gang.minimum += static_cast<std::uint32_t>(*group["minMember"].integer());
  }
  if (!read)
    gang.obstacle = fmt::format("The annotation {} cannot be read: {}.", kTaskGroups, read.error().text());
  gang.keeps_room = true;
}

void read_workload_sets(const QueuedObject& queued, Gang& gang) {
  gang.keeps_room = true;
  if (!queued.workload) {
    gang.obstacle = fmt::format("{} {} cannot be read: {}.", queued.ref.kind->name, queued.ref.name,
                                queued.workload.error().text());
    return;
  }
  gang.minimum = 0;
  for (std::size_t index = 0; index < queued.templates.size(); ++index) {
    const std::uint32_t count = queued.workload->sets[index].count;
    if (count > 0) gang.placeholders.push_back({queued.templates[index], count});
    gang.minimum += count;
  }
  if (gang.minimum == 0) gang.obstacle = "It asks for no pods.";
}

}  // namespace

Result<Needs> least_resources(const PodGroup& group) {
  return parse_needs(group.spec["minResources"]).map([](Needs needs) {
    // Volcano's controllers also write it as a quota would.
    std::erase_if(needs, [](const auto& entry) {
      return entry.first.starts_with("requests.") || entry.first.starts_with("limits.") ||
             entry.first.starts_with("count/");
    });
    return needs;
  });
}

Needs needs_of(const QueuedObject& queued) {
  Needs total;
  for (std::size_t index = 0; index < queued.templates.size(); ++index)
    add_to(total, queued.templates[index].needs, queued.workload->sets[index].count);
  return total;
}

Gang gang_of(const Unit& unit) {
  Gang gang;
  gang.present = static_cast<std::uint32_t>(
      std::ranges::count_if(pods_of(unit), [](const Pod* pod) { return is_present(*pod); }));
  switch (unit.form) {
    case Form::Pod: enlist_minimum(unit, gang, 1); break;
    case Form::PluginsGroup:
    case Form::VolcanoGroup: read_pod_group(unit, gang); break;
    case Form::KueueGroup: read_kueue_group(unit, gang); break;
    case Form::TaskGroups: read_task_groups(unit, gang); break;
    case Form::Workload:
      if (unit.queued) {
        read_workload_sets(*unit.queued, gang);
      } else {
        gang.minimum = 0;
      }
      break;
  }
  return gang;
}

}  // namespace gangway::kube
