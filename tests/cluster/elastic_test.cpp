#include <random>
#include <set>

#include "base/host_list.h"
#include "cluster/scenario.h"

namespace gangway {
namespace {

using testing::HasSubstr;

NodeGroup node_group(const std::string& name, int count, std::int64_t cpus, HourlyCost cost,
                     std::int64_t gpus = 0) {
  NodeGroup group{.name = name,
                  .capacity = {Quantity::of(cpus), 16_GiB},
                  .cost = cost,
                  .start = {"/start"},
                  .stop = {"/stop"}};
  if (gpus > 0) group.capacity.devices = {{"gpu", "", Quantity::of(gpus)}};
  for (int number = 1; number <= count; ++number) group.nodes.push_back(name + std::to_string(number));
  return group;
}

Policy with_groups(std::vector<NodeGroup> groups) {
  Policy policy;
  policy.elastic.groups = std::move(groups);
  return policy;
}

// A cluster with a provider whose machines join after two minutes.
class Cloud : public Scenario {
 public:
  explicit Cloud(Policy policy, const std::vector<Machine>& own = {}) : Scenario{own, std::move(policy)} {}

  void pass(Duration length) {
    for (const Instant until = now() + length; now() < until; advance(5s)) {
      for (const MachineOrder& order : std::exchange(machine_orders, {})) obey(order);
      for (auto& [name, rented] : rented_) {
        if (rented.joins > now()) continue;
        rented.joins = kNever;
        rented.has_joined = (*this)->node_reported({.spec = {name, rented.capacity}}, now()).has_value();
      }
      settle();
    }
  }

  // Orders that had not been carried out are lost.
  void crash() {
    machine_orders.clear();
    restart();
    for (auto& [name, rented] : rented_) {
      if (rented.has_joined) rented.joins = now();
    }
  }

  [[nodiscard]] std::string machines() const {
    std::vector<std::string> names;
    names.reserve(rented_.size());
    for (const auto& [name, rented] : rented_) names.push_back(name);
    return fold_host_list(names);
  }
  [[nodiscard]] std::size_t count() const { return rented_.size(); }
  [[nodiscard]] HourlyCost cost() const {
    HourlyCost sum = 0;
    for (const auto& [name, rented] : rented_) sum += rented.cost;
    return sum;
  }

  std::set<std::string> failing;
  std::set<std::string> mute;
  std::set<std::string> small;
  // In place of what the groups say.
  std::optional<std::string> gpu_model;
  std::map<std::string, int> starts;

 private:
  struct Rented {
    Resources capacity;
    HourlyCost cost = 0;
    Instant joins;
    bool has_joined = false;
  };

  void obey(const MachineOrder& order) {
    const bool fails = failing.contains(order.node);
    if (order.is_start) {
      const NodeGroup& group = *find_named((*this)->policy().elastic.groups, order.group);
      Rented rented{group.capacity, group.cost, fails || mute.contains(order.node) ? kNever : now() + 2min};
      if (small.contains(order.node)) rented.capacity.memory = 15_GiB;
      if (gpu_model) rented.capacity.devices.front().model = *gpu_model;
      EXPECT_TRUE(rented_.emplace(order.node, rented).second) << order.node << " was started twice";
      ++starts[order.node];
    } else {
      rented_.erase(order.node);
      (*this)->node_disconnected(order.node, now());
    }
    (*this)->machine_order_ended(order, order.is_start && fails ? "no capacity" : "", now());
  }

