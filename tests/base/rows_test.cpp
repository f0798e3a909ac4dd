#include "base/rows.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace gangway {
namespace {

using testing::ElementsAre;

TEST(Rows, LinesEndAsOnAnySystem) {
  EXPECT_THAT(lines_of("\xEF\xBB\xBF"
                       "a\r\n\nb\r\rc"),
              ElementsAre("a", "", "b", "", "c"));
  EXPECT_THAT(lines_of("a\n"), ElementsAre("a"));
}

TEST(Rows, QuotesAroundACellHideSeparators) {
  EXPECT_THAT(cells_of(R"( a , " b,c" ,"say ""hi""",5" disk,"",)", ',').value(),
              ElementsAre("a", " b,c", "say \"hi\"", "5\" disk", "", ""));
  EXPECT_THAT(cells_of("\ta\t", '\t').value(), ElementsAre("", "a", ""));
  EXPECT_FALSE(cells_of(R"(a,"b"")", ','));
}

}  // namespace
}  // namespace gangway
