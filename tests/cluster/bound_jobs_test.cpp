// Jobs that are bound to a placement set, a reservation or one another.

#include <random>
#include <set>

#include "cluster/scenario.h"

namespace gangway {
namespace {

using testing::HasSubstr;

Policy two_racks(WhenSetsAreFull rule) {
  return {.placement = {.sets = {{"large", {"n1", "n2", "n3"}}, {"small", {"n4", "n5"}}},
                        .when_sets_are_full = rule}};
}

Ask on(std::string node, Duration limit = 60min) {
  return {.cpus = 4, .limit = limit, .more = [node = std::move(node)](JobSpec& spec) {
            spec.request.groups.front().required_nodes = {node};
          }};
}

TEST(PlacementSets, AJobWaitsForOneAndOthersBackfillAroundItsPlan) {
  Scenario cluster{{{.nodes = 5}}, two_racks(WhenSetsAreFull::Wait)};
  cluster.submit(on("n1", 2h));
  cluster.submit(on("n2", 2h));
  cluster.submit(on("n4"));
  const JobId pair = cluster.submit({.nodes = 2});
  EXPECT_EQ(cluster.reason(pair), WaitReason::Resources);
  EXPECT_THAT(cluster.why(pair).message, HasSubstr("one placement set"));
  EXPECT_EQ(cluster.why(pair).promised_start, kStart + 1h);
  EXPECT_EQ(cluster.nodes(cluster.submit({.nodes = 1, .limit = 5h})), "n3");
  EXPECT_FALSE(cluster.runs(cluster.submit({.nodes = 1, .limit = 5h})));
  EXPECT_EQ(cluster.nodes(cluster.submit({.nodes = 1, .limit = 30min})), "n5");
  cluster.advance(1h);
  EXPECT_EQ(cluster.nodes(pair), "n[4-5]");
}

TEST(PlacementSets, ByDefaultAJobSpansThemRatherThanWait) {
  Scenario cluster{{{.nodes = 5}}, two_racks(WhenSetsAreFull::Span)};
  for (const char* node : {"n1", "n2", "n4"}) cluster.submit(on(node));
  EXPECT_EQ(cluster.nodes(cluster.submit({.nodes = 2})), "n[3,5]");
}

TEST(PlacementSets, OnlyAJobThatFitsNoneSpansThemAndASiteMayRefuseThat) {
  Scenario cluster{{{.nodes = 5}}, two_racks(WhenSetsAreFull::Wait)};
  EXPECT_TRUE(cluster.runs(cluster.submit({.nodes = 4})));
  cluster.set_policy(two_racks(WhenSetsAreFull::NeverSpan));
  EXPECT_THAT(cluster.try_submit({.nodes = 4}).error().problem, HasSubstr("no placement set"));
  EXPECT_TRUE(cluster.try_submit({.nodes = 3}));
}

TEST(PlacementSets, TheyAreTriedByCpusAndTheNodesInNoneAreOneMore) {
  Scenario cluster{{{.nodes = 3}, {.nodes = 2, .cpus = 16}, {.nodes = 2}}, two_racks(WhenSetsAreFull::Wait)};
  EXPECT_EQ(cluster.nodes(cluster.submit({.nodes = 2})), "n[1-2]");
  EXPECT_EQ(cluster.nodes(cluster.submit({.nodes = 2})), "n[4-5]");
  EXPECT_EQ(cluster.nodes(cluster.submit({.nodes = 2})), "n[6-7]");
}

TEST(PlacementSets, NoJobSpansThemAndNoneIsLeftWaitingBesideAFreeOne) {
  constexpr std::uint32_t kRacks = 6;
  constexpr std::uint32_t kNodes = 4;
  Policy policy{.placement = {.when_sets_are_full = WhenSetsAreFull::Wait}};
  std::map<std::string, std::uint32_t> rack_of;
  for (std::uint32_t node = 0; node < kRacks * kNodes; ++node) {
    if (node % kNodes == 0) policy.placement.sets.push_back({"rack" + std::to_string(node)});
    rack_of[policy.placement.sets.back().nodes.emplace_back("n" + std::to_string(node + 1))] = node / kNodes;
  }
  for (unsigned seed = 0; seed < 10; ++seed) {
    std::mt19937 random{seed};
    Scenario cluster{{{.nodes = kRacks * kNodes}}, policy};
    // Only the first blocked job has a plan, which lies in one rack.
    cluster.on_rest = [&] {
      std::set<std::uint32_t> busy;
      bool any_waits = false;
      for (const auto& [id, job] : cluster.jobs()) {
        any_waits = any_waits || job.state == State::Pending;
        if (!holds_resources(job.state)) continue;
        for (const Slot& slot : job.run->slots) {
          busy.insert(rack_of.at(slot.node));
          EXPECT_EQ(rack_of.at(slot.node), rack_of.at(job.run->slots.front().node)) << seed;
        }
      }
      EXPECT_TRUE(!any_waits || busy.size() == kRacks) << seed;
    };
    for (int count = 0; count < 80; ++count) {
      cluster.submit({.nodes = 1 + static_cast<std::uint32_t>(random() % kNodes),
                      .cpus = 1 + static_cast<std::int64_t>(random() % 4),
                      .limit = 1min * (5 + random() % 90)});
      cluster.advance(1min * (random() % 3));
    }
    cluster.advance(200h);
    for (const auto& [id, job] : cluster.jobs()) EXPECT_TRUE(has_ended(job.state)) << seed;
  }
}

Ask rival_of(JobId other, std::int64_t cpus) {
  return {.cpus = cpus, .more = [other](JobSpec& spec) { spec.dependencies.rivals = {other}; }};
}

TEST(Rivals, TheFirstToStartHoldsTheOthersAndItsEndCancelsThem) {
  Scenario cluster{{{}}};
  const JobId blocker = cluster.submit({.cpus = 2, .limit = 30min});
  const JobId wide = cluster.submit({.cpus = 4, .more = [](JobSpec& spec) { spec.held = true; }});
  const JobId narrow = cluster.submit(rival_of(wide, 1));
  const JobId late = cluster.submit(rival_of(wide, 1));
  ASSERT_TRUE(cluster.runs(narrow));
  ASSERT_TRUE(cluster.control(wide, action::Release{}));
  cluster.finish(blocker);
  cluster.restart();
  for (const JobId id : {wide, late}) EXPECT_EQ(cluster.reason(id), WaitReason::Dependency);
  EXPECT_THAT(cluster.why(late).message, HasSubstr("job 3, which runs in its place"));
  cluster.finish(narrow, 1);
  for (const JobId id : {wide, late}) EXPECT_EQ(cluster.state(id), State::Cancelled);
}

TEST(Rivals, OnlyOneStartsWhenRoomComesForAllAndARequeueFreesTheRest) {
  Scenario cluster{{{}}};
  const JobId blocker = cluster.submit({.cpus = 4});
  const JobId first = cluster.submit({.cpus = 1});
  const JobId second = cluster.submit(rival_of(first, 1));
  const JobId third = cluster.submit(rival_of(second, 1));
  ASSERT_TRUE(cluster.control(third, action::Cancel{}));
  cluster.finish(blocker);
  EXPECT_TRUE(cluster.runs(first));
  EXPECT_EQ(cluster.state(second), State::Pending);
  ASSERT_TRUE(cluster.control(first, action::Requeue{.hold = true}));
  EXPECT_TRUE(cluster.runs(second));
}

TEST(Rivals, NobodyCanCancelAnothersJobThatWay) {
  Scenario cluster{{{}}};
  const JobId theirs = cluster.submit({.user = "bob"});
  EXPECT_EQ(cluster.try_submit(rival_of(theirs, 1)).error().fault, Fault::BadDependency);
}

Ask bound_to(std::string reservation, bool is_held = false) {
  return {.cpus = 4, .limit = 5h, .more = [reservation = std::move(reservation), is_held](JobSpec& spec) {
            spec.request.reservation = reservation;
            spec.rules.ends_with_reservation = true;
            spec.held = is_held;
          }};
}

TEST(BoundJobs, TheyFollowTheEndOfTheirReservation) {
  Scenario cluster{{{}}};
  Reservation own{.name = "r", .start = kStart, .length = 1h, .users = {"ada"}};
  ASSERT_TRUE(cluster.edit({.reservations = {own}}));
  const JobId running = cluster.submit(bound_to("r"));
  const JobId held = cluster.submit(bound_to("r", true));
  for (const Duration length : {Duration{3h}, Duration{2h}}) {
    own.length = length;
    ASSERT_TRUE(cluster.edit({.reservations = {own}}));
    EXPECT_EQ(cluster.job(running).terms->time_limit, length);
  }
  cluster.restart();
  cluster.advance(3h);
  EXPECT_EQ(cluster.job(held).outcome->end, kStart + 2h);
  EXPECT_EQ(cluster.job(held).outcome->detail, "its reservation is over");
}

TEST(BoundJobs, TheyOutlastAllButTheLastOfChosenDaysAndHoursByTheReservationsOwnClock) {
  Scenario cluster{{{}}};
  // On Tuesdays and Fridays at 09:00 and 15:00, two hours ahead of the site.
  ASSERT_TRUE(cluster.edit({.reservations = {{.name = "r",
                                              .start = kStart,
                                              .length = 1h,
                                              .recurrence = Recurrence::Weekly,
                                              .users = {"ada"},
                                              .last_start = kStart + 96h + 7h,
                                              .days = 0b010'0100,
                                              .hours = (1U << 9U) | (1U << 15U),
                                              .zone = {{{Instant{}, 2h}}}}}}));
  std::vector<JobId> ids(4);
  for (JobId& id : ids) id = cluster.submit(bound_to("r"));
  cluster.advance(300h);
  EXPECT_EQ(cluster.job(ids[0]).run->start, kStart + 24h + 7h);
  EXPECT_EQ(cluster.job(ids[1]).run->start, kStart + 24h + 13h);
  EXPECT_EQ(cluster.job(ids[2]).run->start, kStart + 96h + 7h);
  EXPECT_EQ(cluster.job(ids[3]).outcome->end, kStart + 96h + 8h);
  EXPECT_FALSE(cluster.job(ids[3]).run.is_set());
}

TEST(BoundJobs, AReserversJobKeepsItsNodesForItsOwnerUntilItsLimit) {
  Scenario cluster{{{}}, {.reservers = {"ada"}}};
  const auto reserving = [](JobSpec& spec) { spec.rules.reserves_its_nodes = true; };
  EXPECT_EQ(cluster.try_submit({.user = "bob", .more = reserving}).error().fault, Fault::Denied);
  const JobId first = cluster.submit({.cpus = 4, .more = reserving});
  const JobId theirs = cluster.submit({.user = "bob"});
  cluster.finish(first, 1);
  cluster.restart();
  EXPECT_EQ(cluster.reason(theirs), WaitReason::NodesReserved);
  EXPECT_TRUE(cluster.runs(cluster.submit(bound_to(cluster.job(first).request->reservation))));
  cluster.advance(61min);
  EXPECT_TRUE(cluster.runs(theirs));
}

TEST(BoundJobs, AReservationBarsUsersAndHosts) {
  Scenario cluster{{{}},
                   {.reservations = {{.name = "r",
                                      .start = kStart,
                                      .users = {"*"},
                                      .barred = {"@guests"},
                                      .submit_hosts = {"-door.lab.org", "*.lab.org", "head"}}}}};
  const auto is_admitted = [&](std::string host, std::vector<std::string> groups = {}) {
    Caller caller = user("ada", std::move(groups));
    caller.host = std::move(host);
    return cluster.try_submit(caller, spec_of(bound_to("r"))).has_value();
  };
  EXPECT_TRUE(is_admitted("desk.lab.org"));
  EXPECT_TRUE(is_admitted("HEAD.other.org"));
  EXPECT_FALSE(is_admitted("door.lab.org"));
  EXPECT_FALSE(is_admitted("desk.other.org"));
  EXPECT_FALSE(is_admitted(""));
  EXPECT_FALSE(is_admitted("head", {"guests"}));
}

}  // namespace
}  // namespace gangway
