#include "store/sqlite/sqlite_store.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "os/files.h"
#include "store/ballast.h"
#include "store/sql/reader.h"
#include "store/sql/state.h"
#include "store/sqlite/database.h"
#include "store/sqlite/schema.h"

namespace gangway::store::sqlite {
namespace {

using sql::guarded;

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0 || errno != ENOENT; }

// Under another name until it is whole, so that an empty file always means damage and never a fresh start.
Result<> create_file(const std::string& path) {
  if (exists(path + "-wal")) {
    return fail(Error{.fault = Fault::System,
                      .place = path,
                      .problem = "the store is missing, but its log is there",
                      .fix = "put the store back, or move its folder away to start with no jobs"});
  }
  const std::string draft = path + ".draft";
  for (const char* suffix : {"-journal", "-wal", "-shm"}) ::unlink((draft + suffix).c_str());
  if (auto made = os::replace_file(draft, "", 0600); !made) return made;
  auto filled = guarded([&] {
    Database database{draft, Database::Access::Write};
    database.tidy_on_close();
    create_schema(database);
  });
  if (!filled) return filled;
  const os::Descriptor directory{::open(os::parent_directory(path).c_str(), O_RDONLY | O_CLOEXEC)};
  if (std::rename(draft.c_str(), path.c_str()) != 0 || ::fsync(directory.get()) != 0) {
    return os::system_failure("cannot make " + path);
  }
  return {};
}

std::shared_ptr<Database> open_for_writing(const std::string& path, Ballast& ballast) {
  auto database = std::make_shared<Database>(path, Database::Access::Write);
  // Even reading needs a little room, for the index of the log.
  if (ballast.disk_is_full()) ballast.release_some();
  database->run_script(R"(
      PRAGMA synchronous = FULL;
      PRAGMA cache_size = -512;
      PRAGMA temp_store = MEMORY;
      PRAGMA journal_size_limit = 16777216)");
  upgrade_schema(*database);
  return database;
}

class SqliteStore final : public Store {
 public:
  explicit SqliteStore(const std::string& path)
      : ballast_{path + ".ballast"}, database_{open_for_writing(path, ballast_)}, writer_{*database_} {}

  Result<Snapshot> load(Instant ended_since) override {
    return guarded([&] {
      Snapshot snapshot = sql::load_snapshot(database_, ended_since);
      database_->tidy_on_close();
      if (ballast_.disk_has_plenty()) database_->lay_out_log();
      return snapshot;
    });
  }

  Result<> commit(const Batch& batch) override {
    for (bool first = true;; first = false) {
      Result<> committed = guarded([&] { writer_.write(batch); });
      if (committed || committed.error().fault != Fault::StoreFull) return committed;
      if (!first && !ballast_.release_some()) return committed;
      // A log that has been folded into the file is written again from its start, which takes no new room.
      std::ignore = guarded([&] { database_->run("PRAGMA wal_checkpoint(PASSIVE)"); });
    }
  }

  Result<> check_room() override { return ballast_.restore(); }

  Result<std::unique_ptr<Reader>> open_reader() override {
    return guarded([&] {
      auto database = std::make_shared<Database>(database_->place(), Database::Access::Read);
      database->run_script("PRAGMA cache_size = -256; PRAGMA temp_store = MEMORY");
      return sql::reader_on(std::move(database));
    });
  }

 private:
  Ballast ballast_;
  std::shared_ptr<Database> database_;
  sql::Writer writer_;
};

}  // namespace

Result<std::unique_ptr<Store>> open_store(const std::string& path) {
  if (!exists(path)) {
    if (auto created = create_file(path); !created) return fail(created.error());
  }
  return guarded([&]() -> std::unique_ptr<Store> { return std::make_unique<SqliteStore>(path); });
}

}  // namespace gangway::store::sqlite
