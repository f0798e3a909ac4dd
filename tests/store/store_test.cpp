#include "os/files.h"
#include "store/fixture.h"
#include "store/outcomes.h"
#include "store/sqlite/schema.h"
#include "store/sqlite/sqlite_store.h"

namespace gangway::store {
namespace {

using sqlite::Database;

class StoreTest : public StoreFixture {};
INSTANTIATE_TEST_SUITE_P(On, StoreTest, testing::Values("sqlite", "postgres"), kind_name);
class SqliteTest : public StoreFixture {};
INSTANTIATE_TEST_SUITE_P(On, SqliteTest, testing::Values("sqlite"), kind_name);

TEST_P(StoreTest, TheLatestUsageHistoriesAndAdditionsStand) {
  const Account lab{.name = "lab", .members = {{.user = "ada"}}, .budget = 0, .owner = Owner::Command};
  commit(
      {.usage = {{.account = "lab", .user = "ada", .total = 1}, {.account = "", .user = "ada", .total = 2}},
       .histories = {{.user = "ada", .runs = {{}}}},
       .additions = Additions{.revision = 1, .reservations = {{.name = "course"}}}});
  commit({.usage = {{.account = "lab", .user = "ada", .total = 3}},
          .histories = {{.user = "ada", .runs = {{}, {.ran = Duration{5}}}}},
          .additions = Additions{.revision = 2, .accounts = {lab}}});
  commit({.jobs = {waiting(1)}});

  const Snapshot snapshot = restart();
  EXPECT_THAT(snapshot.usage, testing::UnorderedElementsAre(testing::Field(&UsageRecord::total, 2),
                                                            testing::Field(&UsageRecord::total, 3)));
  ASSERT_EQ(snapshot.histories.size(), 1U);
  EXPECT_EQ(snapshot.histories[0].runs.at(1).ran, Duration{5});
  EXPECT_EQ(snapshot.additions.revision, 2U);
  EXPECT_THAT(snapshot.additions.accounts, ElementsAre(lab));
  EXPECT_THAT(snapshot.additions.reservations, IsEmpty());
}

TEST_P(StoreTest, ARestartLoadsWhatIsUnfinishedAndWhatEndedLately) {
  commit({.jobs = {ended(waiting(1), State::Completed, 150), ended(waiting(2), State::Failed, 300),
                   running(waiting(3)), waiting(4)},
          .steps = {step_of(1, kBatchStep, State::Completed), step_of(3, kBatchStep, State::Running),
                    step_of(3, StepId{0}, State::Completed), step_of(3, StepId{1}, State::Completing)},
          .nodes = {{.spec = {.name = "n1"}, .drained = true}, {.spec = {.name = "n2"}}}});
  commit({.removed_nodes = {"n2"}});

  const Snapshot snapshot = restart(200);
  EXPECT_THAT(labels(snapshot.jobs), ElementsAre("2", "3", "4"));
  ASSERT_EQ(snapshot.steps.size(), 2);
  EXPECT_EQ(snapshot.steps[0].key.step, kBatchStep);
  EXPECT_EQ(snapshot.steps[1].key.step, StepId{1});
  ASSERT_EQ(snapshot.nodes.size(), 1);
  EXPECT_TRUE(snapshot.nodes[0].drained);
  EXPECT_TRUE(snapshot.jobs[1].program.shares_with(snapshot.jobs[2].program));
}

TEST_P(StoreTest, IdsNeverRepeat) {
  EXPECT_EQ(restart().next_job, JobId{1});
  commit({.jobs = {ended(waiting(7))}, .next_job = JobId{8}});
  EXPECT_EQ(restart(1000).next_job, JobId{8});
  commit({.jobs = {waiting(8)}, .next_job = JobId{50}});
  EXPECT_EQ(restart().next_job, JobId{50});
}

TEST_P(StoreTest, ABatchThatLandedMayBeRepeated) {
  const Job first = ended(waiting(1), State::Requeued);
  commit({.jobs = {running(waiting(1))}});
  const Batch batch{.changes = {{.jobs = {first, next_attempt(first)}}},
                    .texts = {{digest_of("text"), std::string{"text"}}},
                    .calls = {{.uid = 1, .key = "key", .answer = "answer"}}};
  must(store->commit(batch));
  must(store->commit(batch));

  EXPECT_THAT(history({}), ElementsAre("1#1"));
  EXPECT_THAT(history({.all_attempts = true}), ElementsAre("1", "1#1"));
  EXPECT_EQ(must(reader->earlier_attempts(JobId{1})).at(0).state, State::Requeued);
}

TEST_P(StoreTest, AnAttemptThatComesAfterItsSuccessorIsKeptAsEarlier) {
  const Job first = ended(waiting(1), State::Requeued);
  commit({.jobs = {next_attempt(first), first}});
  EXPECT_THAT(history({}), ElementsAre("1#1"));
  EXPECT_THAT(history({.all_attempts = true}), ElementsAre("1", "1#1"));
}

TEST_P(StoreTest, NamesNeedNotBeText) {
  const std::string odd{"\xff\0'?1", 5};
  commit({.jobs = {waiting(1, 100, odd), waiting(2, 100, "")}, .nodes = {{.spec = {.name = odd}}}});
  EXPECT_EQ(restart().nodes.at(0).spec.name, odd);
  EXPECT_THAT(history({.filter = {.users = {odd}}}), ElementsAre("1"));
  EXPECT_THAT(history({}), ElementsAre("1", "2"));
}

TEST_P(StoreTest, ALargeBatchLandsWhole) {
  Changes changes;
  for (std::uint64_t id = 1; id <= 5000; ++id) {
    // Some running jobs are neighbours, and some are far apart.
    const bool runs = id < 5 || id % 1000 == 0;
    changes.jobs.push_back(runs ? running(waiting(id)) : waiting(id));
    if (runs) changes.steps.push_back(step_of(id, kBatchStep, State::Running));
  }
  commit(changes);
  const Snapshot snapshot = restart();
  EXPECT_EQ(labels(snapshot.jobs), labels(changes.jobs));
  EXPECT_EQ(snapshot.steps.size(), 9);
}

TEST_P(StoreTest, ABatchThatFailsLeavesNothing) {
  tamper(location.is_shared()
             ? R"(ALTER TABLE calls ADD CONSTRAINT "no calls" CHECK (false))"
             : "CREATE TRIGGER refuse BEFORE INSERT ON calls BEGIN SELECT raise(FAIL, 'no calls'); END");
  const Batch batch{.changes = {{.jobs = {waiting(1)}}}, .calls = {{.key = "key", .answer = "answer"}}};
  const Result<> failed = store->commit(batch);
  ASSERT_FALSE(failed);
  EXPECT_THAT(failed.error().text(), HasSubstr("no calls"));
  EXPECT_THAT(history({}), IsEmpty());

  tamper(location.is_shared() ? R"(ALTER TABLE calls DROP CONSTRAINT "no calls")" : "DROP TRIGGER refuse");
  must(store->commit(batch));
  EXPECT_THAT(history({}), ElementsAre("1"));
}

TEST_P(StoreTest, TextsAreKeptOnceAndWhole) {
  EXPECT_EQ(digest_of("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  const std::string body{"A=1\0B=\xff\0", 8};
  const Text text{digest_of(body), body};
  must(store->commit({.texts = {text, text}}));
  EXPECT_EQ(must(reader->text(text.digest)), body);
  EXPECT_EQ(must(reader->text(digest_of(""))), "");
  EXPECT_EQ(integer("SELECT count(*) FROM texts"), 1);
  EXPECT_FALSE(reader->text(digest_of("never stored")));
}

TEST_P(StoreTest, KeysBelongToTheirUser) {
  must(store->commit({.calls = {{.uid = 1, .key = "same", .answer = "first"},
                                {.uid = 2, .key = "same", .answer = "second"}}}));
  reopen();
  EXPECT_EQ(must(reader->call(1, "same")).value().answer, "first");
  EXPECT_EQ(must(reader->call(2, "same")).value().answer, "second");
  EXPECT_FALSE(must(reader->call(3, "same")));
}

TEST_P(StoreTest, ARestartBringsTheFatesOfForgottenTasksAndTargets) {
  Job dependent = waiting(5);
  dependent.dependencies = Dependencies{.terms = {{.target = JobId{1}}}};
  commit({.jobs = {ended(waiting(1)), range_of(2, IndexSet::range(2, 9)), ended(task_of(2, 0, 3)),
                   ended(task_of(2, 1, 4), State::Failed), dependent}});

  const Snapshot snapshot = restart(1000);
  EXPECT_THAT(labels(snapshot.jobs), ElementsAre("2_[2-9]", "5"));
  ASSERT_EQ(snapshot.fates.size(), 2);
  EXPECT_TRUE(snapshot.fates[0].succeeded);
  EXPECT_TRUE(snapshot.fates[0].indices.empty());
  EXPECT_FALSE(snapshot.fates[1].succeeded);
  EXPECT_EQ(snapshot.fates[1].indices.to_string(), "0-9");
  EXPECT_EQ(snapshot.fates[1].failed.to_string(), "1");
  EXPECT_THAT(must(fates_of(*reader, {JobId{99}})), IsEmpty());
}

TEST_P(StoreTest, AnArraysEndingIsThatOfItsWorstTask) {
  commit({.jobs = {ended(range_of(1, {3, 4}), State::Cancelled), ended(task_of(1, 0, 2)),
                   ended(task_of(1, 1, 3), State::Failed, 200, 9),
                   ended(task_of(1, 2, 4), State::Failed, 200, 2)}});

  const wire::Ending whole = must(ending_of(*reader, {.id = JobId{1}})).value();
  EXPECT_EQ(whole.total, 5);
  EXPECT_EQ(whole.failed, 4);
  EXPECT_EQ(job_label(whole.worst), "1_1");
  EXPECT_EQ(must(ending_of(*reader, {.id = JobId{1}, .indices = {0}})).value().failed, 0);
  EXPECT_FALSE(must(ending_of(*reader, {.id = JobId{1}, .indices = {7}})));
  EXPECT_FALSE(must(ending_of(*reader, {.id = JobId{9}})));
}

TEST_P(StoreTest, HistoryFollowsTheWindowAndTheFilter) {
  commit({.jobs = {ended(waiting(1, 100), State::Completed, 150),
                   ended(waiting(2, 100, "bo"), State::Failed, 400), running(waiting(3, 200)),
                   waiting(4, 500, "bo"), range_of(5, IndexSet::range(1, 9)), ended(task_of(5, 0, 6))}});

  EXPECT_THAT(history({}), ElementsAre("1", "2", "3", "4", "5_[1-9]", "5_0"));
  EXPECT_THAT(history({.since = at(300), .until = at(450)}), ElementsAre("2", "3", "5_[1-9]"));
  EXPECT_THAT(history({.filter = {.users = {"bo"}}}), ElementsAre("2", "4"));
  EXPECT_THAT(history({.filter = {.users = {"1001"}, .states = {State::Failed}}}), ElementsAre("2"));
  EXPECT_THAT(history({.filter = {.jobs = {{.id = JobId{5}, .indices = {0, 2, 3}}, {.id = JobId{1}}}}}),
              ElementsAre("1", "5_[2-3]", "5_0"));
  EXPECT_THAT(history({.filter = {.users = {"' OR 1=1 --"}}}), IsEmpty());
}

TEST_P(SqliteTest, ANewerStoreIsRefusedAndLeftAsItIs) {
  close();
  tamper("PRAGMA user_version = 99");
  const std::string before = must(os::read_file(path));
  EXPECT_THAT(refusal(), HasSubstr("the store has format 99"));
  EXPECT_TRUE(must(os::read_file(path)) == before);
}

TEST_P(SqliteTest, DamageIsNeverTakenForAFreshStart) {
  close();
  tamper("PRAGMA user_version");
  for (const std::string& content : {std::string{}, std::string(8192, 'x')}) {
    must(os::replace_file(path, content, 0600));
    EXPECT_THAT(refusal(), HasSubstr("the store is damaged"));
    EXPECT_TRUE(must(os::read_file(path)) == content);
  }
  std::filesystem::remove(path);
  must(os::replace_file(path + "-wal", "log", 0600));
  EXPECT_THAT(refusal(), HasSubstr("the store is missing, but its log is there"));
}

TEST_P(SqliteTest, CommitsDoNotLengthenTheLogAndAreFoundInItAfterACrash) {
  restart();
  const auto size = std::filesystem::file_size(path + "-wal");
  for (std::uint64_t id = 1; id <= 3; ++id) commit({.jobs = {waiting(id)}});
  EXPECT_EQ(std::filesystem::file_size(path + "-wal"), size);

  const std::string crashed = path + ".crashed";
  std::filesystem::copy_file(path, crashed);
  std::filesystem::copy_file(path + "-wal", crashed + "-wal");
  EXPECT_THAT(labels(must(must(sqlite::open_store(crashed))->load({})).jobs), ElementsAre("1", "2", "3"));
}

TEST_P(StoreTest, ARecordThatCannotBeDecodedIsAnError) {
  commit({.jobs = {waiting(1)}});
  tamper(location.is_shared() ? R"(UPDATE jobs SET record = '\xffff')" : "UPDATE jobs SET record = x'ffff'");
  const Result<Snapshot> snapshot = store->load({});
  ASSERT_FALSE(snapshot);
  EXPECT_THAT(snapshot.error().text(), HasSubstr("a record cannot be decoded"));
}

TEST_P(SqliteTest, EachMigrationLandsWholeOrNotAtAll) {
  commit({.jobs = {waiting(1)}});
  std::vector<const char*> migrations{sqlite::migrations().begin(), sqlite::migrations().end()};
  migrations.push_back("CREATE TABLE second (id); INSERT INTO second SELECT id FROM jobs");
  migrations.push_back("DELETE FROM second; DELETE FROM missing");
  Database database{path, Database::Access::Write};
  EXPECT_THROW(sqlite::upgrade_schema(database, migrations), sql::Failure);
  EXPECT_EQ(database.integer("PRAGMA user_version"), migrations.size() - 1);

  migrations.back() = "UPDATE second SET id = id + 1";
  sqlite::upgrade_schema(database, migrations);
  sqlite::upgrade_schema(database, migrations);
  EXPECT_EQ(database.integer("PRAGMA user_version"), migrations.size());
  EXPECT_EQ(database.integer("SELECT id FROM second"), 2);
}

}  // namespace
}  // namespace gangway::store
