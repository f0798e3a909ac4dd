#include "store/postgres/election.h"

#include <fmt/core.h>

#include <thread>

#include "store/postgres/connection.h"
#include "store/postgres/schema.h"
#include "store/sql/state.h"

// Advisory locks end with their connection. (1199006073, 1) is held by the one connection that may write, and
// (1199006074, EPOCH) by the leader of that epoch. 1199006073 is "Gway".

namespace gangway::store::postgres {
namespace {

using sql::guarded;

constexpr const char* kShowPresence = "SELECT pg_advisory_lock_shared(1199006074, ?1::int)";
// A controller that has just exited keeps its lock until its server process has noticed.
constexpr int kLooksForVacancy = 60;
constexpr Duration kBetweenLooks{50};

}  // namespace

struct Election::Inner {
  explicit Inner(const std::string& url)
      : connection{url, {.on_connect = [this](Connection& /*own*/) { prepare(); }}} {}

  void prepare() {
    // A beat must not wait for a busy disk.
    connection.run_script("SET synchronous_commit = off");
    if (epoch != 0) connection.run(kShowPresence, {epoch});
  }

  template <class Work>
  void durably(const Work& work) {
    connection.in_transaction([&] {
      connection.run("SET LOCAL synchronous_commit = on");
      work();
    });
  }

  Connection connection;
  std::int64_t epoch = 0;
};

Election::Election(std::unique_ptr<Inner> inner) : inner_{std::move(inner)} {}
Election::Election(Election&&) noexcept = default;
Election& Election::operator=(Election&&) noexcept = default;
Election::~Election() = default;

Result<Election> Election::open(const std::string& url) {
  return guarded([&] {
    auto inner = std::make_unique<Inner>(url);
    format_of(inner->connection);
    return Election{std::move(inner)};
  });
}

std::int64_t Election::epoch() const { return inner_->epoch; }

Result<Term> Election::look() {
  constexpr const char* kTerm = R"(
      SELECT epoch, beat, place, address,
             EXISTS (SELECT FROM pg_locks
                       WHERE locktype = 'advisory' AND classid = 1199006074 AND objid::bigint = epoch
                         AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))
        FROM leader)";
  return guarded([&] {
    const auto row = inner_->connection.query(kTerm);
    if (!row->next()) throw inner_->connection.damage("its leader is not recorded");
    return Term{.epoch = row->integer(0),
                .beat = row->integer(1),
                .leader = {row->get<std::string>(2), row->get<std::string>(3)},
                .is_connected = row->get<bool>(4)};
  });
}

Result<> Election::announce(const Candidate& self) {
  return guarded([&] {
    inner_->connection.run(
        "INSERT INTO controllers VALUES (?1, ?2, now()) ON CONFLICT (place, address) DO UPDATE SET seen = "
        "now()",
        {self.place, self.address});
  });
}

Result<std::vector<Sighting>> Election::controllers() {
  return guarded([&] {
    std::vector<Sighting> all;
    const auto rows = inner_->connection.query(R"(
        SELECT place, address, (1000 * extract(epoch FROM now() - seen))::bigint FROM controllers
          WHERE seen > now() - interval '30 days' ORDER BY seen DESC)");
    while (rows->next())
      all.push_back({{rows->get<std::string>(0), rows->get<std::string>(1)}, Duration{rows->integer(2)}});
    return all;
  });
}

Result<bool> Election::claim(const Term& term, const Candidate& self) {
  return guarded([&] {
    Connection& connection = inner_->connection;
    // A newer Gangway may have led while this one stood by.
    format_of(connection);
    connection.run(kShowPresence, {term.epoch + 1});
    // One statement, so that a claimant that freezes holds no lock.
    const bool has_won = connection.integer(R"(
        UPDATE leader SET epoch = epoch + 1, place = ?3, address = ?4 WHERE epoch = ?1 AND beat = ?2
          RETURNING epoch, set_config('synchronous_commit', 'on', true))",
                                            {term.epoch, term.beat, self.place, self.address}) != 0;
    if (!has_won) {
      connection.run("SELECT pg_advisory_unlock_all()");
      return false;
    }
    connection.run("DELETE FROM controllers WHERE seen < now() - interval '30 days'");
    inner_->epoch = term.epoch + 1;
    return true;
  });
}

Result<bool> Election::beat() {
  return guarded([&] {
    return inner_->connection.integer("UPDATE leader SET beat = beat + 1 WHERE epoch = ?1 RETURNING epoch",
                                      {inner_->epoch}) != 0;
  });
}

Result<std::optional<std::string>> Election::shared_file(std::string_view name) {
  return guarded([&] { return sql::shared_file(inner_->connection, name); });
}

Result<> Election::share_file(std::string_view name, std::string_view content) {
  return guarded([&] { sql::set_shared_file(inner_->connection, name, content); });
}

Result<std::string> Election::offer_file(std::string_view name, std::string_view content) {
  return guarded([&] {
    inner_->durably([&] {
      inner_->connection.run("INSERT INTO shared_files VALUES (?1, ?2) ON CONFLICT DO NOTHING",
                             {name, content});
    });
    return sql::shared_file(inner_->connection, name).value_or("");
  });
}

Result<Election> claim_unled(const std::string& url) {
  return guarded([&] {
    Election election = sql::or_throw(Election::open(url));
    Term term;
    for (int looks = 0; looks < kLooksForVacancy; ++looks, std::this_thread::sleep_for(kBetweenLooks)) {
      term = sql::or_throw(election.look());
      if (!term.is_connected && sql::or_throw(election.claim(term, {.place = "a command"}))) return election;
    }
    throw sql::Failure{{.fault = Fault::Busy,
                        .place = sql::or_throw(describe_url(url)),
                        .problem = fmt::format("{} leads this store", term.leader.place),
                        .fix = "stop all its controllers first"}};
  });
}

std::shared_ptr<Connection> fenced_connection(const std::string& url, std::int64_t epoch) {
  const auto check_epoch = [epoch](Connection& connection) {
    connection.run("SELECT require_epoch(?1)", {epoch});
  };
  const auto become_writer = [check_epoch](Connection& connection) {
    check_epoch(connection);
    connection.run_script(R"(
        SELECT pg_terminate_backend(pid) FROM pg_locks
          WHERE locktype = 'advisory' AND classid = 1199006073 AND objid = 1
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database());
        SET LOCAL lock_timeout = '5s';
        SELECT pg_advisory_lock(1199006073, 1))");
  };
  return std::make_shared<Connection>(
      url, Connection::Habits{.on_connect = become_writer, .on_write = check_epoch});
}

}  // namespace gangway::store::postgres