  std::map<std::string, Rented> rented_;
};

TEST(Elastic, JobsArePackedOntoTheCheapestGroupThatSuitsThemAndIdleNodesStop) {
  Cloud cloud{with_groups({node_group("g", 4, 8, 30, 2), node_group("c", 9, 4, 1)})};
  std::vector<JobId> jobs(5);
  EXPECT_EQ(cloud->apply(kRoot, SubmitJob{spec_of({.cpus = 2}), true}, {}, kStart)->expected_start,
            kStart + 2min);
  for (JobId& job : jobs) job = cloud.submit({.cpus = 2});
  const JobId gpu = cloud.submit({.cpus = 8, .gpu_thousandths = 1000});
  EXPECT_FALSE(cloud.try_submit({.nodes = 14}));
  cloud.pass(1min);
  EXPECT_EQ(cloud.machines(), "c[1-3],g1");
  EXPECT_EQ(cloud.reason(gpu), WaitReason::NodesStarting);
  EXPECT_THAT(cloud.why(gpu).message, HasSubstr("starting for it: g1. They should have joined in 1 minute"));
  cloud.pass(2min);
  for (const JobId job : jobs) EXPECT_TRUE(cloud.runs(job));
  cloud.pass(68min);
  EXPECT_EQ(cloud.machines(), "c[1-3],g1");
  cloud.pass(2min);
  EXPECT_EQ(cloud.machines(), "");
}

TEST(Elastic, OwnNodesComeFirstAndStartAfterWaitsForThem) {
  Policy policy = with_groups({node_group("c", 2, 4, 1)});
  policy.elastic.start_after = 10min;
  Cloud cloud{policy, {{.nodes = 1}}};
  EXPECT_TRUE(cloud.runs(cloud.submit({.nodes = 1})));
  const JobId second = cloud.submit({.nodes = 1});
  cloud.pass(9min);
  EXPECT_EQ(cloud.machines(), "");
  EXPECT_THAT(cloud.why(second).message, HasSubstr("has waited 10 minutes"));
  cloud.pass(4min);
  EXPECT_EQ(cloud.nodes(second), "c1");
}

TEST(Elastic, NothingStartsForWhatALimitAHoldADependencyOrAThrottleStops) {
  Policy policy = with_groups({node_group("c", 20, 4, 1)});
  policy.users = {{"bob", {.running_jobs = 2}}};
  Cloud cloud{policy};
  const JobId held = cloud.submit({.nodes = 1, .more = [](JobSpec& spec) { spec.held = true; }});
  cloud.submit({.nodes = 1, .more = [&](JobSpec& spec) {
                  spec.dependencies.terms = {{.kind = DependencyKind::Succeeded, .target = held}};
                }});
  cloud.submit({.nodes = 1, .more = [](JobSpec& spec) {
                  for (IndexSet::Index index = 0; index < 10; ++index)
                    spec.array_indices = spec.array_indices | IndexSet{index};
                  spec.array_throttle = 3;
                }});
  JobId last{};
  for (int count = 0; count < 6; ++count) last = cloud.submit({.user = "bob", .nodes = 1});
  cloud.pass(1min);
  EXPECT_EQ(cloud.reason(last), WaitReason::Limit);
  cloud.pass(30min);
  EXPECT_EQ(cloud.machines(), "c[1-5]");
}

TEST(Elastic, AGangThatLacksANodeGivesTheRestBackAndBacksOffLongerEachTime) {
  Cloud cloud{with_groups({node_group("c", 3, 4, 1)})};
  cloud.mute = {"c3"};
  const JobId gang = cloud.submit({.nodes = 3});
  cloud.pass(9min);
  EXPECT_EQ(cloud.machines(), "c[1-3]");
  cloud.pass(90s);
  EXPECT_EQ(cloud.machines(), "");
  EXPECT_THAT(cloud.why(gang).message, HasSubstr("c3 did not start: it did not join within 10 minutes"));
  // Each try takes ten minutes, and the pauses are of 1, 2, 4, 8 and 16.
  cloud.pass(69min);
  EXPECT_EQ(cloud.starts["c1"], 5);
  cloud.mute.clear();
  cloud.pass(5min);
  EXPECT_TRUE(cloud.runs(gang));
}

TEST(Elastic, AFailedOrTooSmallMachineSendsTheJobToTheNextGroup) {
  std::vector groups{node_group("a", 2, 4, 1), node_group("b", 2, 4, 2), node_group("c", 2, 4, 3)};
  for (NodeGroup& group : groups) group.backoff = 10min;
  Cloud cloud{with_groups(groups)};
  cloud.failing = {"a1"};
  cloud.small = {"b1"};
  const JobId job = cloud.submit({.nodes = 1});
  cloud.pass(3min);
  EXPECT_THAT(cloud.why(job).message,
              HasSubstr("it has 15360M of memory, and its group says 'memory: 16384M'"));
  cloud.pass(2min);
  EXPECT_EQ(cloud.nodes(job), "c1");
  EXPECT_EQ(cloud.machines(), "c1");
}

TEST(Elastic, CapsTakeWholeGangsAndIdleNodesMakeRoom) {
  Policy policy = with_groups({node_group("c", 9, 4, 1'000'000), node_group("g", 2, 4, 3'000'000, 1)});
  policy.elastic.max_cost = 4'500'000;
  Cloud cloud{policy};
  const JobId hopeless = cloud.submit({.nodes = 5});
  const JobId first = cloud.submit({.nodes = 3});
  cloud.pass(3min);
  const JobId gpu = cloud.submit({.cpus = 4, .gpu_thousandths = 1000});
  cloud.pass(1min);
  EXPECT_EQ(cloud.machines(), "c[1-3]");
  EXPECT_THAT(cloud.why(hopeless).message, HasSubstr("by themselves pass the cap of 4.5 an hour"));
  EXPECT_THAT(cloud.why(gpu).message, HasSubstr("would pass the cap of 4.5 an hour"));
  cloud.finish(first);
  cloud.pass(3min);
  EXPECT_TRUE(cloud.runs(gpu));
}

TEST(Elastic, LargerNodesAreTakenWhereTheCheapestWouldPassACap) {
  Policy policy = with_groups({node_group("a", 9, 2, 1), node_group("b", 4, 8, 5)});
  policy.elastic.max_nodes = 2;
  Cloud cloud{policy};
  const auto tasks = [](std::uint32_t count) {
    return Ask{.cpus = 1, .more = [=](JobSpec& spec) { spec.request.groups[0].tasks.min = count; }};
  };
  const JobId hopeless = cloud.submit(tasks(17));
  const JobId job = cloud.submit(tasks(16));
  cloud.pass(3min);
  EXPECT_EQ(cloud.machines(), "b[1-2]");
  EXPECT_TRUE(cloud.runs(job));
  EXPECT_THAT(cloud.why(hopeless).message, HasSubstr("by themselves pass the cap of 2 nodes"));
}

TEST(Elastic, ARangeOfNodesGetsItsFewestAndAMinimumStaysOn) {
  Policy policy = with_groups({node_group("c", 8, 4, 1)});
  policy.elastic.groups[0].min_nodes = 1;
  Cloud cloud{policy};
  cloud.pass(3min);
  cloud.submit({.nodes = 2, .more = [](JobSpec& spec) { spec.request.groups[0].nodes.max = 8; }});
  cloud.pass(3min);
  EXPECT_EQ(cloud.machines(), "c[1-2]");
  cloud.pass(2h);
  EXPECT_EQ(cloud.machines(), "c1");
}

TEST(Elastic, AStreamOfSmallJobsDoesNotStarveAGangThatNeedsEveryNode) {
  Cloud cloud{with_groups({node_group("c", 4, 4, 1)})};
  cloud.submit({.nodes = 1, .limit = 20min});
  cloud.pass(10min);
  cloud.submit({.nodes = 1, .limit = 20min});
  cloud.pass(5min);
  const JobId gang = cloud.submit({.nodes = 4});
  for (int round = 0; round < 7 && !cloud.runs(gang); ++round) {
    cloud.submit({.nodes = 1, .limit = 20min});
    cloud.pass(10min);
  }
  EXPECT_TRUE(cloud.runs(gang));
}

TEST(Elastic, AtACapAStreamOfSmallJobsStarvesNeitherAGangNorAnotherGroupsJob) {
  for (const Ask& wide : {Ask{.nodes = 4}, Ask{.cpus = 4, .gpu_thousandths = 1000}}) {
    Policy policy = with_groups({node_group("c", 9, 4, 1), node_group("g", 1, 4, 3, 1)});
    policy.elastic.max_cost = 4;
    Cloud cloud{policy};
    const auto stream = [&] {
      cloud.submit({.nodes = 1, .limit = 20min});
      cloud.pass(5min);
    };
    for (int round = 0; round < 3; ++round) stream();
    const JobId job = cloud.submit(wide);
    for (int round = 0; round < 10 && !cloud.runs(job); ++round) stream();
    EXPECT_TRUE(cloud.runs(job)) << cloud.why(job).message;
    cloud.pass(8h);
    for (const auto& [id, one] : cloud.jobs()) EXPECT_EQ(one.state, State::Completed);
    EXPECT_EQ(cloud.machines(), "");
  }
}

TEST(Elastic, NodesThatWereDrainedForAJobTakeOthersOnceItHasGone) {
  Policy policy = with_groups({node_group("c", 2, 4, 1), node_group("g", 1, 4, 1, 1)});
  policy.elastic.max_nodes = 1;
  Cloud cloud{policy};
  cloud.submit({.cpus = 1});
  cloud.pass(3min);
  const JobId gpu = cloud.submit({.cpus = 1, .gpu_thousandths = 1000});
  cloud.pass(1min);
  EXPECT_TRUE(cloud.runs(cloud.submit({.cpus = 1})));
  cloud.pass(1min);
  const JobId late = cloud.submit({.cpus = 1});
  cloud.pass(1min);
  EXPECT_FALSE(cloud.runs(late));
  ASSERT_TRUE(cloud.control(gpu, action::Cancel{}));
  cloud.pass(15s);
  EXPECT_TRUE(cloud.runs(late));
  EXPECT_EQ(cloud.starts["c1"], 1);
}

TEST(Elastic, AJobThatAMinimumLeavesNoRoomForHoldsUpNoOther) {
  Policy policy = with_groups({node_group("c", 3, 4, 1), node_group("g", 1, 4, 3, 1)});
  policy.elastic.groups[0].min_nodes = 1;
  policy.elastic.max_cost = 3;
  Cloud cloud{policy};
  cloud.submit({.cpus = 1, .gpu_thousandths = 1000});
  const JobId later = cloud.submit({.nodes = 2});
  cloud.pass(3min);
  EXPECT_TRUE(cloud.runs(later));
}

TEST(Elastic, MachinesThatCannotTakeTheirJobAreStartedOneAtATimeAndEverMoreSeldom) {
  for (const int size : {1, 9}) {
    NodeGroup group = node_group("g", size, 4, 1, 1);
    group.capacity.devices.front().model = "a100";
    Cloud cloud{with_groups({group})};
    cloud.gpu_model = "a100_1g.5gb";
    const JobId job = cloud.submit({.cpus = 1, .gpu_thousandths = 1000, .more = [](JobSpec& spec) {
                                      spec.request.groups[0].per_node.devices.front().model = "a100";
                                    }});
    cloud.pass(1h);
    EXPECT_EQ(cloud.starts, (std::map<std::string, int>{{"g1", 6}}));
    EXPECT_EQ(cloud.machines(), "");
    EXPECT_THAT(cloud.why(job).message, HasSubstr("gpu:a100_1g.5gb:1"));
  }
}

TEST(Elastic, ANewNodeThatFailsItsHealthCheckIsWaitedForAndThenCountsAsAFailedStart) {
  Cloud cloud{with_groups({node_group("c", 4, 4, 1)})};
  cloud.mute = {"c2"};
  const JobId gang = cloud.submit({.nodes = 2});
  cloud.pass(3min);
  cloud->health_checked("c1", {.fault = "no /home"}, cloud.now());
  ASSERT_TRUE(cloud->node_reported({.spec = {"c2", {Quantity::of(4), 16_GiB}}}, cloud.now()));
  cloud.pass(6min);
  EXPECT_EQ(cloud.machines(), "c[1-2]");
  cloud.pass(90s);
  EXPECT_EQ(cloud.machines(), "");
  EXPECT_THAT(cloud.why(gang).message, HasSubstr("c1 did not start: Health check failed: no /home"));
}

TEST(Elastic, ARestartStartsNothingInPlaceOfNodesThatHaveNotCalledBackYet) {
  Cloud cloud{with_groups({node_group("c", 9, 4, 1)})};
  cloud.mute = {"c3"};
  cloud.submit({.nodes = 3});
  cloud.pass(3min);
  cloud.restart();
  cloud.pass(15s);
  EXPECT_EQ(cloud.machines(), "c[1-3]");
}

TEST(Elastic, AnInterruptionRequeuesWhatMayBeAndLetsTheRestRunUntilTheMachineGoes) {
  Cloud cloud{with_groups({node_group("c", 2, 4, 1)})};
  const JobId movable = cloud.submit({.cpus = 1});
  const JobId fixed =
      cloud.submit({.cpus = 1, .more = [](JobSpec& spec) { spec.rules.may_requeue = false; }});
  cloud.pass(3min);
  cloud.set_node("c1", NodeAction::Interrupt);
  cloud.pass(3min);
  EXPECT_EQ(cloud.nodes(movable), "c2");
  EXPECT_TRUE(cloud.runs(fixed));
  cloud->node_disconnected("c1", cloud.now());
  cloud.pass(15s);
  EXPECT_EQ(cloud.state(fixed), State::NodeFailed);
  EXPECT_EQ(cloud.machines(), "c2");
}

TEST(Elastic, ARemovedGroupsNodesFinishTheirJobsAndAreStoppedAcrossARestart) {
  Cloud cloud{with_groups({node_group("c", 3, 4, 1)})};
  const JobId job = cloud.submit({.nodes = 1});
  cloud.pass(3min);
  EXPECT_FALSE(cloud->apply(kRoot, ControlNodes{{"c2"}, NodeAction::Remove}, cloud.now()));
  EXPECT_FALSE(cloud->node_reported({.spec = {"c2"}}, cloud.now()));
  cloud.set_policy({});
  cloud.crash();
  cloud.pass(1min);
  const JobId late = cloud.submit({.nodes = 1});
  cloud.pass(1h);
  EXPECT_EQ(cloud.state(job), State::Completed);
  EXPECT_EQ(cloud.state(late), State::Pending);
  EXPECT_EQ(cloud.machines(), "");
  EXPECT_TRUE(cloud->describe().nodes.empty());
}

TEST(Elastic, AmidFailuresAndRestartsNoCapIsPassedEveryJobRunsAndNoMachineIsLeft) {
  for (std::uint32_t seed = 1; seed <= 12; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random{seed};
    const auto up_to = [&](std::uint32_t most) { return 1 + static_cast<std::uint32_t>(random() % most); };
    Policy policy =
        with_groups({node_group("a", 4, 4, 1), node_group("b", 4, 8, 3), node_group("g", 2, 4, 5, 2)});
    policy.elastic.max_nodes = 3 + up_to(5);
    policy.elastic.max_cost = 14 + up_to(10);
    policy.each_user.running_jobs = 1 + up_to(4);
    Cloud cloud{policy, {{.nodes = up_to(2) - 1}}};
    cloud.on_rest = [&] {
      EXPECT_LE(cloud.count(), *policy.elastic.max_nodes);
      EXPECT_LE(cloud.cost(), *policy.elastic.max_cost);
    };
    const auto any_node = [&] { return (up_to(2) == 1 ? "a" : "b") + std::to_string(up_to(4)); };
    for (int round = 0; round < 40; ++round) {
      Ask ask{.user = "user" + std::to_string(up_to(3)), .limit = 20min, .runs = up_to(15) * 1min};
      switch (up_to(9)) {
        case 1: cloud.failing = {any_node()}; break;
        case 2: cloud.mute = {any_node()}; break;
        case 3: cloud.set_node(any_node(), NodeAction::Interrupt); break;
        case 4: ask.nodes = up_to(3); break;
        case 5: ask.gpu_thousandths = 1000; break;
        default: ask.cpus = up_to(8);
      }
      cloud.submit(ask);
      if (up_to(8) == 1) cloud.crash();
      cloud.pass(up_to(60) * 5s);
    }
    cloud.failing = cloud.mute = {};
    cloud.pass(8h);
    for (const auto& [id, job] : cloud.jobs())
      EXPECT_EQ(job.state, State::Completed) << cloud.why(id).message;
    EXPECT_EQ(cloud.machines(), "");
  }
}

}  // namespace
}  // namespace gangway
