#include "store/postgres/postgres_store.h"

#include "store/postgres/election.h"
#include "store/postgres/schema.h"
#include "store/sql/reader.h"
#include "store/sql/state.h"

namespace gangway::store::postgres {
namespace {

using sql::guarded;

// A restart of the server is then only a slow answer.
constexpr Duration kReadersPatience = std::chrono::seconds{20};

std::shared_ptr<Connection> open_for_writing(const std::string& url, std::int64_t epoch) {
  auto connection = fenced_connection(url, epoch);
  upgrade_schema(*connection);
  return connection;
}

class PostgresStore final : public Store {
 public:
  PostgresStore(std::string url, std::int64_t epoch, std::optional<Election> own_election = {})
      : own_election_{std::move(own_election)},
        url_{std::move(url)},
        connection_{open_for_writing(url_, epoch)},
        writer_{*connection_} {}

  Result<Snapshot> load(Instant ended_since) override {
    return guarded([&] { return sql::load_snapshot(connection_, ended_since); });
  }

  Result<> commit(const Batch& batch) override {
    return guarded([&] { writer_.write(batch); });
  }

  // The server's disk cannot be seen from here.
  Result<> check_room() override { return {}; }

  Result<std::unique_ptr<Reader>> open_reader() override {
    return guarded([&] {
      return sql::reader_on(
          std::make_shared<Connection>(url_, Connection::Habits{.patience = kReadersPatience}));
    });
  }

 private:
  std::optional<Election> own_election_;
  std::string url_;
  std::shared_ptr<Connection> connection_;
  sql::Writer writer_;
};

}  // namespace

Result<> create_store(const std::string& url) {
  return guarded([&] {
    Connection connection{url};
    create_schema(connection);
    format_of(connection);
  });
}

Result<std::unique_ptr<Store>> open_store(const std::string& url, std::int64_t epoch) {
  return guarded([&]() -> std::unique_ptr<Store> { return std::make_unique<PostgresStore>(url, epoch); });
}

Result<std::unique_ptr<Store>> open_store(const std::string& url) {
  return guarded([&]() -> std::unique_ptr<Store> {
    Election election = sql::or_throw(claim_unled(url));
    const std::int64_t epoch = election.epoch();
    return std::make_unique<PostgresStore>(url, epoch, std::move(election));
  });
}

}  // namespace gangway::store::postgres
