#include "store/sqlite/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cerrno>
#include <system_error>

namespace gangway::store::sqlite {
namespace {

using sql::Failure;

// Only a pruning, or someone looking into the store with another program, can make a connection wait.
constexpr int kBusyTimeoutMs = 2000;

class Statement final : public sql::Rows {
 public:
  Statement(const Database& database, sqlite3_stmt* statement)
      : Rows{database}, database_{database}, statement_{statement} {}
  ~Statement() override { sqlite3_reset(statement_); }

  bool next() override {
    const int code = sqlite3_step(statement_);
    if (code != SQLITE_ROW && code != SQLITE_DONE) throw database_.last_failure();
    return code == SQLITE_ROW;
  }
  [[nodiscard]] bool is_null(int column) const override {
    return sqlite3_column_type(statement_, column) == SQLITE_NULL;
  }
  [[nodiscard]] std::int64_t integer(int column) const override {
    return sqlite3_column_int64(statement_, column);
  }
  [[nodiscard]] std::string_view bytes(int column) const override {
    const auto* start = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {start, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
  }

 private:
  const Database& database_;
  sqlite3_stmt* statement_;
};

int bind(sqlite3_stmt* statement, int place, const sql::Value& value) {
  using enum sql::Value::Kind;
  // A null pointer would bind NULL.
  const char* bytes = value.bytes.empty() ? "" : value.bytes.data();
  switch (value.kind) {
    case Integer: return sqlite3_bind_int64(statement, place, value.integer);
    case Text:
      return sqlite3_bind_text64(statement, place, bytes, value.bytes.size(), SQLITE_STATIC, SQLITE_UTF8);
    case Blob: return sqlite3_bind_blob64(statement, place, bytes, value.bytes.size(), SQLITE_STATIC);
    case Null: break;
  }
  return sqlite3_bind_null(statement, place);
}

}  // namespace

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close(connection); }
void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(std::string path, Access access) : Session{std::move(path)} {
  const unsigned mode = access == Access::Read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;
  sqlite3* connection = nullptr;
  const int code =
      sqlite3_open_v2(place().c_str(), &connection, static_cast<int>(mode | SQLITE_OPEN_NOMUTEX), nullptr);
  connection_.reset(connection);
  if (code != SQLITE_OK) throw last_failure();
  sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  sqlite3_busy_timeout(connection, kBusyTimeoutMs);
}

void Database::lay_out_log() {
  constexpr int kFrameHeaderBytes = 24;
  const std::string frame(static_cast<std::size_t>(integer("PRAGMA page_size")) + kFrameHeaderBytes, '\0');
  const auto frame_bytes = static_cast<int>(frame.size());
  const std::int64_t full_size = frame_bytes * integer("PRAGMA wal_autocheckpoint");
  sqlite3_file* log = nullptr;
  sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_JOURNAL_POINTER, static_cast<void*>(&log));
  sqlite3_int64 size = 0;
  if (log->pMethods == nullptr || log->pMethods->xFileSize(log, &size) != SQLITE_OK) return;
  while (size < full_size && log->pMethods->xWrite(log, frame.data(), frame_bytes, size) == SQLITE_OK) {
    size += frame_bytes;
  }
}

void Database::tidy_on_close() {
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
}

sqlite3_stmt* Database::bound(const char* sql, sql::Values values) {
  auto& known = statements_[sql];
  if (!known) {
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr) !=
        SQLITE_OK) {
      throw last_failure();
    }
    known.reset(statement);
  }
  for (int place = 0; const sql::Value& value : values) {
    if (bind(known.get(), ++place, value) != SQLITE_OK) throw last_failure();
  }
  return known.get();
}

std::unique_ptr<sql::Rows> Database::start_query(const char* sql, sql::Values values) {
  return std::make_unique<Statement>(*this, bound(sql, values));
}

void Database::execute(const char* sql, sql::Values values) { Statement{*this, bound(sql, values)}.next(); }

void Database::run_or_else(const char* sql, const char* fallback, sql::Values values) {
  execute(sql, values);
  if (sqlite3_changes(connection_.get()) == 0) execute(fallback, values);
}

void Database::run_script(const std::string& sql) {
  if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    throw last_failure();
  }
}

void Database::begin(sql::Transaction kind) {
  run(kind == sql::Transaction::Snapshot ? "BEGIN" : "BEGIN IMMEDIATE");
}

void Database::commit() { run("COMMIT"); }

// It fails harmlessly where SQLite has rolled back by itself.
void Database::roll_back() { sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr); }

Failure Database::last_failure() const {
  const int code = sqlite3_errcode(connection_.get());
  std::string words = sqlite3_errmsg(connection_.get());
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) return damage(words);

  const int cause =
      code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(connection_.get()) : 0;
  if (cause != 0) words += ": " + std::generic_category().message(cause);
  if (code == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT) {
    return Failure{{.fault = Fault::StoreFull,
                    .problem = fmt::format("the disk that holds {} is full ({})", place(), words),
                    .fix = "free some space there, and the controller goes on by itself"}};
  }
  return Failure{{.fault = Fault::System, .place = place(), .problem = std::move(words)}};
}

}  // namespace gangway::store::sqlite
