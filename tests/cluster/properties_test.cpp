// Random clusters, policies and jobs. Each check works from the stored records alone, so that it shares no
// arithmetic with the scheduler. GANGWAY_SEEDS=1000 tries more.

#include <algorithm>
#include <cstdlib>
#include <random>

#include "base/text.h"
#include "cluster/scenario.h"

namespace gangway {
namespace {

constexpr std::int64_t kAccountCpus = 20;
constexpr std::uint32_t kJobsPerUser = 5;
constexpr std::int64_t kLicences = 4;

class World {
 public:
  // A plain one has one partition and no limits, so that nothing but room can keep a job waiting.
  World(std::uint64_t seed, bool is_plain)
      : random_{seed}, is_plain_{is_plain}, cluster{machines(), policy()} {}

  int below(int bound) { return static_cast<int>(random_() % static_cast<std::uint64_t>(bound)); }
  bool one_in(int count) { return below(count) == 0; }

  void submit() {
    Ask ask{.user = "u" + std::to_string(below(4)), .cpus = 1 + below(4), .limit = 10min * (1 + below(12))};
    ask.runs = one_in(4) ? ask.limit : ask.limit * (1 + below(99)) / 100;
    if (one_in(4)) ask.gpu_thousandths = std::array{300, 500, 1000, 2000}.at(below(4));
    if (!is_plain_) {
      ask.account = one_in(2) ? "a" : "b";
      ask.priority_class = one_in(5) ? "urgent" : "";
      if (one_in(3))
        ask.partitions = one_in(2) ? std::vector<std::string>{"lab"} : std::vector<std::string>{"lab", "all"};
    }
    JobSpec spec = spec_of(ask);
    Group& group = spec.request.groups.front();
    const auto count = [&](int most) { return static_cast<std::uint32_t>(1 + below(most)); };
    if (one_in(3)) group.nodes.min = group.nodes.max = count(4);
    if (one_in(5)) group.tasks.min = std::max(group.nodes.min, count(9));
    if (one_in(3)) group.per_node.memory = Bytes::from_mib(1024 * count(12));
    if (one_in(8)) group.sharing = one_in(2) ? Sharing::Exclusive : Sharing::SameUser;
    if (one_in(8)) group.constraint = one_in(2) ? "fast" : "!fast";
    if (one_in(6)) spec.request.pools = {{"licence", count(kLicences)}};
    if (!is_plain_) {
      if (one_in(10)) group.nodes.max = group.nodes.min + count(3);
      if (one_in(10)) group.preference = "data:set";
      if (one_in(10)) spec.request.min_time = 10min;
      if (one_in(10)) spec.request.reservation = "daily";
      if (one_in(12)) spec.array_indices = IndexSet::range(1, count(6));
      if (one_in(12)) spec.request.groups.push_back({.tasks = {.min = count(3)}});
    }
    std::ignore = cluster.try_submit(user(ask.user), std::move(spec), ask.runs);
  }

  std::vector<JobId> waiting() const { return cluster->select({.states = {State::Pending}}); }

 private:
  std::vector<Machine> machines() {
    const auto scale = static_cast<std::uint32_t>(one_in(4) ? 6 : 1);
    return {{.nodes = 2 * scale, .cpus = 4},
            {.nodes = scale, .cpus = 8, .memory = 32_GiB},
            {.nodes = 2, .cpus = 8, .gpus = 2}};
  }

