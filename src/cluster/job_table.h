#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "cluster/headcount.h"
#include "cluster/interned.h"
#include "cluster/record_pages.h"
#include "model/job.h"
#include "sched/job_classes.h"

namespace gangway::cluster {

// Where a waiting job is, with regard to the scheduler's line.
enum class Queueing : std::uint8_t { Outside, InLine, Throttled };

using Timers = std::set<std::pair<Instant, JobId>>;

struct Record {
  Job job;
  // When it must be looked at again.
  std::optional<Timers::const_iterator> timer;
  // While it is in the line.
  sched::Ticket ticket;
  Queueing queueing = Queueing::Outside;
  bool unsaved = false;
  bool unsettled = false;
  bool watching = false;
};

// An array as a whole, tasks that are no longer in memory included.
struct Array {
  IndexSet indices;
  IndexSet unfinished;
  // Ended other than by completing.
  IndexSet failed;
  Instant last_start;
  // By the latest update since the state was loaded.
  std::optional<std::uint32_t> throttle_set;
  // Counts of tasks.
  std::uint64_t waiting = 0;
  std::uint32_t running = 0;

  // The records in memory.
  std::set<JobId> ranges;
  std::map<IndexSet::Index, JobId> tasks;
  // How many of them are in the line, and those that only the throttle keeps out of it.
  std::uint32_t in_line = 0;
  std::set<std::pair<IndexSet::Index, JobId>> throttled;
};

// The jobs that have not ended and those that ended lately, with the indexes over them.
class JobTable {
 public:
  explicit JobTable(JobId next_id) : next_id_{next_id} {}

  [[nodiscard]] JobId next_id() const { return next_id_; }
  JobId issue_id();

  // By rising id.
  template <class Visit>
  void for_each(const Visit& visit) const {
    records_.for_each([&](const Record& record) { visit(record); });
  }
  [[nodiscard]] std::size_t started_records() const { return started_records_; }
  [[nodiscard]] std::size_t waiting_records() const { return waiting_records_; }
  // Null once forgotten.
  [[nodiscard]] const Record* find(JobId id) const { return records_.find(id); }
  Record* find(JobId id) { return records_.find(id); }
  [[nodiscard]] const Array* find_array(JobId id) const;
  Array& array(JobId id) { return arrays_[id]; }

  // Makes its large parts share those of like jobs.
  void intern(Job& job);
  void set_parts(Job& job, const User& user, const JobSpec& spec);
  void set_terms(Job& job, const Terms& terms) { job.terms = terms_.copy(terms); }
  // From now on, beginning with the jobs that there are.
  void count_with(Headcount headcount);
  Headcount& headcount() { return *headcount_; }
  // Rises with each change to a job.
  [[nodiscard]] std::uint64_t edits() const { return edits_; }
  // As the store has it: not marked as changed.
  Record& insert(Job&& job);
  // The only way to change a job, other than its dependencies' status and its eligible time.
  template <class Change>
  void edit(Record& record, const Change& change) {
    const bool had_ended = has_ended(record.job.state);
    unindex(record.job);
    change(record.job);
    index(record.job);
    if (had_ended != has_ended(record.job.state)) cross_over(record);
    mark_unsaved(record);
  }
  void mark_unsaved(Record& record);
  void collect_unsaved(std::vector<Job>& jobs);
  [[nodiscard]] bool has_unsaved() const { return !unsaved_.empty(); }

  // Of the user's jobs with this name that have not ended: the waiting records of the submission whose turn
  // it is, which are none while another runs.
  [[nodiscard]] std::vector<JobId> first_of_name(const Job& job);
  [[nodiscard]] bool is_first_of_name(const Job& job);

  // Drops saved jobs that ended by then, and the oldest of them if there are too many.
  void forget_ended_by(Instant end);
  [[nodiscard]] Instant oldest_end() const { return ends_.empty() ? kNever : ends_.front().first; }

 private:
  struct NameEntry {
    // Apart, so that no name that one user picks can collide with another user's.
    std::size_t user_hash = 0;
    std::size_t name_hash = 0;
    bool waits = false;
    JobId submission{};
    JobId id{};

    auto operator<=>(const NameEntry&) const = default;
  };
  static NameEntry name_entry(const Job& job);
  [[nodiscard]] std::set<NameEntry>::const_iterator head_of_name(const NameEntry& entry);

  void index(const Job& job);
  void unindex(const Job& job);
  void cross_over(const Record& record);

  JobId next_id_;
  RecordPages<Record> records_;
  std::size_t ended_records_ = 0;
  std::size_t started_records_ = 0;
  std::deque<std::pair<Instant, JobId>> ends_;
  std::vector<Record*> unsaved_;
  std::size_t waiting_records_ = 0;
  std::uint64_t edits_ = 0;
  std::optional<Headcount> headcount_;
  std::map<JobId, Array> arrays_;
  // Kept only from when the first singleton asks.
  std::optional<std::set<NameEntry>> names_;

  Interned<User> users_;
  Interned<Request> requests_;
  Interned<Terms> terms_;
  Interned<Program> programs_;
  Interned<Rules> rules_;
};

}  // namespace gangway::cluster
