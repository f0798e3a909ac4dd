#include "kube/queues/queues.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "base/text.h"

namespace gangway::kube {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr const char* kNvidia = "nvidia.com/gpu";

// With ' for ", which keeps the tests readable.
Json json(std::string text) {
  std::ranges::replace(text, '\'', '"');
  return Json::parse(text).value();
}

// A resource group, with the same quota of each resource in each flavor.
std::string group(const std::vector<std::string>& resources, const std::vector<std::string>& flavors,
                  std::string_view quota = "'nominalQuota': 8") {
  std::vector<std::string> quotas;
  quotas.reserve(resources.size());
  for (const std::string& resource : resources)
    quotas.push_back(fmt::format("{{'name': '{}', {}}}", resource, quota));
  std::vector<std::string> entries;
  entries.reserve(flavors.size());
  for (const std::string& flavor : flavors)
    entries.push_back(fmt::format("{{'name': '{}', 'resources': [{}]}}", flavor, join(quotas, ",")));
  return fmt::format("{{'coveredResources': ['{}'], 'flavors': [{}]}}", join(resources, "','"),
                     join(entries, ","));
}

std::vector<std::string> partitions(const Queueing& queueing) {
  std::vector<std::string> names;
  names.reserve(queueing.choices.size());
  for (const Choice& choice : queueing.choices) names.push_back(choice.partition);
  return names;
}

class QueuesTest : public testing::Test {
 protected:
  using Lines = std::vector<std::string>;

  Lines set(const Kind& kind, const Json& object) {
    objects[{&kind, object["metadata"]["name"].string()}] = object;
    Lines lines;
    for (const Notice& notice : queues.set(kind, object.view()))
      lines.push_back(notice.reason + ' ' + notice.message);
    return lines;
  }

  Lines set(const Kind& kind, const std::string& name, const std::string& spec,
            const std::string& status = "") {
    Json object = json(fmt::format("{{'metadata': {{'name': '{}'}}, 'spec': {{{}}}, 'status': {{{}}}}}", name,
                                   spec, status));
    object.set({"apiVersion"}, fmt::format("{}/{}", kind.group, version));
    if (&kind == &kLocalQueue) object.set({"metadata", "namespace"}, "lab");
    return set(kind, object);
  }

  void remove(const Kind& kind, const std::string& name) {
    queues.remove(ObjectRef::of(kind, objects.at({&kind, name}).view()));
  }

  // A ClusterQueue for all namespaces, and a LocalQueue of the same name.
  Lines kueue(const std::string& name, const std::string& groups, const std::string& more = "") {
    set(kLocalQueue, name, fmt::format("'clusterQueue': '{}'", name));
    return set(kClusterQueue, name,
               fmt::format("'namespaceSelector': {{}}, 'resourceGroups': [{}]{}{}", groups,
                           more.empty() ? "" : ",", more));
  }

  void flavors(const Lines& names) {
    for (const std::string& name : names) set(kResourceFlavor, name, "");
  }

  Queueing apply(const std::string& queue, Needs needs = {{"cpu", 1000}}, Labels labels = {}) {
    labels.emplace(kQueueLabel, queue);
    needs.emplace(kPodCount, 1);
    return queues.place(
        {.name_space = "lab", .namespace_labels = {{"team", "optics"}}, .labels = labels, .needs = needs});
  }

  Lines configure(const std::string& text) {
    Json object = json("{'metadata': {'namespace': 'yunikorn', 'name': 'yunikorn-configs'}}");
    object.set({"data", "queues.yaml"}, text);
    return set(kConfigMap, object);
  }

  // Of the partition, with the root's keys and any others in YAML's flow style.
  Lines yunikorn(const std::string& root, const std::string& more = "") {
    return configure(
        fmt::format("partitions: [{{name: default, queues: [{{name: root, {}}}], {}}}]", root, more));
  }

  Queueing submit(const std::string& queue, const std::string& user = "ada", const Lines& groups = {},
                  const std::string& application = "") {
    Json info = Json::object({{"user", user}});
    for (const std::string& name : groups) info.append({"groups"}, name);
    return queues.place({.name_space = "lab",
                         .labels = {{"queue", queue}, {"applicationId", application}},
                         .annotations = {{"yunikorn.apache.org/user.info", info.serialize()}},
                         .scheduler = "yunikorn"});
  }

  [[nodiscard]] Policy policy() const {
    Policy all;
    queues.extend(all);
    for (const Account& one : all.accounts) {
      EXPECT_EQ(std::ranges::count(all.accounts, one.name, &Account::name), 1) << one.name;
      EXPECT_TRUE(one.parent.empty() || find_named(all.accounts, one.parent) != nullptr) << one.name;
      EXPECT_EQ(one.owner, Owner::Kubernetes);
    }
    return all;
  }

  [[nodiscard]] Account account(std::string_view name) const {
    const Policy all = policy();
    const Account* found = find_named(all.accounts, name);
    EXPECT_NE(found, nullptr) << name;
    return found == nullptr ? Account{} : *found;
  }

  [[nodiscard]] std::string grounds(Party by, Party victim) const {
    const Displacing allowed = queues.displacing(by, victim);
    Lines words;
    if (allowed.by_priority)
      words.emplace_back(allowed.only_if_borrowed ? "priority over borrowers" : "priority");
    if (allowed.by_guarantee) words.emplace_back("guarantee");
    return join(words, ", ");
  }

