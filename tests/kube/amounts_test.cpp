#include "kube/objects/amounts.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace gangway::kube {
namespace {

Needs needs(std::string_view spec) { return needs_of_pod(Json::parse(spec).value().view()).value(); }

TEST(Quantities, AreReadInEveryNotationAndRoundedUp) {
  const auto count = [](std::string_view resource, std::string_view text) {
    return parse_quantity(resource, text).value_or(-1);
  };
  EXPECT_EQ(count("cpu", "2"), 2000);
  EXPECT_EQ(count("cpu", "0.5"), 500);
  EXPECT_EQ(count("cpu", "250m"), 250);
  EXPECT_EQ(count("cpu", "100u"), 1);
  EXPECT_EQ(count("memory", "2G"), 2'000'000'000);
  EXPECT_EQ(count("memory", "1.5Gi"), 1536 << 20);
  EXPECT_EQ(count("memory", "129e6"), 129'000'000);
  EXPECT_EQ(count("memory", "1E"), 1'000'000'000'000'000'000);
  EXPECT_EQ(count("memory", "1288490188800m"), 1'288'490'189);
  for (const char* bad : {"", "Gi", "1GB", "1.2.3", "-1", "1 Gi", "1e"})
    EXPECT_EQ(count("memory", bad), -1) << bad;
}

TEST(PodNeeds, CountInitContainersSidecarsAndOverhead) {
  EXPECT_EQ(needs(R"({"overhead": {"cpu": "1"},
                      "initContainers": [{"restartPolicy": "Always", "resources": {"requests": {"cpu": "1"}}},
                                         {"resources": {"requests": {"cpu": "6"}}}],
                      "containers": [{"resources": {"requests": {"cpu": "2"}, "limits": {"memory": 64}}}]})"),
            (Needs{{"cpu", 8000}, {"memory", 64}, {"pods", 1}}));
}

TEST(PodNeeds, ThePodsOwnRequestReplacesItsContainers) {
  EXPECT_EQ(needs(R"({"resources": {"requests": {"cpu": "3"}},
                      "containers": [{"resources": {"requests": {"cpu": "0"}, "limits": {"cpu": 9, "a/b": 2}}}]})"),
            (Needs{{"a/b", 2}, {"cpu", 3000}, {"pods", 1}}));
}

}  // namespace
}  // namespace gangway::kube
