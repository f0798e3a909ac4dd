#include "keeper/start_log.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>
#include <random>

#include "os/files.h"

namespace gangway::keeper {
namespace {

// Whether each step that is known has exited.
using Steps = std::map<StepKey, bool>;

StepKey key_of(std::uint64_t job) { return {.job = JobId{job}, .step = kBatchStep}; }

Steps steps_in(const StartLog& log) {
  Steps steps;
  for (const auto& [key, mark] : log.running()) steps[key] = false;
  for (const auto& [key, exit] : log.exited()) steps[key] = true;
  return steps;
}

class StartLogTest : public testing::Test {
 protected:
  using Files = std::array<std::string, 2>;

  void SetUp() override { ASSERT_NE(::mkdtemp(directory_.data()), nullptr); }
  void TearDown() override {
    for (const std::size_t side : {0, 1}) ::unlink(path(side).c_str());
    ::rmdir(directory_.c_str());
  }

  [[nodiscard]] StartLog open() const { return StartLog::open(directory_).value(); }
  [[nodiscard]] Files files() const {
    return {os::read_file(path(0)).value(), os::read_file(path(1)).value()};
  }
  void restore(const Files& bytes) const {
    for (const std::size_t side : {0, 1}) ASSERT_TRUE(os::replace_file(path(side), bytes[side], 0600));
  }

 private:
  [[nodiscard]] std::string path(std::size_t side) const {
    return directory_ + "/starts." + std::to_string(side);
  }

  std::string directory_ = testing::TempDir() + "start-log.XXXXXX";
};

TEST_F(StartLogTest, KeepsMarksAndExitsUnderTheSameName) {
  StartLog log = open();
  ASSERT_TRUE(log.add_start(key_of(1), Mark{11}));
  ASSERT_TRUE(log.add_start(key_of(2), Mark{22}));
  log.add_exit({.key = key_of(2), .exit = {.code = 7}, .start_error = "why"});
  log.forget(key_of(1));
  ASSERT_TRUE(log.sync());

  const StartLog again = open();
  EXPECT_EQ(again.spool_id(), log.spool_id());
  EXPECT_EQ(again.running(), (std::map<StepKey, Mark>{{key_of(1), Mark{11}}}));
  EXPECT_EQ(again.exited().at(key_of(2)).exit.code, 7U);
  EXPECT_EQ(again.exited().at(key_of(2)).start_error, "why");
}

TEST_F(StartLogTest, ALogThatWasWipedGetsANewName) {
  const std::string name = open().spool_id();
  restore({});
  EXPECT_NE(open().spool_id(), name);
}

TEST_F(StartLogTest, StaysTheSameSizeWhileStepsComeAndGo) {
  std::mt19937 random{1};
  std::optional<StartLog> log = open();
  const std::size_t size = files()[0].size();
  Steps expected;
  for (int change = 1; change <= 9000; ++change) {
    const StepKey key = key_of(1 + random() % 40);
    if (!expected.contains(key)) {
      ASSERT_TRUE(log->add_start(key, Mark{1}));
      expected[key] = false;
    } else if (!expected[key]) {
      log->add_exit({.key = key, .start_error = std::string(random() % 2000, 'x')});
      expected[key] = true;
    } else {
      log->forget(key);
      expected.erase(key);
    }
    if (random() % 4 != 0) continue;
    ASSERT_TRUE(log->write());
    if (random() % 300 != 0) continue;
    log = open();
    ASSERT_EQ(steps_in(*log), expected) << "after change " << change;
  }
  ASSERT_TRUE(log->sync());
  EXPECT_EQ(steps_in(open()), expected);
  EXPECT_EQ(files()[0].size(), size);
}

TEST_F(StartLogTest, AWriteTornAtAnyByteLosesOnlyItself) {
  StartLog log = open();
  ASSERT_TRUE(log.add_start(key_of(1), Mark{11}));
  ASSERT_TRUE(log.sync());
  const Files before = files();
  ASSERT_TRUE(log.add_start(key_of(2), Mark{22}));
  ASSERT_TRUE(log.sync());
  const Files appended = files();
  const Steps both = steps_in(open());
  const Files with_snapshot = files();

  const auto tear = [&](const Files& from, const Files& to, const Steps& expected) {
    const std::size_t side = from[0] == to[0] ? 1 : 0;
    ASSERT_NE(from[side], to[side]);
    Files torn = from;
    for (std::size_t at = 0; torn[side] != to[side]; ++at) {
      if (torn[side][at] == to[side][at]) continue;
      restore(torn);
      ASSERT_EQ(steps_in(open()), expected) << "torn at byte " << at;
      torn[side][at] = to[side][at];
    }
  };
  tear(before, appended, {{key_of(1), false}});
  tear(appended, with_snapshot, both);
}

}  // namespace
}  // namespace gangway::keeper
