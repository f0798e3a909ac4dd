#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "kube/volcano/job_objects.h"
#include "kube/volcano/job_step.h"

namespace gangway::kube::vcjob {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// With single quotes, and a template for one CPU in place of each POD.
Result<Spec> spec_of(std::string fields) {
  for (std::size_t at = 0; (at = fields.find("POD")) != std::string::npos;)
    fields.replace(at, 3, "'template': {'spec': {'containers': [{'resources': {'limits': {'cpu': 1}}}]}}");
  std::string text = "{'metadata': {'name': 'j', 'namespace': 'n', 'uid': 'u'}, 'spec': {" + fields + "}}";
  std::ranges::replace(text, '\'', '"');
  return read_spec(Json::parse(text).value().view());
}

constexpr std::string_view kTwoTasks =
    "'tasks': [{'name': 'a', 'replicas': 1, POD}, {'name': 'b', 'replicas': 2, POD}]";

// A Job whose steps take effect at once.
struct Played {
  explicit Played(const std::string& fields, std::string_view tasks = kTwoTasks)
      : spec{spec_of(fmt::format("{}{}{}", fields, fields.empty() ? "" : ", ", tasks)).value()} {
    settle();
  }

  void settle() {
    for (int turn = 0; turn < 20; ++turn) {
      last = next_step(spec, status.view(), situation, now);
      status = last.status;
      situation.order.reset();
      if (last.needs_supplies) situation.supplied = spec.generation;
      for (const std::string& name : last.to_forget) situation.members.erase(name);
      for (const std::string& name : last.to_delete) situation.members.erase(name);
      for (const Step::Missing& each : last.to_create) {
        const std::string name = spec.pod_name(*each.task, each.index);
        situation.members[name] = {
            .task = each.task->name, .index = each.index, .since = now, .evicted = each.evicted};
        made.push_back(name);
      }
    }
  }

  // Forgets which pods have been made before.
  void change(const std::string& prefix, const std::function<void(Member&)>& edit) {
    made.clear();
    for (auto& [name, member] : situation.members) {
      if (name.starts_with(prefix)) edit(member);
    }
    settle();
  }
  void set(const std::string& prefix, PodPhase phase, int exit_code = 1) {
    change(prefix, [&](Member& member) {
      member = {.task = member.task,
                .index = member.index,
                .phase = phase,
                .since = now,
                .exit_codes = {exit_code}};
      member.is_ready = phase == PodPhase::Running || phase == PodPhase::Succeeded;
    });
  }
  void evict(const std::string& prefix) {
    change(prefix, [this](Member& member) {
      member.phase = PodPhase::Failed;
      member.is_terminating = true;
      member.evicted = now;
    });
    change(prefix, [](Member& member) { member.is_gone = member.is_terminating; });
  }
  void wait(Duration length) {
    now += length;
    change("", [](Member&) {});
  }
  [[nodiscard]] std::string phase() const { return status["state"]["phase"].string(); }
  [[nodiscard]] std::int64_t retries() const { return status["retryCount"].integer().value(); }

  Spec spec;
  Json status;
  Situation situation{.group_phase = "Inqueue"};
  Instant now{1000h};
  Step last;
  std::vector<std::string> made;
};

TEST(VolcanoSpec, AMalformedFieldIsNamed) {
  const std::string tasks = fmt::format(", {}", kTwoTasks);
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "spec.tasks"},
      {"'tasks': [{'replicas': '2', POD}]", "spec.tasks[0].replicas"},
      {"'tasks': [{'replicas': 2000000000, POD}]", "spec.tasks[0].replicas"},
      {"'tasks': [{'replicas': 1}]", "spec.tasks[0].template.spec.containers"},
      {"'tasks': [{'name': 'A', POD}]", "spec.tasks[0].name"},
      {"'tasks': [{'name': 'a', POD}, {'name': 'a', POD}]", "spec.tasks[1].name"},
      {"'tasks': [{'name': 'a', 'dependsOn': {'name': ['a']}, POD}]", "spec.tasks[0].dependsOn"},
      {"'tasks': [{'dependsOn': {'name': 'a'}, POD}]", "spec.tasks[0].dependsOn.name"},
      {"'minAvailable': 4" + tasks, "spec.minAvailable"},
      {"'policies': [{'event': 'PodFailed', 'action': 'Retry'}]" + tasks, "spec.policies[0].action"},
      {"'policies': [{'action': 'AbortJob'}]" + tasks, "spec.policies[0]"},
      {"'policies': [{'event': '*', 'action': 'AbortJob', 'timeout': '5'}]" + tasks,
       "spec.policies[0].timeout"},
      {"'volumes': [{'mountPath': '/a'}]" + tasks, "spec.volumes[0]"},
      {"'plugins': {'tensorflow': ['--port=x']}" + tasks, "spec.plugins.tensorflow[0]"},
  };
  for (const auto& [fields, place] : cases) {
    const Result<Spec> spec = spec_of(fields);
    EXPECT_EQ(spec ? "nothing" : spec.error().place, place) << fields;
  }
}

