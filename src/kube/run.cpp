#include "kube/run.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/joined_host.h"
#include "agent/stream_relay.h"
#include "controller/controller.h"
#include "controller/log.h"
#include "kube/batch/batch_pods.h"
#include "kube/clusters/fleet.h"
#include "kube/scheduling/intake.h"
#include "kube/scheduling/nodes.h"
#include "kube/scheduling/platform.h"
#include "kube/scheduling/pod_defaults.h"
#include "kube/scheduling/reports.h"
#include "kube/scheduling/requests.h"
#include "kube/scheduling/review.h"
#include "kube/volcano/jobs.h"
#include "kube/webhook/standby.h"
#include "kube/webhook/webhook.h"
#include "model/member_clusters.h"
#include "os/clock.h"

namespace gangway::kube {
namespace {

constexpr Duration kBetweenQueueReports{500};
// Saying why a job waits looks at every node, so only a few are woken at a time.
constexpr std::size_t kMostWokenAtOnce = 16;
constexpr Duration kBetweenWakings{50};
// Hosts that have joined can run jobs while the API server is away.
constexpr Duration kLongestWarmUp = std::chrono::seconds{30};

// What can fail at the start.
struct Connections {
  std::unique_ptr<Client> client;
  std::unique_ptr<Webhook> webhook;
  std::unique_ptr<agent::StreamRelay> relay;
};

class Driver final : public controller::Edge {
 public:
  Driver(net::Loop& loop, controller::DurableCluster& cluster, const controller::Membership& hosts,
         Connections connections, const Options& options)
      : loop_{loop},
        client_{std::move(connections.client)},
        webhook_{std::move(connections.webhook)},
        relay_{std::move(connections.relay)},
        world_{options, cluster, *client_, os::now(), [this] { review_soon(); }},
        volcano_{loop, *client_, [this](const std::string& name_space) { return world_.serves(name_space); }},
        batch_{loop, world_, hosts},
        fleet_{loop, world_, batch_, *client_},
        wake_timer_{loop},
        queue_timer_{loop} {
    cluster.edit().set_platform(platform_);
    watch_nodes_and_pods();
    watch_what_pods_name();
    watch_jobs_and_queues();
    watch_batch_templates();
    watch(
        kMultiKueueCluster, [this](JsonView object) { fleet_.objects().set(object); },
        [this](const ObjectRef& object) { fleet_.objects().remove(object); });
    restore_jobs();
  }

  void on_changes(const Changes& changes) override {
    for (const Job& job : changes.jobs) {
      batch_.job_changed(job);
      // The rest are the driver's own doing, or a start, of which it has been told.
      if (job.kind != JobKind::Pods || job.state == State::Pending || job.state == State::Running) continue;
      if (const auto found = world_.by_job.find(job.id); found != world_.by_job.end())
        world_.touch(*found->second);
    }
  }

  [[nodiscard]] bool is_warming_up() const override {
    return !world_.options.batch_namespace.empty() && os::monotonic_now() < warm_at_;
  }

  void extend(Policy& policy) const override {
    world_.queues.extend(policy);
    batch_.extend(policy);
    fleet_.extend(policy);
    // The file may name other clusters now.
    world_.review_soon();
    for (const std::int32_t value : world_.priority_values)
      policy.priority_classes.push_back(
          {.name = priority_class_name(value), .priority = value, .owner = Owner::Kubernetes});
    policy.placement.sets.insert(policy.placement.sets.end(), world_.placement_sets.begin(),
                                 world_.placement_sets.end());
  }

 private:
  using OnObject = std::function<void(JsonView)>;
  using OnRemoved = std::function<void(const ObjectRef&)>;

  void watch(const Kind& kind, OnObject on_object, OnRemoved on_removed, WatchScope scope = {}) {
    ++unlisted_;
    client_->watch(kind, {std::move(on_object), std::move(on_removed), [this] { note_listed(); }},
                   std::move(scope));
  }

  void restore_jobs() {
    for (const JobId id : world_.cluster->select({})) {
      const Job& job = *world_.cluster->find(id);
      batch_.job_changed(job);
      if (job.kind != JobKind::Pods) continue;
      Unit& unit = world_.unit(std::string{job.program->record.find(kUnitKey).value()});
      unit.job = id;
      unit.name = job.name;
      unit.name_space = job.user->group;
      unit.is_restored = true;
      world_.by_job.emplace(id, &unit);
      world_.touch(unit);
    }
  }

  void watch_nodes_and_pods() {
    watch(
        kNode, [this](JsonView node) { node_changed(world_, node); },
        [this](const ObjectRef& node) { node_removed(world_, node); });
    watch(
        kNamespace,
        [this](JsonView object) {
          fleet_.namespace_changed(object);
          if (namespace_changed(world_, object) && unlisted_ == 0) volcano_.review_all();
        },
        [this](const ObjectRef& object) {
          world_.namespaces.erase(object.name);
          world_.namespace_annotations.erase(object.name);
        });
    watch(
        kPod,
        [this](JsonView pod) {
          pod_changed(world_, pod);
          volcano_.pod_changed(pod);
          batch_.pod_changed(pod);
        },
        [this](const ObjectRef& pod) {
          pod_removed(world_, pod);
          volcano_.pod_removed(pod);
          batch_.pod_removed(pod);
        });
  }

