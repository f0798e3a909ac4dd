#include "base/environment_block.h"

#include <gtest/gtest.h>

namespace gangway {
namespace {

using namespace std::string_literals;

TEST(Variables, TheLastValueStandsAndHidesTheInherited) {
  Variables variables;
  variables.set("A", 1);
  variables.set("B", "x\0C=smuggled"s);
  variables.set("A", 2);
  variables.set("A", 3);
  EXPECT_EQ(variables.block(), "B=x\0A=3\0"s);
  EXPECT_EQ(variables.over("A=0\0AB=0\0"s), "AB=0\0B=x\0A=3\0"s);
}

}  // namespace
}  // namespace gangway