TEST(VolcanoSpec, AFieldWithoutEffectIsNamed) {
  EXPECT_THAT(Played{""}.spec.ignored, IsEmpty());
  EXPECT_THAT(
      Played{"'minAvailble': 1, 'networkTopology': {}, 'plugins': {'ray': [], 'svc': ['-x']}"}.spec.ignored,
      ElementsAre(HasSubstr("did you mean 'minAvailable'"), HasSubstr("spec.networkTopology"),
                  HasSubstr("spec.plugins.ray"), HasSubstr("spec.plugins.svc[0]")));
}

TEST(VolcanoGroup, TasksThatStartLaterCountOnlyInItsResources) {
  const Json spec =
      pod_group(spec_of("'tasks': [{'name': 'a', 'replicas': 1, 'dependsOn': {'name': ['b']}, POD},"
                        "{'name': 'b', 'replicas': 4, 'minAvailable': 2, POD}]")
                    .value())
          .body["spec"];
  EXPECT_EQ(spec["minMember"].integer(), 2);
  EXPECT_EQ(spec["minTaskMember"].serialize(), R"({"b":2})");
  EXPECT_EQ(parse_needs(spec["minResources"]).value(), (Needs{{"cpu", 3000}}));
}

TEST(VolcanoPlugins, TensorflowNamesRolesAndAddresses) {
  const Spec spec = Played{"'plugins': {'tensorflow': ['--ps', 'a', '-worker=b', '--port=5']}"}.spec;
  const Json made = pod(spec, spec.tasks[1], 1, 0, {}).body;
  EXPECT_EQ(
      made["spec"]["containers"].items()[0]["env"].items().back()["value"].text(),
      R"({"cluster":{"ps":["j-a-0.j:5"],"worker":["j-b-0.j:5","j-b-1.j:5"]},"task":{"type":"worker","index":1}})");
  EXPECT_EQ(made["spec"]["subdomain"].text(), "j");
}

TEST(VolcanoJob, PodsWaitForThePodGroup) {
  const Played job{""};
  const Step step =
      next_step(job.spec, job.status.view(), {.group_phase = "Pending", .supplied = 0}, job.now);
  EXPECT_TRUE(step.needs_group);
  EXPECT_THAT(step.to_create, IsEmpty());
}

TEST(VolcanoJob, EndsByItsMinimums) {
  for (const auto& [fields, phase] :
       std::vector<std::pair<std::string, std::string>>{{"", "Failed"},
                                                        {"'minAvailable': 2", "Completed"},
                                                        {"'minAvailable': 2, 'minSuccess': 3", "Failed"}}) {
    Played job{fields};
    job.set("j", PodPhase::Running);
    job.set("j-a", PodPhase::Failed);
    EXPECT_EQ(job.phase(), "Running");
    job.set("j-b", PodPhase::Succeeded);
    EXPECT_EQ(job.phase(), phase) << fields;
  }
}

TEST(VolcanoJob, MinSuccessStopsTheRestAndTheTtlRunsFromThen) {
  Played job{"'minSuccess': 1, 'ttlSecondsAfterFinished': 60"};
  job.wait(1h);
  job.set("j-a", PodPhase::Succeeded);
  EXPECT_EQ(job.phase(), "Completed");
  EXPECT_EQ(job.situation.members.size(), 1);
  EXPECT_EQ(job.last.look_again, job.now + 60s);
  job.situation.members.clear();
  job.wait(60s);
  EXPECT_TRUE(job.last.has_expired);
  EXPECT_EQ(job.status["succeeded"].integer(), 1);
}

