#include "dialect/pbs/syntax.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <ctime>
#include <random>

#include "dialect/pbs/request.h"

namespace gangway::pbs {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using testing::ElementsAre;

ResourceList list_of(std::string_view text) { return {parse_resources(text).value()}; }

std::string converted(std::string_view text) {
  const Checked<Layout> layout = layout_of(list_of(text));
  return layout ? layout->select + ' ' + layout->place_text : layout.error().words;
}

Request request_for(std::string_view text) {
  return request_of(list_of(text), layout_of(list_of(text)).value(), {}).value();
}

std::vector<std::string> words_of(std::string_view script) {
  std::vector<std::string> words;
  const Directives directives = read_directives(script, "#PBS").value();
  for (const auto& line : directives.lines) {
    for (const slurm::DirectiveWord& word : line) words.push_back(word.text);
  }
  return words;
}

TEST(PbsValues, ABareSizeIsBytesAndABareDurationIsSeconds) {
  EXPECT_EQ(parse_size("1000").value_or(Size{}).bytes, Bytes{1000});
  EXPECT_EQ(parse_size("477MB").value_or(Size{}).bytes, 477_MiB);
  EXPECT_EQ(parse_size("4G").value_or(Size{}).bytes, 4_GiB);
  EXPECT_EQ(parse_size("2mw").value_or(Size{}).bytes, 16_MiB);
  for (const char* bad : {"", "gb", "1.5gb", "-1", "1xb", "1 gb", "1gbb", "99999999pb"})
    EXPECT_FALSE(parse_size(bad)) << bad;
  EXPECT_EQ(parse_duration("43200"), 12h);
  EXPECT_EQ(parse_duration("90:00"), 90min);
  EXPECT_EQ(parse_duration("1:00:00.6"), 1h + 1s);
  for (const char* bad : {"", "1:", "1:2:3:4", "1h", "-5", "1-00:00:00"})
    EXPECT_FALSE(parse_duration(bad)) << bad;
}

TEST(PbsValues, ATimeWithPartsMissingIsTheNextSuchTime) {
  ::setenv("TZ", "UTC", 1);  // NOLINT(concurrency-mt-unsafe)
  ::tzset();
  const Instant now = std::chrono::sys_days{2027y / 1 / 31} + 12h + 30s;
  const auto read = [&](std::string_view text) {
    const auto time = parse_instant(text, now);
    return time ? instant_text(*time, "%F %T") : "none";
  };
  EXPECT_EQ(read("1200"), "2027-01-31 12:00:00");
  EXPECT_EQ(read("1159.30"), "2027-02-01 11:59:30");
  EXPECT_EQ(read("300800"), "2027-03-30 08:00:00");
  EXPECT_EQ(read("02290000"), "2028-02-29 00:00:00");
  EXPECT_EQ(read("6801010000"), "2068-01-01 00:00:00");
  for (const char* bad : {"", "12", "12345", "2460", "13010000", "202702300000", "1200.6", "noon"})
    EXPECT_EQ(read(bad), "none") << bad;
}

TEST(PbsValues, IdsComeInEveryFormThatCommandsPrint) {
  const auto read = [](std::string_view text) {
    const auto name = parse_job_name(text);
    return name ? to_string(*name, "own") : "none";
  };
  EXPECT_EQ(read("12"), "12.own");
  EXPECT_EQ(read("12[].a.example.org"), "12[].a.example.org");
  EXPECT_EQ(read("12[2-5].a@a"), "12[2-5].a");
  for (const char* bad : {"", "x", "12[", "12[5-2]", "12_3", "12.a 13.a"})
    EXPECT_EQ(read(bad), "none") << bad;
  EXPECT_TRUE(names_server("gang*", "gangway"));
  EXPECT_TRUE(names_server("Gangway.example.org", "gangway"));
  EXPECT_FALSE(names_server("gang", "gangway"));
}

TEST(PbsResources, OldFormsBecomeSelectAndPlace) {
  EXPECT_EQ(converted("nodes=4:ppn=2"), "4:ncpus=2:mpiprocs=2 scatter");
  EXPECT_EQ(converted("nodes=2:ppn=4:gpus=1:fast+n7#excl"),
            "2:ncpus=4:mpiprocs=4:ngpus=1:fast=True+1:ncpus=1:host=n7 scatter:excl");
  EXPECT_EQ(converted("nodes=2:ppn=4,mem=3gb"), "2:ncpus=4:mpiprocs=4:mem=1536mb scatter");
  EXPECT_EQ(converted("procs=3"), "3:ncpus=1 free");
  EXPECT_EQ(converted("ncpus=4,mem=1GB"), "1:ncpus=4:mem=1gb pack");
  EXPECT_EQ(converted("nodes=2,place=pack"), "Cannot be used with select or place: nodes");
  EXPECT_EQ(converted("select=1:walltime=5"), "Resource invalid in \"select\" specification: walltime");
  EXPECT_EQ(converted("select=0:ncpus=1"), "Illegal attribute or resource value Resource_List.select");
  EXPECT_EQ(converted("select=1,place=pack:scatter"),
            "Illegal attribute or resource value Resource_List.place");
}

TEST(PbsResources, MixedChunksThatArePackedBecomeOneGroup) {
  const Request request = request_for("select=2:ncpus=2:mem=1gb+1:ncpus=3:ngpus=1,place=pack");
  ASSERT_EQ(request.groups.size(), 1U);
  const LeastSize size = least_size(request, {});
  EXPECT_EQ(size.nodes, 1U);
  EXPECT_EQ(size.resources.cpus, Quantity::of(7));
  EXPECT_EQ(size.resources.memory, 2_GiB);
  EXPECT_EQ(size.resources.devices_of(kGpu), Quantity::of(1));
  EXPECT_EQ(least_size(request_for("nodes=2:ppn=3,pmem=1gb"), {}).resources.memory, 6_GiB);
}

TEST(PbsSyntax, DirectivesEndAtTheFirstCommandAndMayHaveComments) {
  EXPECT_THAT(
      words_of(": old style\n#PBS -l nodes=1#excl # why\n##PBS -h\n#PBSX\n\t#PBS -N 'a'\ntrue\n#PBS -h\n"),
      ElementsAre("-l", "nodes=1#excl", "-N", "a"));
  EXPECT_THAT(words_of("#PBS -h \\\n#PBS -z\n"), ElementsAre("-h", "-z"));
  EXPECT_EQ(read_directives("true\n\n#PBS -h\n", "#PBS").value().passed_over, 3U);
}

TEST(PbsSyntax, VariablesMayHoldCommasInQuotes) {
  EXPECT_EQ(parse_variables("A, B=1=2,C='x,y',D=it's,E=a\\,b,F=", "A=own\0"s).value(),
            "A=own\0B=1=2\0C=x,y\0D=it's\0E=a,b\0F=\0"s);
  EXPECT_FALSE(parse_variables("A='open", ""));
}

TEST(PbsSyntax, WhateverIsAcceptedOfRandomListsHasChunksThatReadBack) {
  const std::vector<std::string> parts{"select=", "nodes=", "ncpus=",  "mem=",  "ppn=", "place=", "pack",
                                       "2",       "0",      "9999999", "1gb",   ":",    ":",      "+",
                                       ",",       "'",      "#excl",   "host=", "a"};
  std::mt19937 random{7};  // NOLINT(*-msc*,*-random-generator-seed)
  int accepted = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string text = parts[random() % 4];
    for (auto left = 1 + random() % 6; left > 0; --left) text += parts[random() % parts.size()];
    const auto layout =
        parse_resources(text).and_then([](auto entries) { return layout_of({std::move(entries)}); });
    if (!layout || text.starts_with("nodes")) continue;
    ++accepted;
    EXPECT_EQ(parse_select(layout->select).value_or(std::vector<Chunk>{}).size(), layout->chunks.size())
        << text;
  }
  EXPECT_GT(accepted, 100);
}

}  // namespace
}  // namespace gangway::pbs
