// The rules on a catalog of its own, for the cases that the real one lacks.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "choose/verdict.h"

namespace gangway::choose {
namespace {

constexpr std::string_view kQuestions = R"(
facts: {rate: {label: Rate, unit: an hour}, tape: {label: Tape}}
questions:
  - id: load
    answers:
      some: {label: Some, needs: [rate], at_least: 10}
      much: {label: Much, needs: [rate], above: 10}
      taped: {label: Taped, needs: [tape]}
)";

Result<Catalog> catalog_with(const std::string& facts) {
  return read_catalog(std::string{kQuestions} + "schedulers: [{name: One, facts: {" + facts + "}}]");
}

Group group_of(const std::string& facts, const std::string& answer) {
  return judge(catalog_with(facts).value(), {{"load", {answer}}}).at(0).group;
}

TEST(Choosing, OnlyALimitRulesOutAHigherRate) {
  EXPECT_EQ(group_of("rate: {value: 10, kind: demonstrated}", "some"), Group::Fit);
  EXPECT_EQ(group_of("rate: {value: 10, kind: demonstrated}", "much"), Group::Unsure);
  EXPECT_EQ(group_of("rate: {value: 11, kind: demonstrated}", "much"), Group::Fit);
  EXPECT_EQ(group_of("rate: {value: 10, kind: limit}", "some"), Group::Fit);
  EXPECT_EQ(group_of("rate: {value: 10, kind: limit}", "much"), Group::RuledOut);
  EXPECT_EQ(group_of("", "some"), Group::Unsure);
}

TEST(Choosing, AnUnknownIsNeitherYesNorNo) {
  EXPECT_EQ(group_of("", "taped"), Group::Unsure);
  EXPECT_EQ(group_of("tape: {value: partial}", "taped"), Group::Unsure);
  EXPECT_EQ(group_of("tape: {value: true}", "taped"), Group::Fit);
  EXPECT_EQ(group_of("tape: {value: not_applicable}", "taped"), Group::Fit);
  EXPECT_EQ(group_of("tape: {value: false}", "taped"), Group::RuledOut);
}

TEST(Choosing, AValueThatItCannotActOnIsRefusedWithItsLine) {
  EXPECT_THAT(catalog_with("tape: {value: maybe}").error().text(), testing::HasSubstr("yaml:9: 'maybe'"));
  EXPECT_THAT(catalog_with("rate: {value: 5, kind: hope}").error().text(),
              testing::HasSubstr("yaml:9: 'hope'"));
}

}  // namespace
}  // namespace gangway::choose