  // Plays the API server, and returns how many objects were patched.
  std::size_t write_status(const std::vector<QueuedJob>& jobs, Instant now = {}) {
    const std::vector<Call> calls = queues.status_changes(jobs, now);
    for (const Call& call : calls) {
      EXPECT_EQ(call.verb, Verb::MergePatch);
      EXPECT_EQ(call.part, "status");
      Json object = objects.at({call.object.kind, call.object.name});
      for (const auto& [key, value] : call.body["status"].members()) object.set({"status", key}, value);
      EXPECT_THAT(set(*call.object.kind, object), IsEmpty());
    }
    return calls.size();
  }

  JsonView status(const Kind& kind, const std::string& name) { return objects.at({&kind, name})["status"]; }

  Queues queues;
  std::string version = "v1beta2";
  std::map<std::pair<const Kind*, std::string>, Json> objects;
};

using KueueTest = QueuesTest;
using VolcanoQueueTest = QueuesTest;
using YuniKornTest = QueuesTest;

TEST_F(QueuesTest, APlainPodHasNoQueueAndAnEmptyClusterNoAccounts) {
  const Queueing queueing =
      queues.place({.name_space = "lab", .labels = {{"queue", "root.a"}}, .scheduler = "gangway"});
  EXPECT_EQ(queueing.account, "");
  EXPECT_EQ(queueing.obstacle, "");
  EXPECT_THAT(policy().accounts, IsEmpty());
  EXPECT_EQ(queues.revision(), 0);
  EXPECT_EQ(grounds({"a", 1}, {"b", 1}), "priority, guarantee");
  EXPECT_EQ(grounds({"a", 1}, {"b", 2}), "priority");
}

TEST_F(QueuesTest, KueuesLabelWinsOverTheOtherSystems) {
  set(kLocalQueue, "open", "");
  const Queueing queueing = queues.place({.name_space = "lab",
                                          .labels = {{std::string{kQueueLabel}, "open"}},
                                          .scheduler = "yunikorn",
                                          .volcano_queue = "missing"});
  EXPECT_EQ(queueing.account, "");
  EXPECT_EQ(queueing.obstacle, "");
}

TEST_F(KueueTest, AQueueWithoutACohortIsHeldToItsNominalQuota) {
  flavors({"a100"});
  EXPECT_THAT(kueue("team", group({kNvidia}, {"a100"}),
                    "'queueingStrategy': 'StrictFIFO', 'fairSharing': {'weight': '0.5'}"),
              IsEmpty());
  const Queueing queueing = apply("team", {{kNvidia, 2}});
  EXPECT_EQ(queueing.account, "kueue.team");
  EXPECT_EQ(queueing.obstacle, "");
  EXPECT_TRUE(queueing.is_strict);
  EXPECT_THAT(partitions(queueing), ElementsAre("flavor.a100"));
  EXPECT_THAT(account("kueue.team").limits.at_once, ElementsAre(Amount{"gpu:nvidia@a100", 8000}));
  EXPECT_EQ(account("kueue.team").weight, 500);
  EXPECT_THAT(policy().partitions.back().flavored_resources, ElementsAre("gpu:nvidia@a100"));
}

TEST_F(KueueTest, CohortsHoldWhatTheyAndTheirMembersHaveInEitherSpelling) {
  kueue("a", group({"cpu"}, {"x"}, "'nominalQuota': 8, 'borrowingLimit': '500m', 'lendingLimit': 2"),
        "'cohort': 'inner'");
  kueue("b", group({"cpu"}, {"x", "y"}, "'nominalQuota': 0"), "'cohortName': 'inner'");
  kueue("c", group({"cpu"}, {"x"}), "'cohortName': 'outer'");
  set(kCohort, "inner",
      "'parentName': 'outer', 'resourceGroups': [" +
          group({"cpu"}, {"x"}, "'nominalQuota': 1, 'borrowingLimit': 3") + "]");
  const Account a = account("kueue.a");
  EXPECT_EQ(a.parent, "cohort.inner");
  EXPECT_THAT(a.guarantee, ElementsAre(Amount{"cpus@x", 8000}));
  EXPECT_THAT(a.borrow, ElementsAre(Amount{"cpus@x", 500}));
  EXPECT_THAT(a.lend, ElementsAre(Amount{"cpus@x", 2000}));
  EXPECT_THAT(a.limits.at_once, IsEmpty());
  EXPECT_THAT(account("cohort.inner").guarantee, ElementsAre(Amount{"cpus@x", 9000}, Amount{"cpus@y", 0}));
  EXPECT_THAT(account("cohort.inner").borrow, ElementsAre(Amount{"cpus@x", 3000}));
  EXPECT_THAT(account("cohort.outer").limits.at_once,
              ElementsAre(Amount{"cpus@x", 17000}, Amount{"cpus@y", 0}));
}

TEST_F(KueueTest, ACircleOfCohortsIsRefusedUntilItIsBroken) {
  kueue("team", group({"cpu"}, {"x"}), "'cohortName': 'b'");
  EXPECT_THAT(set(kCohort, "self", "'parentName': 'self'"), ElementsAre(HasSubstr("InvalidField")));
  set(kCohort, "a", "'parentName': 'b'");
  EXPECT_THAT(set(kCohort, "b", "'parentName': 'a'"),
              ElementsAre(HasSubstr("its parent is itself, or lies below it")));
  EXPECT_EQ(account("cohort.a").parent, "cohort.b");
  set(kCohort, "a", "");
  EXPECT_EQ(account("cohort.b").parent, "cohort.a");
}

TEST_F(KueueTest, ChoicesMixTheGroupsThatAreDrawnOnInOrder) {
  flavors({"spot", "a100", "t4"});
  set(kResourceFlavor, "east", "'nodeLabels': {'zone': 'east'}, 'tolerations': [{'key': 'k', 'value': 1}]");
  kueue("team", group({"cpu", "memory"}, {"spot", "east"}) + ',' + group({kNvidia}, {"a100", "t4"}));
  const Queueing plain = apply("team");
  ASSERT_THAT(partitions(plain), ElementsAre("flavor.spot", "flavor.east"));
  EXPECT_EQ(plain.choices[1].flavors[0].tolerations.serialize(), R"([{"key":"k","value":"1"}])");
  EXPECT_THAT(plain.choices[1].flavors[0].resources, ElementsAre("cpu", "memory"));
  EXPECT_THAT(partitions(apply("team", {{"cpu", 1}, {kNvidia, 1}})),
              ElementsAre("flavor.spot+a100", "flavor.spot+t4", "flavor.east+a100", "flavor.east+t4"));
  set(kResourceFlavor, "a100", "'nodeLabels': {'zone': 'west'}");
  EXPECT_THAT(partitions(apply("team", {{"cpu", 1}, {kNvidia, 1}})),
              ElementsAre("flavor.spot+a100", "flavor.spot+t4", "flavor.east+t4"));
  EXPECT_THAT(partitions(apply("team", {})), IsEmpty());
}

TEST_F(KueueTest, QueuesThatChargeTheSameFlavorsDifferentlyShareNoPartition) {
  flavors({"a", "b"});
  kueue("one", group({"cpu"}, {"a"}) + ',' + group({"memory"}, {"b"}));
  kueue("two", group({"memory"}, {"a"}) + ',' + group({"cpu"}, {"b"}));
  const auto charged = [&](const std::string& queue) {
    const std::string name = apply(queue, {{"cpu", 1}, {"memory", 1}}).choices.at(0).partition;
    return find_named(policy().partitions, name)->flavored_resources;
  };
  EXPECT_THAT(charged("one"), ElementsAre("cpus@a", "memory@b"));
  EXPECT_THAT(charged("two"), ElementsAre("cpus@b", "memory@a"));
  EXPECT_THAT(charged("one"), ElementsAre("cpus@a", "memory@b"));
}

TEST_F(KueueTest, AnObstacleNamesTheObjectAndTheFix) {
  EXPECT_EQ(apply("team").obstacle,
            "LocalQueue lab/team does not exist; create it, or correct the label kueue.x-k8s.io/queue-name");
  set(kLocalQueue, "team", "'clusterQueue': 'team'");
  EXPECT_THAT(apply("team").obstacle, HasSubstr("ClusterQueue team does not exist"));
  set(kClusterQueue, "team", "'stopPolicy': 'Halt'");
  EXPECT_THAT(apply("team").obstacle, HasSubstr("ClusterQueue team is malformed: spec.stopPolicy: 'Halt'"));
  const std::string cpus = group({"cpu"}, {"x"});
  kueue("team", cpus);
  EXPECT_THAT(apply("team").obstacle, HasSubstr("ResourceFlavor x does not exist"));
  flavors({"x"});
  EXPECT_EQ(apply("team").obstacle, "");
  EXPECT_THAT(apply("team", {{"memory", 1}}).obstacle, HasSubstr("has no quota of memory"));
  set(kClusterQueue, "team", "'resourceGroups': [" + cpus + "]");
  EXPECT_THAT(apply("team").obstacle, HasSubstr("give it a namespaceSelector"));
  set(kClusterQueue, "team", "'namespaceSelector': {'matchLabels': {'team': 'lasers'}}");
  EXPECT_THAT(apply("team", {}).obstacle, HasSubstr("does not take namespace lab"));
  set(kClusterQueue, "team",
      "'namespaceSelector': {'matchExpressions': [{'key': 'team', 'operator': 'Exists'}]}");
  EXPECT_EQ(apply("team", {}).obstacle, "");
  remove(kLocalQueue, "team");
  EXPECT_THAT(apply("team").obstacle, HasSubstr("LocalQueue lab/team does not exist"));
}

TEST_F(KueueTest, AStoppedQueueHoldsOrDrainsAndStillCountsItsJobs) {
  flavors({"x"});
  kueue("team", group({"cpu"}, {"x"}), "'stopPolicy': 'Hold'");
  EXPECT_THAT(apply("team").obstacle, HasSubstr("ClusterQueue team is stopped"));
  EXPECT_FALSE(apply("team").must_stop);
  EXPECT_THAT(partitions(apply("team")), ElementsAre("flavor.x"));
  kueue("team", group({"cpu"}, {"x"}), "'stopPolicy': 'HoldAndDrain'");
  EXPECT_TRUE(apply("team").must_stop);
  set(kLocalQueue, "own", "'stopPolicy': 'HoldAndDrain'");
  EXPECT_THAT(apply("own").obstacle, HasSubstr("LocalQueue lab/own is stopped"));
  EXPECT_TRUE(apply("own").must_stop);
}

TEST_F(KueueTest, AnAdmissionCheckIsNeverBypassed) {
  flavors({"x", "y"});
  kueue("all", group({"cpu"}, {"x", "y"}), "'admissionChecks': ['budget']");
  EXPECT_THAT(apply("all").obstacle, HasSubstr("admission check budget, and Gangway runs only MultiKueue's"));
  const std::string on_x =
      "'admissionChecksStrategy': {'admissionChecks': [{'name': 'grow', 'onFlavors': ['x']}]}";
  kueue("some", group({"cpu"}, {"x", "y"}), on_x);
  EXPECT_THAT(partitions(apply("some")), ElementsAre("flavor.y"));
  kueue("some", group({"cpu"}, {"x"}), on_x);
  EXPECT_THAT(apply("some").obstacle, HasSubstr("admission check grow"));
}

TEST_F(KueueTest, AWorkloadPriorityClassGivesThePriority) {
  set(kLocalQueue, "open", "");
  const Labels urgent{{"kueue.x-k8s.io/priority-class", "urgent"}};
  EXPECT_THAT(apply("open", {}, urgent).obstacle, HasSubstr("WorkloadPriorityClass urgent does not exist"));
  EXPECT_THAT(set(kWorkloadPriorityClass, "urgent", "'value': 5"), ElementsAre(HasSubstr("not under spec")));
  set(kWorkloadPriorityClass, json("{'metadata': {'name': 'urgent'}, 'value': -5}"));
  EXPECT_EQ(apply("open", {}, urgent).priority, -5);
  EXPECT_EQ(apply("open").priority, std::nullopt);
}

TEST_F(KueueTest, DisplacingFollowsThePoliciesInsideOneTreeOfCohorts) {
  set(kCohort, "inner", "'parentName': 'outer'");
  kueue("meek", "", "'cohortName': 'inner'");
  kueue("apart", "", "'cohortName': 'elsewhere'");
  kueue("any", "",
        "'cohortName': 'outer', 'preemption': {'withinClusterQueue': 'LowerPriority', 'reclaimWithinCohort': "
        "'Any'}");
  kueue("lower", "",
        "'cohortName': 'outer', 'preemption': {'reclaimWithinCohort': 'LowerPriority', 'borrowWithinCohort': "
        "{'policy': 'LowerPriority', 'maxPriorityThreshold': 3}}");
  EXPECT_EQ(grounds({"kueue.meek", 9}, {"kueue.meek", 0}), "");
  EXPECT_EQ(grounds({"kueue.meek", 9}, {"kueue.any", 0}), "");
  EXPECT_EQ(grounds({"kueue.any", 9}, {"kueue.any", 0}), "priority");
  EXPECT_EQ(grounds({"kueue.any", 0}, {"kueue.meek", 9}), "guarantee");
  EXPECT_EQ(grounds({"kueue.any", 9}, {"kueue.apart", 0}), "");
  EXPECT_EQ(grounds({"kueue.any", 9}, {"", 0}), "priority");
  EXPECT_EQ(grounds({"kueue.lower", 9}, {"kueue.meek", 9}), "");
  EXPECT_EQ(grounds({"kueue.lower", 9}, {"kueue.meek", 4}), "guarantee");
  EXPECT_EQ(grounds({"kueue.lower", 9}, {"kueue.meek", 3}), "priority over borrowers, guarantee");
}

TEST_F(KueueTest, AMalformedUpdateNamesTheFieldAndKeepsTheLastGoodQuota) {
  kueue("team", group({"cpu"}, {"x"}));
  const std::uint64_t revision = queues.revision();
  for (const auto& [groups, words] : std::vector<std::pair<std::string, std::string>>{
           {group({"cpu"}, {"x"}, "'nominalQuota': 'lots'"),
            "spec.resourceGroups[0].flavors[0].resources[0].nominalQuota: 'lots' is not a quantity"},
           {group({"cpu"}, {"x"}, "'nominalQuota': -1"), "'-1' is not a quantity"},
           {group({"cpu"}, {"x"}, "'quota': 1"), "nominalQuota: it is missing"},
           {group({"cpu"}, {"x", "x"}), "flavors[1].name: 'x' is listed twice"},
           {group({"cpu"}, {"x"}) + ',' + group({"cpu"}, {"y"}),
            "[1].coveredResources: 'cpu' is listed twice"},
           {group({"cpu"}, {}), "flavors: it is empty"},
           {"{'coveredResources': 'cpu'}", "coveredResources: 'cpu' is not a list"},
           {"7", "spec.resourceGroups[0]: '7' is not keys and values"}}) {
    EXPECT_THAT(kueue("team", groups), ElementsAre(AllOf(HasSubstr("InvalidField"), HasSubstr(words))));
    EXPECT_THAT(account("kueue.team").guarantee, ElementsAre(Amount{"cpus@x", 8000}));
  }
  kueue("team", group({"cpu"}, {"x"}));
  EXPECT_EQ(queues.revision(), revision);
}

TEST_F(KueueTest, FieldsWithoutEffectAreNamedOnceAndDefaultsAreNot) {
  EXPECT_THAT(kueue("team", "",
                    "'stopPolicy': 'None', 'queueingStrategy': 'BestEffortFIFO', 'admissionChecks': [], "
                    "'flavorFungibility': {'whenCanBorrow': 'Borrow', 'whenCanPreempt': 'TryNextFlavor'}, "
                    "'preemption': {'borrowWithinCohort': {'policy': 'Never'}}"),
              IsEmpty());
  const std::string groups = group({"cpu"}, {"x"}, "'nominalQuota': 1, 'borrowingLimit': 1");
  const std::string more =
      "'flavorFungibility': {'whenCanBorrow': 'TryNextFlavor'}, 'admissionScope': {'a': 1}, 'preemtion': "
      "{'a': 1}";
  EXPECT_THAT(kueue("team", groups, more),
              UnorderedElementsAre(HasSubstr("FieldWithoutEffect spec.flavorFungibility.whenCanBorrow"),
                                   HasSubstr("spec.admissionScope has no effect"),
                                   HasSubstr("did you mean 'preemption'?"),
                                   HasSubstr("borrowingLimit has no effect")));
  EXPECT_THAT(kueue("team", groups, more), IsEmpty());
}

TEST_F(KueueTest, StatusIsWrittenOnceAndRaisesNoRevision) {
  version = "v1beta1";
  flavors({"x"});
  kueue("team", group({"cpu"}, {"x"}), "'cohort': 'all'");
  const std::vector<QueuedJob> jobs{
      {"kueue.team", "lab", "team", partitions(apply("team")).at(0), {{"cpu", 8500}}},
      {"kueue.team", "lab", "team", "", {}}};
  const std::uint64_t revision = queues.revision();
  EXPECT_EQ(write_status(jobs), 2);
  EXPECT_EQ(write_status(jobs, Instant{std::chrono::hours{1}}), 0);
  apply("team");
  EXPECT_EQ(queues.revision(), revision);
  EXPECT_EQ(status(kClusterQueue, "team")["pendingWorkloads"].integer(), 1);
  EXPECT_EQ(status(kClusterQueue, "team")["admittedWorkloads"].integer(), 1);
  EXPECT_EQ(status(kClusterQueue, "team")["flavorsUsage"].serialize(),
            R"([{"name":"x","resources":[{"name":"cpu","total":"8500m","borrowed":"500m"}]}])");
  EXPECT_EQ(status(kLocalQueue, "team")["flavorUsage"].serialize(),
            R"([{"name":"x","resources":[{"name":"cpu","total":"8500m"}]}])");
  EXPECT_EQ(status(kClusterQueue, "team")["conditions"].items().at(0)["status"].text(), "True");

  remove(kResourceFlavor, "x");
  EXPECT_EQ(write_status(jobs, Instant{std::chrono::hours{2}}), 2);
  const JsonView condition = status(kClusterQueue, "team")["conditions"].items().at(0);
  EXPECT_EQ(condition["status"].text(), "False");
  EXPECT_EQ(condition["reason"].text(), "FlavorNotFound");
  EXPECT_EQ(condition["lastTransitionTime"].text(), "1970-01-01T02:00:00Z");
  EXPECT_NE(find_named(policy().partitions, "flavor.x"), nullptr);
  write_status({});
  EXPECT_EQ(find_named(policy().partitions, "flavor.x"), nullptr);
}

TEST_F(VolcanoQueueTest, DefaultExistsWithoutAnObjectAndNoOtherDoes) {
  EXPECT_EQ(queues.place({.volcano_queue = ""}).account, "volcano.default");
  EXPECT_EQ(queues.place({.scheduler = "volcano"}).account, "volcano.default");
  EXPECT_EQ(queues.revision(), 1);
  EXPECT_EQ(account("volcano.default").parent, "");
  EXPECT_EQ(queues.why_not_inqueue("default", {{"cpu", 1}}), "");
  EXPECT_THAT(queues.place({.volcano_queue = "gone"}).obstacle, HasSubstr("Queue gone does not exist"));
}

TEST_F(VolcanoQueueTest, AmountsBecomeLimitsGuaranteesAndWhatIsLent) {
  set(kVolcanoQueue, "leaf",
      "'parent': 'top', 'weight': 3, 'deserved': {'cpu': 6}, 'guarantee': {'resource': {'cpu': 2, 'memory': "
      "'1Ki'}}, 'capability': {'nvidia.com/gpu': 0}");
  EXPECT_THAT(queues.why_not_inqueue("leaf", {}), HasSubstr("Queue top does not exist"));
  EXPECT_EQ(account("volcano.leaf").parent, "");
  set(kVolcanoQueue, "top", "'parent': 'root', 'capability': {'cpu': 10}");
  const Account leaf = account("volcano.leaf");
  EXPECT_EQ(leaf.parent, "volcano.top");
  EXPECT_EQ(leaf.weight, 3);
  EXPECT_THAT(leaf.guarantee, ElementsAre(Amount{"cpus", 6000}, Amount{"memory", 1024}));
  EXPECT_THAT(leaf.lend, ElementsAre(Amount{"cpus", 4000}, Amount{"memory", 0}));
  EXPECT_THAT(leaf.limits.at_once, ElementsAre(Amount{"gpu:nvidia", 0}));
  EXPECT_EQ(queues.why_not_inqueue("leaf", {{"cpu", 10'000}}), "");
  EXPECT_THAT(queues.why_not_inqueue("leaf", {{"cpu", 10'001}}),
              HasSubstr("capability of Volcano's Queue top is 10"));
  EXPECT_THAT(queues.why_not_inqueue("top", {}), HasSubstr("has queues below it"));
  EXPECT_THAT(set(kVolcanoQueue, "top", "'parent': 'leaf'"), ElementsAre(HasSubstr("InvalidField")));
  EXPECT_THAT(account("volcano.top").limits.at_once, ElementsAre(Amount{"cpus", 10'000}));
}

TEST_F(VolcanoQueueTest, PriorityCountsWithinAQueueAndReclaimBetweenThem) {
  set(kVolcanoQueue, "kept", "'reclaimable': false");
  EXPECT_EQ(grounds({"volcano.default", 9}, {"volcano.kept", 0}), "");
  EXPECT_EQ(grounds({"volcano.kept", 9}, {"volcano.kept", 0}), "priority");
  EXPECT_EQ(grounds({"volcano.kept", 0}, {"volcano.default", 9}), "guarantee");
}

TEST_F(VolcanoQueueTest, StatusCountsJobsAndAClosingQueueCloses) {
  set(kVolcanoQueue, "team", "");
  const std::vector<QueuedJob> jobs{
      {.account = "volcano.team", .partition = "batch", .needs = {{"cpu", 1500}}},
      {.account = "volcano.team"},
      {.account = "volcano.team", .is_pending = true}};
  const std::uint64_t revision = queues.revision();
  EXPECT_EQ(write_status(jobs), 1);
  EXPECT_EQ(write_status(jobs), 0);
  EXPECT_EQ(queues.revision(), revision);
  EXPECT_EQ(status(kVolcanoQueue, "team").serialize(),
            R"({"pending":1,"inqueue":1,"running":1,"allocated":{"cpu":"1500m"},"state":"Open"})");

  set(kVolcanoQueue, "team", "", "'state': 'Closing', 'allocated': {'cpu': '1500m'}");
  EXPECT_GT(queues.revision(), revision);
  EXPECT_THAT(queues.place({.volcano_queue = "team"}).obstacle, HasSubstr("is closed"));
  write_status(jobs);
  EXPECT_EQ(status(kVolcanoQueue, "team")["state"].text(), "Closing");
  write_status({});
  EXPECT_EQ(status(kVolcanoQueue, "team")["state"].text(), "Closed");
  EXPECT_EQ(status(kVolcanoQueue, "team")["allocated"]["cpu"].text(), "0");
}

TEST_F(YuniKornTest, WithoutAConfigurationEachNamespaceGetsAQueue) {
  EXPECT_EQ(submit("root.elsewhere").account, "yunikorn.root.lab");
  const std::uint64_t revision = queues.revision();
  EXPECT_EQ(submit("").user, "ada");
  EXPECT_EQ(queues.revision(), revision);
  EXPECT_EQ(account("yunikorn.root.lab").parent, "yunikorn.root");
  yunikorn("queues: [{name: a}]");
  EXPECT_NE(submit("").obstacle, "");
  remove(kConfigMap, "yunikorn-configs");
  EXPECT_EQ(submit("").account, "yunikorn.root.lab");
}

TEST_F(YuniKornTest, QueuesNestAndAnAclHoldsForThoseBelow) {
  EXPECT_THAT(
      yunikorn(
          "queues: [{name: Top, adminacl: ' admin', resources: {max: {vcore: 500m, memory: 2G}}, queues: "
          "[{name: a, submitacl: 'ada,bob staff', resources: {guaranteed: {nvidia.com/gpu: 1}}}]}]"),
      IsEmpty());
  EXPECT_THAT(account("yunikorn.root.top").limits.at_once,
              ElementsAre(Amount{"cpus", 500}, Amount{"memory", 2'000'000'000}));
  EXPECT_THAT(account("yunikorn.root.top.a").guarantee, ElementsAre(Amount{"gpu:nvidia", 1000}));
  EXPECT_EQ(submit("root.TOP.a", "bob").account, "yunikorn.root.top.a");
  EXPECT_EQ(submit("root.top.a", "eve", {"staff"}).obstacle, "");
  EXPECT_EQ(submit("root.top.a", "eve", {"admin"}).obstacle, "");
  EXPECT_THAT(submit("root.top.a", "admin", {"ada"}).obstacle,
              HasSubstr("no ACL of the queue root.top.a or above admits the user admin"));
  EXPECT_THAT(submit("root.top", "eve", {"admin"}).obstacle, HasSubstr("is a parent"));
  EXPECT_THAT(submit("root.gone").obstacle, HasSubstr("root.gone does not exist"));
  EXPECT_THAT(submit("root..a").obstacle, HasSubstr("is not a queue's name"));
}

TEST_F(YuniKornTest, TheFirstPlaceThatNamesAQueueOrAUserWins) {
  yunikorn("submitacl: '*', queues: [{name: a}, {name: b}, {name: c}, {name: default}]");
  const std::string key = "yunikorn.apache.org/queue";
  const auto place = [&](const Labels& labels, const Labels& annotations) {
    const Queueing queueing =
        queues.place({.labels = labels, .annotations = annotations, .scheduler = "yunikorn"});
    return queueing.obstacle.empty() ? queueing.account + ' ' + queueing.user : queueing.obstacle;
  };
  EXPECT_EQ(place({{key, "a"}, {"queue", "c"}}, {{key, "b"}}), "yunikorn.root.a nobody");
  EXPECT_EQ(place({{"queue", "c"}, {"yunikorn.apache.org/username", "bob"}}, {{key, "b"}}),
            "yunikorn.root.b bob");
  EXPECT_EQ(place({{"queue", "gone"}}, {}), "yunikorn.root.default nobody");
  EXPECT_THAT(place({}, {{"yunikorn.apache.org/user.info", "ada"}}), HasSubstr("user.info is malformed"));
}

TEST_F(YuniKornTest, RulesAreTriedInOrderWithFiltersParentsAndTemplates) {
  const std::string root =
      "submitacl: '*', childtemplate: {resources: {max: {vcore: 2}}}, queues: [{name: leaf}, {name: spare}]";
  const std::string rules = R"(placementrules: [
    {name: provided, create: true, filter: {users: [ada, bob]}},
    {name: user, create: true, filter: {groups: ['^dev\d+$']}, parent: {name: tag, value: namespace, create: true}},
    {name: fixed, value: root.spare, filter: {type: deny, users: [eve]}}])";
  EXPECT_THAT(yunikorn(root, rules), IsEmpty());
  EXPECT_EQ(submit("new").account, "yunikorn.root.new");
  EXPECT_EQ(submit("root.leaf.below").account, "yunikorn.root.spare");
  EXPECT_EQ(submit("new", "adam").account, "yunikorn.root.spare");
  EXPECT_EQ(submit("new", "g.hopper", {"x", "dev12"}).account, "yunikorn.root.lab.g_dot_hopper");
  EXPECT_THAT(submit("new", "eve", {"dev"}).obstacle, HasSubstr("none matches"));
  EXPECT_THAT(account("yunikorn.root.lab").limits.at_once, IsEmpty());
  EXPECT_THAT(account("yunikorn.root.lab.g_dot_hopper").limits.at_once, ElementsAre(Amount{"cpus", 2000}));
  yunikorn("childtemplate: {resources: {max: {vcore: 3}}}");
  EXPECT_THAT(account("yunikorn.root.lab.g_dot_hopper").limits.at_once, ElementsAre(Amount{"cpus", 3000}));
}

TEST_F(YuniKornTest, AFilterDoesNotStallOnALongName) {
  yunikorn("submitacl: '*', queues: [{name: a}]",
           "placementrules: [{name: provided, filter: {users: ['^(a+)+$']}}]");
  EXPECT_EQ(submit("a", "aaa").obstacle, "");
  EXPECT_NE(submit("a", std::string(200, 'a') + 'b').obstacle, "");
  EXPECT_NE(submit("a", std::string(100'000, 'a') + 'b').obstacle, "");
}

TEST_F(YuniKornTest, UsersHaveLimitsEachAndAGroupTogether) {
  yunikorn(
      "submitacl: '*', queues: [{name: a, limits: [{users: [ada], maxresources: {vcore: 9}}, {groups: "
      "[staff], maxresources: {vcore: 4}}, {users: ['*'], maxresources: {vcore: 1}}]}]");
  EXPECT_EQ(submit("a", "ada", {"staff"}).account, "yunikorn.root.a");
  EXPECT_THAT(member_named(account("yunikorn.root.a"), "ada")->limits.at_once,
              ElementsAre(Amount{"cpus", 9000}));
  const Account staff = account(submit("a", "bob", {"staff"}).account);
  EXPECT_EQ(staff.parent, "yunikorn.root.a");
  EXPECT_THAT(staff.limits.at_once, ElementsAre(Amount{"cpus", 4000}));
  EXPECT_THAT(member_named(staff, "bob")->limits.at_once, ElementsAre(Amount{"cpus", 1000}));
}

TEST_F(YuniKornTest, ApplicationsAreCountedAndNotTheirPods) {
  yunikorn(
      "submitacl: '*', maxapplications: 2, limits: [{users: ['*'], maxapplications: 1}], queues: [{name: a}, "
      "{name: b}]");
  const Queueing driver = submit("a", "ada", {}, "one");
  EXPECT_EQ(driver.obstacle, "");
  EXPECT_EQ(submit("a", "ada", {}, "one").obstacle, "");
  EXPECT_THAT(submit("b", "ada", {}, "two").obstacle,
              HasSubstr("the user ada in the queue root may run 1 application"));
  const Queueing other = submit("b", "bob", {}, "three");
  EXPECT_EQ(other.obstacle, "");
  EXPECT_THAT(submit("b", "eve", {}, "four").obstacle,
              testing::StartsWith("the queue root may run 2 applications"));

  const std::uint64_t revision = queues.revision();
  write_status({{.application = driver.application}, {.application = other.application}});
  EXPECT_EQ(queues.revision(), revision);
  write_status({{.application = other.application}});
  EXPECT_GT(queues.revision(), revision);
  EXPECT_EQ(submit("b", "ada", {}, "two").obstacle, "");
  EXPECT_NE(submit("b", "eve", {}, "four").obstacle, "");
  EXPECT_EQ(queues.place({.labels = {{"queue", "a"}}, .scheduler = "yunikorn", .is_running = true}).obstacle,
            "");
}

TEST_F(YuniKornTest, QueuesThatPodsMadeDoNotPileUp) {
  yunikorn("submitacl: '*'", "placementrules: [{name: provided, create: true}]");
  for (int number = 0; number < 1100; ++number) submit(std::to_string(number));
  write_status({{.account = "yunikorn.root.7"}});
  EXPECT_EQ(policy().accounts.size(), 2);
  EXPECT_EQ(account("yunikorn.root.7").parent, "yunikorn.root");
}

TEST_F(YuniKornTest, DisplacingMindsFencesAndQueuesThatAreSpared) {
  const std::string root =
      "queues: [{name: a}, {name: ab}, {name: safe, properties: {preemption.policy: disabled}, queues: "
      "[{name: x}]}, {name: pen, properties: {preemption.policy: fence}, queues: [{name: x}, {name: y}]}]";
  yunikorn(root);
  EXPECT_EQ(grounds({"yunikorn.root.a", 1}, {"yunikorn.root.ab", 1}), "guarantee");
  EXPECT_EQ(grounds({"yunikorn.root.a", 1}, {"yunikorn.root.ab", 2}), "");
  EXPECT_EQ(grounds({"yunikorn.root.a", 1}, {"yunikorn.root.a", 0}), "priority, guarantee");
  EXPECT_EQ(grounds({"yunikorn.root.a", 1}, {"yunikorn.root.safe.x", 0}), "");
  EXPECT_EQ(grounds({"yunikorn.root.pen.x", 1}, {"yunikorn.root.a", 0}), "");
  EXPECT_EQ(grounds({"yunikorn.root.pen.x", 1}, {"yunikorn.root.pen.y", 0}), "guarantee");
  EXPECT_EQ(grounds({"yunikorn.root.a", 1}, {"yunikorn.root.pen.y", 0}), "guarantee");
  yunikorn(root, "preemption: {enabled: false}");
  EXPECT_EQ(grounds({"yunikorn.root.a", 1}, {"yunikorn.root.a", 0}), "");
}

constexpr std::string_view kTyped = R"(partitions:
  - name: default
    queues:
      - name: 2024
        submitacl: "*"
        resources:
          max: {vcore: "4", memory: 2 Gi}
)";

TEST_F(YuniKornTest, AFileReadsTheSameHoweverItWasSaved) {
  const std::vector<std::string_view> parts = split(kTyped, '\n');
  const Lines lines{parts.begin(), parts.end()};
  for (const std::string& text : {std::string{kTyped}, "\xEF\xBB\xBF" + std::string{kTyped},
                                  join(lines, "\r\n"), "---\n" + join(lines, " \t\n\t\n")}) {
    configure("");
    EXPECT_THAT(configure(text), IsEmpty());
    EXPECT_THAT(account("yunikorn.root.2024").limits.at_once,
                ElementsAre(Amount{"cpus", 4000}, Amount{"memory", std::int64_t{2} << 30}));
  }
}

TEST_F(YuniKornTest, AMalformedFileNamesThePlaceAndKeepsTheLastGoodQueues) {
  configure(std::string{kTyped});
  const std::uint64_t revision = queues.revision();
  const auto says = [](const std::string& words) {
    return ElementsAre(AllOf(HasSubstr("InvalidField"), HasSubstr(words)));
  };
  std::string bomb = "a0: &a0 [x, x, x, x]\n";
  for (int level = 1; level < 30; ++level)
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}]\n", level, level - 1);
  EXPECT_THAT(configure(bomb), says("aliases make the file larger"));
  EXPECT_THAT(configure("partitions: &p [{queues: *p}]"), says("inside the value that it names"));
  EXPECT_THAT(configure("partitions:\n\t- name: default\n"),
              says("queues.yaml, line 2: this line is indented with a tab"));
  EXPECT_THAT(configure("just words"), says("queues.yaml: 'just words' is not keys and values"));
  EXPECT_THAT(yunikorn("queues: [{name: a, resources: {max: {memory: 2GB}}}]"),
              says("queues.yaml, queue root.a: resources.max.memory: '2GB' is not a quantity"));
  EXPECT_THAT(yunikorn("queues: [{name: a, resources: {max: {vcore: 1}, guaranteed: {vcore: 2}}}]"),
              says("guaranteed.vcore: it is more than max"));
  EXPECT_THAT(yunikorn("queues: [{name: a, resource: {max: {vcore: 1}}}]"),
              says("did you mean 'resources'?"));
  EXPECT_THAT(yunikorn("queues: [{name: a}, {name: A}]"), says("root.a is listed twice"));
  EXPECT_THAT(yunikorn("queues: [{name: a.b}]"), says("'a.b' is not a queue's name"));
  EXPECT_THAT(yunikorn("submitacl: 'ada, bob staff'"), says("more than one space"));
  EXPECT_THAT(yunikorn("parent: true", "placementrules: [{name: magic}]"),
              says("placementrules[0].name: 'magic'"));
  EXPECT_THAT(yunikorn("parent: true", "placementrules: [{name: user, filter: {users: ['(']}}]"),
              says("not a regular expression"));
  EXPECT_EQ(submit("2024").account, "yunikorn.root.2024");
  configure(std::string{kTyped});
  EXPECT_EQ(queues.revision(), revision);
}

TEST_F(YuniKornTest, AFileThatIsMalformedAtTheStartOpensNoQueue) {
  configure("partitions: 3");
  EXPECT_THAT(submit("2024").obstacle, HasSubstr("yunikorn-configs is malformed: queues.yaml: partitions"));
  configure(std::string{kTyped});
  EXPECT_EQ(submit("2024").obstacle, "");
}

TEST_F(YuniKornTest, AMalformedFirstFileLeavesTheQueuesThatWereInUse) {
  submit("");
  configure("partitions: 3");
  EXPECT_EQ(submit("").account, "yunikorn.root.lab");
}

TEST_F(YuniKornTest, KeysWithoutEffectAreNamed) {
  EXPECT_THAT(
      yunikorn("queues: [{name: a, properties: {priority.offset: 5}, resources: {max: {cpu: 1}}}]",
               "nodesortpolicy: {type: fair}"),
      UnorderedElementsAre(HasSubstr("queue root.a: properties.priority.offset has no effect"),
                           HasSubstr("name for it is vcore"), HasSubstr("nodesortpolicy has no effect")));
}

TEST_F(YuniKornTest, EveryPodOfAnyMangledFileGetsAnAccountOrAnObstacle) {
  const std::string good =
      "partitions: [{name: default, placementrules: [{name: provided, create: true, parent: {name: user, "
      "create: true}}], limits: [{groups: [g], maxresources: {vcore: 1}}], queues: [{name: root, submitacl: "
      "'*', queues: [{name: a, queues: [{name: b}]}]}]}]";
  std::mt19937 random{5};
  for (int round = 0; round < 300; ++round) {
    std::string text = good;
    text.replace(random() % text.size(), random() % 12, good.substr(random() % good.size(), random() % 12));
    configure(text);
    for (const char* queue : {"root.a.b", "root.a.c.d", "x", "root", "root.ada"}) {
      const Queueing queueing = submit(queue, "ada", {"g"});
      EXPECT_EQ(find_named(policy().accounts, queueing.account) != nullptr, queueing.obstacle.empty())
          << text;
    }
  }
}

}  // namespace
}  // namespace gangway::kube
