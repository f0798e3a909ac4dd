#include "faults/disk.h"

#include <utility>

#include "faults/network.h"
#include "store/sql/reader.h"
#include "store/sql/state.h"
#include "store/sqlite/schema.h"

namespace gangway::faults {
namespace {

using store::sqlite::Database;

// One for all seeds, since making its tables and statements costs more than a seed.
const std::shared_ptr<Database>& database() {
  static const auto kDatabase = [] {
    auto made = std::make_shared<Database>(":memory:", Database::Access::Write);
    store::sqlite::create_schema(*made);
    return made;
  }();
  return kDatabase;
}

std::string script_to_empty_tables() {
  std::string script;
  for (const auto rows = database()->query("SELECT name FROM sqlite_master WHERE type = 'table'");
       rows->next();) {
    const std::string_view table = rows->bytes(0);
    script += fmt::format("DELETE FROM {} {};", table, table == "counters" ? "WHERE name <> 'prunings'" : "");
  }
  return script;
}

// It fails as a reader of PostgreSQL does while the server is away.
class FlakyReader final : public store::Reader {
 public:
  Result<std::optional<Job>> job(JobId id) override { return ask(&Reader::job, id); }
  Result<std::vector<Job>> earlier_attempts(JobId id) override { return ask(&Reader::earlier_attempts, id); }
  Result<std::vector<Step>> steps(JobId id, std::uint32_t attempt) override {
    return ask(&Reader::steps, id, attempt);
  }
  Result<> each_member(JobId array, IndexSet::Index first, IndexSet::Index last,
                       const std::function<void(const store::Summary&)>& visit) override {
    return ask(&Reader::each_member, array, first, last, visit);
  }
  Result<std::vector<JobId>> ids_in(const store::Window& window, JobId after, std::size_t limit) override {
    return ask(&Reader::ids_in, window, after, limit);
  }
  Result<std::vector<store::Block>> blocks_in(const store::Window& window) override {
    return ask(&Reader::blocks_in, window);
  }
  Result<> each_attempt(store::Block block, const store::Window& window,
                        const std::function<void(const Job&)>& whole,
                        const std::function<void(const RunRecord&)>& pruned) override {
    return ask(&Reader::each_attempt, block, window, whole, pruned);
  }
  Result<std::vector<store::CallRecord>> calls_from(const store::CallRecord& last, bool backwards,
                                                    std::size_t limit) override {
    return ask(&Reader::calls_from, last, backwards, limit);
  }
  Result<std::string> text(const std::string& digest) override { return ask(&Reader::text, digest); }
  Result<std::optional<store::CallRecord>> call(std::uint32_t uid, const std::string& key) override {
    return ask(&Reader::call, uid, key);
  }

 private:
  template <class Query, class... Values>
  std::invoke_result_t<Query, Reader&, const Values&...> ask(Query query, const Values&... values) {
    if (!world().random.one_in(world().odds.failed_read)) return std::invoke(query, *real_, values...);
    world().trace("FAULT: a read of the store fails");
    return fail(Fault::Unreachable, "the store is out of reach");
  }

  std::unique_ptr<Reader> real_ = store::sql::reader_on(database());
};

}  // namespace

class Disk::Store final : public store::Store {
 public:
  explicit Store(Disk& disk) : disk_{disk}, writer_{*database()} {}

  Result<Snapshot> load(Instant ended_since) override {
    return store::sql::load_snapshot(database(), ended_since);
  }

  Result<> commit(const store::Batch& batch) override {
    World& world = faults::world();
    world.count(Case::Commit);
    if (dies_at_boundary(Case::DeathBeforeCommit)) return {};
    const bool fails = disk_.failing_until > world.now() || world.random.one_in(world.odds.failed_commit);
    const bool lands = !fails || world.random.one_in(4);
    if (lands) writer_.write(batch);
    if (lands && !std::exchange(has_landed_, true)) disk_.on_stored_(batch);
    if (dies_at_boundary(Case::DeathAfterCommit)) return {};
    if (!fails) {
      has_landed_ = false;
      return {};
    }
    world.trace("FAULT: a commit fails{}", lands ? ", but has landed" : "");
    world.count(lands ? Case::CommitFailedButLanded : Case::CommitFailed);
    return fail(disk_.failure, "the write failed");
  }

  Result<> check_room() override {
    return disk_.full_until > world().now() ? fail(Fault::StoreFull, "the disk is full") : Result<>{};
  }

  Result<std::unique_ptr<store::Reader>> open_reader() override { return std::make_unique<FlakyReader>(); }

 private:
  bool dies_at_boundary(Case boundary) {
    if (++disk_.boundaries != disk_.fatal_boundary && !world().random.one_in(world().odds.death_at_commit))
      return false;
    world().count(boundary);
    network().kill(world().running());
    return true;
  }

  Disk& disk_;
  store::sql::Writer writer_;
  // The batch that is being tried again.
  bool has_landed_ = false;
};

Disk::Disk(std::function<void(const store::Batch&)> on_stored) : on_stored_{std::move(on_stored)} {
  static const std::string kEmptyTables = script_to_empty_tables();
  database()->run_script(kEmptyTables);
}

std::unique_ptr<store::Store> Disk::open() { return std::make_unique<Store>(*this); }
void Disk::write(const store::Batch& batch) { store::sql::Writer{*database()}.write(batch); }
Snapshot Disk::load() { return store::sql::load_snapshot(database(), Instant{}); }

}  // namespace gangway::faults
