#include "cluster/scenario.h"

namespace gangway {
namespace {

using testing::HasSubstr;

Account open_account(Account account) {
  account.members = {{.user = "*"}};
  return account;
}

int running(const Scenario& cluster, const std::string& account) {
  return static_cast<int>(cluster->select({.accounts = {account}, .states = {State::Running}}).size());
}

Ask many(std::string account, Duration limit = 60min) {
  return {.limit = limit, .account = std::move(account), .more = [](JobSpec& spec) {
            spec.array_indices = IndexSet::range(1, 5000);
          }};
}

Share share_of(const Scenario& cluster, const std::string& account) {
  const std::vector<Share> rows = cluster->shares();
  return *std::ranges::find(rows, account, &Share::account);
}

TEST(FairShare, UsageFollowsTheWeightsEvenBehindAnOlderFlood) {
  Scenario cluster{{{.cpus = 8}},
                   {.accounts = {open_account({.name = "a"}), open_account({.name = "b", .weight = 3})},
                    .scheduling = {.half_life = 12h}}};
  cluster.submit(many("a"));
  cluster.advance(6h);
  cluster.submit(many("b"));
  cluster.advance(1h);
  EXPECT_EQ(running(cluster, "b"), 8);
  cluster.advance(72h);
  EXPECT_NEAR(share_of(cluster, "b").usage_part, 750'000, 30'000);
}

TEST(FairShare, UsageIsBilledByRatesDecaysAndSurvivesARestart) {
  Scenario cluster{{{.gpus = 1}},
                   {.accounts = {open_account({.name = "a"})}, .billing = {{"cpus", 1000}, {"gpu", 10'000}}}};
  cluster.submit({.cpus = 2, .gpu_thousandths = 1000});
  cluster.advance(1h);
  cluster.restart();
  EXPECT_EQ(share_of(cluster, "a").spent, 12 * 3600);
  cluster.advance(7 * 24h);
  EXPECT_NEAR(share_of(cluster, "a").usage, 6 * 3600, 60);
}

TEST(Limits, AMaximumHoldsForAllAccountsBelowAndIsNamedWithItsNumbers) {
  Scenario cluster{{{.cpus = 16}},
                   {.accounts = {{.name = "physics", .limits = {.at_once = {cpus(6)}}},
                                 open_account({.name = "a", .parent = "physics"}),
                                 open_account({.name = "b", .parent = "physics"})}}};
  const JobId first = cluster.submit({.cpus = 4, .account = "a"});
  const JobId second = cluster.submit({.cpus = 3, .account = "b"});
  EXPECT_EQ(
      cluster.why(second).message,
      "A limit holds it: account physics may use 6 CPUs at once; its jobs hold 4, and this one needs 3.");
  EXPECT_EQ(cluster.try_submit({.cpus = 7, .account = "a"}).error().fault, Fault::OverLimit);
  EXPECT_EQ(cluster.try_submit({.nodes = 1, .account = "a"}).error().fault, Fault::OverLimit);
  cluster.finish(first);
  EXPECT_TRUE(cluster.runs(second));
}

TEST(Limits, SmallJobsDoNotStarveALargeOneUnderTheSameLimit) {
  Scenario cluster{{{.cpus = 16}}, {.each_user = {.at_once = {cpus(4)}}}};
  cluster.submit({.limit = 30min});
  cluster.submit({.cpus = 1, .limit = 7h});
  const JobId large = cluster.submit({.cpus = 4});
  cluster.submit(many("", 5h));
  cluster.advance(72h);
  EXPECT_EQ(cluster.state(large), State::Completed);
}

TEST(Limits, ARangeOfNodesShrinksToTheLimit) {
  Scenario cluster{{{.nodes = 6}}, {.each_user = {.at_once = {{"nodes", 3000}}}}};
  EXPECT_EQ(
      cluster.nodes(cluster.submit({.more = [](JobSpec& spec) { spec.request.groups[0].nodes = {2, 6}; }})),
      "n[1-3]");
}

TEST(Limits, AWholeNodeIsOneThatTheLimitAllows) {
  Scenario cluster{{{.cpus = 16}, {.cpus = 4, .gpus = 1}}, {.each_user = {.at_once = {cpus(8)}}}};
  EXPECT_EQ(cluster.nodes(cluster.submit({.nodes = 1})), "n2");
}

TEST(Limits, WaitingJobsAreCountedWithHeldOnesAndArrayTasks) {
  Scenario cluster{{{.cpus = 1}}, {.each_user = {.waiting_jobs = 2, .longest_job = 2h}}};
  const JobId unlimited = cluster.submit({.more = [](JobSpec& spec) { spec.request.time_limit.reset(); }});
  EXPECT_EQ(cluster.job(unlimited).terms->time_limit, 2h);
  cluster.submit({.more = [](JobSpec& spec) { spec.held = true; }});
  EXPECT_EQ(cluster.try_submit({.more = [](JobSpec& spec) { spec.array_indices = {1, 2}; }}).error().problem,
            "user ada may have 2 waiting jobs, and has 1; this would add 2");
  EXPECT_TRUE(cluster.try_submit({}));
  EXPECT_FALSE(cluster.try_submit({}));
  EXPECT_TRUE(cluster.try_submit({.user = "bob"}));
}

TEST(Limits, BorrowingAndLendingAreBounded) {
  Scenario cluster{{{.cpus = 12}},
                   {.accounts = {open_account({.name = "a", .guarantee = {cpus(2)}, .borrow = {cpus(1)}}),
                                 open_account({.name = "b", .guarantee = {cpus(6)}, .lend = {cpus(2)}}),
                                 open_account({.name = "c"})}}};
  cluster.submit(many("a"));
  const JobId guest = cluster.submit(many("c"));
  EXPECT_EQ(running(cluster, "a"), 3);
  EXPECT_EQ(running(cluster, "c"), 5);
  EXPECT_EQ(cluster->view(guest)->limit->measure, Measure::NotLent);
  EXPECT_TRUE(cluster.runs(cluster.submit({.cpus = 4, .account = "b"})));
}

TEST(Limits, ABudgetSetsLimitsAsideAndIsRenewed) {
  Scenario cluster{
      {{.cpus = 8}},
      {.accounts = {open_account({.name = "a", .budget = 10 * 3600, .budget_period = BudgetPeriod::Month})}}};
  EXPECT_THAT(cluster.try_submit({.limit = kUnlimited}).error().problem, HasSubstr("has no time limit"));
  cluster.submit({.limit = 8h, .runs = 1h});
  const JobId second = cluster.submit({.limit = 8h});
  const JobId third = cluster.submit({.limit = 8h});
  cluster.advance(30 * 24h);
  EXPECT_EQ(cluster.job(second).run->start, kStart + 1h);
  EXPECT_EQ(cluster.job(third).run->start, kStart + 25 * 24h);
}

TEST(Access, GroupsGrantMembershipClassesAndPartitions) {
  Scenario cluster{
      {{}},
      {.partitions = {{.name = "batch", .is_default = true}, {.name = "lab", .accounts = {"physics"}}},
       .accounts = {{.name = "physics"},
                    {.name = "optics", .parent = "physics", .members = {{.user = "@lasers"}}}},
       .priority_classes = {{.name = "urgent", .users = {"@chiefs"}}}}};
  const auto fault_of = [&](const Caller& caller, const Ask& ask) {
    return cluster.try_submit(caller, spec_of(ask)).error().fault;
  };
  const Caller member = user("ada", {"lasers"});
  EXPECT_EQ(cluster.job(*cluster.try_submit(member, spec_of({.partitions = {"lab"}}))).terms->account,
            "optics");
  EXPECT_EQ(fault_of(member, {.account = "root"}), Fault::UnknownAccount);
  EXPECT_EQ(fault_of(member, {.priority_class = "urgent"}), Fault::UnknownPriorityClass);
  EXPECT_EQ(fault_of(user("bob"), {.account = "optics"}), Fault::UnknownAccount);
  EXPECT_EQ(fault_of(user("bob"), {.partitions = {"lab"}}), Fault::UnknownAccount);
  EXPECT_TRUE(cluster.try_submit(user("bob", {"chiefs"}), spec_of({.priority_class = "urgent"})));
}

TEST(Access, ACoordinatorRulesBelowTheirAccountButCannotRaiseItsLimits) {
  Scenario cluster{{{}}, {.accounts = {{.name = "filed"}}}};
  Account physics{.name = "physics", .coordinators = {"@heads"}, .limits = {.running_jobs = 1}};
  ASSERT_TRUE(cluster.edit({.accounts = {physics}}));
  const Caller head = user("cy", {"heads"});
  EXPECT_TRUE(cluster.edit(
      {.accounts = {{.name = "optics", .parent = "physics", .members = {{.user = "ada"}}}}}, head));
  EXPECT_TRUE(cluster.control(cluster.submit({}), action::Cancel{}, head));
  EXPECT_FALSE(cluster.control(cluster.submit({.user = "bob"}), action::Cancel{}, head));
  EXPECT_FALSE(cluster.edit({.accounts = {{.name = "own"}}}, head));
  physics.limits = {};
  EXPECT_EQ(cluster.edit({.accounts = {physics}}, head).error().fault, Fault::Denied);
  EXPECT_EQ(cluster.edit({.accounts = {{.name = "filed"}}}).error().problem,
            "account filed belongs to gangway.yaml");
  EXPECT_EQ(cluster.edit({.removed_accounts = {"physics"}}).error().fault, Fault::InUse);
}

TEST(Access, ACoordinatorCannotShedUsageOrTakeAGuarantee) {
  Scenario cluster{{{}}, {.accounts = {{.name = "physics", .coordinators = {"ada"}}}}};
  Account sub = open_account({.name = "sub", .parent = "physics"});
  ASSERT_TRUE(cluster.edit({.accounts = {sub}}, user("ada")));
  cluster.submit({.account = "sub"});
  EXPECT_FALSE(cluster.edit({.removed_accounts = {"sub"}}, user("ada")));
  cluster.advance(2h);
  EXPECT_FALSE(cluster.edit({.removed_accounts = {"sub"}}, user("ada")));
  sub.guarantee = {cpus(2)};
  EXPECT_FALSE(cluster.edit({.accounts = {sub}}, user("ada")));
  EXPECT_TRUE(cluster.edit({.accounts = {sub}}));
}

TEST(Limits, AGuaranteeCountsOnlyForWhatItNamesAndWhatIsNeverLentIsRefused) {
  const Amount gpu{"gpu", 1000};
  Scenario cluster{{{.gpus = 2}},
                   {.accounts = {open_account({.name = "ml", .guarantee = {gpu}, .lend = {{"gpu", 0}}}),
                                 open_account({.name = "b"})}}};
  cluster.submit({.cpus = 4, .account = "b"});
  EXPECT_EQ(cluster.why(cluster.submit({.account = "ml"})).view.priority_parts->guarantee, 0);
  EXPECT_GT(
      cluster.why(cluster.submit({.gpu_thousandths = 1000, .account = "ml"})).view.priority_parts->guarantee,
      0);
  EXPECT_EQ(cluster.try_submit({.gpu_thousandths = 2000, .account = "b"}).error().fault, Fault::OverLimit);
}

TEST(Access, ARemovedAccountKeepsItsUsageAndDrains) {
  Scenario cluster{{{.cpus = 1}}, {.accounts = {{.name = "other"}}}};
  ASSERT_TRUE(cluster.edit({.accounts = {open_account({.name = "a"})}}));
  cluster.submit({.account = "a"});
  const JobId waiting = cluster.submit({.account = "a"});
  ASSERT_TRUE(cluster.edit({.removed_accounts = {"a"}}));
  EXPECT_FALSE(cluster.try_submit({.account = "a"}));
  cluster.advance(2h);
  EXPECT_EQ(cluster.state(waiting), State::Completed);
  EXPECT_TRUE(share_of(cluster, "a").is_removed);
  EXPECT_EQ(share_of(cluster, "a").spent, 7200);
}

Policy with_tiers(WhenPreempted action) {
  return {.partitions = {{.name = "guest", .is_default = true}, {.name = "lab", .tier = 1}},
          .preemption = {.enabled = true, .action = action}};
}

TEST(Preemption, TheCheapestVictimsAreWarnedThenRequeued) {
  Scenario cluster{{{.nodes = 2}}, with_tiers(WhenPreempted::Requeue)};
  const JobId old = cluster.submit({.cpus = 4, .limit = 99h});
  cluster.advance(10h);
  const JobId spared = cluster.submit({.cpus = 1, .limit = 99h});
  const JobId victim = cluster.submit({.cpus = 3, .limit = 99h});
  const JobId owner = cluster.submit({.user = "bob", .cpus = 3, .partitions = {"lab"}});
  EXPECT_THAT(cluster.signals, testing::ElementsAre(std::pair{victim, 15U}));
  EXPECT_EQ(cluster.reason(owner), WaitReason::Preempting);
  cluster.advance(30s);
  cluster.restart();
  EXPECT_TRUE(cluster.runs(victim));
  cluster.advance(30s);
  EXPECT_TRUE(cluster.runs(owner) && cluster.runs(old) && cluster.runs(spared));
  ASSERT_EQ(cluster.earlier_attempts.size(), 1);
  EXPECT_EQ(cluster.earlier_attempts[0].state, State::Preempted);
  EXPECT_EQ(cluster.earlier_attempts[0].outcome->detail,
            "displaced by job 4 of bob, because partition lab has a higher tier than guest");
  cluster.advance(1h);
  EXPECT_TRUE(cluster.runs(victim));
}

TEST(Preemption, AnArraysTasksDisplaceTogether) {
  Scenario cluster{{{.nodes = 3}}, with_tiers(WhenPreempted::Cancel)};
  for (int count = 0; count < 3; ++count) cluster.submit({.cpus = 4});
  cluster.submit({.cpus = 4, .partitions = {"lab"}, .more = [](JobSpec& spec) {
                    spec.array_indices = IndexSet::range(1, 4);
                  }});
  cluster.advance(1min);
  EXPECT_EQ(cluster->select({.partitions = {"lab"}, .states = {State::Running}}).size(), 3);
}

TEST(Preemption, NobodyIsDisplacedInVainOrForAShortWaitOrByDefault) {
  Scenario cluster{{{.nodes = 2}}, with_tiers(WhenPreempted::Cancel)};
  cluster.submit({.nodes = 1, .limit = 4min});
  const JobId soon = cluster.submit({.nodes = 2, .partitions = {"lab"}});
  cluster.advance(4min);
  cluster.finish(soon);
  cluster.submit({.nodes = 1});
  cluster.submit({.nodes = 1, .partitions = {"lab"}});
  cluster.submit({.nodes = 2, .partitions = {"lab"}});
  Policy off = with_tiers(WhenPreempted::Cancel);
  off.preemption = {};
  cluster.set_policy(off);
  cluster.submit({.nodes = 1, .limit = 5min, .partitions = {"lab"}});
  EXPECT_THAT(cluster.signals, testing::IsEmpty());
}

TEST(Preemption, ASuspendedJobLendsItsCpusAndGoesOnAfterwards) {
  Scenario cluster{{{}}, with_tiers(WhenPreempted::Suspend)};
  const JobId guest = cluster.submit({.cpus = 4, .limit = 2h});
  const JobId owner = cluster.submit({.cpus = 2, .partitions = {"lab"}});
  EXPECT_EQ(cluster.job(owner).run->slots[0].cpu_ids.size(), 2);
  EXPECT_EQ(cluster.state(guest), State::Suspended);
  EXPECT_FALSE(cluster.runs(cluster.submit({.limit = 5min})));
  cluster.advance(3h);
  EXPECT_EQ(cluster.job(guest).outcome->end, kStart + 3h);
}

TEST(Preemption, AGuaranteeIsReclaimedAndNoMore) {
  Scenario cluster{{{.cpus = 8}},
                   {.accounts = {open_account({.name = "a", .guarantee = {cpus(5)}}),
                                 open_account({.name = "b", .guarantee = {cpus(3)}})},
                    .preemption = {.enabled = true}}};
  cluster.submit(many("a", 99h));
  cluster.submit(many("b", 99h));
  cluster.advance(5h);
  EXPECT_EQ(running(cluster, "a"), 5);
  EXPECT_EQ(running(cluster, "b"), 3);
  EXPECT_EQ(cluster.earlier_attempts.size(), 3);
}

}  // namespace
}  // namespace gangway
