#include "store/sqlite/schema.h"

#include <fmt/core.h>

#include <array>

namespace gangway::store::sqlite {
namespace {

// "Gway", in the file's header.
constexpr std::int64_t kApplicationId = 0x47776179;

// Add at the end, and never edit one that was released. postgres/schema.cpp and sql/tables.cpp change with
// it.
//
// Every tree that a commit touches costs it a page, so a plain submission touches four: jobs, calls and
// an index of each. Times are milliseconds since 1970, and records are encoded as in wire/record_schemas.h
// and wire/policy_schemas.h.
constexpr std::array kMigrations{R"(
CREATE TABLE jobs (  -- The latest attempt of each.
  id INTEGER PRIMARY KEY,
  attempt INTEGER NOT NULL,
  array_id INTEGER,
  task INTEGER,  -- NULL for a range.
  user TEXT NOT NULL,
  uid INTEGER,
  submitted INTEGER NOT NULL,  -- Of its first attempt.
  started INTEGER NOT NULL,
  ended INTEGER NOT NULL,  -- The largest integer until it has.
  state INTEGER NOT NULL,
  exit_code INTEGER NOT NULL,
  record BLOB NOT NULL);
CREATE INDEX jobs_by_end ON jobs (ended, user, uid, submitted);
CREATE INDEX jobs_by_array ON jobs (array_id, task) WHERE array_id IS NOT NULL;

CREATE TABLE earlier_attempts (
  id INTEGER NOT NULL,
  attempt INTEGER NOT NULL,
  record BLOB NOT NULL,
  PRIMARY KEY (id, attempt));

CREATE TABLE steps (
  job INTEGER NOT NULL,
  attempt INTEGER NOT NULL,
  step INTEGER NOT NULL,  -- The batch step is -1.
  has_ended INTEGER NOT NULL,
  record BLOB NOT NULL,
  PRIMARY KEY (job, attempt, step)) WITHOUT ROWID;

CREATE TABLE nodes (name TEXT PRIMARY KEY, record BLOB NOT NULL) WITHOUT ROWID;

CREATE TABLE texts (digest TEXT NOT NULL UNIQUE, body BLOB NOT NULL);

CREATE TABLE calls (  -- The audit log. Keys begin with the time, so it grows at its end.
  key BLOB NOT NULL,
  uid INTEGER NOT NULL,
  at INTEGER NOT NULL,
  user TEXT NOT NULL,
  action TEXT NOT NULL,
  answer BLOB NOT NULL,
  PRIMARY KEY (key, uid)) WITHOUT ROWID;

CREATE TABLE usage (
  account TEXT NOT NULL,
  user TEXT NOT NULL,
  record BLOB NOT NULL,
  PRIMARY KEY (account, user)) WITHOUT ROWID;

CREATE TABLE run_histories (user TEXT PRIMARY KEY, record BLOB NOT NULL) WITHOUT ROWID;

CREATE TABLE additions (  -- The accounts, priority classes and reservations that commands have made.
  id INTEGER PRIMARY KEY CHECK (id = 1),
  record BLOB NOT NULL);

CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
-- Written only when it is ahead of what the highest id in jobs implies.
INSERT INTO counters VALUES ('next_job', 1);
)",
                                 R"(
CREATE TABLE enrolments (id TEXT PRIMARY KEY, record BLOB NOT NULL) WITHOUT ROWID;  -- Hosts that have joined.
)",
                                 R"(
-- Who has jobs, so that a query for everyone can use jobs_by_user too. Without a uid it is -1.
CREATE TABLE submitters (user TEXT NOT NULL, uid INTEGER NOT NULL, PRIMARY KEY (user, uid)) WITHOUT ROWID;
INSERT INTO submitters SELECT DISTINCT user, coalesce(uid, -1) FROM jobs;
DROP INDEX jobs_by_end;
CREATE INDEX jobs_by_user ON jobs (user, ended, submitted, uid);

-- How many prunings had begun when it was last submitted.
ALTER TABLE texts ADD COLUMN used INTEGER NOT NULL DEFAULT 0;
INSERT INTO counters VALUES ('prunings', 0);

CREATE TABLE shared_files (name TEXT PRIMARY KEY, content BLOB NOT NULL);
)",
                                 R"(
CREATE TABLE pruned_runs (  -- What each pruned attempt held and when, so that usage stays whole.
  id INTEGER NOT NULL,
  attempt INTEGER NOT NULL,
  started INTEGER NOT NULL,
  ended INTEGER NOT NULL,
  record BLOB NOT NULL,
  PRIMARY KEY (id, attempt)) WITHOUT ROWID;
CREATE INDEX pruned_runs_by_end ON pruned_runs (ended, started);

-- A key has its client's clock, or none.
CREATE INDEX calls_by_time ON calls (at, key, uid);

CREATE TABLE tokens (id TEXT PRIMARY KEY, record BLOB NOT NULL) WITHOUT ROWID;  -- Of the HTTP API.
)"};

void migrate_from(Database& database, std::size_t version, Migrations known) {
  for (; version < known.size(); ++version) {
    database.in_transaction([&] {
      database.run_script(known[version]);
      database.run_script(fmt::format("PRAGMA user_version = {}", version + 1));
    });
  }
}

}  // namespace

Migrations migrations() { return kMigrations; }

void create_schema(Database& database) {
  database.run_script(fmt::format("PRAGMA application_id = {}", kApplicationId));
  migrate_from(database, 0, kMigrations);
  database.run_script("PRAGMA journal_mode = WAL");
}

std::size_t format_of(Database& database, Migrations known) {
  if (database.integer("PRAGMA application_id") != kApplicationId) {
    throw database.damage("it is empty, or another program's");
  }
  const auto format = static_cast<std::size_t>(database.integer("PRAGMA user_version"));
  if (format > known.size()) throw database.too_new(format, known.size());
  return format;
}

void upgrade_schema(Database& database, Migrations known) {
  migrate_from(database, format_of(database, known), known);
}

}  // namespace gangway::store::sqlite
