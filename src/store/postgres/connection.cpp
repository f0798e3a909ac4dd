#include "store/postgres/connection.h"

#include <endian.h>
#include <fmt/core.h>
#include <libpq-fe.h>

#include <array>
#include <cassert>
#include <cstring>
#include <thread>

#include "base/text.h"
#include "os/clock.h"
#include "store/postgres/dialect.h"

namespace gangway::store::postgres {
namespace {

using sql::Failure;

constexpr Oid kBytea = 17;
constexpr Oid kBigint = 20;
constexpr std::size_t kMostValues = 16;
// Their results wait in memory.
constexpr std::size_t kMostUnsettled = 2000;
constexpr Duration kBetweenTries{100};

// Statements are planned once, maybe while the tables are empty, so the planner is left only what stays fast.
constexpr const char* kSessionSettings = R"(
    SET search_path = gangway;
    SET plan_cache_mode = force_generic_plan;
    SET enable_seqscan = off;
    SET enable_bitmapscan = off;
    SET jit = off;
    SET max_parallel_workers_per_gather = 0;
    SET statement_timeout = 0;
    SET default_transaction_isolation = 'read committed';
    SET tcp_keepalives_idle = 30;
    SET tcp_keepalives_interval = 10;
    SELECT set_config('synchronous_commit', 'on', false)
      WHERE current_setting('synchronous_commit') IN ('off', 'local'))";

// libpq says the same of each address that it tried, with advice on further lines.
std::string first_line(const char* text) {
  const std::string_view all = text != nullptr ? text : "";
  return std::string{trim(all.substr(0, all.find('\n')))};
}

bool is_any_of(std::string_view state, std::initializer_list<std::string_view> prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (state.starts_with(prefix)) return true;
  }
  return false;
}

}  // namespace

Result<std::string> describe_url(const std::string& url) {
  const bool has_scheme = url.starts_with("postgresql://") || url.starts_with("postgres://");
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options{
      has_scheme ? PQconninfoParse(url.c_str(), nullptr) : nullptr, PQconninfoFree};
  const auto part = [&](std::string_view key) -> std::string {
    for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
      if (option->keyword == key && option->val != nullptr) return option->val;
    }
    return {};
  };
  // A password's own @ or / puts the rest of it where messages would show it.
  if (!options || contains(part("host") + part("dbname"), '@') ||
      part("port").find_first_not_of("0123456789,") != std::string::npos) {
    return fail(
        Fault::Invalid, "the store's URL is not one of PostgreSQL's",
        "write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with %40 for an @ and %2F for a / in the "
        "password, and only libpq's parameters after a ?");
  }
  const std::string user = part("user");
  const std::string port = part("port");
  return fmt::format("postgresql://{}{}{}{}{}/{}", user, user.empty() ? "" : "@", part("host"),
                     port.empty() ? "" : ":", port, part("dbname"));
}

// Rows come one at a time, so that a long answer is never held whole.
class Connection::Stream final : public sql::Rows {
 public:
  Stream(Connection& owner, Answer first) : Rows{owner}, owner_{owner}, ahead_{std::move(first)} {}
  ~Stream() override {
    while (owner_.connection_ && Answer{PQgetResult(owner_.connection_.get())}) {
    }
  }

  bool next() override {
    row_ = ahead_ ? std::move(ahead_) : owner_.checked(PQgetResult(owner_.connection_.get()));
    return PQresultStatus(row_.get()) == PGRES_SINGLE_TUPLE;
  }
  [[nodiscard]] bool is_null(int column) const override { return PQgetisnull(row_.get(), 0, column) != 0; }
  [[nodiscard]] std::int64_t integer(int column) const override {
    std::uint64_t value = 0;
    for (const char byte : bytes(column)) value = (value << 8U) | static_cast<unsigned char>(byte);
    return static_cast<std::int64_t>(value);
  }
  [[nodiscard]] std::string_view bytes(int column) const override {
    return {PQgetvalue(row_.get(), 0, column), static_cast<std::size_t>(PQgetlength(row_.get(), 0, column))};
  }

 private:
  Connection& owner_;
  Answer ahead_;
  Answer row_;
};

void Connection::Free::operator()(pg_conn* connection) const { PQfinish(connection); }
void Connection::Free::operator()(pg_result* result) const { PQclear(result); }

Connection::Connection(std::string url, Habits habits)
    : Session{sql::or_throw(describe_url(url))}, url_{std::move(url)}, habits_{std::move(habits)} {}

void Connection::connect() {
  if (connection_) return;
  // What the URL says overrides those before it.
  constexpr std::array<const char*, 9> kKeys{
      "connect_timeout",     "tcp_user_timeout", "keepalives_idle",
      "keepalives_interval", "keepalives_count", "target_session_attrs",
      "application_name",    "dbname",           nullptr};
  const std::array<const char*, 9> values{"3",          "6000",    "2",          "1",    "4",
                                          "read-write", "gangway", url_.c_str(), nullptr};
  connection_.reset(PQconnectdbParams(kKeys.data(), values.data(), 1));
  if (PQstatus(connection_.get()) != CONNECTION_OK) give_up(nullptr);
  PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
  run_script(kSessionSettings);
  try {
    if (habits_.on_connect) habits_.on_connect(*this);
  } catch (const Failure&) {
    disconnect();
    throw;
  }
  away_since_.reset();
}

void Connection::disconnect() {
  connection_.reset();
  statements_.clear();
  unsettled_ = 0;
}

