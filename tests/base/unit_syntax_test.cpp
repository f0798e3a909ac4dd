#include "base/unit_syntax.h"

#include <gmock/gmock.h>

namespace gangway {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

TEST(UnitSyntax, ALengthIsTheSameHoweverItIsWritten) {
  for (const char* text :
       {"36h", "1.5d", "1d12h", "1 day 12 Hours", "2160m", "36:00:00", "1-12", "1-12:00:00"}) {
    EXPECT_EQ(parse_duration(text).value(), 36h) << text;
  }
  EXPECT_EQ(parse_duration("Unlimited").value(), kUnlimited);
}

TEST(UnitSyntax, SizesArePowersOf1024) {
  for (const char* text : {"1536M", "1.5G", "1.5 GiB", "1.5gb", "1572864k"}) {
    EXPECT_EQ(parse_size(text).value(), 1536_MiB) << text;
  }
}

TEST(UnitSyntax, WhatIsAmbiguousComesWithItsReadings) {
  EXPECT_THAT(parse_duration("90").error().text(), HasSubstr("90s, 90m or 90h"));
  EXPECT_THAT(parse_duration("12:30").error().text(), HasSubstr("12:30:00 for hours or 0:12:30 for minutes"));
  EXPECT_THAT(parse_size("512").error().text(), HasSubstr("512M or 512G"));
}

TEST(UnitSyntax, NonsenseIsRefused) {
  for (const char* text : {"", "h", "-1h", "1x", "1:60:00", "1,5h", "99999d"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
  }
  for (const char* text : {"", "G", "-1G", "1Q", "1,5G", "9999999T"}) EXPECT_FALSE(parse_size(text)) << text;
}

}  // namespace
}  // namespace gangway
