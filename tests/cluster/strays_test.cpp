#include <random>
#include <set>

#include "cluster/scenario.h"

namespace gangway {
namespace {

using testing::HasSubstr;

constexpr std::uint32_t kGpus = 4;
const Ask kOneGpu{.cpus = 1, .gpu_thousandths = 1000};

void hold(Scenario& cluster, const IndexSet& gpus) {
  NodeStrays news;
  gpus.for_each([&](IndexSet::Index id) { news.strays.push_back({"gpu", id, 77, "python", "bob"}); });
  cluster->strays_found("n1", news, cluster.now());
  cluster.settle();
}

IndexSet gpus_of(const Job& job) { return job.run->slots.front().device_ids.front().ids; }

TEST(Strays, OnlyTheHeldGpuIsOutOfServiceAndOnlyWhileItIsHeld) {
  Scenario cluster{{{.gpus = 2}}};
  hold(cluster, {0});
  const JobId both = cluster.submit({.cpus = 1, .gpu_thousandths = 2000});
  const JobId one = cluster.submit(kOneGpu);
  const JobId none = cluster.submit({.cpus = 3});
  EXPECT_EQ(gpus_of(cluster.job(one)), IndexSet{1});
  EXPECT_TRUE(cluster.runs(none));
  EXPECT_EQ(cluster.reason(both), WaitReason::StrayProcess);
  EXPECT_THAT(cluster.why(both).message, HasSubstr("On n1, GPU 0 is held by python (pid 77) of bob."));
  cluster.finish(one);
  EXPECT_FALSE(cluster.runs(both));
  hold(cluster, {});
  EXPECT_TRUE(cluster.runs(both));
}

TEST(Strays, AGpuThatAJobHasTooCostsNoOther) {
  Scenario cluster{{{.gpus = 2}}};
  const JobId first = cluster.submit(kOneGpu);
  hold(cluster, {0});
  EXPECT_TRUE(cluster.runs(cluster.submit(kOneGpu)));
  const JobId third = cluster.submit(kOneGpu);
  cluster.finish(first);
  EXPECT_FALSE(cluster.runs(third));
  EXPECT_THAT(cluster.why(third).message, HasSubstr("GPU 0 is held by python"));
}

TEST(Strays, NoJobStartsOnAHeldGpuAndNoneWaitsBesideAFreeOne) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random{seed};
    const Policy policy;
    Scenario cluster{{{.cpus = 64, .gpus = kGpus}}, policy};
    IndexSet held;
    std::set<JobId> seen;
    for (int turn = 0; turn < 80; ++turn) {
      switch (random() % 5) {
        case 0:
          held = {};
          for (std::uint32_t id = 0; id < kGpus; ++id) {
            if (random() % 3 == 0) held.insert(id);
          }
          hold(cluster, held);
          break;
        case 1: cluster.set_policy(policy); break;
        case 2: cluster.advance(7min); break;
        default:
          cluster.submit({.cpus = 1,
                          .limit = 10min * (1 + random() % 3),
                          .gpu_thousandths = random() % 2 == 0 ? 1000 : 300});
      }
      IndexSet taken = held;
      bool any_waits = false;
      for (const auto& [id, job] : cluster.jobs()) {
        any_waits = any_waits || job.state == State::Pending;
        if (!holds_resources(job.state)) continue;
        taken = taken | gpus_of(job);
        ASSERT_TRUE(!seen.insert(id).second || (gpus_of(job) & held).empty()) << "job " << number(id);
      }
      ASSERT_TRUE(!any_waits || taken.size() == kGpus) << "turn " << turn;
    }
  }
}

}  // namespace
}  // namespace gangway