  void watch_what_pods_name() {
    for (const Kind* kind : {&kClaim, &kVolume, &kStorageClass}) {
      watch(
          *kind,
          [this, kind](JsonView object) {
            world_.volumes.set(*kind, object);
            batch_.volumes_changed();
            world_.touch_onlookers();
          },
          [this](const ObjectRef& object) {
            world_.volumes.remove(object);
            batch_.volumes_changed();
            world_.touch_onlookers();
          });
    }
    watch(
        kPodPriorityClass,
        [this](JsonView object) {
          world_.priorities[object.at("metadata.name").string()] = {
              static_cast<std::int32_t>(object["value"].integer().value_or(0)),
              object["preemptionPolicy"].text() == "Never", object["globalDefault"].is_true()};
          world_.touch_onlookers();
        },
        [this](const ObjectRef& object) { world_.priorities.erase(object.name); });
    watch(
        kDisruptionBudget,
        [this](JsonView object) {
          const ObjectRef ref = ObjectRef::of(kDisruptionBudget, object);
          world_.budgets[ref.name_space][ref.name] = {
              Selector::parse(object.at("spec.selector")).value_or(Selector{}),
              object.at("status.disruptionsAllowed").integer().value_or(0)};
          world_.cluster.edit().look_again();
        },
        [this](const ObjectRef& object) {
          world_.budgets[object.name_space].erase(object.name);
          world_.cluster.edit().look_again();
        });
  }

  void watch_jobs_and_queues() {
    for (const Kind* kind : {&kPluginsPodGroup, &kVolcanoPodGroup}) {
      watch(
          *kind, [this, kind](JsonView object) { group_changed(world_, *kind, object); },
          [this](const ObjectRef& object) { group_removed(world_, object); });
    }
    for (const Kind* kind : workload_kinds()) {
      watch(
          *kind, [this, kind](JsonView object) { workload_changed(world_, *kind, object); },
          [this](const ObjectRef& object) { workload_removed(world_, object); });
    }
    watch(
        kVolcanoJob, [this](JsonView object) { volcano_job_changed(world_, object); },
        [this](const ObjectRef& object) { world_.successes.erase(object.key()); });
    std::vector<const Kind*> sources{&kLimitRange, &kRuntimeClass};
    std::ranges::copy(template_kinds(), std::back_inserter(sources));
    for (const Kind* kind : sources) {
      watch(
          *kind,
          [this, kind](JsonView object) { template_changed(world_, ObjectRef::of(*kind, object), object); },
          [this](const ObjectRef& object) { template_changed(world_, object, {}); });
    }
    for (const WatchedKind& watched : Queues::kinds()) {
      watch(
          *watched.kind,
          [this, kind = watched.kind](JsonView object) {
            const std::uint64_t before = world_.queues.revision();
            for (Notice& notice : world_.queues.set(*kind, object)) client_->announce(std::move(notice));
            note_queue_change(before);
          },
          [this](const ObjectRef& object) {
            const std::uint64_t before = world_.queues.revision();
            world_.queues.remove(object);
            note_queue_change(before);
          },
          watched.scope);
    }
  }

  void watch_batch_templates() {
    if (world_.options.batch_namespace.empty()) return;
    watch(
        kPodTemplate,
        [this](JsonView object) { batch_.template_changed(ObjectRef::of(kPodTemplate, object), object); },
        [this](const ObjectRef& object) { batch_.template_changed(object, {}); },
        {.name_space = world_.options.batch_namespace});
  }

  void note_queue_change(std::uint64_t revision_before) {
    queues_changed_ = queues_changed_ || world_.queues.revision() != revision_before;
    review_soon();
  }

  void note_listed() {
    if (--unlisted_ > 0) return;
    controller::log_info(
        fmt::format("Kubernetes has {} nodes and {} pods", world_.nodes.size(), world_.pods.size()));
    volcano_.review_all();
    review_soon();
  }

  void review_soon() {
    if (unlisted_ == 0 && !std::exchange(review_is_posted_, true)) loop_.post([this] { review_dirty(); });
  }

  void touch_those_with_new_topics() {
    for (const PodMatch& match : world_.filters.take_new_topics()) {
      for (auto& [key, unit] : world_.units) {
        const auto belongs = [&](const Pod* pod) { return world_.filters.belongs(pod->facts.spec, match); };
        if (!unit.parts.empty() && (unit.keeps_room || std::ranges::any_of(unit.members, belongs)))
          world_.touch(unit);
      }
    }
  }

  [[nodiscard]] std::vector<std::string> names_of_clusters() const {
    std::vector<std::string> names = cluster_names(world_.cluster->policy());
    names.push_back(managing_cluster(world_.cluster->policy()));
    return names;
  }

