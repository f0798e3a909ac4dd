#include "config/with_listen.h"

#include <gtest/gtest.h>

namespace gangway::config {
namespace {

TEST(WithListen, JsonGetsALineForEachTopKey) {
  EXPECT_EQ(with_listen(R"({"listen": "[::1]:7420",
                            "partitions": [{"name": "null", "comment": "a: b"}]})",
                        "[::2]:1"),
            "partitions: [{name: \"null\", comment: \"a: b\"}]\n\nlisten: \"[::2]:1\"\n");
  EXPECT_EQ(with_listen("{}", "b:2"), "\nlisten: \"b:2\"\n");
}

TEST(WithListen, TheKeyIsFoundHoweverItIsWrittenAndCommentsStay) {
  for (const char* own : {"listen: a:1  # here\n", "\"listen\": a:1\n", "listen : a:1\r\n",
                          "listen:\n  a:1\n", "listen:\n", ""}) {
    EXPECT_EQ(with_listen(std::string{"# Ours.\n"} + own + "http:\n  listen: a:3\n...\n", "b:2"),
              "# Ours.\nhttp:\n  listen: a:3\n\nlisten: \"b:2\"\n")
        << own;
  }
}

TEST(WithListen, AnIndentedFileStaysInLine) {
  EXPECT_EQ(with_listen("  listen: a:1\n  cluster: c\n", "b:2"), "  cluster: c\n\n  listen: \"b:2\"\n");
}

TEST(WithListen, Utf16BecomesUtf8) {
  std::string wide = "\xff\xfe";
  for (const char letter : std::string_view{"listen: a:1\ncluster: c\n"}) wide += {letter, '\0'};
  EXPECT_EQ(with_listen(wide, "b:2"), "cluster: c\n\nlisten: \"b:2\"\n");
}

TEST(WithListen, ABrokenFileIsLeftForItsLoaderToRefuse) {
  EXPECT_EQ(with_listen("{broken", "b:2"), "{broken");
}

}  // namespace
}  // namespace gangway::config
