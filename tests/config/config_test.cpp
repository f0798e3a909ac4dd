#include "config/config.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include "base/text.h"
#include "config/document.h"
#include "config/values.h"
#include "os/files.h"

namespace gangway::config {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

Policy read(std::string_view text) {
  const Result<Policy> policy = parse_policy(text, "g.yaml");
  EXPECT_TRUE(policy) << policy.error().text();
  return policy.value_or(Policy{});
}

std::string refusal(std::string_view text) {
  const Result<Policy> policy = parse_policy(text, "g.yaml");
  return policy ? "accepted" : policy.error().text();
}

TEST(Config, FilesThatSayNothingGiveTheDefaults) {
  for (const char* text : {"", "\n", "# nothing\n", "---\n", "\xEF\xBB\xBF", "{}", "partitions:\nnodes:\n"}) {
    const Policy policy = read(text);
    ASSERT_EQ(policy.partitions.size(), 1U);
    EXPECT_EQ(policy.partitions[0].name, "batch");
    EXPECT_TRUE(policy.partitions[0].is_default);
  }
  EXPECT_EQ(load_policy(testing::TempDir() + "no-such-gangway.yaml").value().cluster_name, "gangway");
}

TEST(Config, ALinkWhoseFileIsGoneIsAnError) {
  const std::string link = testing::TempDir() + "gangway-link-" + std::to_string(::getpid());
  ASSERT_EQ(::symlink("moved-away.yaml", link.c_str()), 0);
  const Result<Policy> policy = load_policy(link);
  ::unlink(link.c_str());
  ASSERT_FALSE(policy);
  EXPECT_THAT(policy.error().text(), HasSubstr("moved-away.yaml: No such file"));
}

TEST(Config, EveryKeyReachesThePolicy) {
  const Policy policy = read(R"(
cluster_name: lab
operators: ada, grace
backfill: no
requeue_by_default: False
max_array_tasks: 500
kill_grace: 90s
node_timeout: 30m
keep_ended: 2h
partitions:
  - name: short
  - name: gpu
    nodes: g[09-10],g09
    default: yes
    state: DRAIN
    default_time: 12:00:00
    max_time: 7d
    default_memory_per_cpu: 4G
    max_nodes: 2
nodes:
  - names: [n10, "n[1-2]"]
    labels: [a100, ib]
)");
  EXPECT_EQ(policy.cluster_name, "lab");
  EXPECT_THAT(policy.operators, ElementsAre("ada", "grace"));
  EXPECT_FALSE(policy.backfill);
  EXPECT_FALSE(policy.requeue_by_default);
  EXPECT_EQ(policy.max_array_tasks, 500U);
  EXPECT_EQ(policy.kill_grace, 90s);
  EXPECT_EQ(policy.node_timeout, 30min);
  EXPECT_EQ(policy.keep_ended, 2h);
  ASSERT_EQ(policy.partitions.size(), 2U);
  EXPECT_FALSE(policy.partitions[0].is_default);
  const Partition& gpu = policy.partitions[1];
  EXPECT_THAT(gpu.nodes, ElementsAre("g09", "g10"));
  EXPECT_TRUE(gpu.is_default);
  EXPECT_EQ(gpu.state, PartitionState::Draining);
  EXPECT_EQ(gpu.default_time, 12h);
  EXPECT_EQ(gpu.max_time, 7 * 24h);
  EXPECT_EQ(gpu.default_memory_per_cpu, 4_GiB);
  EXPECT_EQ(gpu.max_nodes, 2U);
  ASSERT_EQ(policy.nodes.size(), 1U);
  EXPECT_THAT(policy.nodes[0].names, ElementsAre("n1", "n2", "n10"));
  EXPECT_THAT(policy.nodes[0].labels, ElementsAre("a100", "ib"));
}

TEST(Config, TheFirstPartitionIsTheDefaultUnlessOneSaysSo) {
  const Policy policy = read("partitions: [{name: a, nodes: ALL}, {name: b}]");
  EXPECT_TRUE(policy.partitions.at(0).is_default);
  EXPECT_TRUE(policy.partitions.at(0).nodes.empty());
  EXPECT_FALSE(policy.partitions.at(1).is_default);
}

TEST(Config, FilesAsEditorsSaveThemReadTheSame) {
  for (const char* text :
       {"\xEF\xBB\xBFkill_grace: 5s\r\nbackfill: off\r\n", "---\nkill_grace: '5s'\nbackfill: NO\n...\n",
        "kill_grace:\t5s  \n\t\n\t# note\nbackfill: false\n---\n", "# note\rkill_grace: 5s\rbackfill: off\r",
        "\u00A0kill_grace:\u00A05s\u00A0\n backfill: off\n", R"({"kill_grace": "5s", "backfill": false})"}) {
    const Policy policy = read(text);
    EXPECT_EQ(policy.kill_grace, 5s) << text;
    EXPECT_FALSE(policy.backfill) << text;
  }
}

TEST(Config, Utf16AsWindowsSavesItKeepsItsLineNumbers) {
  std::string text = "\xFF\xFE";
  for (const char c : std::string_view{"# note\r\nkill_grace: 5s\r\nbackfill: maybe\r\n"}) text += {c, '\0'};
  EXPECT_THAT(refusal(text), StartsWith("g.yaml:3: backfill: 'maybe'"));
}

TEST(Config, JsonMayBeIndentedWithTabs) {
  EXPECT_EQ(read("{\n\t\"partitions\": [\n\t\t{\"name\": \"a\"}\n\t]\n}\n").partitions.at(0).name, "a");
}

TEST(Config, ATextOfSeveralLinesKeepsWhatLooksLikeACommentOrAFence) {
  const auto document = parse_document("hint: |\n  one\n  # two\n  ```\nnext: 1\n").value();
  EXPECT_EQ(document->find("hint")->text, "one\n# two\n```\n");
}

TEST(Config, MergedKeysYieldToAnEntrysOwn) {
  const Policy policy = read("partitions:\n- &a {name: a, max_time: 1h}\n- name: b\n  <<: *a\n");
  EXPECT_EQ(policy.partitions.at(1).name, "b");
  EXPECT_EQ(policy.partitions.at(1).max_time, 1h);
}

TEST(Config, AFaultIsNamedWithItsLineAndTheFix) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"\npartitons:\n", "g.yaml:2: 'partitons' is not a key here; did you mean 'partitions'?"},
      {"partitions:\n- name: a\n  MaxTime: 1h\n",
       "g.yaml:3: 'MaxTime' is not a key here; did you mean 'max_time'?"},
      {"nodes:\n- colour: red\n", "g.yaml:2: 'colour' is not a key here; use one of names, labels"},
      {"backfill: yes\n\nbackfill: no\n",
       "g.yaml:3: 'backfill' is already set on line 1; keep one of the two"},
      {"partitions:\n\t- name: a\n", "g.yaml:2: this line is indented with a tab; use spaces"},
      {"```yaml\nbackfill: no\n```\n", "g.yaml:1: this is a Markdown code fence; remove it"},
      {"# note\r\r\nbackfill: maybe\r", "g.yaml:3: backfill: 'maybe'"},
      {"kill_grace: 30\n", "g.yaml:1: kill_grace: '30' is ambiguous without a unit; write 30s, 30m or 30h"},
      {"kill_grace: 12:00\n",
       "g.yaml:1: kill_grace: '12:00' is ambiguous; write 12:00:00 for hours or 0:12:00 for minutes"},
      {"kill_grace: unlimited\n", "g.yaml:1: kill_grace: 'unlimited' is not allowed here"},
      {"kill_grace:\n\nbackfill: no\n", "g.yaml:1: kill_grace: found nothing where one value belongs"},
      {"kill_grace:30s\n", "g.yaml:1: found 'kill_grace:30s' where keys and values belong"},
      {"node_timeout: 0\n", "g.yaml:1: node_timeout: '0' is too short"},
      {"backfill: maybe\n", "g.yaml:1: backfill: 'maybe' is neither true nor false"},
      {"max_array_tasks: -1\n", "g.yaml:1: max_array_tasks: '-1' is not a count"},
      {"cluster_name: my lab\n", "g.yaml:1: cluster_name: 'my lab' is not a name"},
      {"partitions:\n  a: {}\n", "g.yaml:2: partitions: found keys and values where a list belongs"},
      {"partitions:\n- max_time: 1h\n", "g.yaml:2: partitions: this entry has no name"},
      {"partitions:\n- name: a\n- name: a\n", "g.yaml:3: partition 'a' is listed twice"},
      {"partitions:\n- {name: a, default: y}\n- {name: b, default: y}\n",
       "g.yaml:3: partitions: 'a' and 'b' are both the default"},
      {"partitions:\n- {name: a, default_time: 2h, max_time: 1h}\n",
       "g.yaml:2: partitions: the default_time of 'a' is longer"},
      {"partitions:\n- name: a\n  default_memory_per_cpu: 4000\n",
       "g.yaml:3: default_memory_per_cpu: '4000' is ambiguous without a unit; write 4000M or 4000G"},
      {"partitions:\n- name: a\n  nodes: n[4-1]\n", "g.yaml:3: nodes: host list 'n[4-1]'"},
      {"partitions:\n- name: a\n  nodes: []\n", "g.yaml:3: nodes: no host is named"},
      {"partitions:\n- name: a\n  state: donw\n",
       "g.yaml:3: state: 'donw' is not a state; did you mean 'down'?"},
      {"nodes:\n- labels: a\n", "g.yaml:2: nodes: this entry has no names"},
      {"nodes:\n- names: n1\n  labels: a&b\n", "g.yaml:3: labels: 'a&b' is not a label"},
      {"nodes:\n- names: n1\n  labels:\n  - x\n    - ib\n", "g.yaml:4: labels: '-' begins with a dash"},
      {"operators:\n  -root\n  -ada\n", "g.yaml:2: operators: '-root' begins with a dash"},
      {"operators: \u201Croot\u201D\n", "g.yaml:1: operators: '\u201Croot\u201D' has a curly quote"},
      {"operators: [ada, \u200Bbob]\n", "g.yaml:1: operators: '\u200Bbob' has a space of no width"},
      {"operators: ada\u3000bob\n", "g.yaml:1: operators: 'ada\u3000bob' has a wide space"},
      {"operators:\n  \u2212root\n", "g.yaml:2: operators: '\u2212root' begins with a dash"},
      {"operators: ada\uFF0Cbob\n", "g.yaml:1: operators: 'ada\uFF0Cbob' has a wide comma"},
      {"operators: ada\u2003bob\n", "g.yaml:1: operators: 'ada\u2003bob' has an em space"},
      {"operators: [ada, bob\u201D]\n", "g.yaml:1: operators: 'bob\u201D' has a curly quote"},
      {"operators: [ada; bob]\n", "g.yaml:1: operators: 'ada;' has a semicolon"},
      {"backfill: no\n---\nbackfill: yes\n", "g.yaml:3: a second YAML document starts here"},
      {"backfill: no\n  kill_grace: 1s\n", "g.yaml:2: 'kill_grace: 1s' is not valid YAML"},
      {",", "g.yaml:1: this line is not valid YAML"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(refusal(text), StartsWith(message));
  EXPECT_THAT(refusal("nodes:\n- names: [n[1-4]]\n"), HasSubstr("quote a host list"));
}