  Policy policy() {
    Policy policy{.nodes = {{.names = {"n1", "n3"}, .labels = {"fast"}},
                            {.names = {"n2"}, .priority = -1, .data_sets = {"set"}}},
                  .pools = {{"licence", kLicences}}};
    policy.scheduling.reserved_jobs = one_in(2) ? 1 : 3;
    if (is_plain_) {
      // In the order of arrival, so that nothing but backfill could get in a reserved job's way.
      policy.scheduling.order = {.fair_share = Duration{}, .most_credit = {}};
      return policy;
    }
    policy.partitions = {
        {.name = "all", .is_default = true},
        {.name = "lab", .nodes = {"n2", "n3", "n4"}, .tier = 1, .keep_free_nodes = one_in(3) ? 1U : 0U}};
    policy.accounts = {{.name = "a",
                        .members = {{.user = "*"}},
                        .guarantee = {cpus(8)},
                        .limits = {.at_once = {cpus(kAccountCpus)}}},
                       {.name = "b", .members = {{.user = "*"}}, .guarantee = {cpus(8)}}};
    policy.priority_classes = {{.name = "urgent", .priority = 1}};
    policy.each_user = {.running_jobs = kJobsPerUser, .at_once = {{"memory", std::int64_t{30} << 30U}}};
    policy.partitions.back().each_user.running_jobs = 1 + below(3);
    if (one_in(2)) policy.scheduling.order.overdue = 10min;
    policy.reservations = {{.name = "daily",
                            .start = kStart + 2h,
                            .length = 3h,
                            .recurrence = Recurrence::Daily,
                            .nodes = {"n1", "n2"},
                            .users = {"*"}}};
    policy.placement.sets = {{"rack", {"n1", "n2", "n3"}}, {"shelf", {"n1", "n2"}}};
    policy.scheduling.plan_on = one_in(3) ? PlanBasis::Predictions : PlanBasis::Limits;
    policy.preemption = {.enabled = one_in(2),
                         .action = one_in(2) ? WhenPreempted::Requeue : WhenPreempted::Suspend};
    return policy;
  }

  std::mt19937_64 random_;
  bool is_plain_;

