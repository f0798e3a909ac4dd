#include "base/host_list.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

namespace gangway {
namespace {

using Names = std::vector<std::string>;

TEST(HostList, ExpandsInTheOrderWritten) {
  EXPECT_EQ(expand_host_list("b7,a[3-4,1],b7").value(), (Names{"b7", "a3", "a4", "a1", "b7"}));
  EXPECT_EQ(expand_host_list("r[1-2]n[1-2]").value(), (Names{"r1n1", "r1n2", "r2n1", "r2n2"}));
  EXPECT_EQ(expand_host_list("b04-[09-10]").value(), (Names{"b04-09", "b04-10"}));
}

TEST(HostList, PaddingIsPartOfAName) { EXPECT_EQ(fold_host_list({"c09", "c010", "c10"}), "c[09,010,10]"); }

TEST(HostList, FoldingLosesNothing) {
  constexpr std::array kPrefixes{"n", "n0", "n00", "b04-", "gpu"};
  for (unsigned seed = 0; seed < 1000; ++seed) {
    std::mt19937 random{seed};
    Names names;
    for (auto runs = 1 + random() % 4; runs > 0; --runs) {
      const std::string prefix = kPrefixes.at(random() % kPrefixes.size());
      const auto first = random() % 2 == 0 ? random() % 12 : 95 + random() % 8;
      const auto count = random() % 7;
      if (count == 0) names.push_back(prefix + "x");
      for (auto number = first; number < first + count; ++number) {
        names.push_back(prefix + std::to_string(number));
      }
    }
    const std::string folded = fold_host_list(names);
    ASSERT_EQ(expand_host_list(folded).value(), names) << folded;
  }
}

TEST(HostList, MalformedAndOversizedListsAreRefused) {
  for (const char* list :
       {"n[1", "n[2-1]", "n[a-b]", "n[]", "n[0-1000000]", "a[0-1000]b[0-1000]", "a[1-1000000],b"}) {
    EXPECT_FALSE(expand_host_list(list)) << list;
  }
}

TEST(HostList, ItsNumbersCountInANamesLength) {
  const std::string prefix(253, 'n');
  EXPECT_EQ(expand_host_list(prefix + "[9-10]").value(), (Names{prefix + "9", prefix + "10"}));
  EXPECT_FALSE(expand_host_list(prefix + "[9-100]"));
  EXPECT_FALSE(expand_host_list(prefix + "[001,1]"));
}

TEST(HostList, NumbersSortByValue) {
  EXPECT_TRUE(host_name_less("n2", "n10"));
  EXPECT_FALSE(host_name_less("n10", "n2"));
  EXPECT_TRUE(host_name_less("a10", "b2"));
}

}  // namespace
}  // namespace gangway
