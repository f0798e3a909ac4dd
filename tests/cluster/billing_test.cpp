#include "cluster/scenario.h"
#include "model/run_record.h"

namespace gangway {
namespace {

Account budgeted(std::int64_t hours, BudgetPeriod period) {
  return {.name = "a", .members = {{.user = "*"}}, .budget = hours * 3600, .budget_period = period};
}

std::int64_t hours_spent(const Scenario& cluster) {
  cluster->advance_to(cluster.now());
  const std::vector<Share> shares = cluster->shares();
  return std::ranges::find(shares, "a", &Share::account)->spent / 3600;
}

TEST(Billing, ABudgetCountsOnlyWhatRanInItsPeriod) {
  Scenario cluster{{{.cpus = 2}}, {.accounts = {budgeted(1000, BudgetPeriod::Month)}}};
  cluster.advance((25 * 24h) - 10h);
  const JobId job = cluster.submit({.cpus = 2, .limit = 30h, .runs = 14h});
  cluster.advance(9h);
  EXPECT_EQ(hours_spent(cluster), 18);
  ASSERT_TRUE(cluster.control(job, action::Suspend{}));
  cluster.advance(3h);
  ASSERT_TRUE(cluster.control(job, action::Resume{}));
  cluster.advance(1h);
  EXPECT_EQ(hours_spent(cluster), 2);
  cluster.advance(24h);
  EXPECT_EQ(hours_spent(cluster), 10);
  cluster.restart();
  EXPECT_EQ(hours_spent(cluster), 10);
  EXPECT_EQ(run_time_since(cluster.job(job), cluster.job(job).run->start + 1h, cluster.now()), 13h);
}

TEST(Billing, AnExclusiveJobPaysForWholeNodesAtTheRatesOfItsStart) {
  Policy policy{.billing = {{"cpus", 1000}, {"memory", 500}}};
  Scenario cluster{{{.nodes = 3, .cpus = 4, .memory = 16_GiB}}, policy};
  const auto with = [](Sharing sharing) {
    return [sharing](JobSpec& spec) {
      spec.request.groups = {{.nodes = {1, 1}, .per_node = {.memory = 2_GiB}, .sharing = sharing}};
    };
  };
  const JobId whole = cluster.submit({.more = with(Sharing::Exclusive)});
  const JobId shared = cluster.submit({.more = with(Sharing::Shared)});
  policy.billing = {{"cpus", 7000}};
  cluster.set_policy(policy);
  const JobId later = cluster.submit({.more = with(Sharing::Shared)});
  cluster.advance(2h);
  EXPECT_EQ(cluster.job(whole).run->billing, 12'000);
  EXPECT_EQ(cluster.job(shared).run->billing, 2000);
  EXPECT_EQ(cluster.job(later).run->billing, 7000);
}

}  // namespace
}  // namespace gangway