TEST(VolcanoJob, ARestartReplacesWhatItNames) {
  for (const auto& [action, count] : {std::pair{"RestartJob", 3}, {"RestartTask", 2}, {"RestartPod", 1}}) {
    Played job{fmt::format("'policies': [{{'event': 'PodFailed', 'action': '{}'}}]", action)};
    for (const int retry : {1, 2}) {
      job.set("j-b-1", PodPhase::Failed);
      EXPECT_EQ(job.made.size(), count) << action;
      EXPECT_EQ(job.retries(), retry);
    }
    job.set("j-b-1", PodPhase::Failed);
    EXPECT_EQ(job.phase(), "Failed");
    EXPECT_EQ(job.retries(), 3);
    EXPECT_EQ(job.situation.members.size(), 1) << "the failed pod stays, for its log";
  }
}

TEST(VolcanoJob, ATasksPoliciesComeFirst) {
  const std::string tasks =
      "'tasks': [{'replicas': 2, 'policies': [{'exitCode': 7, 'action': 'TerminateJob'}], POD}]";
  for (const auto& [code, phase] : {std::pair{7, "Terminated"}, {8, "Aborted"}}) {
    Played job{"'policies': [{'event': '*', 'action': 'AbortJob'}]", tasks};
    job.set("j-default0-0", PodPhase::Failed, code);
    EXPECT_EQ(job.phase(), phase);
  }
}

TEST(VolcanoJob, AnEvictedPodHasNotFailedAndIsMadeAgain) {
  Played job{"'policies': [{'event': 'PodFailed', 'action': 'AbortJob'}]"};
  job.set("j", PodPhase::Running);
  job.evict("j");
  EXPECT_EQ(job.made.size(), 3);
  EXPECT_EQ(job.phase(), "Pending");
  EXPECT_EQ(job.retries(), 0);
}

TEST(VolcanoJob, AnEvictedGangRestartsOnce) {
  Played job{"'policies': [{'event': 'PodEvicted', 'action': 'RestartJob'}]"};
  job.change("j", [&job](Member& member) {
    member.is_gone = true;
    member.evicted = job.now;
  });
  EXPECT_EQ(job.made.size(), 3);
  EXPECT_EQ(job.retries(), 1);
}

TEST(VolcanoJob, ATimeoutLapsesIfThePodRunsInTime) {
  for (const std::string event : {"PodEvicted", "PodPending"}) {
    for (const bool runs : {true, false}) {
      Played job{"'policies': [{'event': '" + event + "', 'action': 'AbortJob', 'timeout': '1m30s'}]"};
      job.set("j", PodPhase::Running);
      job.evict("j-a");
      job.wait(89s);
      EXPECT_EQ(job.last.look_again, job.now + 1s);
      if (runs) job.set("j-a", PodPhase::Running);
      job.wait(1s);
      EXPECT_EQ(job.phase(), runs ? "Running" : "Aborted") << event;
    }
  }
}

TEST(VolcanoJob, ATaskFailsByItsContainersRestarts) {
  Played job{"'policies': [{'event': 'TaskFailed', 'action': 'TerminateJob'}]"};
  job.change("j", [](Member& member) { member.restarts = 1; });
  EXPECT_EQ(job.phase(), "Pending");
  job.change("j-b-0", [](Member& member) { member.restarts = 2; });
  EXPECT_EQ(job.phase(), "Terminated");
}

TEST(VolcanoJob, DependsOnAnyOrAll) {
  for (const std::string iteration : {"any", "all"}) {
    Played job{
        "'minAvailable': 1",
        "'tasks': [{'name': 'a', 'replicas': 1, POD}, {'name': 'b', 'replicas': 1, POD}, {'name': 'c', "
        "'replicas': 1, 'dependsOn': {'name': ['a', 'b'], 'iteration': '" +
            iteration + "'}, POD}]"};
    job.set("j-a", PodPhase::Succeeded);
    EXPECT_EQ(job.made.size(), iteration == "any" ? 1 : 0);
    job.set("j-b", PodPhase::Failed);
    EXPECT_EQ(job.phase(), iteration == "any" ? "Running" : "Failed");
  }
}

TEST(VolcanoJob, APodThatVanishedUnseenWasEvicted) {
  Played job{"'policies': [{'event': 'PodEvicted', 'action': 'AbortJob'}]"};
  job.situation.members.erase("j-b-1");
  recover(job.spec, job.status.view(), job.situation, job.now);
  job.settle();
  EXPECT_EQ(job.status["state"]["message"].text(), "AbortJob after PodEvicted of j-b-1");
}

}  // namespace
}  // namespace gangway::kube::vcjob
