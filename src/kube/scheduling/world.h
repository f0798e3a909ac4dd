#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "controller/durable_cluster.h"
#include "kube/api/client.h"
#include "kube/clusters/worker.h"
#include "kube/options.h"
#include "kube/queues/queues.h"
#include "kube/scheduling/filters.h"
#include "kube/scheduling/volumes.h"
#include "kube/workloads/workload.h"

// What the driver knows: the cluster's objects, and which of the core's jobs stands for which.
namespace gangway::kube {

inline constexpr std::string_view kTimeLimitAnnotation = "gangway/time-limit";
inline constexpr std::string_view kReadyTimeoutAnnotation = "gangway/ready-timeout";
inline constexpr std::string_view kAfterAnnotation = "gangway/after";
inline constexpr std::string_view kAccountAnnotation = "gangway/account";
inline constexpr std::string_view kClustersAnnotation = "gangway/clusters";
inline constexpr std::string_view kDataAnnotation = "gangway/data";
// On a workload that was cancelled or ran out of time. It is not queued again while it has this.
inline constexpr std::string_view kStoppedAnnotation = "gangway/stopped";
// In a job's record: its Unit::key.
inline constexpr std::string_view kUnitKey = "unit";

struct Unit;

struct Pod {
  PodFacts facts;
  // Null for another scheduler's.
  Unit* unit = nullptr;
  // The node that it has been given, before the API server says so.
  std::string chosen;
  // Its room is among its job's slots. Otherwise it is load.
  bool is_seated = false;
  // It was made for a batch job, whose slots have all that it takes but its place among the node's pods.
  bool has_agent_slots = false;
  // It is one of those without which its gang would not have started.
  bool is_founder = false;
  bool was_ready = false;
  // It was deleted before it ended, so the phase in which its kubelet leaves it says nothing of its work.
  bool was_cut_short = false;
  Instant seated_at;
  bool binding_was_sent = false;
  bool removal_was_sent = false;
  // The server's words, if it would not bind it.
  std::string refusal;

  [[nodiscard]] const std::string& place() const { return facts.node.empty() ? chosen : facts.node; }
  [[nodiscard]] bool holds_room() const { return !place().empty() && !facts.has_ended(); }
  [[nodiscard]] bool ended_as(Phase phase) const { return facts.phase == phase && !was_cut_short; }
  [[nodiscard]] bool waits() const {
    return place().empty() && !facts.has_ended() && !facts.is_leaving && !removal_was_sent;
  }
};

// Like pods of a waiting unit: one group of its request.
struct Part {
  Filter filter;
  Needs needs;
  std::uint32_t count = 0;
  // Uids of those that exist. The room of the rest is kept for them.
  std::vector<std::string> pods;
  // How many nodes could take one. The part with the fewest is placed first.
  std::int64_t ease = 0;
};

// A PodGroup, of either kind.
struct PodGroup {
  ObjectRef object;
  Labels labels;
  Labels annotations;
  Json spec;
  Json status;
};

struct QueuedObject {
  ObjectRef ref;
  Json object;
  Labels labels;
  Labels annotations;
  Result<Workload> workload;
  std::vector<PodSpec> templates;
};

// A workload's copy on a worker cluster.
struct Copy {
  ObjectRef ref;
  Json object;
  bool removal_was_sent = false;
};

// What a workload that runs on worker clusters has beyond others.
struct Dispatch {
  // While it waits: the clusters that could take it, and sentences on those that cannot.
  std::vector<std::string> destinations;
  std::string ruled_out;
  // By cluster: why it would not take the last copy, and until when that counts.
  std::map<std::string, std::pair<std::string, Instant>> refusals;
  // By uid, stale ones too.
  std::map<std::string, Copy> copies;
  // The attempt that a copy was asked for.
  std::string mark_sent;
  // The last patch of its status.
  std::string status_sent;
  // After a call that failed, none is made before this.
  Instant quiet_until;
};

// A place in the line of a strict queue: its account, then the higher priority, then the older.
using Turn = std::tuple<std::string, std::int64_t, Instant, JobId>;

// What one job stands for: a pod by itself, a gang, or a workload and its pods.
struct Unit {
  enum class Form : std::uint8_t { Pod, PluginsGroup, VolcanoGroup, KueueGroup, TaskGroups, Workload };

  // The form's digit, then a uid or "namespace/name".
  std::string key;
  Form form = Form::Pod;
  std::string name_space;
  std::string name;
  Instant created;
  // The oldest first.
  std::vector<Pod*> members;
  std::unique_ptr<PodGroup> group;
  std::unique_ptr<QueuedObject> queued;
  std::unique_ptr<Dispatch> dispatch;
  // A member beyond a gang's minimum is a unit of its own.
  Unit* parent = nullptr;
  std::vector<Unit*> offshoots;

  // Zero while it has none.
  JobId job{};
  // The job comes from the store, and has yet to be matched with the pods.
  bool is_restored = false;
  std::string account;
  std::string application;
  std::vector<Choice> choices;
  std::int32_t priority = 0;
  bool never_preempts = false;
  // How many pods must run together, and whether room is kept for those that do not exist yet.
  std::uint32_t minimum = 1;
  bool keeps_room = false;

