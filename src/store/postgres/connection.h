#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "store/sql/session.h"

struct pg_conn;
struct pg_result;

namespace gangway::store::postgres {

// Without its password and options. Fails if it is no PostgreSQL URL, and then does not repeat it.
Result<std::string> describe_url(const std::string& url);

// A thin layer over libpq. It connects when it is used, and any failure closes it. Those that may pass, such
// as a restart of the server, are Fault::Unreachable.
//
// A transaction's statements are sent without waiting for their results, so a commit is one round trip.
class Connection final : public sql::Session {
 public:
  using Hook = std::function<void(Connection&)>;
  struct Habits {
    // Run on each new connection, and at the start of each transaction that writes. They may be empty.
    Hook on_connect;
    Hook on_write;
    // How long after the server has gone a query outside any transaction still waits for it.
    Duration patience{};
  };

  explicit Connection(std::string url, Habits habits = {{}, {}, {}});

  void execute(const char* sql, sql::Values values) override;
  void run_or_else(const char* sql, const char* fallback, sql::Values values) override;
  // Several statements, with no values.
  void run_script(const std::string& sql);

 private:
  struct Free {
    void operator()(pg_conn* connection) const;
    void operator()(pg_result* result) const;
  };
  using Answer = std::unique_ptr<pg_result, Free>;
  class Stream;

  std::unique_ptr<sql::Rows> start_query(const char* sql, sql::Values values) override;
  void begin(sql::Transaction kind) override;
  void commit() override;
  void roll_back() override;

  void connect();
  void disconnect();
  const std::string& prepared(const char* sql, sql::Values values);
  void send(const std::string& statement, sql::Values values);
  // Waits for all that was sent.
  void settle();
  Answer checked(pg_result* result);
  [[noreturn]] void give_up(const pg_result* result);

  std::string url_;
  Habits habits_;
  std::unique_ptr<pg_conn, Free> connection_;
  std::unordered_map<const char*, std::string> statements_;
  // By the first of the two statements.
  std::unordered_map<const char*, std::string> joined_;
  std::size_t unsettled_ = 0;
  bool is_in_transaction_ = false;
  // On the monotonic clock.
  std::optional<Duration> away_since_;
};

}  // namespace gangway::store::postgres