 public:
  Scenario cluster;
};

// What running jobs hold of one node.
struct Load {
  std::int64_t cpus = 0;
  std::uint64_t memory = 0;
  IndexSet cpu_ids;
  std::map<IndexSet::Index, std::int64_t> gpus;
  std::vector<const Job*> jobs;
};

std::map<std::string, Load> loads_of(const Scenario& cluster) {
  std::map<std::string, Load> loads;
  for (const auto& [id, job] : cluster.jobs()) {
    if (!holds_resources(job.state)) continue;
    for (const Slot& slot : job.run->slots) {
      Load& load = loads[slot.node];
      load.memory += slot.resources.memory.count;
      for (const DeviceIds& held : slot.device_ids) {
        EXPECT_EQ(held.ids.size(), slot.resources.devices_of("gpu").whole());
        held.ids.for_each([&](IndexSet::Index gpu) {
          load.gpus[gpu] += std::min<std::int64_t>(1000, slot.resources.devices_of("gpu").thousandths);
        });
      }
      if (job.state == State::Suspended) continue;
      load.cpus += slot.resources.cpus.thousandths;
      EXPECT_EQ(slot.cpu_ids.size(), slot.resources.cpus.whole());
      EXPECT_TRUE((load.cpu_ids & slot.cpu_ids).empty())
          << "job " << number(id) << " shares a CPU of " << slot.node;
      load.cpu_ids = load.cpu_ids | slot.cpu_ids;
      load.jobs.push_back(&job);
    }
  }
  return loads;
}

void expect_nothing_overcommitted(const Scenario& cluster) {
  std::map<std::string, Load> loads = loads_of(cluster);
  for (const NodeSpec& node : cluster.node_specs()) {
    const Load& load = loads[node.name];
    EXPECT_LE(load.cpus, node.capacity.cpus.thousandths) << node.name;
    EXPECT_LE(load.memory, node.capacity.memory.count) << node.name;
    for (const auto& [gpu, thousandths] : load.gpus) {
      EXPECT_LT(gpu, node.capacity.devices_of("gpu").whole());
      EXPECT_LE(thousandths, 1000) << node.name;
    }
    for (const Job* job : load.jobs) {
      const auto is_stranger = [&](const Job* other) { return other->user->name != job->user->name; };
      if (job->request->groups[0].sharing == Sharing::SameUser) {
        EXPECT_TRUE(std::ranges::none_of(load.jobs, is_stranger)) << node.name;
      }
    }
  }
}

void expect_limits_kept(const Scenario& cluster) {
  std::int64_t account_cpus = 0;
  std::int64_t licences = 0;
  std::map<std::string, std::uint32_t> jobs_of;
  const bool is_reserved = (cluster.now() - kStart) % 24h > 2h && (cluster.now() - kStart) % 24h < 5h;
  for (const auto& [id, job] : cluster.jobs()) {
    if (!holds_resources(job.state)) continue;
    if (job.terms->account == "a") account_cpus += total_resources(job.run->slots).cpus.whole();
    for (const PoolCount& pool : job.request->pools) licences += static_cast<std::int64_t>(pool.count);
    EXPECT_LE(++jobs_of[job.user->name], kJobsPerUser);
    // Suspension puts a job's end off.
    if (job.displacements > 0) continue;
    for (const Slot& slot : job.run->slots) {
      const bool is_inside = slot.node == "n1" || slot.node == "n2";
      EXPECT_TRUE(job.request->reservation.empty() ? !(is_inside && is_reserved) : is_inside)
          << "job " << number(id);
    }
  }
  EXPECT_LE(account_cpus, kAccountCpus);
  EXPECT_LE(licences, kLicences);
}

void expect_gangs_whole(const Scenario& cluster) {
  for (const auto& [id, job] : cluster.jobs()) {
    for (std::uint32_t index = 0; holds_resources(job.state) && index < job.request->groups.size(); ++index) {
      const Group& group = job.request->groups[index];
      std::uint32_t nodes = 0;
      std::uint32_t tasks = 0;
      for (const Slot& slot : job.run->slots) {
        if (slot.group != index) continue;
        ++nodes;
        tasks += slot.tasks;
        EXPECT_GE(slot.resources.cpus.thousandths, slot.tasks * cpus_per_task(group).thousandths);
        EXPECT_GE(slot.resources.memory, group.per_node.memory);
        EXPECT_GE(slot.resources.devices_of("gpu"), group.per_node.devices_of("gpu"));
        EXPECT_TRUE(group.constraint.empty() ||
                    (slot.node == "n1" || slot.node == "n3") == (group.constraint == "fast"));
      }
      EXPECT_GE(nodes, std::max(group.nodes.min, 1U));
      EXPECT_TRUE(group.nodes.max == 0 || nodes <= group.nodes.max);
      EXPECT_EQ(tasks, group.tasks.min == 0 ? nodes : group.tasks.min);
    }
  }
}

template <class Check>
void for_each_seed(const Check& check) {
  const char* more = std::getenv("GANGWAY_SEEDS");
  const std::uint64_t seeds = more == nullptr ? 12 : parse_number<std::uint64_t>(more).value();
  for (std::uint64_t seed = 1; seed <= seeds && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    check(seed);
  }
}

void disturb(World& world) {
  Scenario& cluster = world.cluster;
  const std::vector<JobId> waiting = world.waiting();
  const std::string node = "n" + std::to_string(1 + world.below(5));
  switch (world.below(40)) {
    case 0: cluster.restart(); break;
    case 1: cluster.set_policy(cluster->policy()); break;
    case 2: cluster.set_node(node, world.one_in(2) ? NodeAction::Down : NodeAction::Drain); break;
    case 3:
    case 4:
    case 5: cluster.set_node(node, NodeAction::Resume); break;
    case 6:
      if (!waiting.empty()) std::ignore = cluster.control(waiting.front(), action::Cancel{});
      break;
    default: break;
  }
}

TEST(Properties, NothingIsOvercommittedNoLimitIsPassedGangsAreWholeAndAllJobsStart) {
  for_each_seed([](std::uint64_t seed) {
    World world{seed, false};
    Scenario& cluster = world.cluster;
    cluster.on_rest = [&] {
      if (testing::Test::HasFailure()) return;
      expect_nothing_overcommitted(cluster);
      expect_limits_kept(cluster);
      expect_gangs_whole(cluster);
    };
    for (int step = 0; step < 120; ++step) {
      world.submit();
      disturb(world);
      cluster.advance(1min * world.below(8));
    }
    for (const NodeSpec& node : cluster.node_specs()) cluster.set_node(node.name, NodeAction::Resume);
    for (int day = 0; day < 100 && !cluster->select({}).empty(); ++day) cluster.advance(24h);
    for (const JobId id : cluster->select({}))
      ADD_FAILURE() << "job " << number(id) << ": " << cluster.why(id).message;
    EXPECT_GT(cluster.jobs().size(), 50);
  });
}

TEST(Properties, BackfillNeverDelaysTheReservedJobAndLeavesNoRoomUnused) {
  int backfilled = 0;
  for_each_seed([&](std::uint64_t seed) {
    World world{seed, true};
    Scenario& cluster = world.cluster;
    std::map<JobId, Instant> promises;
    cluster.on_rest = [&] {
      const std::vector<JobId> waiting = world.waiting();
      if (waiting.empty()) return;
      const Instant start = cluster->view(waiting.front())->expected_start;
      ASSERT_NE(start, Instant{});
      Instant& promise = promises.try_emplace(waiting.front(), start).first->second;
      EXPECT_LE(start, std::exchange(promise, start)) << "job " << number(waiting.front());
    };
    for (int step = 0; step < 150; ++step) {
      world.submit();
      cluster.advance(1min * world.below(6));
      // A pass that trusted what it had learnt earlier must have started all that a fresh look would.
      const std::vector<JobId> waiting = world.waiting();
      if (waiting.empty()) continue;
      const JobId id = waiting[world.below(static_cast<int>(waiting.size()))];
      const Explanation why = cluster.why(id);
      const Group& group = cluster.job(id).request->groups[0];
      if (group.nodes.min <= 1 && group.tasks.min <= 1 && cluster.job(id).request->pools.empty() &&
          why.promised_start == Instant{}) {
        EXPECT_THAT(why.nodes, testing::Each(testing::Field(&NodeVerdict::code, testing::Ne("fits"))))
            << "job " << number(id);
      }
    }
    cluster.advance(30 * 24h);
    for (const auto& [id, promise] : promises)
      EXPECT_LE(cluster.job(id).run->start, promise) << "job " << number(id);
    for (const auto& [id, job] : cluster.jobs()) backfilled += job.run->is_backfill ? 1 : 0;
  });
  EXPECT_GT(backfilled, 100);
}

TEST(Properties, FollowingTheAdviceStartsTheJob) {
  int followed = 0;
  for_each_seed([&](std::uint64_t seed) {
    World world{seed, seed % 2 == 0};
    Scenario& cluster = world.cluster;
    for (int step = 0; step < 60; ++step) {
      world.submit();
      cluster.advance(1min * world.below(4));
      const std::vector<JobId> waiting = world.waiting();
      if (waiting.empty() || cluster.job(waiting.back()).array.is_set()) continue;
      const Explanation why = cluster.why(waiting.back());
      EXPECT_FALSE(why.message.empty());
      if (why.advice.empty() || world.one_in(2)) continue;
      const Advice& advice = why.advice[world.below(static_cast<int>(why.advice.size()))];
      ASSERT_TRUE(
          cluster.control(waiting.back(), action::Update{*advice.changes}, user(why.view.job.user->name)));
      EXPECT_TRUE(cluster.runs(waiting.back())) << "job " << number(waiting.back()) << ": " << advice.text
                                                << "; now: " << cluster.why(waiting.back()).message;
      ++followed;
    }
  });
  EXPECT_GT(followed, 30);
}

TEST(Properties, TheSameCommandsGiveTheSameStarts) {
  const auto starts_of = [](std::uint64_t seed) {
    World world{seed, false};
    for (int step = 0; step < 80; ++step) {
      world.submit();
      world.cluster.advance(3min);
    }
    std::vector<std::pair<Instant, std::string>> starts;
    for (const auto& [id, job] : world.cluster.jobs())
      starts.emplace_back(job.run->start, world.cluster.nodes(id));
    return starts;
  };
  for_each_seed([&](std::uint64_t seed) { EXPECT_EQ(starts_of(seed), starts_of(seed)); });
}

}  // namespace
}  // namespace gangway
