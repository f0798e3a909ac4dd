#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <semaphore>

#include "controller/commit_gate.h"
#include "controller/notice_queue.h"
#include "controller/shares.h"
#include "controller/text_cache.h"
#include "controller/worker.h"

namespace gangway::controller {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

class CommitGateTest : public testing::Test {
 protected:
  void write() { gate.add(Changes{.jobs = {Job{}}}); }
  void hold(Hold why, const char* name) {
    gate.hold(why, [this, name] { released.emplace_back(name); });
  }

  CommitGate gate;
  std::vector<std::string> released;
};

TEST_F(CommitGateTest, WhatComesDuringACommitSharesTheNext) {
  write();
  hold(Hold::Prompt, "first");
  ASSERT_TRUE(gate.begin());
  for (const char* name : {"second", "third"}) {
    write();
    hold(Hold::Prompt, name);
  }
  EXPECT_EQ(gate.batch().changes.size(), 1);
  EXPECT_THAT(released, IsEmpty());
  gate.committed();
  EXPECT_THAT(released, ElementsAre("first"));

  ASSERT_TRUE(gate.begin());
  EXPECT_EQ(gate.batch().changes.size(), 2);
  gate.committed();
  EXPECT_THAT(released, ElementsAre("first", "second", "third"));
  EXPECT_EQ(gate.number(), 2);
}

TEST_F(CommitGateTest, RepliesFollowTheLaunchesOfTheirCommit) {
  write();
  hold(Hold::Reply, "reply");
  hold(Hold::Prompt, "launch");
  ASSERT_TRUE(gate.begin());
  gate.committed();
  EXPECT_THAT(released, ElementsAre("launch", "reply"));
}

TEST_F(CommitGateTest, WithNothingToWriteThereIsNoCommit) {
  gate.add(Changes{});
  hold(Hold::Prompt, "reply");
  EXPECT_FALSE(gate.begin());
  EXPECT_THAT(released, ElementsAre("reply"));
}

TEST_F(CommitGateTest, ACommitLingersOnlyWhileNobodyWaits) {
  write();
  hold(Hold::Leisurely, "forget");
  EXPECT_TRUE(gate.may_linger());
  hold(Hold::Read, "history");
  EXPECT_FALSE(gate.may_linger());
}

TEST_F(CommitGateTest, AFailureLetsOnlyReadsGoAndIsRetriedWithinASecond) {
  write();
  hold(Hold::Prompt, "reply");
  hold(Hold::Read, "earlier read");
  ASSERT_TRUE(gate.begin());
  EXPECT_LT(gate.failed({.problem = "no room"}), 100ms);
  hold(Hold::Read, "later read");
  for (int tries = 0; tries < 100; ++tries) gate.failed({.problem = "no room"});
  EXPECT_EQ(gate.failed({.problem = "no room"}), 1s);
  EXPECT_THAT(released, ElementsAre("earlier read", "later read"));
  EXPECT_EQ(gate.batch().changes.size(), 1);

  gate.committed();
  EXPECT_FALSE(gate.failure());
  EXPECT_THAT(released, ElementsAre("earlier read", "later read", "reply"));
}

TEST(Shares, EachUserGetsHalfOfWhatIsLeft) {
  Shares shares{64};
  const auto take_all = [&](std::uint32_t uid) {
    int taken = 0;
    for (; shares.may_connect(uid); ++taken) shares.connected(uid);
    return taken;
  };
  EXPECT_EQ(take_all(1), 32);
  for (int count = 0; count < 2; ++count) shares.disconnected(1);
  EXPECT_TRUE(shares.may_connect(1));
  EXPECT_FALSE(shares.may_wait(1));
  EXPECT_EQ(take_all(2), 17);
  EXPECT_TRUE(shares.may_connect(3));
}

TEST(Shares, RequestsAreCountedForEachUser) {
  Shares shares{64};
  EXPECT_TRUE(shares.resize_request(1, 0, Shares::kBytesPerUser));
  EXPECT_FALSE(shares.resize_request(1, 0, 1));
  EXPECT_TRUE(shares.resize_request(2, 0, 1));
  EXPECT_TRUE(shares.resize_request(1, Shares::kBytesPerUser, 0));
}

TEST(TextCache, DropsWhatWasUsedLongestAgo) {
  TextCache cache{25'000};
  const std::string body(10'000, 'x');
  cache.add({"a", body});
  cache.add({"b", body});
  EXPECT_EQ(*cache.find("a").value(), body);
  cache.add({"c", body});
  cache.add({"too large", body + body + body});
  EXPECT_TRUE(cache.find("a"));
  EXPECT_FALSE(cache.find("b"));
  EXPECT_TRUE(cache.find("c"));
  EXPECT_FALSE(cache.find("too large"));
}

TEST(Worker, UsersTakeTurns) {
  net::Loop loop;
  std::binary_semaphore all_queued{0};
  std::vector<int> order;
  Worker worker{loop, "test"};
  const auto note = [&](int task) {
    order.push_back(task);
    if (order.size() == 5) loop.stop();
  };
  const auto first = [&] {
    all_queued.acquire();
    return 10;
  };
  worker.run(1, first, note);
  for (const int task : {11, 12, 13, 20}) worker.run(task / 10, [task] { return task; }, note);
  all_queued.release();
  loop.run();
  EXPECT_THAT(order, ElementsAre(10, 20, 11, 12, 13));
}

class NoticeQueueTest : public testing::Test {
 protected:
  static std::vector<SiteCall> compose(const Notice& notice, const NoticeSite& /*site*/) {
    sent.push_back(number(notice.job.id));
    return {{.command = {"/bin/true"}}};
  }

  void SetUp() override { sent.clear(); }
  // Its tens are its user.
  void add(std::uint32_t job) {
    queue->add({.job = {.id = JobId{job}, .user = User{.uid = job / 10}}}, std::make_shared<NoticeSite>());
  }

  static inline std::vector<std::uint64_t> sent;
  net::Loop loop;
  std::unique_ptr<NoticeQueue> queue = std::make_unique<NoticeQueue>(
      loop, "test", compose, NoticeQueue::Bounds{.most_waiting = 8, .time_at_stop = 5min});
};

// A notice keeps its place until the loop runs.
TEST_F(NoticeQueueTest, OneUserFillsHalfOfWhatIsLeftAndAStopSendsThose) {
  for (const std::uint32_t job : {10, 11, 12, 13, 14, 15, 20, 21, 22, 30, 31, 40, 50}) add(job);
  queue.reset();
  EXPECT_THAT(sent, testing::UnorderedElementsAre(10, 11, 12, 13, 20, 21, 30, 40));
}

}  // namespace
}  // namespace gangway::controller
