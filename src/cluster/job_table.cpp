#include "cluster/job_table.h"

#include <functional>
#include <utility>

#include "base/index_set_edits.h"

namespace gangway::cluster {
namespace {

// A flood of short jobs must not fill the memory with ended ones. The store has them all.
constexpr std::size_t kMostEndedRecords = 100'000;

}  // namespace

JobId JobTable::issue_id() { return std::exchange(next_id_, JobId{number(next_id_) + 1}); }

const Array* JobTable::find_array(JobId id) const {
  const auto found = arrays_.find(id);
  return found == arrays_.end() ? nullptr : &found->second;
}

void JobTable::intern(Job& job) {
  job.user = users_.share(job.user);
  job.request = requests_.share(job.request);
  if (job.terms.is_set()) job.terms = terms_.share(job.terms);
  job.program = programs_.share(job.program);
  job.rules = rules_.share(job.rules);
}

void JobTable::set_parts(Job& job, const User& user, const JobSpec& spec) {
  job.user = users_.copy(user);
  job.request = requests_.copy(spec.request);
  job.program = programs_.copy(spec.program);
  job.rules = rules_.copy(spec.rules);
}

Record& JobTable::insert(Job&& job) {
  const JobId id = job.id;
  if (has_ended(job.state)) {
    ends_.emplace_back(job.outcome->end, id);
    ++ended_records_;
  }
  Record& record = records_.insert(id, std::make_unique<Record>(std::move(job)));
  index(record.job);
  return record;
}

void JobTable::count_with(Headcount headcount) {
  headcount_ = std::move(headcount);
  if (!headcount_->is_needed()) return;
  for_each([&](const Record& record) { headcount_->count(record.job, 1); });
}

void JobTable::mark_unsaved(Record& record) {
  ++edits_;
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

std::set<JobTable::NameEntry>::const_iterator JobTable::head_of_name(const NameEntry& entry) {
  if (!names_) {
    names_.emplace();
    for_each([&](const Record& record) {
      if (!has_ended(record.job.state)) names_->insert(name_entry(record.job));
    });
  }
  const auto head = names_->lower_bound({entry.user_hash, entry.name_hash});
  const bool found =
      head != names_->end() && head->user_hash == entry.user_hash && head->name_hash == entry.name_hash;
  return found ? head : names_->end();
}

std::vector<JobId> JobTable::first_of_name(const Job& job) {
  const auto head = head_of_name(name_entry(job));
  std::vector<JobId> ids;
  for (auto entry = head; entry != names_->end() && entry->waits && entry->submission == head->submission &&
                          entry->name_hash == head->name_hash;
       ++entry) {
    ids.push_back(entry->id);
  }
  return ids;
}

bool JobTable::is_first_of_name(const Job& job) {
  return head_of_name(name_entry(job))->submission == submission_id(job);
}

void JobTable::index(const Job& job) {
  headcount_->count(job, 1);
  if (names_ && !has_ended(job.state)) names_->insert(name_entry(job));
  if (job.state == State::Pending) ++waiting_records_;
  if (holds_resources(job.state)) ++started_records_;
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
  headcount_->count(job, -1);
  if (names_ && !has_ended(job.state)) names_->erase(name_entry(job));
  if (job.state == State::Pending) --waiting_records_;
  if (holds_resources(job.state)) --started_records_;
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

void JobTable::cross_over(const Record& record) {
  const Job& job = record.job;
  const bool ends = has_ended(job.state);
  if (ends) {
    ++ended_records_;
    ends_.emplace_back(job.outcome->end, job.id);
  } else {
    --ended_records_;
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
  while (!ends_.empty() && (ends_.front().first <= end || ended_records_ > kMostEndedRecords)) {
    const Record* found = find(ends_.front().second);
    // Otherwise it was requeued after this entry was made.
    if (found != nullptr && has_ended(found->job.state) && found->job.outcome->end == ends_.front().first) {
      if (found->unsaved) return;
      const Job& job = found->job;
      unindex(job);
      if (job.array.is_set()) {
        const auto whole = arrays_.find(job.array->array);
        if (whole->second.tasks.empty() && whole->second.ranges.empty()) arrays_.erase(whole);
      }
      records_.erase(job.id);
      --ended_records_;
    }
    ends_.pop_front();
  }
}

}  // namespace gangway::cluster
