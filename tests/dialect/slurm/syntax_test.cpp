// What people type after sbatch's options, and in its directives.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <ctime>
#include <random>
#include <set>

#include "base/text.h"
#include "dialect/slurm/dependency_syntax.h"
#include "dialect/slurm/directives.h"
#include "dialect/slurm/display.h"
#include "dialect/slurm/export_syntax.h"
#include "dialect/slurm/foreign_directives.h"
#include "dialect/slurm/memory_syntax.h"
#include "dialect/slurm/multi_prog.h"
#include "dialect/slurm/resource_syntax.h"
#include "dialect/slurm/signal_names.h"
#include "dialect/slurm/time_syntax.h"

namespace gangway::slurm {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using std::chrono::days;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr int kRounds = 500;

class Dice {
 public:
  std::uint32_t below(std::uint32_t bound) { return static_cast<std::uint32_t>(engine_() % bound); }
  std::string text(std::string_view alphabet, std::uint32_t longest) {
    std::string letters(below(longest + 1), ' ');
    for (char& letter : letters) letter = alphabet[below(static_cast<std::uint32_t>(alphabet.size()))];
    return letters;
  }

 private:
  std::mt19937 engine_{2205};
};

TEST(TimeLimit, EachFormHasItsOwnUnits) {
  EXPECT_EQ(parse_time_limit("43200").value(), days{30});
  EXPECT_EQ(parse_time_limit("90:00").value(), 90min);
  EXPECT_EQ(parse_time_limit("12:00:00").value(), 12h);
  EXPECT_EQ(parse_time_limit("100:00:00").value(), 100h);
  EXPECT_EQ(parse_time_limit("2-").value(), days{2});
  EXPECT_EQ(parse_time_limit("2-12").value(), 60h);
  EXPECT_EQ(parse_time_limit("1-2:03").value(), 26h + 3min);
}

TEST(TimeLimit, SecondsRoundUpAndZeroIsNoLimit) {
  EXPECT_EQ(parse_time_limit("0:01").value(), 1min);
  EXPECT_EQ(parse_time_limit("1-0:0:1").value(), 24h + 1min);
  for (const char* text : {"0", "0:00", "-1", "UNLIMITED", "infinite"}) {
    EXPECT_EQ(parse_time_limit(text).value(), kUnlimited) << text;
  }
}

TEST(TimeLimit, AnythingElseIsRefusedByName) {
  for (const char* text : {"", "1h", "1.5", "-5", "1:2:3:4", "1-2-3", ":30", "5 ", "99999999999"}) {
    const auto limit = parse_time_limit(text);
    ASSERT_FALSE(limit) << text;
    EXPECT_THAT(limit.error().problem, HasSubstr(fmt::format("'{}'", text)));
  }
}

TEST(TimeLimit, WhatListingsPrintReadsBack) {
  Dice dice;
  for (int round = 0; round < kRounds; ++round) {
    const Duration length = std::chrono::seconds{dice.below(round % 2 == 0 ? 7200 : 40'000'000)};
    EXPECT_EQ(parse_duration(duration_text(length)).value(), length);
    EXPECT_EQ(parse_duration(short_duration_text(length)).value(), length);
  }
}

// In central Europe, on the day before the clocks go forward.
class BeginTime : public testing::Test {
 protected:
  void SetUp() override {
    ::setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    ::unsetenv("SLURM_TIME_FORMAT");
    ::tzset();
  }
  static std::string read(std::string_view text, Lean lean = Lean::Future) {
    const auto time = parse_instant(text, kNow, lean);
    return time ? timestamp_text(*time) : time.error().problem;
  }
  static constexpr Instant kNow = std::chrono::sys_days{2030y / 3 / 30} + 13h + 30min;
};

TEST_F(BeginTime, ATimeOfDayIsTheNextSuch) {
  EXPECT_EQ(read("now"), "2030-03-30T14:30:00");
  EXPECT_EQ(read("16:00"), "2030-03-30T16:00:00");
  EXPECT_EQ(read("4:15:10 PM"), "2030-03-30T16:15:10");
  EXPECT_EQ(read("teatime"), "2030-03-30T16:00:00");
  EXPECT_EQ(read("noon"), "2030-03-31T12:00:00");
  EXPECT_EQ(read("12:05am"), "2030-03-31T00:05:00");
  EXPECT_EQ(read("noon", Lean::Past), "2030-03-30T12:00:00");
}

TEST_F(BeginTime, ADateWithNoYearIsTheNextSuch) {
  EXPECT_EQ(read("tomorrow"), "2030-03-31T00:00:00");
  EXPECT_EQ(read("12/24"), "2030-12-24T00:00:00");
  EXPECT_EQ(read("0102"), "2031-01-02T00:00:00");
  EXPECT_EQ(read("01.02.35"), "2035-01-02T00:00:00");
  EXPECT_EQ(read("2031-07-01T08:00"), "2031-07-01T08:00:00");
  EXPECT_EQ(read("12/24", Lean::Past), "2029-12-24T00:00:00");
}

TEST_F(BeginTime, AnOffsetIsElapsedTime) {
  EXPECT_EQ(read("now+90"), "2030-03-30T14:31:30");
  EXPECT_EQ(read("now+2hours"), "2030-03-30T16:30:00");
  EXPECT_EQ(read("now-1week"), "2030-03-23T14:30:00");
  EXPECT_EQ(read("now+1day"), "2030-03-31T15:30:00");
}

TEST_F(BeginTime, AFaultIsGivenWithItsPosition) {
  EXPECT_EQ(read("someday"), "Invalid time specification (pos=0): someday");
  EXPECT_EQ(read("2095-13-01"), "Invalid time specification (pos=5): 2095-13-01");
  EXPECT_THAT(read("25:00"), HasSubstr("Invalid time specification"));
}

TEST_F(BeginTime, WhatListingsPrintReadsBack) {
  Dice dice;
  for (int round = 0; round < kRounds; ++round) {
    const std::string text = timestamp_text(kNow + std::chrono::seconds{dice.below(2'000'000'000)});
    EXPECT_EQ(read(text), text);
  }
}

TEST(Memory, IsInMebibytesUnlessAUnitIsGiven) {
  EXPECT_EQ(parse_memory("300").value(), 300_MiB);
  EXPECT_EQ(parse_memory("256MB").value(), 256_MiB);
  EXPECT_EQ(parse_memory("4g").value(), 4_GiB);
  EXPECT_EQ(parse_memory("2T").value(), 2048_GiB);
  EXPECT_EQ(parse_memory("1025K").value(), 2_MiB);
  EXPECT_EQ(parse_memory("0").value(), Bytes{});
}

TEST(Memory, FractionsAndOverflowsAreRefused) {
  for (const char* text : {"", "G", "1.5G", "-1", "1 G", "1GiB", "100B", "4097T", "99999999999999999999"}) {
    EXPECT_FALSE(parse_memory(text)) << text;
  }
}

TEST(Memory, WholeAmountsThatListingsPrintReadBack) {
  Dice dice;
  for (int round = 0; round < kRounds; ++round) {
    const Bytes amount = Bytes::from_mib(std::uint64_t{dice.below(511) + 1} << (10 * dice.below(3)));
    EXPECT_EQ(parse_memory(memory_text(amount)).value(), amount) << memory_text(amount);
  }
}

std::vector<IndexSet::Index> indices(std::string_view text) {
  return parse_array(text).value().indices.to_vector();
}

TEST(Array, TakesListsRangesAndSteps) {
  EXPECT_THAT(indices("3,1,,2,1"), ElementsAre(1, 2, 3));
  EXPECT_THAT(indices("0-10:4,7"), ElementsAre(0, 4, 7, 8));
  EXPECT_THAT(indices("[01-03]"), ElementsAre(1, 2, 3));
  EXPECT_THAT(indices("1-2%2,5"), ElementsAre(1, 2, 5));
  EXPECT_EQ(parse_array("1-2%2,5")->throttle, 2);
  EXPECT_EQ(parse_array("1-9%")->throttle, 0);
}

TEST(Array, IsLimitedInSizeAndNotInItsLargestIndex) {
  EXPECT_THAT(indices("500000"), ElementsAre(500000));
  EXPECT_EQ(parse_array("1-10000000")->indices.size(), 10'000'000);
  EXPECT_FALSE(parse_array("0-10000000"));
}

TEST(Array, MalformedOnesAreRefused) {
  for (const char* text : {"", "%2", "5-1", "1-", "-1", "1-9:0", "1:9", "a", "1-9%x"}) {
    const auto array = parse_array(text);
    ASSERT_FALSE(array) << text;
    EXPECT_EQ(array.error().fault, Fault::BadArray) << text;
  }
}

TEST(Array, HoldsTheUnionOfItsPartsAndReadsBackFromListings) {
  ::setenv("SLURM_BITSTR_LEN", "0", 1);
  Dice dice;
  for (int round = 0; round < kRounds; ++round) {
    std::set<IndexSet::Index> expected;
    std::vector<std::string> parts;
    for (std::uint32_t count = 1 + dice.below(4); count > 0; --count) {
      const std::uint32_t first = dice.below(60);
      const std::uint32_t last = first + dice.below(30);
      const std::uint32_t step = 1 + dice.below(5);
      for (std::uint32_t index = first; index <= last; index += step) expected.insert(index);
      parts.push_back(fmt::format("{}-{}:{}", first, last, step));
    }
    const std::uint32_t throttle = dice.below(3);
    const ArrayRequest array = parse_array(fmt::format("{}%{}", join(parts, ","), throttle)).value();
    EXPECT_THAT(array.indices.to_vector(), testing::ElementsAreArray(expected));
    const ArrayRequest again = parse_array(indices_text(array.indices, array.throttle)).value();
    EXPECT_THAT(again.indices.to_vector(), testing::ElementsAreArray(expected));
    EXPECT_EQ(again.throttle, throttle);
  }
}

std::string listed(std::string_view text) { return dependency_text(parse_dependencies(text).value()); }

TEST(DependencyList, HasOneTermForEachJob) {
  EXPECT_EQ(listed("afterok:1:2_3"), "afterok:1(unfulfilled),afterok:2_3(unfulfilled)");
  EXPECT_EQ(listed("7"), "afterany:7(unfulfilled)");
  EXPECT_EQ(listed("AFTEROK: 4:4"), "afterok:4(unfulfilled)");
  EXPECT_EQ(listed("after:4+10?singleton"), "after:4+10(unfulfilled)?singleton(unfulfilled)");
  EXPECT_THAT(parse_dependencies("")->terms, IsEmpty());
}

TEST(DependencyList, AMissingIdIsRefused) {
  for (const char* text : {"afterok", "afterok:", "afterok:1:", "afterok:1,", "afterok:0", "afterok:x",
                           "before:1", "afterok:1,afterok:2?afterok:3", "after:1+", "afterok:1_"}) {
    const auto dependencies = parse_dependencies(text);
    ASSERT_FALSE(dependencies) << text;
    EXPECT_EQ(dependencies.error().fault, Fault::BadDependency) << text;
  }
}

TEST(DependencyList, WhatListingsPrintReadsBack) {
  Dice dice;
  for (int round = 0; round < kRounds; ++round) {
    Dependencies made{.any_is_enough = dice.below(2) == 0};
    for (std::uint64_t id = 1, count = 2 + dice.below(4); id <= count; ++id) {
      Dependency& term = made.terms.emplace_back(
          Dependency{.kind = static_cast<DependencyKind>(dice.below(5)), .target = JobId{id}});
      if (dice.below(3) == 0) term.index = dice.below(100);
      if (term.kind == DependencyKind::Started) term.delay = std::chrono::minutes{dice.below(3)};
    }
    const Dependencies read = parse_dependencies(dependency_text(made)).value();
    EXPECT_EQ(read.any_is_enough, made.any_is_enough);
    ASSERT_EQ(read.terms.size(), made.terms.size());
    for (std::size_t i = 0; i < made.terms.size(); ++i) {
      const auto fields = [](const Dependency& term) {
        return std::tie(term.kind, term.target, term.index, term.delay);
      };
      EXPECT_TRUE(fields(read.terms[i]) == fields(made.terms[i])) << dependency_text(made);
    }
  }
}

std::vector<std::string> texts(const std::vector<DirectiveWord>& words) {
  std::vector<std::string> all;
  all.reserve(words.size());
  for (const DirectiveWord& word : words) all.push_back(word.text);
  return all;
}

std::vector<std::string> words_of(std::string_view script) {
  return texts(read_directives(script).value().words);
}

TEST(DirectiveLines, EndAtTheFirstCommand) {
  const Directives found =
      read_directives("#!/bin/sh\n#SBATCH -n 2\n\n  \n# note\n#SBATCH\t-H\ntrue\n#SBATCH -c 4\n").value();
  EXPECT_THAT(texts(found.words), ElementsAre("-n", "2", "-H"));
  EXPECT_EQ(found.words.back().line, 6);
  EXPECT_EQ(found.passed_over, 8);
}

TEST(DirectiveLines, MustBeginTheirLine) {
  EXPECT_THAT(words_of("#!/bin/sh\n #SBATCH -H\n# SBATCH -H\n##SBATCH -H\n#sbatch -H\n"), IsEmpty());
  EXPECT_EQ(read_directives("#!/bin/sh\n #SBATCH -H\n")->passed_over, 2);
}

TEST(DirectiveLines, AreQuotedAsInAShellAndNotExpanded) {
  EXPECT_THAT(words_of(R"(#SBATCH -J "a b" --comment='x#y' -o $HOME/\#1 # -c 2)"),
              ElementsAre("-J", "a b", "--comment=x#y", "-o", "$HOME/#1"));
  EXPECT_THAT(words_of("#SBATCH -J a \\\n#SBATCH -H"), ElementsAre("-J", "a", "-H"));
  EXPECT_THAT(read_directives("#!/bin/sh\n#SBATCH -J it's").error().problem,
              HasSubstr("line 2: Unmatched `'`"));
}

TEST(DirectiveLines, AnyEscapedWordsComeBack) {
  Dice dice;
  for (int round = 0; round < kRounds; ++round) {
    std::vector<std::string> words(1 + dice.below(4));
    std::string line = "#SBATCH";
    for (std::string& word : words) {
      word = dice.text("ab -=#'\"\\$\t\xC3\xA9", 8);
      const char quote = dice.below(2) == 0 ? '"' : '\'';
      line += {' ', quote};
      for (const char letter : word) line += (letter == quote || letter == '\\' ? "\\"s : ""s) + letter;
      line += quote;
    }
    EXPECT_EQ(words_of(line + " # and a comment's quote\n"), words) << line;
  }
}

TEST(ForeignDirectiveLines, BecomeOptionsOrAreNamedAsIgnored) {
  const ForeignDirectives found =
      translate_foreign_directives("#PBS -N a -l nodes=2:ppn=4,walltime=1:00:00\n#PBS -j oe\n#BSUB -W 1:30\n")
          .value();
  EXPECT_THAT(texts(found.options),
              ElementsAre("--time=1:30:00", "--job-name=a", "--nodes=2", "--ntasks=8", "--time=1:00:00"));
  EXPECT_THAT(texts(found.ignored), ElementsAre("-j oe"));
  EXPECT_THAT(translate_foreign_directives("\n#PBS -Z\n").error().fix, HasSubstr("line 2"));
}

std::vector<std::string> exported(std::string_view list, OnClash on_clash = OnClash::Assigned) {
  return split_list(apply_export(list, "A=1\0B=2\0SLURM_X=3\0"s, on_clash).environment, '\0');
}

TEST(Export, PassesWhatIsNamedAndSlurmsOwn) {
  EXPECT_THAT(exported("all"), ElementsAre("A=1", "B=2", "SLURM_X=3"));
  EXPECT_THAT(exported("NONE"), ElementsAre("SLURM_X=3"));
  EXPECT_THAT(exported("B,C=x=y,MISSING"), ElementsAre("B=2", "SLURM_X=3", "C=x=y"));
  EXPECT_THAT(exported("ALL,A=9"), ElementsAre("B=2", "SLURM_X=3", "A=9"));
  EXPECT_THAT(exported("ALL,A=9", OnClash::Inherited), ElementsAre("A=1", "B=2", "SLURM_X=3"));
}

TEST(Export, AsksForALoginUnlessAllOrNilIsNamed) {
  const auto needs_login = [](std::string_view list) {
    return apply_export(list, "", OnClash::Assigned).needs_login;
  };
  EXPECT_TRUE(needs_login("NONE"));
  EXPECT_TRUE(needs_login("A=1"));
  EXPECT_FALSE(needs_login("A=1,ALL"));
  EXPECT_FALSE(needs_login("NIL"));
}

TEST(WarningSignal, HasATargetASignalAndALead) {
  EXPECT_EQ(parse_warning("B:USR1@90").value(), (Warning{10, 90s, SignalTarget::Script}));
  EXPECT_EQ(parse_warning("sigterm").value(), (Warning{15, 60s, SignalTarget::Steps}));
  for (const char* text : {"", "B:", "0", "FOO", "X:USR1", "USR1@", "USR1@65536"})
    EXPECT_FALSE(parse_warning(text)) << text;
  for (std::uint32_t signal = 1; signal <= 64; ++signal) EXPECT_EQ(parse_signal(signal_name(signal)), signal);
}

TEST(Counts, OfNodesAndDevices) {
  EXPECT_EQ(parse_node_range("2-1k").value(), (CountRange{2, 1024}));
  EXPECT_EQ(parse_node_range("4,2,8").value(), (CountRange{2, 2}));
  EXPECT_FALSE(parse_node_range("3-2"));
  EXPECT_EQ(devices_text(parse_gres("gpu:a100:2,fpga,mic:0").value()), "gpu:a100:2,fpga:1");
  EXPECT_EQ(devices_text(parse_gpus("v100:3").value()), "gpu:v100:3");
  EXPECT_EQ(parse_task_resources("cpu=4,gres/gpu=1")->cpus, Quantity::of(4));
  EXPECT_FALSE(parse_gres("gpu::2"));
}

TEST(HostFile, MayBeSavedByAnyEditor) {
  EXPECT_THAT(parse_hosts("\xEF\xBB\xBFn[1,3]*2 # two each\r\n\r\nm1,m2\r\n").value(),
              ElementsAre("n1", "n1", "n3", "n3", "m1", "m2"));
  EXPECT_THAT(parse_hosts("# from an old Mac\rn1\rn2").value(), ElementsAre("n1", "n2"));
}

TEST(MultiProg, MayBeSavedByAnyEditor) {
  for (const char* table : {"\xEF\xBB\xBF# note\r\n0 a \\\r\nx\r\n1 b\r\n", "# note\r0 a \\\rx\r1 b \\"}) {
    EXPECT_THAT(commands_by_rank(table, {}, 2).value(), ElementsAre(ElementsAre("a", "x"), ElementsAre("b")))
        << table;
  }
}

TEST(AnyText, IsReadOrRefusedWithACause) {
  Dice dice;
  const auto check = [](const auto& result, const std::string& text) {
    EXPECT_TRUE(result || !result.error().problem.empty()) << text;
  };
  for (int round = 0; round < 4 * kRounds; ++round) {
    const std::string text = dice.text("0123456789-:,%_+?@*[]().T/ \\'kG", 10);
    check(parse_time_limit(text), text);
    check(parse_instant(text, Instant{days{20'000}}), text);
    check(parse_instant("now" + text, Instant{days{20'000}}), text);
    check(parse_memory(text), text);
    check(parse_array(text), text);
    check(parse_dependencies("after:" + text), text);
    check(parse_node_range(text), text);
    check(parse_gpus(text), text);
    check(parse_distribution(text), text);
    check(parse_warning(text), text);
    check(read_directives("#SBATCH" + text), text);
    check(translate_foreign_directives("#PBS -l nodes=" + text), text);
  }
}

}  // namespace
}  // namespace gangway::slurm