  void review_dirty() {
    world_.now = os::now();
    fleet_.review();
    if (fleet_.is_gathering()) {
      review_is_posted_ = false;
      return;
    }
    tell_nodes(world_);
    // Requests name their clusters.
    if (auto names = names_of_clusters(); std::exchange(cluster_names_, names) != names) world_.touch_all();
    if (std::exchange(queues_changed_, false)) {
      world_.queues_revision = world_.queues.revision();
      if (webhook_) webhook_->set_dispatching_queues(world_.queues.dispatching_queues());
      world_.cluster.apply_policy();
      world_.touch_all();
    }
    for (touch_those_with_new_topics(); !world_.dirty.empty(); touch_those_with_new_topics()) {
      std::vector<Unit*> units = std::exchange(world_.dirty, {});
      std::ranges::stable_sort(units, {}, &Unit::created);
      for (Unit* unit : units) {
        unit->is_dirty = false;
        review(world_, *unit);
      }
    }
    batch_.review();
    tell_nodes(world_);
    review_is_posted_ = false;
    warm_at_ = {};
    set_timers();
  }

  void set_timers() {
    if (!std::exchange(queue_report_is_due_, true)) {
      queue_timer_.after(kBetweenQueueReports, [this] {
        queue_report_is_due_ = false;
        const std::uint64_t before = world_.queues.revision();
        report_queues(world_);
        if (world_.queues.revision() != before) note_queue_change(before);
      });
    }
    if (world_.wakes.empty()) return;
    const Instant next = std::max(world_.wakes.begin()->first, last_waking_ + kBetweenWakings);
    if (std::exchange(next_waking_, next) != next)
      wake_timer_.after(std::max(next - world_.now, Duration{}), [this] { wake_some(); });
  }

  void wake_some() {
    last_waking_ = os::now();
    next_waking_ = {};
    for (std::size_t woken = 0;
         woken < kMostWokenAtOnce && !world_.wakes.empty() && world_.wakes.begin()->first <= last_waking_;
         ++woken) {
      Unit& unit = *world_.wakes.extract(world_.wakes.begin()).value().second;
      unit.wake_at = kNever;
      world_.touch(unit);
    }
    review_soon();
  }

  net::Loop& loop_;
  std::unique_ptr<Client> client_;
  std::unique_ptr<Webhook> webhook_;
  std::unique_ptr<agent::StreamRelay> relay_;
  // Nothing is decided until every kind has been listed.
  std::size_t unlisted_ = 0;
  bool review_is_posted_ = false;
  Duration warm_at_ = os::monotonic_now() + kLongestWarmUp;
  World world_;
  KubePlatform platform_{world_};
  VolcanoJobs volcano_;
  BatchPods batch_;
  Fleet fleet_;
  std::vector<std::string> cluster_names_;
  bool queues_changed_ = false;
  bool queue_report_is_due_ = false;
  net::Timer wake_timer_;
  Instant last_waking_;
  Instant next_waking_;
  net::Timer queue_timer_;
};

// A host that has joined has an agent for that.
Result<std::unique_ptr<agent::StreamRelay>> start_relay(const os::ClusterDirectory& directory,
                                                        const controller::Membership& hosts,
                                                        const Options& options) {
  if (!options.address || agent::JoinedHost::is_in(directory)) return nullptr;
  return hosts.passing_credentials("controller", Role::Login).and_then([&](net::Credentials credentials) {
    return agent::StreamRelay::start(directory, std::move(credentials));
  });
}

// As the users of Kubernetes expect. Pods' selectors also split the nodes, where partitions would elsewhere.
Policy default_policy() {
  Policy policy;
  policy.preemption.enabled = true;
  policy.preemption.most_times = std::numeric_limits<std::uint32_t>::max();
  policy.scheduling.reserved_jobs = 4;
  return policy;
}

}  // namespace

int run(const os::ClusterDirectory& directory, const std::string& config_path, const Options& options) {
  const auto make_driver =
      [&](net::Loop& loop, controller::DurableCluster& cluster,
          const controller::Membership& hosts) -> Result<std::unique_ptr<controller::Edge>> {
    auto client = Client::open(loop);
    if (!client) return fail(client.error());
    auto webhook =
        options.webhook.empty() ? Result<std::unique_ptr<Webhook>>{} : Webhook::start(loop, options);
    if (!webhook) return fail(webhook.error());
    auto relay = start_relay(directory, hosts, options);
    if (!relay) return fail(relay.error());
    return std::make_unique<Driver>(loop, cluster, hosts,
                                    Connections{std::move(*client), std::move(*webhook), std::move(*relay)},
                                    options);
  };
  controller::Variant variant{
      .config_path = config_path, .defaults = default_policy(), .make_edge = make_driver};
  variant.serve_on_standby = [&](net::Loop& loop) { return start_standby_webhook(loop, options); };
  // A name is that of a Service, whose address is no host's own.
  if (options.address && options.address->is_numeric()) {
    variant.defaults.listen = options.address->text();
  } else if (options.address) {
    variant.defaults.listen = os::Endpoint{"0.0.0.0", options.address->port}.text();
    variant.address = options.address->text();
  }
  return controller::run(directory, variant);
}

}  // namespace gangway::kube
