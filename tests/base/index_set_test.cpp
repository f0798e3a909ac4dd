#include "base/index_set.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <iterator>
#include <limits>
#include <random>
#include <set>

namespace gangway {
namespace {

using Index = IndexSet::Index;
using Members = std::vector<Index>;

// A set, and the same members kept the plain way.
struct Sample {
  IndexSet set;
  std::set<Index> plain;
};

Sample draw(std::mt19937& random, Index base) {
  const auto below = [&](Index limit) { return static_cast<Index>(random() % limit); };
  Sample sample;
  for (Index runs = below(5); runs > 0; --runs) {
    const Index first = base + below(60);
    const Index length = below(40);
    const Index step = 1 + below(5);
    sample.set = sample.set | IndexSet::range(first, first + length, step);
    for (Index offset = 0; offset <= length; offset += step) sample.plain.insert(first + offset);
  }
  for (Index edits = below(8); edits > 0; --edits) {
    const Index index = base + below(99);
    if (edits % 2 == 0) {
      sample.set.insert(index);
      sample.plain.insert(index);
    } else {
      sample.set.erase(index);
      sample.plain.erase(index);
    }
  }
  return sample;
}

void expect_plain_algebra(const Sample& a, const Sample& b) {
  Members both;
  Members either;
  Members only_first;
  std::ranges::set_intersection(a.plain, b.plain, std::back_inserter(both));
  std::ranges::set_union(a.plain, b.plain, std::back_inserter(either));
  std::ranges::set_difference(a.plain, b.plain, std::back_inserter(only_first));
  EXPECT_EQ((a.set & b.set).to_vector(), both);
  EXPECT_EQ((a.set | b.set).to_vector(), either);
  EXPECT_EQ((a.set - b.set).to_vector(), only_first);
  EXPECT_TRUE(((a.set - b.set) | (a.set & b.set)) == a.set);
  EXPECT_EQ(a.set == b.set, a.plain == b.plain);
}

TEST(IndexSet, AgreesWithAPlainSetUpToTheLargestIndex) {
  for (unsigned seed = 0; seed < 1000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random{seed};
    const Index base = seed % 2 == 0 ? 0 : std::numeric_limits<Index>::max() - 98;
    const Sample a = draw(random, base);
    Members members{a.plain.begin(), a.plain.end()};
    EXPECT_EQ(a.set.to_vector(), members);
    EXPECT_EQ(a.set.size(), members.size());
    for (Index offset = 0; offset < 99; ++offset) {
      EXPECT_EQ(a.set.contains(base + offset), a.plain.contains(base + offset));
    }
    members.resize(std::min<std::size_t>(members.size(), seed % 30));
    EXPECT_EQ(a.set.first(seed % 30).to_vector(), members);
    expect_plain_algebra(a, draw(random, base));
  }
}

TEST(IndexSet, ItsTextAndItsRunsGiveItBack) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random{seed};
    const IndexSet set = draw(random, 0).set | IndexSet{7};
    EXPECT_TRUE(IndexSet::parse(set.to_string()) == set) << set.to_string();
    EXPECT_TRUE(IndexSet::from_runs(set.runs()) == set) << set.to_string();
  }
}

TEST(IndexSet, PartsMayOverlapAndComeInAnyOrder) {
  EXPECT_EQ(IndexSet::parse("12,1-9:4,4-6").value().to_string(), "1,4-6,9,12");
}

TEST(IndexSet, ALongRangeIsOneRun) { EXPECT_EQ(IndexSet::parse("1-9000000:3").value().runs().size(), 1U); }

TEST(IndexSet, MalformedAndOversizedTextIsRefused) {
  for (const char* text : {"", "a", "3-1", "1-", "-1", "1-5:0", "1-2-3", "4294967296", "0-10000000"}) {
    EXPECT_FALSE(IndexSet::parse(text)) << text;
  }
}

}  // namespace
}  // namespace gangway
