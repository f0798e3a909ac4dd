// What only a store that several controllers share must do.

#include "store/fixture.h"
#include "store/postgres/election.h"

namespace gangway::store {
namespace {

using postgres::Election;

class SharingTest : public StoreFixture {
 protected:
  // Whether or not the leader is still there.
  std::unique_ptr<Store> take_over() {
    rival = must(Election::open(location.url));
    EXPECT_TRUE(must(rival->claim(must(rival->look()), {.place = "rival"})));
    return must(postgres::open_store(location.url, rival->epoch()));
  }

  std::optional<Election> rival;
};
INSTANTIATE_TEST_SUITE_P(On, SharingTest, testing::Values("postgres"), kind_name);

TEST_P(SharingTest, AnOldLeadersWritesAreFencedOut) {
  commit({.jobs = {waiting(1)}});
  const auto successor = take_over();
  // The first finds its connection ended, and the second has a new one.
  EXPECT_FALSE(store->commit({.changes = {{.jobs = {waiting(2)}}}}));
  EXPECT_EQ(store->commit({.changes = {{.jobs = {waiting(2)}}}}).error().fault, Fault::Stale);
  must(successor->commit({.changes = {{.jobs = {waiting(3)}}}}));
  EXPECT_THAT(history({}), ElementsAre("1", "3"));
}

TEST_P(SharingTest, EachWriteChecksTheEpoch) {
  commit({.jobs = {waiting(1)}});
  tamper("UPDATE leader SET epoch = epoch + 1");
  EXPECT_EQ(store->commit({.changes = {{.jobs = {waiting(2)}}}}).error().fault, Fault::Stale);
  EXPECT_THAT(history({}), ElementsAre("1"));
}

TEST_P(SharingTest, ACommitOfTheEmptyTextOnlyChecksTheEpoch) {
  must(store->commit({.texts = {Text{}}}));
  EXPECT_EQ(integer("SELECT count(*) FROM texts"), 0);
  tamper("UPDATE leader SET epoch = epoch + 1");
  EXPECT_EQ(store->commit({.texts = {Text{}}}).error().fault, Fault::Stale);
}

TEST_P(SharingTest, ALeaderThatFrozeInACommitNeitherBlocksNorLands) {
  commit({.jobs = {waiting(1)}});
  const auto frozen = postgres::fenced_connection(location.url, integer("SELECT epoch FROM leader"));
  const Result<> landed = sql::guarded([&] {
    frozen->in_transaction([&] {
      EXPECT_EQ(frozen->integer("DELETE FROM jobs RETURNING id"), 1);
      must(take_over()->commit({.changes = {{.jobs = {ended(waiting(1))}}}}));
    });
  });
  EXPECT_FALSE(landed);
  EXPECT_EQ(must(reader->job(JobId{1})).value().state, State::Completed);
}

TEST_P(SharingTest, OfThoseWhoSawTheSameTermOneWinsAndABeatStopsThemAll) {
  Election one = must(Election::open(location.url));
  Election other = must(Election::open(location.url));
  const postgres::Term first = must(one.look());
  EXPECT_TRUE(must(one.claim(first, {.place = "one"})));
  EXPECT_FALSE(must(other.claim(first, {.place = "other"})));

  const postgres::Term second = must(other.look());
  EXPECT_EQ(second.leader.place, "one");
  EXPECT_TRUE(second.is_connected);
  EXPECT_TRUE(must(one.beat()));
  EXPECT_FALSE(must(other.claim(second, {.place = "other"})));
  EXPECT_TRUE(must(other.claim(must(other.look()), {.place = "other"})));
  EXPECT_FALSE(must(one.beat()));
}

TEST_P(SharingTest, ACommandCannotWriteWhileAnotherLeads) {
  EXPECT_EQ(open_store(location).error().fault, Fault::Busy);
  commit({.jobs = {waiting(1)}});
}

TEST_P(SharingTest, WritesAndReadsGoOnAfterARestartOfTheServer) {
  commit({.jobs = {waiting(1)}});
  EXPECT_THAT(history({}), ElementsAre("1"));
  TestServer::get().stop();
  EXPECT_EQ(store->commit({.changes = {{.jobs = {waiting(2)}}}}).error().fault, Fault::Unreachable);
  TestServer::get().start();
  commit({.jobs = {waiting(2)}});
  EXPECT_THAT(history({}), ElementsAre("1", "2"));
}

TEST_P(SharingTest, ANewerOrDamagedStoreIsRefusedAndLeftAsItIs) {
  const std::int64_t epoch = integer("SELECT epoch FROM leader");
  const auto expect_refusal = [&](const std::string& change, const std::string& words) {
    close();
    tamper(change);
    EXPECT_THAT(refusal(), HasSubstr(words));
    EXPECT_THAT(postgres::create_store(location.url).error().text(), HasSubstr(words));
    EXPECT_EQ(integer("SELECT epoch FROM leader"), epoch);
  };
  expect_refusal("UPDATE format SET version = 99", "the store has format 99");
  expect_refusal("UPDATE format SET version = 2; DROP TABLE steps", "the store is damaged");
  expect_refusal("DROP TABLE format", "the store is damaged");
  tamper("DROP SCHEMA gangway CASCADE");
  EXPECT_THAT(refusal(), HasSubstr("the database holds no store"));
}

TEST(StoreUrl, NoMessageShowsItsPassword) {
  EXPECT_EQ(must(postgres::describe_url("postgres://ada:secret@db:5433/jobs?sslmode=require")),
            "postgresql://ada@db:5433/jobs");
  EXPECT_EQ(must(parse_store(" postgresql://db/jobs\r\n")), "postgresql://db/jobs");
  for (const char* url : {"mysql://ada:secret@db/jobs", "postgresql://ada:x@secret@db/jobs",
                          "postgresql://ada:secret/x@db/jobs", "postgresql://ada:secret%zz@db/jobs",
                          "postgresql://ada:secret@db/jobs?colour=red", "password=secret", ""}) {
    const Result<std::string> parsed = parse_store(url);
    ASSERT_FALSE(parsed) << url;
    EXPECT_THAT(parsed.error().text(), testing::Not(HasSubstr("secret")));
  }
}

}  // namespace
}  // namespace gangway::store
