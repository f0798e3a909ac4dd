#include "store/sql/reader.h"

#include "base/text.h"
#include "model/run_record.h"

namespace gangway::store::sql {
namespace {

// Queries name their indexes, so that one that could not use its index fails instead of scanning.
class SqlReader final : public Reader {
 public:
  explicit SqlReader(std::shared_ptr<Session> session) : session_{std::move(session)} {}

  Result<std::optional<Job>> job(JobId id) override {
    return guarded([&] {
      const auto rows = session_->query("SELECT record FROM jobs WHERE id = ?1", {id});
      return rows->next() ? std::optional{rows->decoded<Job>(0)} : std::nullopt;
    });
  }

  Result<std::vector<Job>> earlier_attempts(JobId id) override {
    return guarded([&] {
      return session_->records<Job>("SELECT record FROM earlier_attempts WHERE id = ?1 ORDER BY attempt",
                                    {id});
    });
  }

  Result<std::vector<Step>> steps(JobId id, std::uint32_t attempt) override {
    return guarded([&] {
      return session_->records<Step>(
          "SELECT record FROM steps WHERE job = ?1 AND attempt = ?2 AND step < ?3 ORDER BY step",
          {id, attempt, kPrologStep});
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
        ORDER BY task NULLS FIRST)";
    return guarded([&] {
      for (const auto rows = session_->query(kMembers, {array, first, last}); rows->next();) {
        visit({.id = rows->get<JobId>(0),
               .task = rows->is_null(1) ? std::nullopt : std::optional{rows->get<IndexSet::Index>(1)},
               .state = rows->get<State>(2),
               .started = rows->get<Instant>(3),
               .exit_code = rows->get<std::uint32_t>(4)});
      }
    });
  }

  Result<std::vector<JobId>> ids_in(const Window& window, JobId after, std::size_t limit) override {
    // `id + 0` keeps PostgreSQL from walking all jobs in the order of their ids.
    constexpr const char* kIds = R"(
        SELECT id FROM jobs INDEXED BY jobs_by_user
          WHERE "user" IN (SELECT "user" FROM submitters WHERE ?3 = 1 OR "user" = ?4 OR uid = ?5)
            AND ended >= ?1 AND submitted <= ?2 AND (?3 = 1 OR "user" = ?4 OR uid = ?5) AND id + 0 > ?6
          ORDER BY id + 0 LIMIT ?7)";
    const std::string user = window.user.value_or("");
    return guarded([&] {
      std::vector<JobId> ids;
      const auto rows = session_->query(kIds, {window.since, window.until, !window.user, user,
                                               parse_number<std::uint32_t>(user), after, limit});
      while (rows->next()) ids.push_back(rows->get<JobId>(0));
      return ids;
    });
  }

  Result<std::vector<Block>> blocks_in(const Window& window) override {
    constexpr const char* kBlocks = R"(
        SELECT DISTINCT id / ?6 FROM jobs INDEXED BY jobs_by_user
          WHERE "user" IN (SELECT "user" FROM submitters WHERE ?3 = 1 OR "user" = ?4 OR uid = ?5)
            AND ended >= ?1 AND submitted <= ?2
        UNION
        SELECT DISTINCT id / ?6 FROM pruned_runs INDEXED BY pruned_runs_by_end WHERE ended >= ?1 AND started <= ?2
        ORDER BY 1)";
    const std::string user = window.user.value_or("");
    return guarded([&] {
      std::vector<Block> blocks;
      const auto rows = session_->query(kBlocks, {window.since, window.until, !window.user, user,
                                                  parse_number<std::uint32_t>(user), Block::kSize});
      while (rows->next()) blocks.push_back({rows->integer(0)});
      return blocks;
    });
  }

  Result<> each_attempt(Block block, const Window& window, const std::function<void(const Job&)>& whole,
                        const std::function<void(const RunRecord&)>& pruned) override {
    // One statement, so that an attempt that is requeued or pruned meanwhile is seen once. The sums keep it
    // on the primary keys. An import may bring a pruned job back.
    constexpr const char* kAttempts = R"(
        SELECT 0, record FROM jobs WHERE id BETWEEN ?1 AND ?2 AND ended + 0 >= ?3 AND state <> ?4
          AND (?5 = 1 OR "user" = ?6 OR uid = ?7)
        UNION ALL SELECT 0, record FROM earlier_attempts WHERE id BETWEEN ?1 AND ?2
        UNION ALL SELECT 1, record FROM pruned_runs WHERE id BETWEEN ?1 AND ?2 AND ended + 0 >= ?3
          AND NOT EXISTS (SELECT 1 FROM jobs WHERE jobs.id = pruned_runs.id))";
    const std::int64_t first = block.number * Block::kSize;
    const std::string user = window.user.value_or("");
    return guarded([&] {
      const auto rows =
          session_->query(kAttempts, {first, first + Block::kSize - 1, window.since, State::Pending,
                                      !window.user, user, parse_number<std::uint32_t>(user)});
      while (rows->next())
        rows->integer(0) == 0 ? whole(rows->decoded<Job>(1)) : pruned(rows->decoded<RunRecord>(1));
    });
  }

  Result<std::vector<CallRecord>> calls_from(const CallRecord& last, bool backwards,
                                             std::size_t limit) override {
    constexpr const char* kLater = R"(
        SELECT uid, key, at, "user", action FROM calls INDEXED BY calls_by_time
          WHERE at >= ?1 AND (at, key, uid) > (?1, ?2, ?3) ORDER BY at, key, uid LIMIT ?4)";
    constexpr const char* kEarlier = R"(
        SELECT uid, key, at, "user", action FROM calls INDEXED BY calls_by_time
          WHERE at <= ?1 AND (at, key, uid) < (?1, ?2, ?3) ORDER BY at DESC, key DESC, uid DESC LIMIT ?4)";
    return guarded([&] {
      std::vector<CallRecord> calls;
      const auto rows =
          session_->query(backwards ? kEarlier : kLater, {last.at, Blob{last.key}, last.uid, limit});
      while (rows->next()) {
        calls.push_back({.uid = rows->get<std::uint32_t>(0),
                         .key = rows->get<std::string>(1),
                         .at = rows->get<Instant>(2),
                         .user = rows->get<std::string>(3),
                         .action = rows->get<std::string>(4)});
      }
      return calls;
    });
  }

  Result<std::string> text(const std::string& digest) override {
    if (digest.empty()) return std::string{};
    return guarded([&] {
      const auto rows = session_->query("SELECT body FROM texts WHERE digest = ?1", {digest});
      if (!rows->next()) throw session_->damage("a script or an environment is missing");
      return rows->get<std::string>(0);
    });
  }

  Result<std::optional<CallRecord>> call(std::uint32_t uid, const std::string& key) override {
    return guarded([&]() -> std::optional<CallRecord> {
      const auto rows = session_->query(
          R"(SELECT at, "user", action, answer FROM calls WHERE key = ?1 AND uid = ?2)", {Blob{key}, uid});
      if (!rows->next()) return std::nullopt;
      return CallRecord{.uid = uid,
                        .key = key,
                        .at = rows->get<Instant>(0),
                        .user = rows->get<std::string>(1),
                        .action = rows->get<std::string>(2),
                        .answer = rows->get<std::string>(3)};
    });
  }

 private:
  std::shared_ptr<Session> session_;
};

}  // namespace

std::unique_ptr<Reader> reader_on(std::shared_ptr<Session> session) {
  return std::make_unique<SqlReader>(std::move(session));
}

}  // namespace gangway::store::sql
