#include "config/block_style.h"

#include <gtest/gtest.h>

namespace gangway::config {
namespace {

TEST(BlockStyle, JsonGetsALineForEachTopKey) {
  EXPECT_EQ(in_block_style(R"({"listen": "[::1]:7420",
                               "partitions": [{"name": "null", "comment": "a: b"}]})"),
            "listen: \"[::1]:7420\"\npartitions: [{name: \"null\", comment: \"a: b\"}]\n");
}

TEST(BlockStyle, AnyOtherFileKeepsItsComments) {
  for (const char* text : {"# Ours.\nlisten: a:1  # here\n", "", "{broken"})
    EXPECT_EQ(in_block_style(text), text);
}

}  // namespace
}  // namespace gangway::config
