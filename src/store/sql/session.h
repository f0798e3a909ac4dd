#pragma once

// What both stores' SQL runs on. It throws Failure, which `guarded` turns back into a Result.
//
// Statements are written as SQLite takes them, with values ?1, ?2 and so on, in the part of SQL that
// PostgreSQL shares. Each must be a literal, or live as long: it is prepared once, and found again by its
// address.

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "wire/codec.h"

namespace gangway::store::sql {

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

// The reverse of `guarded`.
template <class T>
T or_throw(Result<T> result) {
  if (!result) throw Failure{std::move(result.error())};
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

// SQLite keeps it as a BLOB, and a plain string as TEXT.
struct Blob {
  std::string_view bytes;
};

// It does not own its bytes.
struct Value {
  enum class Kind : std::uint8_t { Null, Integer, Text, Blob };

  // NOLINTBEGIN(*-explicit-*)
  Value() = default;
  Value(std::string_view text) : kind{Kind::Text}, bytes{text} {}
  Value(const std::string& text) : kind{Kind::Text}, bytes{text} {}
  Value(Blob blob) : kind{Kind::Blob}, bytes{blob.bytes} {}
  Value(Instant instant) : kind{Kind::Integer}, integer{instant.time_since_epoch().count()} {}
  template <class Number>
    requires std::is_integral_v<Number> || std::is_enum_v<Number>
  Value(Number number) : kind{Kind::Integer}, integer{static_cast<std::int64_t>(number)} {}
  template <class Inner>
  Value(const std::optional<Inner>& value) : Value{value ? Value{*value} : Value{}} {}
  // NOLINTEND(*-explicit-*)

  Kind kind = Kind::Null;
  std::int64_t integer = 0;
  std::string_view bytes;
};
using Values = std::span<const Value>;

class Session;

// A query that is being run. Until it is destroyed its values must live, and its session can run nothing
// else.
class Rows {
 public:
  explicit Rows(const Session& session) : session_{session} {}
  virtual ~Rows() = default;
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;

  virtual bool next() = 0;
  [[nodiscard]] virtual bool is_null(int column) const = 0;
  [[nodiscard]] virtual std::int64_t integer(int column) const = 0;
  [[nodiscard]] virtual std::string_view bytes(int column) const = 0;

  template <class Field>
  [[nodiscard]] Field get(int column) const {
    if constexpr (std::is_same_v<Field, Instant>) {
      return Instant{Duration{integer(column)}};
    } else if constexpr (std::is_same_v<Field, std::string>) {
      return std::string{bytes(column)};
    } else {
      return static_cast<Field>(integer(column));
    }
  }
  template <class Record>
  [[nodiscard]] Record decoded(int column) const {
    Result<Record> record = wire::decode<Record>(bytes(column));
    if (!record) throw_unreadable();
    return std::move(*record);
  }

 private:
  [[noreturn]] void throw_unreadable() const;

  const Session& session_;
};

enum class Transaction : std::uint8_t {
  Write,
  // It begins when all other writes have ended, and none begins during it.
  WriteAlone,
  // All its queries see the same commit.
  Snapshot,
};

// A connection. It belongs to one thread at a time.
class Session {
 public:
  explicit Session(std::string place) : place_{std::move(place)} {}
  virtual ~Session() = default;

  std::unique_ptr<Rows> query(const char* sql, std::initializer_list<Value> values = {}) {
    return start_query(sql, {values.begin(), values.size()});
  }
  // The first column of the first row, or zero.
  std::int64_t integer(const char* sql, std::initializer_list<Value> values = {});
  // The first column of each row.
  template <class Record>
  std::vector<Record> records(const char* sql, std::initializer_list<Value> values = {}) {
    std::vector<Record> all;
    for (const auto rows = query(sql, values); rows->next();) all.push_back(rows->decoded<Record>(0));
    return all;
  }

  // Within a transaction its failure may show only at a later call.
  void run(const char* sql, std::initializer_list<Value> values = {}) {
    execute(sql, {values.begin(), values.size()});
  }
  virtual void execute(const char* sql, Values values) = 0;
  // `fallback` is run only if `sql` changes no row. It is an INSERT of a SELECT that ends in a WHERE clause,
  // then ON CONFLICT; both take the same values.
  virtual void run_or_else(const char* sql, const char* fallback, Values values) = 0;

  template <class Work>
  void in_transaction(const Work& work, Transaction kind = Transaction::Write) {
    try {
      begin(kind);
      work();
      commit();
    } catch (const Failure&) {
      roll_back();
      throw;
    }
  }

  // A path, or a URL without its password.
  [[nodiscard]] const std::string& place() const { return place_; }
  [[nodiscard]] Failure damage(std::string_view what) const;
  [[nodiscard]] Failure too_new(std::size_t format, std::size_t known) const;

 protected:
  virtual std::unique_ptr<Rows> start_query(const char* sql, Values values) = 0;
  virtual void begin(Transaction kind) = 0;
  virtual void commit() = 0;
  virtual void roll_back() = 0;

 private:
  std::string place_;
};

}  // namespace gangway::store::sql
