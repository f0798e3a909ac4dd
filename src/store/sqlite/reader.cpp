#include "store/sqlite/reader.h"

#include "store/sqlite/database.h"

namespace gangway::store::sqlite {
namespace {

template <class Record>
std::vector<Record> all_records(Rows rows) {
  std::vector<Record> records;
  while (rows.next()) records.push_back(rows.decoded<Record>(0));
  return records;
}

void visit_summaries(Rows rows, const std::function<void(const Summary&)>& visit) {
  while (rows.next()) {
    visit({.id = rows.get<JobId>(0),
           .task = rows.is_null(1) ? std::nullopt : std::optional{rows.get<IndexSet::Index>(1)},
           .state = rows.get<State>(2),
           .started = rows.get<Instant>(3),
           .exit_code = rows.get<std::uint32_t>(4)});
  }
}

// Queries name their indexes, so that one that could not use its index fails instead of scanning.
class SqliteReader final : public Reader {
 public:
  explicit SqliteReader(const std::string& path) : database_{path, Database::Access::Read} {
    database_.run_script("PRAGMA cache_size = -256; PRAGMA temp_store = MEMORY");
  }

  Result<std::optional<Job>> job(JobId id) override {
    return guarded([&] {
      Rows rows = database_.query("SELECT record FROM jobs WHERE id = ?", id);
      return rows.next() ? std::optional{rows.decoded<Job>(0)} : std::nullopt;
    });
  }

  Result<std::vector<Job>> earlier_attempts(JobId id) override {
    return guarded([&] {
      return all_records<Job>(
          database_.query("SELECT record FROM earlier_attempts WHERE id = ? ORDER BY attempt", id));
    });
  }

  Result<std::vector<Step>> steps(JobId id, std::uint32_t attempt) override {
    return guarded([&] {
      return all_records<Step>(
          database_.query("SELECT record FROM steps WHERE job = ? AND attempt = ? AND step < ? ORDER BY step",
                          id, attempt, std::int64_t{number(kPrologStep)}));
    });
  }

  Result<> each_member(JobId array, IndexSet::Index first, IndexSet::Index last,
                       const std::function<void(const Summary&)>& visit) override {
    // One statement, so that a task that leaves its range meanwhile is seen in one or the other.
    constexpr const char* kMembers = R"(
        SELECT id, task, state, started, exit_code FROM jobs INDEXED BY jobs_by_array
          WHERE array_id = ?1 AND task IS NULL
        UNION ALL
        SELECT id, task, state, started, exit_code FROM jobs INDEXED BY jobs_by_array
          WHERE array_id = ?1 AND task BETWEEN ?2 AND ?3
        ORDER BY task)";
    return guarded([&] { visit_summaries(database_.query(kMembers, array, first, last), visit); });
  }

  Result<std::vector<JobId>> ids_in(const Window& window, JobId after, std::size_t limit) override {
    constexpr const char* kIds = R"(
        SELECT id FROM jobs INDEXED BY jobs_by_end
          WHERE ended >= ?1 AND submitted <= ?2 AND (?3 IS NULL OR user = ?3 OR uid = ?3) AND id > ?4
          ORDER BY id LIMIT ?5)";
    return guarded([&] {
      std::vector<JobId> ids;
      Rows rows = database_.query(kIds, window.since, window.until, window.user, after, limit);
      while (rows.next()) ids.push_back(rows.get<JobId>(0));
      return ids;
    });
  }

  Result<std::string> text(const std::string& digest) override {
    if (digest.empty()) return std::string{};
    return guarded([&] {
      Rows rows = database_.query("SELECT body FROM texts WHERE digest = ?", digest);
      if (!rows.next()) throw database_.damage("a script or an environment is missing");
      return std::string{rows.bytes(0)};
    });
  }

  Result<std::optional<CallRecord>> call(std::uint32_t uid, const std::string& key) override {
    return guarded([&]() -> std::optional<CallRecord> {
      Rows rows = database_.query("SELECT at, user, action, answer FROM calls WHERE key = ? AND uid = ?",
                                  Blob{key}, uid);
      if (!rows.next()) return std::nullopt;
      return CallRecord{.uid = uid,
                        .key = key,
                        .at = rows.get<Instant>(0),
                        .user = std::string{rows.bytes(1)},
                        .action = std::string{rows.bytes(2)},
                        .answer = std::string{rows.bytes(3)}};
    });
  }

 private:
  Database database_;
};

}  // namespace

Result<std::unique_ptr<Reader>> open_reader(const std::string& path) {
  return guarded([&]() -> std::unique_ptr<Reader> { return std::make_unique<SqliteReader>(path); });
}

}  // namespace gangway::store::sqlite
