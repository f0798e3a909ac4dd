#include "config/config.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include "base/text.h"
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
      {"partitions:\n- name: a\n- name: a\n", "g.yaml:3: partitions: 'a' is listed twice"},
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
      {"nodes:\n- labels: a\n", "g.yaml:2: nodes: this entry names no nodes"},
      {"nodes:\n- names: n1\n  labels: a&b\n", "g.yaml:3: labels: 'a&b' is not a label"},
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

TEST(ConfigurationPage, ItsExampleLoadsAndItListsEveryKey) {
  const std::string page = os::read_file(CONFIGURATION_PAGE).value();
  constexpr std::string_view kFence = "```yaml\n";
  const std::size_t start = page.find(kFence) + kFence.size();
  EXPECT_GT(read(page.substr(start, page.find("```", start) - start)).partitions.size(), 1U);
  for (const std::string& key : key_paths()) {
    EXPECT_NE(page.find("| `" + key + "` |"), std::string::npos) << key;
  }
}

}  // namespace
}  // namespace gangway::config
