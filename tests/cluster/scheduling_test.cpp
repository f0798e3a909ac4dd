#include "cluster/scenario.h"

namespace gangway {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Group& group_of(JobSpec& spec) { return spec.request.groups.front(); }

TEST(Backfill, ShortJobUsesTheGapWithoutDelayingTheWideJob) {
  Scenario cluster{{{.nodes = 4}}};
  cluster.submit({.nodes = 3});
  const JobId wide = cluster.submit({.nodes = 4});
  const JobId too_long = cluster.submit({.nodes = 1, .limit = 90min});
  const JobId fits = cluster.submit({.nodes = 1, .limit = 30min});
  EXPECT_TRUE(cluster.runs(fits));
  EXPECT_EQ(cluster.reason(wide), WaitReason::Resources);
  EXPECT_EQ(cluster.reason(too_long), WaitReason::Priority);
  cluster.advance(60min);
  EXPECT_TRUE(cluster.runs(wide));
}

TEST(Backfill, ASecondReservedJobIsProtectedOnlyIfTheSiteAsks) {
  for (const std::uint32_t reserved : {1, 2}) {
    Scenario cluster{{{.nodes = 4}}, {.scheduling = {.reserved_jobs = reserved}}};
    cluster.submit({.nodes = 3});
    cluster.submit({.nodes = 2});
    cluster.submit({.nodes = 4});
    EXPECT_EQ(cluster.runs(cluster.submit({.nodes = 1, .limit = 10h})), reserved == 1);
  }
}

TEST(Backfill, AJobBehindOnesWithNoLimitKeepsItsNodes) {
  Scenario cluster{{{.cpus = 4}}};
  const JobId endless = cluster.submit({.cpus = 2, .limit = kUnlimited});
  const JobId wide = cluster.submit({.cpus = 4, .limit = kUnlimited});
  EXPECT_FALSE(cluster.runs(cluster.submit({.cpus = 1, .limit = 1min})));
  cluster.finish(endless);
  EXPECT_TRUE(cluster.runs(wide));
}

TEST(Backfill, AJobThatMayWaitForEverDoesNotLeaveTheNextUnprotected) {
  Scenario cluster{{{.nodes = 3}}};
  const auto on_first = [](JobSpec& spec) { group_of(spec).required_nodes = {"n1"}; };
  cluster.submit({.cpus = 4, .limit = kUnlimited, .more = on_first});
  cluster.submit({.cpus = 4, .more = on_first});
  cluster.submit({});
  const JobId wide = cluster.submit({.nodes = 2});
  EXPECT_FALSE(cluster.runs(cluster.submit({.limit = 5h})));
  cluster.advance(1h);
  EXPECT_TRUE(cluster.runs(wide));
}

TEST(Backfill, PoolsAreKeptForTheReservedJobToo) {
  Scenario cluster{{{.cpus = 8}}, {.pools = {{"matlab", 3}}, .scheduling = {.predictor = Predictor::None}}};
  const auto licences = [](std::uint64_t count) {
    return [=](JobSpec& spec) { spec.request.pools = {{"matlab", count}}; };
  };
  cluster.submit({.more = licences(2)});
  const JobId all = cluster.submit({.more = licences(3)});
  EXPECT_EQ(cluster.why(all).message, "It needs 3 of matlab, and 1 is free.");
  EXPECT_FALSE(cluster.runs(cluster.submit({.limit = 2h, .more = licences(1)})));
  EXPECT_TRUE(cluster.runs(cluster.submit({.limit = 30min, .more = licences(1)})));
  EXPECT_EQ(cluster.try_submit({.more = licences(4)}).error().fault, Fault::UnknownPool);
  cluster.advance(60min);
  EXPECT_TRUE(cluster.runs(all));
}

TEST(Order, AHigherClassGoesFirstAndNiceGoesLast) {
  Scenario cluster{{{.cpus = 1}}, {.priority_classes = {{.name = "urgent", .priority = 5}}}};
  cluster.submit({});
  const JobId nice = cluster.submit({.more = [](JobSpec& spec) { spec.request.nice = 1000; }});
  const JobId plain = cluster.submit({});
  cluster.advance(30min);
  const JobId urgent = cluster.submit({.priority_class = "urgent"});
  cluster.advance(4h);
  EXPECT_LT(cluster.job(urgent).run->start, cluster.job(plain).run->start);
  EXPECT_LT(cluster.job(plain).run->start, cluster.job(nice).run->start);
}

TEST(Order, AJobPredictedToBeShortOvertakesByItsOwnersHistory) {
  Scenario cluster{{{.cpus = 1}}, {.scheduling = {.order = {.fair_share = Duration{}}}}};
  cluster.submit({.user = "bob", .runs = 20s});
  cluster.advance(1min);
  cluster.submit({.user = "cy"});
  const JobId slow = cluster.submit({.user = "cy"});
  cluster.advance(10min);
  const JobId quick = cluster.submit({.user = "bob", .runs = 20s});
  EXPECT_EQ(cluster.why(quick).view.priority_parts->predicted, 20s);
  cluster.advance(2h);
  EXPECT_LT(cluster.job(quick).run->start, cluster.job(slow).run->start);
}

TEST(Order, TopPutsAJobBeforeItsOwnersOlderOnes) {
  Scenario cluster{{{.cpus = 1}}};
  const JobId first = cluster.submit({.limit = 10h});
  const JobId old = cluster.submit({});
  cluster.advance(3h);
  const JobId young = cluster.submit({});
  ASSERT_TRUE(cluster.control(young, action::MoveToTop{}, user("ada")));
  cluster.finish(first);
  EXPECT_TRUE(cluster.runs(young));
  EXPECT_FALSE(cluster.runs(old));
}

TEST(Placement, SpecialNodesAreUsedLastAndGpuNodesAfterPlainOnes) {
  Scenario cluster{{{.gpus = 1}, {.nodes = 2}}, {.nodes = {{.names = {"n2"}, .priority = -1}}}};
  EXPECT_EQ(cluster.nodes(cluster.submit({.cpus = 4})), "n3");
  EXPECT_EQ(cluster.nodes(cluster.submit({.cpus = 4})), "n1");
  EXPECT_EQ(cluster.nodes(cluster.submit({.cpus = 4})), "n2");
}

TEST(Placement, ConstraintsMustHoldAndPreferencesOnlyWhileThereIsRoom) {
  Scenario cluster{{{.nodes = 3}}, {.nodes = {{{"n2", "n3"}, {"fast"}}, {{"n2"}, {"old"}}}}};
  const auto preferring = [](JobSpec& spec) { group_of(spec).preference = "fast&!old"; };
  EXPECT_EQ(cluster.nodes(cluster.submit({.cpus = 4, .more = preferring})), "n3");
  EXPECT_EQ(cluster.nodes(cluster.submit({.cpus = 4, .more = preferring})), "n1");
  EXPECT_FALSE(
      cluster.runs(cluster.submit({.more = [](JobSpec& spec) { group_of(spec).constraint = "!old"; }})));
}

TEST(Placement, AJobGoesIntoTheSmallestSetThatHoldsIt) {
  Scenario cluster{{{.nodes = 8}},
                   {.placement = {.sets = {{"hall", {"n1", "n2", "n3", "n4", "n5", "n6", "n7", "n8"}},
                                           {"large", {"n1", "n2", "n3", "n4"}},
                                           {"small", {"n7", "n8"}}}}}};
  EXPECT_EQ(cluster.nodes(cluster.submit({.nodes = 2})), "n[7-8]");
  EXPECT_EQ(cluster.nodes(cluster.submit({.nodes = 3})), "n[1-3]");
  EXPECT_EQ(cluster.nodes(cluster.submit({.nodes = 3})), "n[4-6]");
}

TEST(Placement, FractionsShareADeviceAndLeaveTheOtherWhole) {
  Scenario cluster{{{.cpus = 8, .gpus = 2}}};
  const auto device_of = [&](std::int64_t thousandths) {
    const JobId id = cluster.submit({.gpu_thousandths = thousandths});
    return cluster.runs(id) ? cluster.job(id).run->slots.front().device_ids.front().ids.to_string() : "none";
  };
  EXPECT_EQ(device_of(500), "0");
  EXPECT_EQ(device_of(300), "0");
  EXPECT_EQ(device_of(1000), "1");
  EXPECT_EQ(device_of(300), "none");
}

TEST(Placement, ACpuJobDoesNotStrandGpusWhereItCanHelpIt) {
  Scenario cluster{{{.cpus = 8, .gpus = 2}, {.cpus = 32, .gpus = 2}}};
  cluster.finish(cluster.submit({.cpus = 4, .gpu_thousandths = 1000}));
  EXPECT_EQ(cluster.nodes(cluster.submit({.cpus = 8})), "n2");
}

TEST(Placement, NodesOfOneUserAreSharedOnlyWithThatUser) {
  Scenario cluster{{{.nodes = 2}}};
  cluster.submit({.more = [](JobSpec& spec) { group_of(spec).sharing = Sharing::SameUser; }});
  EXPECT_EQ(cluster.nodes(cluster.submit({})), "n1");
  EXPECT_EQ(cluster.nodes(cluster.submit({.user = "bob"})), "n2");
}

TEST(Placement, AJobWaitsForItsDataButNotForLong) {
  Scenario cluster{{{.nodes = 2}}, {.nodes = {{.names = {"n2"}, .data_sets = {"genome"}}}}};
  const Ask ask{.cpus = 4, .more = [](JobSpec& spec) { group_of(spec).preference = "data:genome"; }};
  EXPECT_EQ(cluster.nodes(cluster.submit(ask)), "n2");
  const JobId second = cluster.submit(ask);
  cluster.advance(9min);
  EXPECT_EQ(cluster.reason(second), WaitReason::PreferredNodes);
  EXPECT_EQ(cluster.why(second).view.expected_start, kStart + 10min);
  cluster.advance(1min);
  EXPECT_EQ(cluster.nodes(second), "n1");
}

TEST(Partitions, ARouterChoosesBySizeTimeAndGpus) {
  Scenario cluster{
      {{.nodes = 2, .cpus = 8}, {.gpus = 1}},
      {.partitions = {{.name = "auto", .is_default = true, .routes = {"wide", "short", "long", "gpu"}},
                      {.name = "wide", .nodes = {"n1", "n2"}, .narrowest_job = {cpus(8)}},
                      {.name = "short", .nodes = {"n1"}, .max_time = 1h},
                      {.name = "long", .nodes = {"n2"}, .max_time = 24h},
                      {.name = "gpu", .nodes = {"n3"}, .max_time = 24h}}}};
  const auto route_of = [&](const Ask& ask) { return cluster.job(cluster.submit(ask)).terms->partitions; };
  EXPECT_THAT(route_of({}), ElementsAre("short"));
  EXPECT_THAT(route_of({.limit = 2h}), ElementsAre("long"));
  EXPECT_THAT(route_of({.cpus = 8}), ElementsAre("wide"));
  EXPECT_THAT(route_of({.gpu_thousandths = 1000}), ElementsAre("gpu"));
  EXPECT_THAT(cluster.try_submit({.limit = 48h}).error().problem,
              HasSubstr("no partition that auto leads to"));
}

TEST(Partitions, AJobTakesTheFirstThatItNamesWithRoom) {
  Scenario cluster{
      {{.nodes = 2}},
      {.partitions = {{.name = "a", .nodes = {"n1"}, .is_default = true}, {.name = "b", .nodes = {"n2"}}}}};
  EXPECT_EQ(cluster.job(cluster.submit({.cpus = 4, .partitions = {"b", "a"}})).run->partition, "b");
  EXPECT_EQ(cluster.job(cluster.submit({.cpus = 4, .partitions = {"b", "a"}})).run->partition, "a");
}

TEST(Partitions, DebugKeepsANodeFreeOnlyWhileThereIsDemand) {
  Scenario cluster{{{.nodes = 3}},
                   {.partitions = {{.name = "batch", .is_default = true},
                                   {.name = "debug",
                                    .max_time = 30min,
                                    .tier = 1,
                                    .each_user = {.running_jobs = 1},
                                    .keep_free_nodes = 1}}}};
  const Ask debug{.limit = 10min, .partitions = {"debug"}};
  EXPECT_TRUE(cluster.runs(cluster.submit(debug)));
  EXPECT_EQ(cluster.reason(cluster.submit(debug)), WaitReason::Limit);
  cluster.advance(25min);
  cluster.submit({.nodes = 1, .limit = 9h});
  cluster.submit({.nodes = 1, .limit = 9h});
  const JobId third = cluster.submit({.nodes = 1, .limit = 9h});
  EXPECT_THAT(cluster.why(third).nodes,
              testing::Contains(testing::Field(&NodeVerdict::code, "kept_for_partition")));
  cluster.advance(25min);
  EXPECT_TRUE(cluster.runs(third));
}

TEST(Reservations, OnlyJobsThatEndInTimeStartBeforeOneAndAShrinkableJobIsCut) {
  Scenario cluster{
      {{.cpus = 8}},
      {.reservations = {{.name = "repair", .start = kStart + 2h, .length = 1h, .is_maintenance = true}}}};
  const JobId too_long = cluster.submit({.limit = 3h});
  EXPECT_EQ(cluster.why(too_long).message,
            "With its time limit it would run into reservation repair, which begins in 2 hours.");
  EXPECT_TRUE(cluster.runs(cluster.submit({.limit = 2h})));
  const JobId shrinks =
      cluster.submit({.limit = 9h, .more = [](JobSpec& spec) { spec.request.min_time = 1h; }});
  EXPECT_EQ(cluster.job(shrinks).terms->time_limit, 2h);
  cluster.advance(3h);
  EXPECT_EQ(cluster.job(too_long).run->start, kStart + 3h);
}

TEST(Reservations, ARecurringOneServesItsUsersEachTimeAndMayLiftTheWidestJob) {
  Scenario cluster{{{.nodes = 4}},
                   {.each_user = {.widest_job = {{"cpus", 500, true}}},
                    .reservations = {{.name = "big",
                                      .start = kStart + 9h,
                                      .length = 2h,
                                      .recurrence = Recurrence::Daily,
                                      .users = {"ada"},
                                      .lifts_widest_job = true}}}};
  const auto inside = [](JobSpec& spec) { spec.request.reservation = "big"; };
  EXPECT_EQ(cluster.try_submit({.nodes = 4}).error().fault, Fault::OverLimit);
  EXPECT_EQ(cluster.try_submit({.user = "bob", .more = inside}).error().fault, Fault::ReservationDenied);
  const JobId first = cluster.submit({.nodes = 4, .limit = 5h, .more = inside});
  const JobId second = cluster.submit({.nodes = 4, .more = inside});
  cluster.advance(48h);
  EXPECT_EQ(cluster.job(first).outcome->end, kStart + 11h);
  EXPECT_EQ(cluster.job(second).run->start, kStart + 33h);
}

TEST(Reservations, AJobWaitsForAWindowThatHoldsItAndACutLimitIsWholeAfterARequeue) {
  Scenario cluster{
      {{}},
      {.reservations = {
           {.name = "r", .start = kStart, .length = 1h, .recurrence = Recurrence::Daily, .users = {"ada"}}}}};
  cluster.advance(40min);
  const JobId whole =
      cluster.submit({.limit = 30min, .more = [](JobSpec& spec) { spec.request.reservation = "r"; }});
  EXPECT_THAT(cluster.why(cluster.submit({.limit = 24h})).message, HasSubstr("never leaves its nodes free"));
  cluster.advance(22h);
  const JobId cut =
      cluster.submit({.limit = 5h, .more = [](JobSpec& spec) { spec.request.min_time = 10min; }});
  EXPECT_EQ(cluster.job(cut).terms->time_limit, 80min);
  ASSERT_TRUE(cluster.control(cut, action::Requeue{.hold = true}));
  EXPECT_EQ(cluster.job(cut).terms->time_limit, 5h);
  cluster.advance(2h);
  EXPECT_EQ(cluster.job(whole).run->start, kStart + 24h);
}

TEST(Reservations, ACountPicksNodesThatWillBeFree) {
  Scenario cluster{{{.nodes = 3}}};
  cluster.submit({.nodes = 1, .limit = 5h});
  const Reservation two{
      .name = "course", .start = kStart + 1h, .length = 1h, .node_count = 2, .users = {"ada"}};
  EXPECT_EQ(cluster.edit({.reservations = {two}}, user("ada")).error().fault, Fault::Denied);
  ASSERT_TRUE(cluster.edit({.reservations = {two}}));
  cluster.restart();
  EXPECT_THAT(cluster->policy().reservations.at(0).nodes, ElementsAre("n2", "n3"));
  EXPECT_EQ(cluster
                .edit({.reservations =
                           {{.name = "more", .start = kStart + 90min, .nodes = {"n3"}, .users = {"ada"}}}})
                .error()
                .fault,
            Fault::InUse);
}

TEST(Why, ItNamesWhoIsAheadTheGapAndTheStart) {
  Scenario cluster{{{.nodes = 3}}};
  cluster.submit({.nodes = 2, .limit = 41min});
  const JobId wide = cluster.submit({.nodes = 3});
  const JobId mine = cluster.submit({.nodes = 1, .limit = 2h});
  const Explanation why = cluster.why(mine);
  EXPECT_THAT(why.message, HasSubstr("1 job is ahead of it, first job 2 of ada"));
  EXPECT_EQ(why.view.expected_start, kStart + 101min);
  EXPECT_EQ(cluster.why(wide).promised_start, kStart + 41min);
  ASSERT_FALSE(why.advice.empty());
  EXPECT_EQ(why.advice.front().text, "a limit of 40 minutes or less would fit the gap on n3");
  ASSERT_TRUE(cluster.control(mine, action::Update{*why.advice.front().changes}, user("ada")));
  EXPECT_TRUE(cluster.runs(mine));
}

TEST(Why, EstimatesRestOnPredictionsAndADryRunMakesNoJob) {
  Scenario cluster{{{.cpus = 1}}};
  const Ask usual{.limit = 10h, .runs = 20min};
  cluster.submit(usual);
  cluster.advance(20min);
  cluster.submit(usual);
  const JobId next = cluster.submit(usual);
  EXPECT_EQ(cluster.why(next).view.expected_start, kStart + 40min);
  EXPECT_EQ(cluster.why(next).promised_start, kStart + 20min + 10h);
  EXPECT_EQ(cluster->apply(user("ada"), SubmitJob{spec_of(usual), true}, {}, cluster.now())->expected_start,
            kStart + 60min);
  EXPECT_EQ(cluster->select({}).size(), 2);
}

}  // namespace
}  // namespace gangway
