#pragma once

// Reading and writing the controller's state, alike in both stores.

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "store/sql/session.h"
#include "store/store.h"

namespace gangway::store::sql {

// Zero if it was never set.
std::int64_t counter(Session& session, std::string_view name);
void set_counter(Session& session, std::string_view name, Value value);
JobId next_job(Session& session);
void set_restoration(Session& session, const Restoration& restoration);

// What a cluster's controllers have in common besides its state.
inline constexpr std::string_view kAuthority = "authority";
inline constexpr std::string_view kConfiguration = "configuration";
std::optional<std::string> shared_file(Session& session, std::string_view name);
void set_shared_file(Session& session, std::string_view name, std::string_view content);

// The latest attempts that have not ended, or ended at `since` or later, by rising id.
void each_job_since(Session& session, Instant since, const std::function<void(Job)>& visit);
Snapshot load_snapshot(const std::shared_ptr<Session>& session, Instant ended_since);

// There is one for a store at a time.
class Writer {
 public:
  explicit Writer(Session& session) : session_{session}, next_job_{next_job(session)} {}

  // In one transaction.
  void write(const Batch& batch);

 private:
  using Submitter = std::pair<std::string, std::int64_t>;

  void write(const Changes& changes);
  void write(const Job& job);
  // Valid until the next one.
  template <class Record>
  Blob encoded(const Record& record);

  Session& session_;
  JobId next_job_;
  // Those that are known to have a row.
  std::set<Submitter> submitters_;
  std::string buffer_;
};

}  // namespace gangway::store::sql
