#include "store/sqlite/sqlite_store.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "os/files.h"
#include "store/ballast.h"
#include "store/outcomes.h"
#include "store/sqlite/database.h"
#include "store/sqlite/reader.h"
#include "store/sqlite/schema.h"

namespace gangway::store::sqlite {
namespace {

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

template <class Part>
void share_if_equal(Shared<Part>& part, const Shared<Part>& other) {
  if (part.is_set() && other.is_set() && *part == *other) part = other;
}

// Neighbours are mostly alike, and a million jobs with parts of their own would take gigabytes.
void share_parts(Job& job, const Job& neighbour) {
  share_if_equal(job.user, neighbour.user);
  share_if_equal(job.request, neighbour.request);
  share_if_equal(job.terms, neighbour.terms);
  share_if_equal(job.program, neighbour.program);
  share_if_equal(job.rules, neighbour.rules);
}

class SqliteStore final : public Store {
 public:
  explicit SqliteStore(const std::string& path)
      : ballast_{path + ".ballast"}, database_{path, Database::Access::Write} {
    // Even reading needs a little room, for the index of the log.
    if (ballast_.disk_is_full()) ballast_.release_some();
    database_.run_script(R"(
        PRAGMA synchronous = FULL;
        PRAGMA cache_size = -512;
        PRAGMA temp_store = MEMORY;
        PRAGMA journal_size_limit = 16777216)");
    upgrade_schema(database_);
    next_job_ = JobId{static_cast<std::uint64_t>(database_.integer(R"(
        SELECT max((SELECT value FROM counters WHERE name = 'next_job'),
                   (SELECT coalesce(max(id), 0) + 1 FROM jobs)))"))};
  }

  Result<Snapshot> load(Instant ended_since) override {
    Result<Snapshot> snapshot = guarded([&] {
      Snapshot loaded{.jobs = load_jobs(ended_since),
                      .nodes = load_all<Node>("SELECT record FROM nodes"),
                      .next_job = next_job_,
                      .usage = load_all<UsageRecord>("SELECT record FROM usage"),
                      .histories = load_all<RunHistory>("SELECT record FROM run_histories")};
      for (Additions& only : load_all<Additions>("SELECT record FROM additions"))
        loaded.additions = std::move(only);
      loaded.enrolments = load_all<Enrolment>("SELECT record FROM enrolments");
      loaded.steps = load_steps(loaded.jobs);
      return loaded;
    });
    if (!snapshot) return snapshot;
    const auto reader = open_reader();
    if (!reader) return fail(reader.error());
    auto fates = fates_of(**reader, fates_needed(snapshot->jobs));
    if (!fates) return fail(fates.error());
    snapshot->fates = std::move(*fates);
    database_.tidy_on_close();
    if (ballast_.disk_has_plenty()) database_.lay_out_log();
    return snapshot;
  }

  Result<> commit(const Batch& batch) override {
    for (bool first = true;; first = false) {
      Result<> committed = guarded([&] { write(batch); });
      if (committed || committed.error().fault != Fault::StoreFull) return committed;
      if (!first && !ballast_.release_some()) return committed;
      // A log that has been folded into the file is written again from its start, which takes no new room.
      std::ignore = guarded([&] { database_.run("PRAGMA wal_checkpoint(PASSIVE)"); });
    }
  }

  Result<> check_room() override { return ballast_.restore(); }

  Result<std::unique_ptr<Reader>> open_reader() override { return sqlite::open_reader(database_.path()); }

 private:
  std::vector<Job> load_jobs(Instant ended_since) {
    std::vector<Job> jobs;
    Rows rows = database_.query(R"(
        SELECT record FROM jobs WHERE id IN (SELECT id FROM jobs INDEXED BY jobs_by_end WHERE ended >= ?)
          ORDER BY id)",
                                ended_since);
    while (rows.next()) {
      Job job = rows.decoded<Job>(0);
      if (!jobs.empty()) share_parts(job, jobs.back());
      jobs.push_back(std::move(job));
    }
    return jobs;
  }

  std::vector<Step> load_steps(const std::vector<Job>& jobs) {
    std::vector<Step> steps;
    for (const Job& job : jobs) {
      if (!holds_resources(job.state)) continue;
      Rows rows = database_.query(
          "SELECT record FROM steps WHERE job = ? AND attempt = ? AND NOT has_ended ORDER BY step", job.id,
          job.attempt);
      while (rows.next()) steps.push_back(rows.decoded<Step>(0));
    }
    return steps;
  }

  template <class Record>
  std::vector<Record> load_all(const char* sql) {
    std::vector<Record> records;
    Rows rows = database_.query(sql);
    while (rows.next()) records.push_back(rows.decoded<Record>(0));
    return records;
  }

  void write(const Batch& batch) {
    JobId next_job = next_job_;
    database_.in_transaction([&] {
      JobId counted{};
      for (const Changes& changes : batch.changes) {
        write(changes);
        counted = std::max(counted, changes.next_job);
        for (const Job& job : changes.jobs) next_job = std::max(next_job, JobId{number(job.id) + 1});
      }
      if (counted > next_job) {
        next_job = counted;
        database_.run("UPDATE counters SET value = ? WHERE name = 'next_job'", next_job);
      }
      for (const Text& text : batch.texts) {
        database_.run("INSERT OR IGNORE INTO texts VALUES (?, ?)", text.digest, Blob{*text.body});
      }
      for (const CallRecord& call : batch.calls) {
        database_.run("INSERT OR IGNORE INTO calls VALUES (?, ?, ?, ?, ?, ?)", Blob{call.key}, call.uid,
                      call.at, call.user, call.action, Blob{call.answer});
      }
    });
    next_job_ = next_job;
  }

  void write(const Changes& changes) {
    for (const Job& job : changes.jobs) write(job);
    for (const Step& step : changes.steps) {
      const std::int64_t place = step.key.step == kBatchStep ? -1 : std::int64_t{number(step.key.step)};
      database_.run("INSERT OR REPLACE INTO steps VALUES (?, ?, ?, ?, ?)", step.key.job, step.key.attempt,
                    place, has_ended(step.state), encoded(step));
    }
    // Removals first: a node that was removed and has joined again is in both lists.
    for (const std::string& name : changes.removed_nodes)
      database_.run("DELETE FROM nodes WHERE name = ?", name);
    for (const Node& node : changes.nodes) {
      database_.run("INSERT OR REPLACE INTO nodes VALUES (?, ?)", node.spec.name, encoded(node));
    }
    for (const UsageRecord& usage : changes.usage) {
      database_.run("INSERT OR REPLACE INTO usage VALUES (?, ?, ?)", usage.account, usage.user,
                    encoded(usage));
    }
    for (const RunHistory& history : changes.histories) {
      database_.run("INSERT OR REPLACE INTO run_histories VALUES (?, ?)", history.user, encoded(history));
    }
    for (const Enrolment& host : changes.enrolments)
      database_.run("INSERT OR REPLACE INTO enrolments VALUES (?, ?)", host.id, encoded(host));
    if (changes.additions)
      database_.run("INSERT OR REPLACE INTO additions VALUES (1, ?)", encoded(*changes.additions));
  }

  void write(const Job& job) {
    constexpr const char* kSetAsideOlderAttempt = R"(
        INSERT OR REPLACE INTO earlier_attempts
          SELECT id, attempt, record FROM jobs WHERE id = ? AND attempt < ?)";
    constexpr const char* kWriteUnlessOlder = R"(
        INSERT INTO jobs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)
          ON CONFLICT (id) DO UPDATE
          SET attempt = ?2, task = ?4, started = ?8, ended = ?9, state = ?10, exit_code = ?11, record = ?12
          WHERE attempt <= ?2)";

