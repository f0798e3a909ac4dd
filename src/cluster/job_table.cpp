#include "cluster/job_table.h"

#include <functional>
#include <utility>

namespace gangway::cluster {
namespace {

// A flood of short jobs must not fill the memory with ended ones. The store has them all.
constexpr std::size_t kMostEndedRecords = 100'000;

void add_to(IndexSet& set, const IndexSet& more) {
  if (more.size() == 1) {
    set.insert(more.front());
  } else {
    set = set | more;
  }
}

void remove_from(IndexSet& set, const IndexSet& gone) {
  if (gone.size() == 1) {
    set.erase(gone.front());
  } else {
    set = set - gone;
  }
}

}  // namespace

JobId JobTable::issue_id() { return std::exchange(next_id_, JobId{number(next_id_) + 1}); }

const Record* JobTable::find(JobId id) const {
  if (const auto found = live_.find(id); found != live_.end()) return &found->second;
  const auto found = ended_.find(id);
  return found == ended_.end() ? nullptr : &found->second;
}

Record* JobTable::find(JobId id) { return const_cast<Record*>(std::as_const(*this).find(id)); }

const Array* JobTable::find_array(JobId id) const {
  const auto found = arrays_.find(id);
  return found == arrays_.end() ? nullptr : &found->second;
}

void JobTable::intern(Job& job) {
  job.user = users_(std::move(job.user));
  job.request = requests_(std::move(job.request));
  job.terms = terms_(std::move(job.terms));
  job.program = programs_(std::move(job.program));
  job.rules = rules_(std::move(job.rules));
}

Record& JobTable::insert(Job job) {
  const JobId id = job.id;
  Records& records = has_ended(job.state) ? ended_ : live_;
  if (has_ended(job.state)) ends_.emplace_back(job.outcome->end, id);
  Record& record = records.try_emplace(records.end(), id, Record{.job = std::move(job)})->second;
  index(record.job);
  return record;
}

void JobTable::mark_unsaved(Record& record) {
  if (!std::exchange(record.unsaved, true)) unsaved_.push_back(&record);
}

void JobTable::collect_unsaved(std::vector<Job>& jobs) {
  jobs.reserve(jobs.size() + unsaved_.size());
  for (Record* record : unsaved_) {
    record->unsaved = false;
    jobs.push_back(record->job);
  }
  unsaved_.clear();
}

JobTable::NameEntry JobTable::name_entry(const Job& job) {
  const std::hash<std::string> hash;
  return {hash(job.user->name), hash(job.name), job.state == State::Pending, submission_id(job), job.id};
}

std::set<JobTable::NameEntry>::const_iterator JobTable::head_of_name(const NameEntry& entry) const {
  const auto head = names_.lower_bound({entry.user_hash, entry.name_hash});
  const bool found =
      head != names_.end() && head->user_hash == entry.user_hash && head->name_hash == entry.name_hash;
  return found ? head : names_.end();
}

std::vector<JobId> JobTable::first_of_name(const Job& job) const {
  const auto head = head_of_name(name_entry(job));
  std::vector<JobId> ids;
  for (auto entry = head; entry != names_.end() && entry->waits && entry->submission == head->submission &&
                          entry->name_hash == head->name_hash;
       ++entry) {
    ids.push_back(entry->id);
  }
  return ids;
}

bool JobTable::is_first_of_name(const Job& job) const {
  return head_of_name(name_entry(job))->submission == submission_id(job);
}

void JobTable::index(const Job& job) {
  if (!has_ended(job.state)) names_.insert(name_entry(job));
  if (job.state == State::Pending) ++waiting_records_;
  if (!job.array.is_set()) return;
  const ArrayPart& part = *job.array;
  Array& whole = arrays_[part.array];
  if (part.is_task) {
    whole.tasks.emplace(part.indices.front(), job.id);
  } else {
    whole.ranges.insert(job.id);
  }
  if (job.state == State::Pending) whole.waiting += part.indices.size();
  if (holds_resources(job.state)) ++whole.running;
  if (job.state != State::Pending) {
    whole.last_start = std::max(whole.last_start, job.run.is_set() ? job.run->start : job.outcome->end);
  }
}

void JobTable::unindex(const Job& job) {
  if (!has_ended(job.state)) names_.erase(name_entry(job));
  if (job.state == State::Pending) --waiting_records_;
  if (!job.array.is_set()) return;
  const ArrayPart& part = *job.array;
  Array& whole = arrays_.at(part.array);
  if (part.is_task) {
    whole.tasks.erase(part.indices.front());
  } else {
    whole.ranges.erase(job.id);
  }
  if (job.state == State::Pending) whole.waiting -= part.indices.size();
  if (holds_resources(job.state)) --whole.running;
}

// Moves the map's node, so that references to the record stay good.
void JobTable::cross_over(const Record& record) {
  const Job& job = record.job;
  const bool ends = has_ended(job.state);
  if (ends) {
    ended_.insert(live_.extract(job.id));
    ends_.emplace_back(job.outcome->end, job.id);
  } else {
    live_.insert(ended_.extract(job.id));
  }
  if (!job.array.is_set()) return;
  Array& whole = arrays_.at(job.array->array);
  if (ends) {
    remove_from(whole.unfinished, job.array->indices);
    if (job.state != State::Completed) add_to(whole.failed, job.array->indices);
  } else {
    add_to(whole.unfinished, job.array->indices);
    remove_from(whole.failed, job.array->indices);
  }
}

void JobTable::forget_ended_by(Instant end) {
  while (!ends_.empty() && (ends_.front().first <= end || ended_.size() > kMostEndedRecords)) {
    const auto found = ended_.find(ends_.front().second);
    // Otherwise it was requeued after this entry was made.
    if (found != ended_.end() && found->second.job.outcome->end == ends_.front().first) {
      if (found->second.unsaved) return;
      const Job& job = found->second.job;
      unindex(job);
      if (job.array.is_set()) {
        const auto whole = arrays_.find(job.array->array);
        if (whole->second.tasks.empty() && whole->second.ranges.empty()) arrays_.erase(whole);
      }
      ended_.erase(found);
    }
    ends_.pop_front();
  }
}

}  // namespace gangway::cluster
