#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>

#include "store/sql/session.h"

struct sqlite3;
struct sqlite3_stmt;

namespace gangway::store::sqlite {

// A thin layer over SQLite's C interface.
class Database final : public sql::Session {
 public:
  enum class Access : std::uint8_t { Read, Write };

  // The file must exist. Closing leaves it and its log as they are, until `tidy_on_close`.
  Database(std::string path, Access access);

  void execute(const char* sql, sql::Values values) override;
  void run_or_else(const char* sql, const char* fallback, sql::Values values) override;
  // Several statements, with no values.
  void run_script(const std::string& sql);

  // Fills the log with zeros to the size at which it starts over. A sync that need not also record a longer
  // file takes less than half the time. Without the room it does what it can.
  void lay_out_log();

  // Closing then folds the log into the file, so that the file alone is the whole store.
  void tidy_on_close();

  [[nodiscard]] sql::Failure last_failure() const;

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  std::unique_ptr<sql::Rows> start_query(const char* sql, sql::Values values) override;
  void begin(sql::Transaction kind) override;
  void commit() override;
  void roll_back() override;
  sqlite3_stmt* bound(const char* sql, sql::Values values);

  std::unique_ptr<sqlite3, Close> connection_;
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

}  // namespace gangway::store::sqlite