    if (job.attempt > 0) database_.run(kSetAsideOlderAttempt, job.id, job.attempt);
    const Summary summary = summary_of(job);
    const std::optional<JobId> array = job.array.is_set() ? std::optional{job.array->array} : std::nullopt;
    const Blob record = encoded(job);
    const int written =
        database_.run(kWriteUnlessOlder, job.id, job.attempt, array, summary.task, job.user->name,
                      job.user->uid, job.submitted, summary.started,
                      has_ended(job.state) ? job.outcome->end : kNever, job.state, summary.exit_code, record);
    if (written == 0) {
      database_.run("INSERT OR REPLACE INTO earlier_attempts VALUES (?, ?, ?)", job.id, job.attempt, record);
    }
  }

  // Valid until the next one.
  template <class Record>
  Blob encoded(const Record& record) {
    buffer_.clear();
    wire::encode_to(buffer_, record);
    return {buffer_};
  }

  Ballast ballast_;
  Database database_;
  JobId next_job_{};
  std::string buffer_;
};

}  // namespace

Result<std::unique_ptr<Store>> open_store(const std::string& path) {
  if (!exists(path)) {
    if (auto created = create_file(path); !created) return fail(created.error());
  }
  return guarded([&]() -> std::unique_ptr<Store> { return std::make_unique<SqliteStore>(path); });
}

}  // namespace gangway::store::sqlite
