#include "cluster/scenario.h"

namespace gangway {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<Roll::Phase> phases(const Scenario& cluster) {
  std::vector<Roll::Phase> all;
  for (const NodeView& view : cluster->describe().nodes) all.push_back(view.node.roll.phase);
  return all;
}

void silence(Scenario& cluster, const std::vector<std::string>& nodes) {
  for (const std::string& name : nodes) cluster->node_disconnected(name, cluster.now());
  cluster.settle();
}

TEST(GpuModels, AJobWaitsForItsModelWhileOthersAreFree) {
  Scenario cluster{{{.gpus = 2, .model = "v100"}, {.gpus = 1, .model = "a100"}}};
  const Ask a100{.cpus = 1, .more = [](JobSpec& spec) {
                   spec.request.groups.front().per_node.devices = {{"gpu", "a100", Quantity::of(1)}};
                 }};
  const JobId first = cluster.submit(a100);
  const JobId second = cluster.submit(a100);
  const JobId any = cluster.submit({.cpus = 1, .gpu_thousandths = 1000});
  EXPECT_EQ(cluster.nodes(first), "n2");
  EXPECT_EQ(cluster.state(second), State::Pending);
  EXPECT_EQ(cluster.nodes(any), "n1");
  cluster.finish(first);
  EXPECT_EQ(cluster.nodes(second), "n2");
}

TEST(Silence, OneNodeLosesItsJobAtTheTimeout) {
  Scenario cluster{{{.nodes = 4}}};
  const JobId job = cluster.submit({.nodes = 1, .limit = 600min});
  silence(cluster, {"n1"});
  cluster.advance(5min);
  EXPECT_EQ(cluster.job(job).attempt, 1U);
  EXPECT_EQ(cluster.nodes(job), "n2");
}

TEST(Silence, ManyNodesTogetherKeepTheirJobsForTwelveTimeouts) {
  Scenario cluster{{{.nodes = 4}}};
  const JobId job = cluster.submit({.nodes = 1, .limit = 600min});
  silence(cluster, {"n1", "n2", "n3"});
  cluster.advance(59min);
  EXPECT_EQ(cluster.job(job).attempt, 0U);
  cluster.advance(1min);
  EXPECT_EQ(cluster.nodes(job), "n4");
}

TEST(Silence, ANodeThatIsBackWithNoRecordRunsTheEpilogBeforeItsNextJob) {
  Scenario cluster{{{}}, {.execution = {.hooks = {.epilog = "/epilog"}}}};
  NodeReport report{.spec = cluster.node_specs().front(), .spool_id = "first"};
  report.spec.checks_health = true;
  ASSERT_TRUE(cluster->node_reported(report, cluster.now()));
  const JobId job = cluster.submit({.nodes = 1});

  report.spool_id = "second";
  ASSERT_TRUE(cluster->node_reported(report, cluster.now()));
  cluster.settle();
  EXPECT_EQ(cluster.state(job), State::Completing);

  cluster->step_exited("n1", {.key = {job, 0, kEpilogStep}}, cluster.now());
  cluster.settle();
  EXPECT_EQ(cluster.job(job).attempt, 1U);
  EXPECT_TRUE(cluster.runs(job));
}

NodeReport report_of(const Scenario& cluster, std::size_t node) {
  NodeReport report{.spec = cluster.node_specs().at(node)};
  report.spec.checks_health = true;
  return report;
}

TEST(Silence, ANodeThatWasDownIsKeptForTheEpilogOfItsJob) {
  Scenario cluster{{{.nodes = 2}}, {.execution = {.hooks = {.epilog = "/epilog"}}}};
  for (const std::size_t node : {0, 1}) ASSERT_TRUE(cluster->node_reported(report_of(cluster, node), kStart));
  const JobId wide = cluster.submit({.nodes = 2});
  const JobId next = cluster.submit({.nodes = 1});
  silence(cluster, {"n1"});
  cluster.set_node("n1", NodeAction::Down);

  ASSERT_TRUE(cluster->node_reported(report_of(cluster, 0), kStart));
  cluster.set_node("n1", NodeAction::Resume);
  EXPECT_EQ(cluster.state(wide), State::Completing);
  EXPECT_EQ(cluster.state(next), State::Pending);
}

TEST(Silence, ANodeThatIsKeptOnlyForAnEpilogCanBeRemoved) {
  Scenario cluster{{{.nodes = 2}}, {.execution = {.hooks = {.epilog = "/epilog"}}}};
  for (const std::size_t node : {0, 1}) ASSERT_TRUE(cluster->node_reported(report_of(cluster, node), kStart));
  const JobId wide = cluster.submit({.nodes = 2});
  silence(cluster, {"n2"});
  cluster.set_node("n2", NodeAction::Down);
  ASSERT_EQ(cluster.state(wide), State::Completing);

  cluster.set_node("n2", NodeAction::Remove);
  EXPECT_FALSE(
      cluster->apply(kRoot, ControlNodes{.nodes = {"n2"}, .action = NodeAction::Resume}, cluster.now()));
}

TEST(Retries, ThePauseDoublesUpToADayAndSurvivesARestart) {
  Scenario cluster{{{}}};
  const JobId job =
      cluster.submit({.more = [](JobSpec& spec) { spec.rules = {.retries = 3, .retry_delay = 10h}; }});
  for (const Duration pause : {10h, 20h, 24h}) {
    cluster.finish(job, 1);
    cluster.restart();
    cluster.advance(pause - 1s);
    EXPECT_EQ(cluster.reason(job), WaitReason::BeginTime);
    cluster.advance(1s);
    EXPECT_TRUE(cluster.runs(job));
  }
  cluster.finish(job, 1);
  EXPECT_EQ(cluster.state(job), State::Failed);
}

TEST(OutOfMemory, AKillInAnyStepDecidesAJobWhoseScriptSucceeds) {
  Scenario cluster{{{.nodes = 2}}};
  const JobId job = cluster.submit({.nodes = 2});
  const StepKey step = cluster->apply(kRoot, StartStep{job, {}}, cluster.now()).value().step.key;
  cluster->step_exited("n2", {.key = step, .out_of_memory = OutOfMemory{50_MiB, 51_MiB}}, cluster.now());
  cluster->step_exited("n1", {.key = step}, cluster.now());
  cluster.settle();
  EXPECT_TRUE(cluster.runs(job));
  cluster.finish(job);
  EXPECT_EQ(cluster.state(job), State::OutOfMemory);
  EXPECT_THAT(cluster.job(job).outcome->detail,
              HasSubstr("on n2: its limit there was 50 MiB, and its peak 51 MiB"));
}

TEST(Rolls, NoMoreThanSoManyAreOutAndAFailureKeepsItsPlace) {
  using enum Roll::Phase;
  Scenario cluster{{{.nodes = 4}}, {.execution = {.roll = {.command = "reboot"}}}};
  cluster.submit({.nodes = 1, .limit = 600min});
  const Instant begun = cluster.now();
  cluster
      ->apply(kRoot,
              ControlNodes{.nodes = {"n1", "n2", "n3", "n4"}, .action = NodeAction::Roll, .at_once = 2},
              begun)
      .value();
  cluster.settle();
  EXPECT_THAT(phases(cluster), ElementsAre(Waiting, Working, Working, Waiting));

  cluster.restart();
  cluster->node_rolled("n2", {.roll = begun - 1s}, cluster.now());
  cluster->node_rolled("n3", {.roll = begun}, cluster.now());
  cluster.settle();
  EXPECT_THAT(phases(cluster), ElementsAre(Waiting, Working, None, Working));

  cluster.advance(30min);
  EXPECT_THAT(phases(cluster), ElementsAre(Waiting, Failed, None, Failed));
  cluster.set_node("n2", NodeAction::Resume);
  EXPECT_THAT(phases(cluster), ElementsAre(Draining, None, None, Failed));
}

TEST(Rolls, ALostNodeGivesUpItsTurnAndAResumeEndsNone) {
  using enum Roll::Phase;
  Scenario cluster{{{.nodes = 2}}, {.execution = {.roll = {.command = "reboot"}}}};
  cluster.submit({.nodes = 2, .limit = 600min});
  cluster->apply(kRoot, ControlNodes{.nodes = {"n1", "n2"}, .action = NodeAction::Roll}, cluster.now())
      .value();
  cluster.settle();
  cluster.set_node("n1", NodeAction::Resume);
  EXPECT_THAT(phases(cluster), ElementsAre(Draining, Waiting));
  EXPECT_TRUE(cluster->describe().nodes.front().node.drained);

  silence(cluster, {"n1"});
  cluster.advance(5min);
  EXPECT_EQ(phases(cluster).front(), Waiting);
  EXPECT_NE(phases(cluster).back(), Waiting);
}

TEST(ComputeNodes, CannotEndAStepThatRunsElsewhere) {
  Scenario cluster{{{}, {}}};
  const JobId job = cluster.submit({});
  ASSERT_EQ(cluster.nodes(job), "n1");
  const StepExited exit{.key = {job, cluster.job(job).attempt, kBatchStep}, .exit = {.code = 1}};
  cluster->step_exited("n2", exit, cluster.now());
  cluster.settle();
  EXPECT_TRUE(cluster.runs(job));
  // Nor does what the other node said count once the step has ended.
  cluster->step_exited("n1", {.key = exit.key}, cluster.now());
  cluster.settle();
  EXPECT_EQ(cluster.state(job), State::Completed);
}

TEST(ComputeNodes, GiveAnOperatorNoPowerOverOthers) {
  Scenario cluster{{{}}, {.operators = {"grace"}}};
  const JobId job = cluster.submit({});
  Caller grace = user("grace");
  grace.compute_node = "n1";
  EXPECT_FALSE(cluster.control(job, action::Cancel{}, grace));
  EXPECT_TRUE(cluster.control(job, action::Cancel{}, user("grace")));
}

}  // namespace
}  // namespace gangway
