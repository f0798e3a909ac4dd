#include "store/upkeep.h"

#include "os/clock.h"
#include "os/files.h"
#include "store/fixture.h"

namespace gangway::store {
namespace {

Text text_of(const std::string& body) { return {digest_of(body), body}; }

Job with_script(Job job, const std::string& body) {
  job.program = Program{.script_digest = digest_of(body)};
  return job;
}

// Every row of every table that a backup has, so that a table that is added is compared too.
std::vector<std::string> rows_of(const std::string& file) {
  sqlite::Database database{file, sqlite::Database::Access::Read};
  std::vector<std::string> queries;
  for (const auto tables = database.query(R"(
           SELECT 'SELECT ''' || t.name || ' '' || ' || group_concat('quote("' || c.name || '")', ' || ') || ' FROM ' || t.name
             FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' GROUP BY t.name)");
       tables->next();) {
    queries.push_back(tables->get<std::string>(0));
  }
  std::vector<std::string> all;
  for (const std::string& query : queries) {
    const std::size_t before = all.size();
    for (const auto rows = database.query(query.c_str()); rows->next();)
      all.push_back(rows->get<std::string>(0));
    EXPECT_GT(all.size(), before) << "no row from " << query;
  }
  std::ranges::sort(all);
  return all;
}

class UpkeepTest : public StoreFixture {
 protected:
  void fill() {
    const Job first = ended(waiting(2), State::Requeued);
    must(store->commit(
        {.changes = {{.jobs = {with_script(ended(waiting(1)), "old"), first, next_attempt(first),
                               running(waiting(3)), range_of(4, {1, 2}), ended(task_of(4, 0, 5))},
                      .steps = {step_of(1, kBatchStep, State::Completed),
                                step_of(3, kBatchStep, State::Running)},
                      .nodes = {{.spec = {.name = "n1"}}},
                      .next_job = JobId{9},
                      .usage = {{.account = "lab", .user = "ada", .total = 7}},
                      .histories = {{.user = "ada", .runs = {{}}}},
                      .additions = Additions{.revision = 1},
                      .enrolments = {{.id = "id", .name = "n1"}}}},
         .texts = {text_of("old")},
         .calls = {{.uid = 1, .key = "a", .at = at(100), .answer = "answer"}}}));
    tamper("INSERT INTO pruned_runs SELECT 8, 0, 1, 2, substr(record, 1, 0) FROM nodes");
    commit({.tokens = {{.id = "t"}}});
  }
  // In the same kind of store.
  void move_to_a_new_store() {
    close();
    location.path = scratch.path() + "/second.db";
    if (location.is_shared()) location.url = TestServer::get().new_url();
  }

  std::string backup = scratch.path() + "/backup";
};
INSTANTIATE_TEST_SUITE_P(On, UpkeepTest, testing::Values("sqlite", "postgres"), kind_name);

TEST_P(UpkeepTest, ABackupAndAMigrationKeepEveryRow) {
  fill();
  const Contents contents = must(back_up(location, backup, "key"));
  EXPECT_EQ(contents.jobs, 5);
  EXPECT_EQ(contents.unfinished, 3);
  EXPECT_EQ(contents.next_job, JobId{9});
  EXPECT_EQ(must(authority_in(backup)), "key");
  EXPECT_EQ(std::filesystem::status(backup).permissions(), std::filesystem::perms{0600});
  EXPECT_THAT(back_up(location, backup, {}).error().text(), HasSubstr("exists"));

  const Location database{.url = TestServer::get().new_url()};
  must(migrate(backup, database.url));
  must(back_up(database, backup + ".again", {}));
  EXPECT_EQ(rows_of(backup + ".again"), rows_of(backup));
  EXPECT_THAT(migrate(backup, database.url).error().text(), HasSubstr("already holds a cluster's state"));
}

TEST_P(UpkeepTest, ARestoreHoldsUnfinishedJobsAndSkipsIds) {
  fill();
  must(back_up(location, backup, {}));
  const std::string bytes = must(os::read_file(backup));
  move_to_a_new_store();
  EXPECT_THAT(restore(backup, location, JobId{8}, at(500)).error().text(), HasSubstr("give 9 or more"));
  EXPECT_EQ(must(restore(backup, location, {}, at(500))).held, 3);
  EXPECT_TRUE(must(os::read_file(backup)) == bytes);

  const Snapshot snapshot = restart();
  EXPECT_THAT(labels(snapshot.jobs), ElementsAre("1", "2#1", "3", "4_[1-2]", "4_0"));
  for (const Job& job : snapshot.jobs) EXPECT_EQ(job.holds.by_operator, !has_ended(job.state));
  EXPECT_EQ(snapshot.next_job, JobId{1'000'009});
  EXPECT_EQ(snapshot.restoration.at, at(500));
  EXPECT_EQ(snapshot.restoration.first_skipped, JobId{9});
  EXPECT_EQ(must(reader->text(digest_of("old"))), "old");
  EXPECT_EQ(must(reader->call(1, "a")).value().answer, "answer");
}

TEST_P(UpkeepTest, ARestoreSkipsTheIdsOfTheStoreThatItReplaces) {
  fill();
  must(back_up(location, backup, {}));
  commit({.jobs = {waiting(2'000'000)}});
  close();
  const std::string replaced_url = std::exchange(location.url, TestServer::get().new_url());
  const Restored restored = must(restore(backup, location, {}, at(500), replaced_url));
  EXPECT_EQ(restart().next_job, JobId{2'000'001});
  EXPECT_FALSE(std::filesystem::exists(path));
  EXPECT_EQ(restored.set_aside.empty(), !replaced_url.empty());
}

TEST_P(UpkeepTest, PruningLeavesACallThatMayBeSentAgain) {
  must(store->commit({.calls = {{.uid = 1, .key = "a", .at = os::now() - std::chrono::minutes{1}}}}));
  EXPECT_EQ(must(prune(location, os::now(), false)).calls, 0);
  EXPECT_TRUE(must(reader->call(1, "a")));
}

TEST_P(UpkeepTest, ABackupThatIsDamagedChangesNothing) {
  fill();
  must(back_up(location, backup, {}));
  const std::string bytes = must(os::read_file(backup));
  close();
  for (const std::string& content : {std::string{}, std::string{"text"}, bytes.substr(0, bytes.size() / 2)}) {
    must(os::replace_file(backup, content, 0600));
    EXPECT_THAT(restore(backup, location, {}, at(500)).error().text(), HasSubstr("damaged"));
  }
  EXPECT_EQ(restart().next_job, JobId{9});
}

TEST_P(UpkeepTest, PruningLeavesWhatIsRecentOrNeededAndAllUsage) {
  fill();
  Job dependent = waiting(12);
  dependent.dependencies = Dependencies{.terms = {{.target = JobId{11}}}};
  const Job requeued = ended(waiting(20), State::Requeued);
  must(store->commit(
      {.changes = {{.jobs = {with_script(ended(waiting(10), State::Failed, 400), "recent"),
                             ended(waiting(11)), dependent, ended(range_of(13, {1})),
                             ended(task_of(13, 0, 14)), requeued, ended(next_attempt(requeued))}}},
       .texts = {text_of("recent")},
       .calls = {{.uid = 1, .key = "b", .at = at(400)}}}));
  const std::vector<std::string> all = history({.all_attempts = true});
  EXPECT_EQ(must(prune(location, at(300), true)).jobs, 4);
  EXPECT_EQ(history({.all_attempts = true}), all);

  const Pruned pruned = must(prune(location, at(300), false));
  EXPECT_EQ((std::vector{pruned.jobs, pruned.calls, pruned.texts}), (std::vector<std::int64_t>{4, 1, 1}));
  EXPECT_THAT(history({.all_attempts = true}),
              ElementsAre("2", "2#1", "3", "4_[1-2]", "4_0", "10", "11", "12"));
  EXPECT_EQ(integer("SELECT count(*) FROM steps"), 1);
  EXPECT_EQ(integer("SELECT count(*) FROM earlier_attempts"), 1);
  EXPECT_FALSE(reader->text(digest_of("old")));
  EXPECT_EQ(must(reader->text(digest_of("recent"))), "recent");
  EXPECT_TRUE(must(reader->call(1, "b")));

  const Snapshot snapshot = restart();
  EXPECT_EQ(snapshot.next_job, JobId{21});
  EXPECT_EQ(snapshot.usage.at(0).total, 7);
}

TEST_P(UpkeepTest, ATextThatIsSubmittedAgainIsStampedForThePruningUnderWay) {
  fill();
  tamper("UPDATE counters SET value = 5 WHERE name = 'prunings'");
  must(store->commit({.texts = {text_of("old")}}));
  // As it stood when that pruning began.
  tamper("UPDATE counters SET value = 4 WHERE name = 'prunings'");
  EXPECT_EQ(must(prune(location, at(300), false)).texts, 0);
  EXPECT_EQ(must(prune(location, at(300), false)).texts, 1);
}

}  // namespace
}  // namespace gangway::store
