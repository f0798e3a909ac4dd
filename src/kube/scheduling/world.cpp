#include "kube/scheduling/world.h"

#include <algorithm>

#include "base/text.h"
#include "model/member_clusters.h"

namespace gangway::kube {
namespace {

void add_load(World& world, const Pod& pod, std::int64_t sign) {
  if (!pod.holds_room() || pod.is_seated) return;
  Needs& load = world.loads[pod.place()];
  add_to(load, pod.has_agent_slots ? Needs{{std::string{kPodCount}, 1}} : pod.facts.spec.needs, sign);
  if (load.empty()) world.loads.erase(pod.place());
  world.changed_loads.insert(pod.place());
  world.review_soon();
}

}  // namespace

std::string unit_key(Unit::Form form, const std::string& id) {
  return static_cast<char>('0' + static_cast<int>(form)) + id;
}

std::string application_key(const PodSpec& pod) {
  const std::string_view id = pod.scheduler == "yunikorn" ? application_id(pod.labels, pod.annotations) : "";
  return id.empty() ? "" : pod.name_space + '/' + std::string{id};
}

std::string worker_of(const Job& job) {
  return job.run->slots.empty() ? "" : std::string{worker_of_node(job.run->slots.front().machine())};
}

std::vector<Pod*> pods_of(const Unit& unit) {
  std::vector<Pod*> pods = unit.members;
  for (const Unit* offshoot : unit.offshoots)
    pods.insert(pods.end(), offshoot->members.begin(), offshoot->members.end());
  return pods;
}

bool World::serves(const std::string& name_space) const {
  const auto found = namespaces.find(name_space);
  return found == namespaces.end() ? options.namespaces.requirements.empty()
                                   : options.namespaces.takes(found->second);
}

bool World::binds(const PodSpec& pod) const { return contains(options.scheduler_names, pod.scheduler); }

Standing World::standing_of(std::string_view worker) const {
  const auto found = workers.find(worker);
  return worker.empty() ? Standing::Up : found == workers.end() ? Standing::Lost : found->second.standing;
}

const Volumes& World::volumes_of(const std::string& worker) const {
  return worker.empty() ? volumes : workers.at(worker).volumes;
}

Unit* World::find_unit(const std::string& key) {
  const auto found = units.find(key);
  return found == units.end() ? nullptr : &found->second;
}

Pod* World::find_pod(const std::string& uid) {
  const auto found = pods.find(uid);
  return found == pods.end() ? nullptr : &found->second;
}

const Job* World::job_of(const Unit& unit) const {
  return unit.job == JobId{} ? nullptr : cluster->find(unit.job);
}

Unit& World::unit(Unit::Form form, const std::string& id) { return unit(unit_key(form, id)); }

Unit& World::unit(const std::string& key) {
  const auto [entry, is_new] = units.try_emplace(key);
  if (is_new) entry->second = {.key = key, .form = static_cast<Unit::Form>(key.front() - '0')};
  return entry->second;
}

void World::touch(Unit& unit) {
  if (!std::exchange(unit.is_dirty, true)) dirty.push_back(&unit);
  review_soon();
}

void World::touch_all() {
  for (auto& [key, unit] : units) touch(unit);
}

void World::touch_onlookers() {
  for (const std::string& key : std::exchange(onlookers, {})) {
    if (Unit* unit = find_unit(key)) touch(*unit);
  }
}

void World::wake(Unit& unit, Instant when) {
  if (when >= unit.wake_at) return;
  wakes.erase({std::exchange(unit.wake_at, when), &unit});
  wakes.emplace(when, &unit);
  review_soon();
}

void World::join(Pod& pod, Unit& unit) {
  pod.unit = &unit;
  const auto age = [](const Pod* one) { return std::tie(one->facts.created, one->facts.object.name); };
  unit.members.insert(std::ranges::upper_bound(unit.members, age(&pod), {}, age), &pod);
  unit.name_space = pod.facts.object.name_space;
  if (unit.created == Instant{}) unit.created = pod.facts.created;
  touch(unit);
}

void World::leave(Pod& pod) {
  Unit* unit = std::exchange(pod.unit, nullptr);
  if (unit == nullptr) return;
  std::erase(unit->members, &pod);
  touch(*unit);
  if (unit->parent != nullptr) touch(*unit->parent);
}

void World::uncount(const Pod& pod) {
  filters.remove(pod.facts);
  add_load(*this, pod, -1);
}

void World::count(const Pod& pod) {
  if (pod.holds_room()) filters.add(pod.facts, pod.place());
  add_load(*this, pod, 1);
}

}  // namespace gangway::kube
