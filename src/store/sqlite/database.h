#pragma once

// A thin layer over SQLite's C interface. It throws Failure, which `guarded` turns back into a Result.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>

#include "base/result.h"
#include "base/time.h"
#include "wire/codec.h"

struct sqlite3;
struct sqlite3_stmt;

namespace gangway::store::sqlite {

struct Failure : std::exception {
  explicit Failure(Error cause) : error{std::move(cause)} {}
  [[nodiscard]] const char* what() const noexcept override { return error.problem.c_str(); }

  Error error;
};

template <class Work>
auto guarded(const Work& work) -> Result<decltype(work())> {
  try {
    if constexpr (std::is_void_v<decltype(work())>) {
      work();
      return {};
    } else {
      return work();
    }
  } catch (const Failure& failure) {
    return fail(failure.error);
  }
}

// Bound as a BLOB, where a plain string is bound as TEXT.
struct Blob {
  std::string_view bytes;
};

class Database;

// A statement that is being run. Strings bound to it must outlive it.
class Rows {
 public:
  template <class... Values>
  Rows(Database& database, sqlite3_stmt* statement, const Values&... values)
      : database_{database}, statement_{statement} {
    [[maybe_unused]] int place = 0;
    (bind(++place, values), ...);
  }
  ~Rows();
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;

  bool next();
  [[nodiscard]] bool is_null(int column) const;
  [[nodiscard]] std::string_view bytes(int column) const;
  template <class Value>
  [[nodiscard]] Value get(int column) const {
    if constexpr (std::is_same_v<Value, Instant>) {
      return Instant{Duration{integer(column)}};
    } else {
      return static_cast<Value>(integer(column));
    }
  }
  template <class Record>
  [[nodiscard]] Record decoded(int column) const {
    Result<Record> record = wire::decode<Record>(bytes(column));
    if (!record) throw_unreadable();
    return std::move(*record);
  }

 private:
  [[nodiscard]] std::int64_t integer(int column) const;
  [[noreturn]] void throw_unreadable() const;

  void bind_integer(int place, std::int64_t value);
  void bind(int place, std::nullopt_t /*null*/);
  void bind(int place, const std::string& text);
  void bind(int place, Blob blob);
  void bind(int place, Instant instant) { bind_integer(place, instant.time_since_epoch().count()); }
  template <class Number>
    requires std::is_integral_v<Number> || std::is_enum_v<Number>
  void bind(int place, Number value) {
    bind_integer(place, static_cast<std::int64_t>(value));
  }
  template <class Value>
  void bind(int place, const std::optional<Value>& value) {
    value ? bind(place, *value) : bind(place, std::nullopt);
  }

  Database& database_;
  sqlite3_stmt* statement_;
};

class Database {
 public:
  enum class Access : std::uint8_t { Read, Write };

  // The file must exist. Closing leaves it and its log as they are, until `tidy_on_close`.
  Database(std::string path, Access access);

  // `sql` must be a literal: statements are prepared once, and found again by its address.
  template <class... Values>
  Rows query(const char* sql, const Values&... values) {
    return {*this, prepared(sql), values...};
  }
  // Returns how many rows changed.
  template <class... Values>
  int run(const char* sql, const Values&... values) {
    query(sql, values...).next();
    return changed_rows();
  }
  std::int64_t integer(const char* sql);
  // Several statements, with no values.
  void run_script(const std::string& sql);

  template <class Work>
  void in_transaction(const Work& work) {
    try {
      run("BEGIN IMMEDIATE");
      work();
      run("COMMIT");
    } catch (const Failure&) {
      roll_back();
      throw;
    }
  }

  // Fills the log with zeros to the size at which it starts over. A sync that need not also record a longer
  // file takes less than half the time. Without the room it does what it can.
  void lay_out_log();

  // Closing then folds the log into the file, so that the file alone is the whole store.
  void tidy_on_close();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] Failure last_failure() const;
  [[nodiscard]] Failure damage(std::string_view what) const;

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  sqlite3_stmt* prepared(const char* sql);
  [[nodiscard]] int changed_rows() const;
  void roll_back();

  std::string path_;
  std::unique_ptr<sqlite3, Close> connection_;
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

}  // namespace gangway::store::sqlite