TEST(Config, BombsAreRefusedByName) {
  std::string laughs = "a0: &a0 [ha, ha]\n";
  for (int i = 1; i < 40; ++i) {
    const std::string name = "a" + std::to_string(i);
    const std::string alias = "*a" + std::to_string(i - 1);
    laughs += join({name + ":", "&" + name, "[" + alias + ",", alias + "]\n"}, " ");
  }
  EXPECT_THAT(refusal(laughs), HasSubstr("aliases make the file larger than"));
  EXPECT_THAT(refusal("nodes: &a [*a]"), HasSubstr("inside the value that it names"));
  EXPECT_THAT(refusal(std::string(65, '[') + std::string(65, ']')), HasSubstr("nested more than 64 deep"));
  EXPECT_THAT(refusal(std::string(64, '[') + std::string(64, ']')), HasSubstr("found a list"));
  EXPECT_THAT(refusal("nodes: [{names: 'n[1-99999999]'}]"), HasSubstr("more than 1000000"));
}

TEST(ConfigValues, Times) {
  const std::vector<std::pair<const char*, Duration>> cases{{"0", 0s},
                                                            {"500ms", 500ms},
                                                            {"1h30m", 90min},
                                                            {"1.5 Hours", 90min},
                                                            {"2 days", 48h},
                                                            {"12:00:00", 12h},
                                                            {"100:00:05", 100h + 5s},
                                                            {"2-12", 60h},
                                                            {"2-00:30", 48h + 30min},
                                                            {"1-0:0:1", 24h + 1s},
                                                            {"INFINITE", kUnlimited}};
  for (const auto& [text, length] : cases) EXPECT_EQ(parse_duration(text).value_or(-1s), length) << text;
  for (const char* text :
       {"", "43200", "-5s", "1h30", "h", "1:60:00", "1:2:3:4", "1,5h", "1e3s", "99999999d"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
  }
}

TEST(ConfigValues, Sizes) {
  for (const char* text : {"1536M", "1.5g", "1536 MiB", "1536MB", "1536Mi"}) {
    EXPECT_EQ(parse_size(text).value_or(Bytes{}), 1536_MiB) << text;
  }
  for (const char* text : {"", "1536", "G", "-1G", "4X", "99999999999T"})
    EXPECT_FALSE(parse_size(text)) << text;
}

TEST(Config, AccountsAndClassesReachThePolicy) {
  const Policy policy = read(R"(
administrators: "@wheel"
require_account: yes
default_priority_class: Low
each_user: {waiting_jobs: 1000}
users: [{name: ada, limits: {running_jobs: 0, waiting_jobs: unlimited}}]
billing: {cpu: 1, memory: 0.25, gpu:a100: 12.5}
priority_classes:
  - {name: low, priority: -1, when_preempted: cancel, billing_factor: 0.5, users: "*"}
accounts:
  - {name: Science, parent: root, weight: 3, guarantee: {cpus: 64, memory: 1T}, lend: {cpus: 0}}
  - name: optics
    parent: science
    members: [ada, "@optics", {name: grace, weight: 2, default: true, limits: {longest_job: 2h}}]
    coordinators: grace
    borrow: gpus=2
    limits:
      at_once: {gpu: 0.5, gpu:a100: 2}
      widest_job: {nodes: 12.5%}
    budget: 1.5
    budget_period: monthly
    priority_classes: low normal
)");
  EXPECT_THAT(policy.administrators, ElementsAre("@wheel"));
  EXPECT_TRUE(policy.require_account);
  EXPECT_EQ(policy.default_priority_class, "low");
  EXPECT_EQ(policy.each_user.waiting_jobs, 1000U);
  EXPECT_EQ(limits_of_user(policy, "ada"), Limits{.running_jobs = 0});
  EXPECT_THAT(policy.billing, ElementsAre(Rate{"cpus", 1000}, Rate{"memory", 250}, Rate{"gpu:a100", 12500}));
  EXPECT_THAT(policy.priority_classes, ElementsAre(PriorityClass{.name = "low",
                                                                 .priority = -1,
                                                                 .users = {"*"},
                                                                 .when_preempted = WhenPreempted::Cancel,
                                                                 .billing_factor = 500}));
  const Account science{.name = "science",
                        .weight = 3,
                        .guarantee = {{"cpus", 64'000}, {"memory", std::int64_t{1} << 40}},
                        .lend = {{"cpus", 0}}};
  const Account optics{
      .name = "optics",
      .parent = "science",
      .members = {{"ada"}, {"@optics"}, {"grace", 2, true, {.longest_job = 2h}}},
      .coordinators = {"grace"},
      .borrow = {{"gpu", 2000}},
      .limits = {.at_once = {{"gpu", 500}, {"gpu:a100", 2000}}, .widest_job = {{"nodes", 125, true}}},
      .budget = 5400,
      .budget_period = BudgetPeriod::Month,
      .priority_classes = {"low", "normal"}};
  EXPECT_THAT(policy.accounts, ElementsAre(science, optics));
}

TEST(Config, SchedulingAndPlacementReachThePolicy) {
  const Policy policy = read(R"(
scheduling: {fair_share: 0, half_life: unlimited, width: 1.5, short_run: 1m, most_credit: 2h, overdue: 3d,
  predictor: last_two, reserved_jobs: 4, plan_on: predictions, backfill_order: priority, backfill_ageing: 0.25}
preemption: {enabled: on, action: suspend, signal: SIGUSR1, grace: 5s, worth_waiting: 0, protected_for: 1m, most_times: 1}
data_wait: 1m
pools: [{name: matlab, count: 4}]
placement_sets: [{name: rack, nodes: "n[1-2]"}, {name: room, nodes: "n[1-4]"}, {name: other, nodes: n3}]
nodes: [{names: n1, priority: -5, data_sets: [genome]}]
partitions:
  - {name: auto, routes: big}
  - {name: big, tier: 2, narrowest_job: {nodes: 2}, keep_free_nodes: 1, keep_free_for: 1h, accounts: [later]}
)");
  const auto& [order, half_life, predictor, reserved_jobs, plan_on, backfill_order, ageing] =
      policy.scheduling;
  EXPECT_EQ(std::tuple(order.fair_share, order.width, order.short_run, order.most_credit, order.overdue),
            std::tuple(0s, 1500U, 1min, 2h, 72h));
  EXPECT_EQ(
      std::tuple(half_life, predictor, reserved_jobs, plan_on, backfill_order, ageing),
      std::tuple(kUnlimited, Predictor::LastTwo, 4U, PlanBasis::Predictions, BackfillOrder::Priority, 250U));
  const Preemption& p = policy.preemption;
  EXPECT_EQ(
      std::tuple(p.enabled, p.action, p.signal, p.grace, p.worth_waiting, p.protected_for, p.most_times),
      std::tuple(true, WhenPreempted::Suspend, 10U, 5s, 0s, 1min, 1U));
  EXPECT_EQ(policy.placement.data_wait, 1min);
  EXPECT_EQ(policy.placement.sets.size(), 3U);
  EXPECT_THAT(policy.pools, ElementsAre(PoolCount{"matlab", 4}));
  EXPECT_EQ(traits_by_node(policy).at("n1"), (NodeTraits{{"data:genome"}, -5}));
  EXPECT_THAT(policy.partitions.at(0).routes, ElementsAre("big"));
  const Partition& big = policy.partitions.at(1);
  EXPECT_EQ(std::tuple(big.tier, big.keep_free_nodes, big.keep_free_for), std::tuple(2, 1U, 1h));
  EXPECT_THAT(big.narrowest_job, ElementsAre(Amount{"nodes", 2000}));
}

TEST(Config, AReservationKeepsToTheLocalClock) {
  using std::chrono::sys_days;
  ::setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
  const Policy policy = read(R"(
reservations:
  - {name: a, end: 2026-03-28T11:00, start: 2026-03-28 09:00, repeat: daily, nodes: ALL, users: ada}
  - {name: b, start: 2026-07-01 09:00:00Z, length: unlimited, nodes: n1, maintenance: true}
)");
  ::unsetenv("TZ");
  const Instant saturday = sys_days{2026y / 3 / 28};
  ASSERT_EQ(policy.reservations.size(), 2U);
  EXPECT_EQ(policy.reservations[0].start, saturday + 8h);
  EXPECT_EQ(policy.reservations[0].length, 2h);
  EXPECT_EQ(window_at(policy.reservations[0], saturday + 12h, policy.zone)->start, saturday + 24h + 7h);
  EXPECT_EQ(policy.zone.offset_at(saturday + 25h - 1s), 1h);
  EXPECT_EQ(policy.zone.offset_at(saturday + 25h), 2h);
  EXPECT_EQ(policy.reservations[1].start, sys_days{2026y / 7 / 1} + 9h);
}

TEST(Config, AFaultInThePolicyIsNamedWithItsLine) {
  const std::string reservation = "reservations:\n- {name: r, users: ada, nodes: n1, ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"accounts:\n- name: a\n- name: A\n", "3: account 'a' is listed twice"},
      {"accounts:\n- name: physics\n- name: b\n  parent: phisics\n",
       "4: account 'b' names the account 'phisics', which does not exist; did you mean 'physics'?"},
      {"accounts:\n- {name: c, parent: a}\n- {name: a, parent: b}\n- {name: b, parent: a}\n",
       "3: account 'a' is below itself: a is in b is in a"},
      {"accounts:\n- {name: root, parent: a}\n- name: a\n", "2: account 'root' is the top of the tree"},
      {"accounts:\n- {name: a, guarantee: {gpu: 4}}\n- {name: b, parent: a, guarantee: {gpu: 3}}\n- {name: "
       "c, parent: a, guarantee: {gpu: 2}}\n",
       "4: account 'c' brings the guarantees within 'a' to 5 GPUs, above its own guarantee of 4 GPUs"},
      {"accounts:\n- {name: a, limits: {at_once: {gpu: 1}}}\n- {name: b, parent: a, guarantee: {gpu: 3}}\n",
       "3: account 'b' brings the guarantees within 'a' to 3 GPUs, above its limit of 1 GPU"},
      {"accounts:\n- {name: a, guarantee: {cpus: 60%}}\n- {name: b, guarantee: {cpus: 50%}}\n",
       "3: account 'b' brings the guarantees within 'root' to 110%"},
      {"accounts:\n- name: a\n  guarantee: {cpus: 2}\n  lend: {cpus: 3}\n",
       "4: account 'a' lends 3 CPUs, but is guaranteed only 2"},
      {"accounts:\n- {name: a, members: [ada, ada]}\n", "2: account 'a' lists 'ada' twice"},
      {"accounts:\n- name: a\n  members: [@lab]\n",
       "3: 'members: [@lab]' is not valid YAML (unknown token); quote"},
      {"accounts:\n- {name: a, budget: lots}\n", "2: budget: 'lots' is not a budget"},
      {"accounts:\n- name: a\npartitions:\n- name: p\n  accounts: z\n",
       "5: partition 'p' names the account 'z'"},
      {"priority_classes:\n- name: low\naccounts:\n- {name: a, priority_classes: lwo}\n",
       "4: account 'a' names the priority class 'lwo'"},
      {"\ndefault_priority_class: low\n", "2: default_priority_class names the priority class 'low'"},
      {"each_user:\n  cpus: 4\n", "2: 'cpus' does not say what it limits; put it under at_once"},
      {"each_user:\n  at_once: 4\n", "2: at_once: found '4' where resources belong"},
      {"each_user:\n  at_once:\n    memory: 64\n", "3: memory: '64' is ambiguous without a unit"},
      {"each_user:\n  at_once: {memroy: 4G}\n", "2: 'memroy' is not a resource; did you mean 'memory'?"},
      {"each_user:\n  at_once: {cpu: 1, cpus: 2}\n", "2: 'cpus' is given twice"},
      {"each_user:\n  at_once: {gpu: 0.0001}\n", "2: gpu: '0.0001' is finer than a thousandth"},
      {"each_user:\n  widest_job: {nodes: 150%}\n", "2: nodes: '150%' is not a share"},
      {"partitions:\n- {name: a, routes: b}\n", "2: partition 'a' names the partition 'b'"},
      {"partitions:\n- {name: a, routes: b}\n- {name: b, routes: a}\n",
       "2: partition 'a' routes jobs back to itself: a to b to a"},
      {"placement_sets:\n- {name: a, nodes: 'n[1-3]'}\n- {name: b, nodes: 'n[3-4]'}\n",
       "3: placement set 'b' shares n3 with 'a', but neither holds"},
      {"pools:\n- {name: gpu, count: 1}\n", "2: pool 'gpu' has the name of a resource"},
      {"preemption:\n  signal: NOPE\n", "2: signal: 'NOPE' is not a signal"},
      {"scheduling:\n  predictor: simliar\n",
       "2: predictor: 'simliar' is not a predictor; did you mean 'similar'?"},
      {reservation + "start: 2030-02-30, length: 1h}", "2: start: '2030-02-30' is not in the calendar"},
      {reservation + "start: tomorrow, length: 1h}", "2: start: 'tomorrow' is not a date and time"},
      {"clusters:\n- {name: a}\n- {name: A}", "3: cluster 'A' is listed twice"},
      {"clusters:\n- {name: all}", "2: clusters: 'all' would be taken for every cluster"},
      {"clusters:\n- {name: gangway, kubeconfig: /k}", "2: cluster 'gangway' has a kubeconfig"},
      {"clusters:\n- {name: a, kubeconfig: /k, nodes: n1}", "2: clusters: 'a' has a kubeconfig"},
      {"clusters:\n- {name: a, nodes: n1}\n- {name: b, nodes: n1}", "3: cluster 'b' shares n1 with 'a'"},
      {reservation + "start: 2030-01-02}", "2: reservations: 'r' has neither a length nor an end"},
      {reservation + "start: 2030-01-02, end: 2030-01-01}", "2: reservation 'r' ends before it has begun"},
      {reservation + "start: 2030-01-02, length: 2d, repeat: daily}", "2: reservation 'r' would begin again"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(refusal(text), StartsWith("g.yaml:" + message));
}

TEST(Config, AGroupOfNodesNeedsItsSizeAndCommandsThatNoShellReads) {
  const std::string head =
      "elastic:\n  groups:\n  - {name: a, nodes: 'a[1-2]', cpus: 2, memory: 1G, stop: /stop, ";
  const NodeGroup group = read(head + "start: [/a b, c d, 1], cost_per_hour: 0.0104}").elastic.groups.at(0);
  EXPECT_THAT(group.start, ElementsAre("/a b", "c d", "1"));
  EXPECT_EQ(group.cost, 10'400);
  const std::vector<std::pair<std::string, std::string>> cases{
      {"}", "'a' has no start"},
      {"start: /bin/start now}", "no shell splits '/bin/start now'"},
      {"start: [aws, ec2]}", "'aws' is not an absolute path"},
      {"start: []}", "it names no program"},
      {"start: /s, cost_per_hour: $3}", "'$3' is not a cost"},
      {"start: /s, cost_per_hour: nan}", "'nan' is not a cost"},
      {"start: /s, min_nodes: 3}", "min_nodes of 3, and names only 2"},
      {"start: /s}\n  max_cost_per_hour: 5", "'a' has no cost_per_hour"},
      {"start: /s}\n  - {name: b, nodes: a2, cpus: 1, memory: 1G, start: /s, stop: /s}",
       "4: groups: node a2 is in both 'a' and 'b'"},
  };
  for (const auto& [rest, message] : cases) EXPECT_THAT(refusal(head + rest), HasSubstr(message));
}

TEST(ConfigurationPages, TheirExamplesLoadAndTheyListEveryKey) {
  std::string pages;
  for (const std::string page :
       {"configuration", "accounts", "accounting", "clusters", "many-clusters", "nodes", "elastic",
        "isolation", "workstation", "containers", "directory", "submit-hook"})
    pages += os::read_file(REPOSITORY "/docs/" + page + ".md").value();
  constexpr std::string_view kFence = "```yaml\n";
  int examples = 0;
  for (std::size_t start = pages.find(kFence); start != std::string::npos;
       start = pages.find(kFence, start)) {
    start += kFence.size();
    read(pages.substr(start, pages.find("```", start) - start));
    ++examples;
  }
  EXPECT_GT(examples, 1);
  read(os::read_file(REPOSITORY "/examples/gangway.yaml").value());
  for (const std::string& key : key_paths()) {
    EXPECT_NE(pages.find("| `" + key + "` |"), std::string::npos) << key;
  }
}

}  // namespace
}  // namespace gangway::config
