// A job's exit reaches the controller only after the job's time limit.

#include <gtest/gtest.h>

#include "cluster/scenario.h"

namespace gangway {
namespace {

using namespace std::chrono_literals;

// The order to stop is lost, as it is when the node is out of reach.
void pass_limit(Scenario& cluster, JobId job) {
  cluster->tick(cluster.now() + 10min);
  std::ignore = cluster->take_outbox();
  ASSERT_EQ(cluster->find(job)->state, State::Completing);
}

// Returns the attempt's row.
Job report(Scenario& cluster, JobId job, StepExited exit) {
  exit.key = {job, 0, kBatchStep};
  exit.end = cluster.now() + 1s;
  cluster->step_exited("n1", exit, cluster.now() + 10min);
  for (const Job& row : cluster->take_outbox().changes.jobs) {
    if (row.id == job && row.attempt == 0) return row;
  }
  return {};
}

JobId submit_with_a_retry(Scenario& cluster) {
  return cluster.submit({.limit = 1min, .more = [](JobSpec& spec) { spec.rules.retries = 1; }});
}

TEST(LateNews, AJobThatItsPreemptionKilledIsRequeued) {
  Scenario cluster{{{}},
                   {.partitions = {{.name = "guest", .is_default = true}, {.name = "lab", .tier = 1}},
                    .preemption = {.enabled = true, .action = WhenPreempted::Requeue}}};
  const JobId victim = cluster.submit({.cpus = 4, .limit = 8min});
  cluster.submit({.cpus = 4, .partitions = {"lab"}});
  ASSERT_EQ(cluster.signals.size(), 1U);
  pass_limit(cluster, victim);
  EXPECT_EQ(report(cluster, victim, {.exit = {.signal = 15}}).state, State::Preempted);
  EXPECT_EQ(cluster->find(victim)->state, State::Pending);
}

TEST(LateNews, AJobThatFailedGetsItsRetry) {
  Scenario cluster{{{}}};
  const JobId job = submit_with_a_retry(cluster);
  pass_limit(cluster, job);
  const Job attempt = report(cluster, job, {.exit = {.code = 3}});
  EXPECT_EQ(attempt.state, State::Failed);
  EXPECT_EQ(attempt.outcome->end, kStart + 1s);
  EXPECT_EQ(cluster->find(job)->attempt, 1U);
}

TEST(LateNews, AJobThatWasCancelledMeanwhileDoesNotComeBack) {
  Scenario cluster{{{}}};
  const JobId job = submit_with_a_retry(cluster);
  pass_limit(cluster, job);
  const ControlJobs cancel{{.jobs = {{.id = job}}}, action::Cancel{}};
  const Caller root{.user = {.name = "root", .uid = 0}, .is_administrator = true};
  ASSERT_EQ(cluster->apply(root, cancel, {}, cluster.now() + 10min)->count, 1U);
  EXPECT_EQ(report(cluster, job, {.exit = {.code = 3}}).state, State::Failed);
  EXPECT_EQ(cluster->find(job)->attempt, 0U);
}

TEST(LateNews, AJobThatUsedUpItsCpuTimeIsToldSo) {
  Scenario cluster{{{}}};
  const JobId job = cluster.submit({.limit = 1min, .more = [](JobSpec& spec) { spec.rules.cpu_time = 1s; }});
  pass_limit(cluster, job);
  const Job attempt = report(cluster, job, {.exit = {.signal = 15}, .stopped_for = StopCause::CpuTimeLimit});
  EXPECT_EQ(attempt.state, State::Failed);
  EXPECT_EQ(attempt.outcome->excess, Excess::CpuTime);
}

}  // namespace
}  // namespace gangway