void Connection::give_up(const pg_result* result) {
  const char* code = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  const std::string state = code != nullptr ? code : "";
  const std::string words = first_line(code != nullptr ? PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY)
                                                       : PQerrorMessage(connection_.get()));
  const bool is_broken = state.empty() || PQstatus(connection_.get()) != CONNECTION_OK;
  disconnect();

  Error error{.fault = Fault::System, .place = place(), .problem = words};
  if (is_any_of(state, {"42P01", "42703", "42883", "XX001", "XX002"})) throw damage(words);
  if (state == kFencedOut) {
    error.fault = Fault::Stale;
  } else if (state == "53100") {
    error.fault = Fault::StoreFull;
    error.fix = "free some space on the database's server, and the controller goes on by itself";
  } else if (state == "42501") {
    error.fix = "make the URL's role the owner of the database, and use that role on every controller";
  } else if (is_broken || is_any_of(state, {"08", "25006", "40", "53", "55P03", "57"})) {
    error.fault = Fault::Unreachable;
    error.fix = "check that PostgreSQL runs, and that the URL is right";
  }
  throw Failure{std::move(error)};
}

Connection::Answer Connection::checked(pg_result* result) {
  Answer answer{result};
  const ExecStatusType status = PQresultStatus(result);
  if (status == PGRES_FATAL_ERROR || status == PGRES_BAD_RESPONSE) give_up(result);
  return answer;
}

void Connection::run_script(const std::string& sql) {
  connect();
  settle();
  checked(PQexec(connection_.get(), sql.c_str()));
}

const std::string& Connection::prepared(const char* sql, sql::Values values) {
  connect();
  if (const auto known = statements_.find(sql); known != statements_.end()) return known->second;
  settle();
  std::vector<Oid> types;
  for (const sql::Value& value : values) {
    // Only integers may be null.
    const bool is_bytes = value.kind == sql::Value::Kind::Text || value.kind == sql::Value::Kind::Blob;
    types.push_back(is_bytes ? kBytea : kBigint);
  }
  std::string name = fmt::format("s{}", statements_.size());
  checked(PQprepare(connection_.get(), name.c_str(), translated(sql).c_str(), static_cast<int>(types.size()),
                    types.data()));
  return statements_[sql] = std::move(name);
}

void Connection::send(const std::string& statement, sql::Values values) {
  assert(values.size() <= kMostValues);
  std::array<std::uint64_t, kMostValues> integers{};
  std::array<const char*, kMostValues> starts{};
  std::array<int, kMostValues> lengths{};
  std::array<int, kMostValues> formats{};
  formats.fill(1);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const sql::Value& value = values[i];
    if (value.kind == sql::Value::Kind::Integer) {
      integers[i] = htobe64(static_cast<std::uint64_t>(value.integer));
      starts[i] = reinterpret_cast<const char*>(&integers[i]);
      lengths[i] = sizeof integers[i];
    } else if (value.kind != sql::Value::Kind::Null) {
      starts[i] = value.bytes.empty() ? "" : value.bytes.data();
      lengths[i] = static_cast<int>(value.bytes.size());
    }
  }
  if (PQsendQueryPrepared(connection_.get(), statement.c_str(), static_cast<int>(values.size()),
                          starts.data(), lengths.data(), formats.data(), 1) == 0) {
    give_up(nullptr);
  }
}

void Connection::execute(const char* sql, sql::Values values) {
  const std::string& statement = prepared(sql, values);
  if (PQenterPipelineMode(connection_.get()) == 0) give_up(nullptr);
  send(statement, values);
  if (++unsettled_ >= kMostUnsettled || !is_in_transaction_) settle();
}

void Connection::run_or_else(const char* sql, const char* fallback, sql::Values values) {
  std::string& both = joined_[sql];
  if (both.empty()) both = joined(sql, fallback);
  execute(both.c_str(), values);
}

void Connection::settle() {
  if (unsettled_ == 0) return;
  if (PQpipelineSync(connection_.get()) == 0) give_up(nullptr);
  for (; unsettled_ > 0; --unsettled_) {
    checked(PQgetResult(connection_.get()));
    // Each statement's results end with a null. They are several if libpq is still in the single-row mode of
    // the last query.
    while (pg_result* more = PQgetResult(connection_.get())) checked(more);
  }
  checked(PQgetResult(connection_.get()));
  if (PQexitPipelineMode(connection_.get()) == 0) give_up(nullptr);
}

std::unique_ptr<sql::Rows> Connection::start_query(const char* sql, sql::Values values) {
  for (;; std::this_thread::sleep_for(kBetweenTries)) {
    try {
      const std::string& statement = prepared(sql, values);
      settle();
      send(statement, values);
      PQsetSingleRowMode(connection_.get());
      return std::make_unique<Stream>(*this, checked(PQgetResult(connection_.get())));
    } catch (const Failure& failure) {
      if (failure.error.fault != Fault::Unreachable || is_in_transaction_) throw;
      if (!away_since_) away_since_ = os::monotonic_now();
      if (os::monotonic_now() - *away_since_ >= habits_.patience) throw;
    }
  }
}

void Connection::begin(sql::Transaction kind) {
  connect();
  is_in_transaction_ = true;
  if (kind == sql::Transaction::Snapshot) return run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
  run("BEGIN");
  if (kind == sql::Transaction::WriteAlone) run("LOCK TABLE jobs, texts IN EXCLUSIVE MODE");
  if (habits_.on_write) habits_.on_write(*this);
}

void Connection::commit() {
  run("COMMIT");
  settle();
  is_in_transaction_ = false;
}

void Connection::roll_back() {
  disconnect();
  is_in_transaction_ = false;
}

}  // namespace gangway::store::postgres
