#include "store/postgres/schema.h"

#include <fmt/core.h>

#include <array>

#include "store/sql/tables.h"

namespace gangway::store::postgres {
namespace {

// Add at the end, and never edit one that was released. sqlite/schema.cpp says what the shared tables hold.
// Names are bytea, since they need not be text in any encoding. An older Gangway that stands by reads
// `format`, and a newer one must be able to use `leader` and `controllers` before it upgrades them.
constexpr std::array kMigrations{R"(
CREATE TABLE format (version bigint NOT NULL);
INSERT INTO format VALUES (0);

CREATE TABLE leader (
  epoch bigint NOT NULL,  -- Rises with each new leader.
  beat bigint NOT NULL,  -- Rises while it lives.
  place bytea NOT NULL,
  address bytea NOT NULL);
INSERT INTO leader VALUES (0, 0, '', '');

CREATE TABLE controllers (
  place bytea,
  address bytea,
  seen timestamptz NOT NULL,
  PRIMARY KEY (place, address));

CREATE FUNCTION require_epoch(own bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF NOT EXISTS (SELECT FROM gangway.leader WHERE epoch = own) THEN
    RAISE 'another controller has taken over from epoch %', own USING ERRCODE = 'GW001';
  END IF;
END $$;

CREATE TABLE jobs (
  id bigint PRIMARY KEY,
  attempt bigint NOT NULL,
  array_id bigint,
  task bigint,
  "user" bytea NOT NULL,
  uid bigint,
  submitted bigint NOT NULL,
  started bigint NOT NULL,
  ended bigint NOT NULL,
  state bigint NOT NULL,
  exit_code bigint NOT NULL,
  record bytea NOT NULL)
  -- By the default share of a long history, the rows of ended jobs would be left in the index for months.
  WITH (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_insert_scale_factor = 0.01);
CREATE INDEX jobs_by_user ON jobs ("user", ended, submitted) INCLUDE (uid, id);
CREATE INDEX jobs_by_array ON jobs (array_id, task NULLS FIRST) WHERE array_id IS NOT NULL;

CREATE TABLE submitters ("user" bytea, uid bigint, PRIMARY KEY ("user", uid));
CREATE TABLE earlier_attempts (id bigint, attempt bigint, record bytea NOT NULL, PRIMARY KEY (id, attempt));
CREATE TABLE steps (
  job bigint,
  attempt bigint,
  step bigint,
  has_ended bigint NOT NULL,
  record bytea NOT NULL,
  PRIMARY KEY (job, attempt, step));
CREATE TABLE nodes (name bytea PRIMARY KEY, record bytea NOT NULL);
CREATE TABLE enrolments (id bytea PRIMARY KEY, record bytea NOT NULL);
CREATE TABLE texts (digest bytea PRIMARY KEY, body bytea NOT NULL, used bigint NOT NULL);
CREATE TABLE calls (
  key bytea,
  uid bigint,
  at bigint NOT NULL,
  "user" bytea NOT NULL,
  action bytea NOT NULL,
  answer bytea NOT NULL,
  PRIMARY KEY (key, uid));
CREATE TABLE usage (account bytea, "user" bytea, record bytea NOT NULL, PRIMARY KEY (account, "user"));
CREATE TABLE run_histories ("user" bytea PRIMARY KEY, record bytea NOT NULL);
CREATE TABLE additions (id bigint PRIMARY KEY CHECK (id = 1), record bytea NOT NULL);
CREATE TABLE shared_files (name bytea PRIMARY KEY, content bytea NOT NULL);
CREATE TABLE counters (name bytea PRIMARY KEY, value bigint NOT NULL);
INSERT INTO counters VALUES ('next_job', 1), ('prunings', 0);
)",
                                 R"(
CREATE TABLE pruned_runs (
  id bigint,
  attempt bigint,
  started bigint NOT NULL,
  ended bigint NOT NULL,
  record bytea NOT NULL,
  PRIMARY KEY (id, attempt));
CREATE INDEX pruned_runs_by_end ON pruned_runs (ended, started) INCLUDE (id);
CREATE INDEX calls_by_time ON calls (at, key, uid);
CREATE TABLE tokens (id bytea PRIMARY KEY, record bytea NOT NULL);
)"};

bool has_schema(Connection& connection) {
  return connection.integer("SELECT count(*) FROM pg_namespace WHERE nspname = 'gangway'") != 0;
}

void migrate_from(Connection& connection, std::size_t format) {
  for (; format < kMigrations.size(); ++format) {
    connection.run_script(kMigrations.at(format));
    connection.run_script(fmt::format("UPDATE format SET version = {}", format + 1));
  }
}

}  // namespace

void create_schema(Connection& connection) {
  connection.in_transaction([&] {
    connection.run("SELECT pg_advisory_xact_lock(1199006073, 0)");
    if (has_schema(connection)) return;
    connection.run_script("CREATE SCHEMA gangway");
    migrate_from(connection, 0);
  });
}

std::size_t format_of(Connection& connection) {
  if (!has_schema(connection)) {
    throw sql::Failure{{.fault = Fault::System,
                        .place = connection.place(),
                        .problem = "the database holds no store",
                        .fix =
                            "name the one that does, or use `gangway store restore`; to start with no jobs, "
                            "remove state/store.url from the cluster's directory and give --store again"}};
  }
  const auto format = static_cast<std::size_t>(connection.integer("SELECT version FROM format"));
  if (format > kMigrations.size()) throw connection.too_new(format, kMigrations.size());
  if (format == 0 || connection.integer("SELECT count(*) FROM leader") != 1)
    throw connection.damage("its format or its leader is not recorded");
  if (format == kMigrations.size()) sql::check_tables(connection);
  return format;
}

void upgrade_schema(Connection& connection) {
  const std::size_t format = format_of(connection);
  if (format < kMigrations.size()) connection.in_transaction([&] { migrate_from(connection, format); });
}

}  // namespace gangway::store::postgres
