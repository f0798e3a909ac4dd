#include "store/sqlite/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cerrno>
#include <system_error>

namespace gangway::store::sqlite {
namespace {

// Only someone looking into the store with another program can make a connection wait.
constexpr int kBusyTimeoutMs = 2000;

}  // namespace

Rows::~Rows() { sqlite3_reset(statement_); }

bool Rows::next() {
  const int code = sqlite3_step(statement_);
  if (code != SQLITE_ROW && code != SQLITE_DONE) throw database_.last_failure();
  return code == SQLITE_ROW;
}

bool Rows::is_null(int column) const { return sqlite3_column_type(statement_, column) == SQLITE_NULL; }

std::int64_t Rows::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Rows::bytes(int column) const {
  const auto* start = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {start, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

void Rows::throw_unreadable() const { throw database_.damage("a record cannot be decoded"); }

void Rows::bind_integer(int place, std::int64_t value) { sqlite3_bind_int64(statement_, place, value); }

void Rows::bind(int place, std::nullopt_t /*null*/) { sqlite3_bind_null(statement_, place); }

void Rows::bind(int place, const std::string& text) {
  sqlite3_bind_text64(statement_, place, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
}

void Rows::bind(int place, Blob blob) {
  sqlite3_bind_blob64(statement_, place, blob.bytes.data(), blob.bytes.size(), SQLITE_STATIC);
}

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close(connection); }
void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(std::string path, Access access) : path_{std::move(path)} {
  const unsigned mode = access == Access::Read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;
  sqlite3* connection = nullptr;
  const int code =
      sqlite3_open_v2(path_.c_str(), &connection, static_cast<int>(mode | SQLITE_OPEN_NOMUTEX), nullptr);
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

sqlite3_stmt* Database::prepared(const char* sql) {
  auto& known = statements_[sql];
  if (!known) {
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr) !=
        SQLITE_OK) {
      throw last_failure();
    }
    known.reset(statement);
  }
  return known.get();
}

std::int64_t Database::integer(const char* sql) {
  Rows rows = query(sql);
  return rows.next() ? rows.get<std::int64_t>(0) : 0;
}

void Database::run_script(const std::string& sql) {
  if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    throw last_failure();
  }
}

int Database::changed_rows() const { return sqlite3_changes(connection_.get()); }

// It fails harmlessly where SQLite has rolled back by itself.
void Database::roll_back() { sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr); }

Failure Database::damage(std::string_view what) const {
  return Failure{{.fault = Fault::System,
                  .place = path_,
                  .problem = fmt::format("the store is damaged ({})", what),
                  .fix = "restore it from a backup, or move its folder away to start with no jobs"}};
}

Failure Database::last_failure() const {
  const int code = sqlite3_errcode(connection_.get());
  std::string words = sqlite3_errmsg(connection_.get());
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) return damage(words);

  const int cause =
      code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(connection_.get()) : 0;
  if (cause != 0) words += ": " + std::generic_category().message(cause);
  if (code == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT) {
    return Failure{{.fault = Fault::StoreFull,
                    .problem = fmt::format("the disk that holds {} is full ({})", path_, words),
                    .fix = "free some space there, and the controller goes on by itself"}};
  }
  return Failure{{.fault = Fault::System, .place = path_, .problem = std::move(words)}};
}

}  // namespace gangway::store::sqlite
