#include "store/upkeep.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <set>

#include "os/descriptor.h"
#include "os/files.h"
#include "store/postgres/election.h"
#include "store/postgres/postgres_store.h"
#include "store/postgres/schema.h"
#include "store/sql/pruning.h"
#include "store/sql/state.h"
#include "store/sql/tables.h"
#include "store/sqlite/schema.h"
#include "wire/record_schemas.h"

namespace gangway::store {
namespace {

using sql::Failure;
using sql::guarded;
using sql::or_throw;
using sqlite::Database;

constexpr std::uint64_t kIdsToSkip = 1'000'000;
constexpr std::array kCompanions{"-journal", "-wal", "-shm"};

void require(bool done, const std::string& what) {
  if (!done) throw Failure{os::system_failure(what).value()};
}

std::unique_ptr<Database> open_file(const std::string& path, Database::Access access) {
  require(::access(path.c_str(), R_OK) == 0, "cannot open " + path);
  auto database = std::make_unique<Database>(path, access);
  database->run_script("PRAGMA busy_timeout = 60000");
  sqlite::format_of(*database);
  return database;
}

struct Opened {
  std::unique_ptr<sql::Session> session;
  std::size_t format = 0;
};

// Beside a controller, which alone may upgrade it.
Opened open_as_guest(const Location& store, Database::Access access) {
  if (store.is_shared()) {
    auto connection = std::make_unique<postgres::Connection>(store.url);
    const std::size_t format = postgres::format_of(*connection);
    return {std::move(connection), format};
  }
  auto database = open_file(store.path, access);
  const std::size_t format = sqlite::format_of(*database);
  if (format < sqlite::migrations().size()) {
    throw Failure{{.place = store.path,
                   .problem = fmt::format("the store has the older format {}", format),
                   .fix = "start this version's controller first, which upgrades it"}};
  }
  return {std::move(database), format};
}

Contents count(sql::Session& session, std::size_t format) {
  constexpr const char* kUnfinished = R"(
      SELECT count(*) FROM jobs INDEXED BY jobs_by_user
        WHERE "user" IN (SELECT "user" FROM submitters) AND ended = ?1)";
  return {format, session.integer("SELECT count(*) FROM jobs"), session.integer(kUnfinished, {kNever}),
          sql::next_job(session)};
}

// A SQLite store in the present format, under a name of its own until it is whole. It is removed otherwise.
class Draft {
 public:
  explicit Draft(std::string destination)
      : destination_{std::move(destination)}, path_{fmt::format("{}.draft-{}", destination_, ::getpid())} {
    const os::Descriptor file{::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
    require(static_cast<bool>(file), "cannot write " + destination_);
  }
  ~Draft() {
    database_.reset();
    for (const char* suffix : kCompanions) ::unlink((path_ + suffix).c_str());
    ::unlink(path_.c_str());
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  // It reads every table and index, so damage shows here.
  Database& fill_from(const Location& source) {
    if (!source.is_shared()) open_file(source.path, Database::Access::Read)->run("VACUUM INTO ?1", {path_});
    database_ = std::make_unique<Database>(path_, Database::Access::Write);
    database_->tidy_on_close();
    source.is_shared() ? sqlite::create_schema(*database_) : sqlite::upgrade_schema(*database_);
    database_->run_script("PRAGMA journal_mode = DELETE; PRAGMA cache_size = -65536");
    if (source.is_shared()) {
      const Opened from = open_as_guest(source, Database::Access::Read);
      database_->in_transaction([&] { sql::copy_tables(*from.session, *database_); });
    }
    return *database_;
  }

  void publish() {
    database_.reset();
    const os::Descriptor file{::open(path_.c_str(), O_RDONLY | O_CLOEXEC)};
    const os::Descriptor directory{::open(os::parent_directory(path_).c_str(), O_RDONLY | O_CLOEXEC)};
    require(::fsync(file.get()) == 0 && std::rename(path_.c_str(), destination_.c_str()) == 0 &&
                ::fsync(directory.get()) == 0,
            "cannot write " + destination_);
  }

 private:
  std::string destination_;
  std::string path_;
  std::unique_ptr<Database> database_;
};

// Kubernetes says whether its own jobs have run, and an allocation ends without its client.
std::int64_t hold_unfinished(Database& database) {
  std::vector<Job> jobs;
  sql::each_job_since(database, kNever, [&](Job job) {
    if (job.kind != JobKind::Batch || job.holds.by_operator) return;
    job.holds.by_operator = true;
    jobs.push_back(std::move(job));
  });
  const std::int64_t held = std::ssize(jobs);
  sql::Writer{database}.write({.changes = {{.jobs = std::move(jobs)}}});
  return held;
}

void copy_into_database(sql::Session& from, const std::string& url) {
  or_throw(postgres::create_store(url));
  const auto require_empty = [](postgres::Connection& target) {
    if (target.integer("SELECT EXISTS (TABLE jobs) OR EXISTS (TABLE usage) OR EXISTS (TABLE additions) OR "
                       "EXISTS (TABLE enrolments)") == 0) {
      return;
    }
    throw Failure{{.fault = Fault::InUse,
                   .place = target.place(),
                   .problem = "the database already holds a cluster's state",
                   .fix = "name a new database, or first drop this one's schema gangway"}};
  };
  postgres::Connection onlooker{url};
  require_empty(onlooker);
  const postgres::Election election = or_throw(postgres::claim_unled(url));
  const auto target = postgres::fenced_connection(url, election.epoch());
  postgres::upgrade_schema(*target);
  target->in_transaction([&] {
    require_empty(*target);
    sql::copy_tables(from, *target);
  });
  // Queries can then answer from the index alone.
  onlooker.run_script("VACUUM (ANALYZE) jobs");
}

// It knows best, if it can still be read. Stopping one of its controllers only makes another lead, and that
// would go on giving orders to the same nodes.
JobId next_job_of_replaced(const Location& store) {
  const Result<JobId> next = guarded([&] {
    if (!store.is_shared()) return sql::next_job(*open_file(store.path, Database::Access::Read));
    or_throw(postgres::claim_unled(store.url));
    postgres::Connection connection{store.url};
    return sql::next_job(connection);
  });
  if (!next && next.error().fault == Fault::Busy) throw Failure{next.error()};
  return next.value_or(JobId{});
}

// Of the hosts and credentials that the backup has, if the store that it replaces can still be read.
void keep_revocations(Database& copy, const Location& replaced) {
  constexpr const char* kAll = "SELECT record FROM enrolments";
  std::vector<Enrolment> revoked =
      guarded([&] {
        return open_as_guest(replaced, Database::Access::Read).session->records<Enrolment>(kAll);
      }).value_or(std::vector<Enrolment>{});
  std::set<std::string> known;
  for (const Enrolment& row : copy.records<Enrolment>(kAll)) known.insert(row.id);
  std::erase_if(revoked, [&](const Enrolment& row) {
    return row.revoked == Instant{} || !(known.contains(row.id) || known.contains(row.credential));
  });
  sql::Writer{copy}.write({.changes = {{.enrolments = std::move(revoked)}}});
}

std::string set_aside(const std::string& path, Instant now) {
  const std::string kept = fmt::format("{}.before-restore-{}", path, now.time_since_epoch().count());
  const bool was_there = os::exists(path);
  for (const char* suffix : {"", "-wal", "-shm"}) {
    require(std::rename((path + suffix).c_str(), (kept + suffix).c_str()) == 0 || errno == ENOENT,
            "cannot move " + path + suffix);
  }
  return was_there ? kept : "";
}

}  // namespace

Result<Contents> contents_of(const Location& store) {
  return guarded([&] {
    const Opened opened = open_as_guest(store, Database::Access::Read);
    return count(*opened.session, opened.format);
  });
}

Result<Contents> back_up(const Location& store, const std::string& file,
                         const std::optional<std::string>& authority) {
  if (os::exists(file)) return fail(Fault::InUse, file + " exists", "name a new file");
  return guarded([&] {
    Draft draft{file};
    Database& copy = draft.fill_from(store);
    if (authority) sql::set_shared_file(copy, sql::kAuthority, *authority);
    const Contents contents = count(copy, sqlite::migrations().size());
    draft.publish();
    return contents;
  });
}

Result<std::optional<std::string>> authority_in(const std::string& file) {
  constexpr std::size_t kFirstFormatWithFiles = 3;
  return guarded([&]() -> std::optional<std::string> {
    const auto backup = open_file(file, Database::Access::Read);
    if (sqlite::format_of(*backup) < kFirstFormatWithFiles) return std::nullopt;
    return sql::shared_file(*backup, sql::kAuthority);
  });
}

Result<Restored> restore(const std::string& file, const Location& store, std::optional<JobId> next_job,
                         Instant now, const std::string& replaced_url) {
  return guarded([&] {
    Draft draft{store.path};
    Database& copy = draft.fill_from({.path = file});
    const JobId first_skipped = sql::next_job(copy);
    const JobId least = std::max(first_skipped, next_job_of_replaced({store.path, replaced_url}));
    if (next_job && *next_job < least) {
      throw Failure{{.problem = fmt::format("the id {} has been given out", number(*next_job)),
                     .fix = fmt::format("give {} or more", number(least))}};
    }
    Restored restored{.held = hold_unfinished(copy)};
    // Any of them may have been revoked since.
    copy.run_script("DELETE FROM tokens");
    keep_revocations(copy, {store.path, replaced_url});
    sql::set_restoration(
        copy,
        {now, first_skipped, next_job.value_or(std::max(least, JobId{number(first_skipped) + kIdsToSkip}))});
    restored.contents = count(copy, sqlite::migrations().size());
    if (store.is_shared()) {
      copy_into_database(copy, store.url);
      restored.set_aside = set_aside(store.path, now);
    } else {
      copy.run_script("PRAGMA journal_mode = WAL");
      restored.set_aside = set_aside(store.path, now);
      draft.publish();
    }
    return restored;
  });
}

Result<Contents> migrate(const std::string& file, const std::string& url) {
  return guarded([&] {
    const auto source = open_file(file, Database::Access::Write);
    sqlite::upgrade_schema(*source);
    copy_into_database(*source, url);
    source->tidy_on_close();
    return count(*source, sqlite::migrations().size());
  });
}

Result<Pruned> prune(const Location& store, Instant before, bool dry_run) {
  return guarded(
      [&] { return sql::prune(*open_as_guest(store, Database::Access::Write).session, before, dry_run); });
}

}  // namespace gangway::store
