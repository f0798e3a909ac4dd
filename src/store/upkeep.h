#pragma once

// What `gangway store` does to a store as a whole. A backup is a SQLite store, whichever kind it was made
// from.

#include <cstdint>
#include <optional>
#include <string>

#include "store/location.h"

namespace gangway::store {

struct Contents {
  std::size_t format = 0;
  // Rows: a range of an array's tasks is one.
  std::int64_t jobs = 0;
  std::int64_t unfinished = 0;
  JobId next_job{};
};
Result<Contents> contents_of(const Location& store);

// Of one commit, while the controller goes on. `file` appears only when it is whole, and must not exist.
// `authority` is the cluster's key, if it has one.
Result<Contents> back_up(const Location& store, const std::string& file,
                         const std::optional<std::string>& authority);

struct Restored {
  Contents contents;
  std::int64_t held = 0;
  // Where the SQLite store that was there has gone. Empty if there was none.
  std::string set_aside;
};
// Holds the unfinished jobs, since they may have run after the backup was made, and skips the ids that may
// have been given out: up to `next_job`, or a million. A database must hold no jobs.
// `replaced_url` is of the database that the cluster has used until now, if any.
Result<Restored> restore(const std::string& file, const Location& store, std::optional<JobId> next_job,
                         Instant now, const std::string& replaced_url = {});
// The cluster's key, as `back_up` was given it.
Result<std::optional<std::string>> authority_in(const std::string& file);

// Copies a SQLite store that no controller uses, as it is, into a database that holds no jobs.
Result<Contents> migrate(const std::string& file, const std::string& url);

struct Pruned {
  std::int64_t jobs = 0;
  std::int64_t calls = 0;
  std::int64_t texts = 0;
};
// Deletes the jobs that ended before `before`, the audit log up to then, and the texts that no job has any
// more, while the controller goes on. Arrays go whole, and jobs that a waiting one depends on stay.
// A dry run counts jobs and calls.
Result<Pruned> prune(const Location& store, Instant before, bool dry_run);

}  // namespace gangway::store