  // While it waits.
  std::vector<Part> parts;
  std::string obstacle;
  std::optional<Turn> turn;
  std::set<std::string> dependencies_met;
  // Its job was cancelled, and its objects do not show that yet.
  bool is_cancelled = false;
  // When a gang that is bound in part is given up.
  Instant complete_by;
  // When it was last found to wait for something else than nodes, which tries no task group's patience.
  Instant patient_since;
  // Its last start failed for this, and the next has to wait.
  std::string setback;
  std::uint32_t setbacks = 0;
  Instant retry_at;
  // When to say again why it waits.
  Instant word_at;
  Duration word_pause{};
  WaitReason said = WaitReason::None;
  std::string said_message;

  // While it runs: by node, the room that is kept and the room that has been given back.
  std::map<std::string, Resources> spare;
  std::map<std::string, Resources> spent;
  bool slots_changed = false;
  bool readiness_was_checked = false;
  bool has_failed = false;
  bool has_succeeded = false;
  bool has_lost_pods = false;
  std::uint32_t exit_code = 0;
  // It cannot be whole, for this cause.
  std::string breakdown;

  // The version of the workload that a call is under way for.
  std::string version_called;
  bool status_is_under_way = false;
  bool is_dirty = false;
  Instant wake_at = kNever;

  [[nodiscard]] const Workload* workload() const {
    return queued && queued->workload ? &*queued->workload : nullptr;
  }
  [[nodiscard]] bool is_dispatched() const { return workload() != nullptr && workload()->is_dispatched; }
};

struct PodPriority {
  std::int32_t value = 0;
  bool never_preempts = false;
  bool is_default = false;
};

struct Budget {
  Selector pods;
  std::int64_t disruptions_allowed = 0;
};

struct World {
  World(Options given, controller::DurableCluster& core, Client& api, Instant moment,
        std::function<void()> on_work)
      : options{std::move(given)},
        cluster{core},
        client{api, workers},
        review_soon{std::move(on_work)},
        started{moment},
        now{moment} {}

  Options options;
  controller::DurableCluster& cluster;
  Workers workers;
  Switchboard client;
  // Asks for a review of what is dirty, once the present turn of the loop is over.
  std::function<void()> review_soon;
  Instant started;
  Instant now;

  Nodes nodes;
  Namespaces namespaces;
  // Only those that some scheduler reads.
  std::map<std::string, Labels> namespace_annotations;
  Queues queues;
  Volumes volumes;
  Filters filters{nodes, namespaces, started};
  std::map<std::string, PodPriority> priorities;
  // By namespace and name.
  std::map<std::string, std::map<std::string, Budget>> budgets;
  std::map<std::pair<const Kind*, std::string>, Json> templates;
  // "namespace/name" of what has succeeded, for as long as it exists.
  std::unordered_set<std::string> successes;

  // By uid.
  std::unordered_map<std::string, Pod> pods;
  std::unordered_map<std::string, Unit> units;
  // By "namespace/id" of a YuniKorn application: the uid of its oldest pod.
  std::unordered_map<std::string, std::string> first_pods;
  std::unordered_map<JobId, Unit*> by_job;
  std::vector<Unit*> dirty;
  std::set<std::pair<Instant, Unit*>> wakes;
  // Keys of those to look at again when a claim, a volume or a priority class changes or something succeeds.
  std::set<std::string> onlookers;
  std::set<Turn> strict_lines;
  // By partition: the filters of its PodTemplates, of which each cluster may have one.
  std::map<std::string, std::vector<Filter>> agent_filters;

  std::unordered_map<std::string, Needs> loads;
  // The core has yet to hear of these.
  std::unordered_set<std::string> changed_loads;
  std::unordered_set<std::string> changed_nodes;
  // A node can have only a few kinds of device, so the core is told of those that pods ask for.
  std::set<std::string, std::less<>> wanted_resources;
  // As the core's policy has them.
  std::set<std::int32_t> priority_values;
  std::vector<PlacementSet> placement_sets;
  std::uint64_t queues_revision = 0;
  // By a queue's uid: the status that it was given lately, and when.
  std::map<std::string, std::pair<std::string, Instant>> statuses_sent;

  [[nodiscard]] bool serves(const std::string& name_space) const;
  [[nodiscard]] bool binds(const PodSpec& pod) const;
  // The managing cluster, "", is always Up, and one that is not known is Lost.
  [[nodiscard]] Standing standing_of(std::string_view worker) const;
  // Of the managing cluster, or of a worker that is known.
  [[nodiscard]] const Volumes& volumes_of(const std::string& worker) const;
  // Null if there is none.
  Unit* find_unit(const std::string& key);
  Pod* find_pod(const std::string& uid);
  [[nodiscard]] const Job* job_of(const Unit& unit) const;
  Unit& unit(Unit::Form form, const std::string& id);
  Unit& unit(const std::string& key);

  void touch(Unit& unit);
  void touch_all();
  void touch_onlookers();
  // The earliest wish stands.
  void wake(Unit& unit, Instant when);

  void join(Pod& pod, Unit& unit);
  void leave(Pod& pod);
  // Any change to where a pod is, what it is or whether it is seated goes between these two.
  void uncount(const Pod& pod);
  void count(const Pod& pod);
};

std::string unit_key(Unit::Form form, const std::string& id);
// Its key in World::first_pods; empty for a pod of no application.
std::string application_key(const PodSpec& pod);
// The worker cluster that it has started in; else empty.
std::string worker_of(const Job& job);
// Those of the gang as a whole, its offshoots included.
std::vector<Pod*> pods_of(const Unit& unit);

}  // namespace gangway::kube
