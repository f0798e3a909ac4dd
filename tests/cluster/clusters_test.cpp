#include "cluster/scenario.h"
#include "model/member_clusters.h"

namespace gangway {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Nodes n1 and n2 are the controller's own.
Policy three_clusters() {
  Policy policy;
  policy.clusters = {{.name = "east", .nodes = {"n3", "n4"}, .cost = {{"cpus", 2000}, {"gpu", 1000}}},
                     {.name = "west",
                      .nodes = {"n5", "n6", "n7"},
                      .cost = {{"cpus", 1000}, {"gpu", 9000}},
                      .data_sets = {"sky"}}};
  return policy;
}

Ask to(std::string_view clusters, Ask ask = {.nodes = 1}) {
  ask.more = [clusters](JobSpec& spec) {
    spec.request.groups.front().clusters = parse_cluster_list(clusters);
  };
  return ask;
}

TEST(ManyClusters, AJobGoesWholeToTheCheapestWithRoom) {
  Scenario site{{{.nodes = 7}}, three_clusters()};
  EXPECT_EQ(site.nodes(site.submit({.nodes = 1})), "n1");
  const JobId wide = site.submit({.nodes = 2});
  EXPECT_EQ(site.nodes(wide), "n[5-6]");
  EXPECT_EQ(site.job(wide).run->cluster, "west");
  EXPECT_EQ(site.nodes(site.submit({.nodes = 2})), "n[3-4]");
  // Two nodes are free, but in two clusters.
  const JobId last = site.submit({.nodes = 2});
  EXPECT_EQ(site.state(last), State::Pending);
  site.restart();
  site.finish(wide);
  EXPECT_EQ(site.job(last).run->cluster, "west");
}

TEST(ManyClusters, TheCostIsThatOfWhatTheJobAsksFor) {
  Scenario site{{{.nodes = 2}, {.nodes = 5, .gpus = 1}}, three_clusters()};
  EXPECT_EQ(site.job(site.submit({.cpus = 1, .gpu_thousandths = 1000})).run->cluster, "east");
  EXPECT_EQ(site.job(site.submit(to("-gangway", {.cpus = 1}))).run->cluster, "west");
}

TEST(ManyClusters, AJobThatNoOneClusterCouldHoldIsRefused) {
  Scenario site{{{.nodes = 7}}, three_clusters()};
  const auto refused = site.try_submit({.nodes = 4});
  ASSERT_FALSE(refused);
  EXPECT_THAT(refused.error().problem, HasSubstr("of cluster east"));
  EXPECT_THAT(refused.error().problem, HasSubstr("of cluster west"));
  EXPECT_THAT(site.try_submit(to("east,north")).error().text(), HasSubstr("gangway, east, west"));
  EXPECT_FALSE(site.try_submit(to("-gangway,-east,-west")));
}

TEST(ManyClusters, AJobWaitsForTheClusterThatItNamesAndSaysSo) {
  Scenario site{{{.nodes = 7}}, three_clusters()};
  const JobId first = site.submit(to("EAST", {.nodes = 2}));
  const JobId second = site.submit(to("east"));
  const JobId other = site.submit(to("all,-gangway"));
  EXPECT_EQ(site.nodes(other), "n5");
  const Explanation why = site.why(second);
  EXPECT_THAT(why.message, HasSubstr("It may go only to cluster east."));
  EXPECT_THAT(why.nodes.front().text, HasSubstr("may not go to cluster west"));
  EXPECT_THAT(site->select({.clusters = {"east"}}), ElementsAre(first, second));
  EXPECT_THAT(site->select({.clusters = {"west"}}), ElementsAre(other));
}

TEST(ManyClusters, DataComesBeforeCostForAWhile) {
  Scenario site{{{.nodes = 7}}, three_clusters()};
  const Ask near{.nodes = 2,
                 .more = [](JobSpec& spec) { spec.request.groups.front().preference = "data:sky"; }};
  EXPECT_EQ(site.nodes(site.submit(near)), "n[5-6]");
  const JobId second = site.submit(near);
  EXPECT_EQ(site.reason(second), WaitReason::PreferredNodes);
  site.advance(11min);
  EXPECT_EQ(site.nodes(second), "n[1-2]");
}

TEST(ManyClusters, OneLimitCountsThemAll) {
  Policy policy = three_clusters();
  policy.each_user.at_once = {cpus(8)};
  Scenario site{{{.nodes = 7}}, policy};
  EXPECT_TRUE(site.runs(site.submit(to("east", {.cpus = 4}))));
  EXPECT_TRUE(site.runs(site.submit(to("west", {.cpus = 4}))));
  EXPECT_EQ(site.reason(site.submit({.cpus = 4})), WaitReason::Limit);
}

}  // namespace
}  // namespace gangway
