#include "store/sql/pruning.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <unordered_set>

#include "model/run_record.h"
#include "os/clock.h"
#include "store/sql/state.h"

namespace gangway::store::sql {
namespace {

constexpr std::size_t kRowsAtOnce = 500;
// A command may still send its call again, which without the record would be carried out twice.
constexpr Duration kLeastAgeOfCalls = std::chrono::hours{1};

// SQLite has one lock for writing and no queue for it, so it is left free for as long as it was held.
template <class Work>
void write_briefly(Session& session, const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  session.in_transaction(work);
  std::this_thread::sleep_for(std::chrono::steady_clock::now() - start);
}

std::unordered_set<JobId> still_needed(Session& session, Instant before) {
  std::unordered_set<JobId> needed;
  std::vector<Job> one(1);
  each_job_since(session, before, [&](Job job) {
    one.front() = std::move(job);
    for (const JobId id : fates_needed(one)) needed.insert(id);
  });
  return needed;
}

void keep_usage(Session& session, const std::vector<JobId>& ids) {
  constexpr const char* kAttempts = R"(
      SELECT record FROM jobs WHERE id BETWEEN ?1 AND ?2
      UNION ALL SELECT record FROM earlier_attempts WHERE id BETWEEN ?1 AND ?2)";
  for (auto first = ids.begin(); first != ids.end();) {
    auto last = first;
    while (last + 1 != ids.end() && number(last[1]) == number(*last) + 1) ++last;
    for (const Job& job : session.records<Job>(kAttempts, {*first, *last})) {
      if (!job.run.is_set()) continue;
      const RunRecord run = run_record_of(job, os::now());
      const std::string record = wire::encode(run);
      session.run("INSERT INTO pruned_runs VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO NOTHING",
                  {job.id, job.attempt, run.start, run.end(), Blob{record}});
    }
    first = last + 1;
  }
}

void delete_jobs(Session& session, const std::vector<JobId>& ids) {
  keep_usage(session, ids);
  // The highest id in `jobs` may be all that says which comes next.
  session.run("UPDATE counters SET value = ?1 WHERE name = 'next_job' AND value < ?1",
              {number(ids.back()) + 1});
  for (const JobId id : ids) {
    session.run("DELETE FROM steps WHERE job = ?1", {id});
    session.run("DELETE FROM earlier_attempts WHERE id = ?1", {id});
    session.run("DELETE FROM jobs WHERE id = ?1", {id});
  }
}

std::int64_t prune_jobs(Session& session, Instant before, bool dry_run) {
  constexpr const char* kOld = R"(
      SELECT id, coalesce(array_id, id) FROM jobs WHERE id > ?1 AND ended + 0 < ?2 ORDER BY id LIMIT ?3)";
  const std::unordered_set<JobId> needed = still_needed(session, before);
  std::int64_t count = 0;
  for (JobId last{}, reached{};; last = reached) {
    std::vector<JobId> ids;
    for (const auto rows = session.query(kOld, {last, before, kRowsAtOnce}); rows->next();) {
      reached = rows->get<JobId>(0);
      if (!needed.contains(reached) && !needed.contains(rows->get<JobId>(1))) ids.push_back(reached);
    }
    if (reached == last) return count;
    count += std::ssize(ids);
    if (!dry_run && !ids.empty()) write_briefly(session, [&] { delete_jobs(session, ids); });
  }
}

std::int64_t prune_calls(Session& session, Instant before, bool dry_run) {
  constexpr const char* kOld = "SELECT key FROM calls WHERE key > ?1 AND at < ?2 ORDER BY key LIMIT ?3";
  std::int64_t count = 0;
  for (std::string last, reached;; last = reached) {
    for (const auto rows = session.query(kOld, {Blob{last}, before, kRowsAtOnce}); rows->next(); ++count)
      reached = rows->bytes(0);
    if (reached == last) return count;
    if (dry_run) continue;
    write_briefly(session, [&] {
      session.run("DELETE FROM calls WHERE key > ?1 AND key <= ?2 AND at < ?3",
                  {Blob{last}, Blob{reached}, before});
    });
  }
}

// Records name their texts, so all must be read. A text that is submitted meanwhile is stamped by its commit.
std::int64_t prune_texts(Session& session) {
  std::int64_t round = 0;
  session.in_transaction(
      [&] {
        round = counter(session, "prunings") + 1;
        set_counter(session, "prunings", round);
      },
      Transaction::WriteAlone);

  std::unordered_set<std::string> unused;
  const auto spare = [&](const Program& program) {
    unused.erase(program.script_digest);
    unused.erase(program.environment_digest);
  };
  session.in_transaction(
      [&] {
        for (const auto rows = session.query("SELECT digest FROM texts WHERE used < ?1", {round});
             rows->next();)
          unused.insert(rows->get<std::string>(0));
        for (const char* attempts : {"SELECT record FROM jobs", "SELECT record FROM earlier_attempts"}) {
          for (const auto rows = session.query(attempts); rows->next();)
            spare(*rows->decoded<Job>(0).program);
        }
        for (const auto rows = session.query("SELECT record FROM steps WHERE step >= 0"); rows->next();)
          spare(rows->decoded<Step>(0).spec->program);
      },
      Transaction::Snapshot);

  for (auto next = unused.begin(); next != unused.end();) {
    write_briefly(session, [&] {
      for (std::size_t i = 0; i < kRowsAtOnce && next != unused.end(); ++i, ++next)
        session.run("DELETE FROM texts WHERE digest = ?1 AND used < ?2", {*next, round});
    });
  }
  return std::ssize(unused);
}

}  // namespace

Pruned prune(Session& session, Instant before, bool dry_run) {
  return {.jobs = prune_jobs(session, before, dry_run),
          .calls = prune_calls(session, std::min(before, os::now() - kLeastAgeOfCalls), dry_run),
          .texts = dry_run ? 0 : prune_texts(session)};
}

}  // namespace gangway::store::sql
