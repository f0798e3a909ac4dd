#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "model/job.h"
#include "sched/key.h"

namespace gangway::sched {

struct JobClass;
struct Ledger;
struct Payer;
struct Shape;

// A class's place in the line of one of its partitions.
struct Seat {
  // The job whose turn it is; null if all have been dealt with in this pass.
  [[nodiscard]] const Job* head() const;

  JobClass* owner = nullptr;
  Shape* shape = nullptr;
  Payer* payer = nullptr;
  // Among its shape's entries, unless it is parked.
  std::uint32_t place = 0;
  // How many of its jobs the present pass has reserved nodes for.
  std::uint32_t passed_over = 0;
  Ledger* parked_at = nullptr;
  std::multimap<Key, Seat*>::iterator parking;
  // The ledger that keeps room for its first job.
  Ledger* overdue_at = nullptr;
  // Whether reservations ever leave it a long enough gap, as of that version of the nodes and the calendar.
  std::uint64_t gap_checked_at = 0;
  bool has_gap = false;
};

// Waiting jobs of one user with the same request and terms. One refusal answers for them all.
struct JobClass {
  struct Turn {
    Instant since;
    JobId submission{};
    IndexSet::Index index = 0;
    const Job* job = nullptr;

    bool operator<(const Turn& other) const {
      return std::tie(since, submission, index) < std::tie(other.since, other.submission, other.index);
    }
  };

  [[nodiscard]] const Job& first() const { return *jobs.begin()->job; }

  std::set<Turn> jobs;
  // Its jobs still wait for the nodes that they prefer.
  bool is_patient = false;
  std::vector<Seat> seats;
};

inline const Job* Seat::head() const {
  return passed_over < owner->jobs.size() ? std::next(owner->jobs.begin(), passed_over)->job : nullptr;
}

// A job's place in its class.
struct Ticket {
  JobClass* job_class = nullptr;
  std::set<JobClass::Turn>::const_iterator turn;
};

// Like jobs must share their user, request and terms, as the cluster's job table sees to.
struct ClassKey {
  ClassKey(const Job& job, bool patient)
      : user{&*job.user},
        request{&*job.request},
        terms{&*job.terms},
        predicted{job.predicted},
        fixed_priority{job.fixed_priority},
        is_patient{patient} {}

  struct Hash {
    std::size_t operator()(const ClassKey& key) const {
      const std::hash<const void*> address;
      return ((address(key.user) * 1'000'003 + address(key.request)) * 1'000'003 + address(key.terms)) * 31 +
             static_cast<std::size_t>(key.predicted.count());
    }
  };
  bool operator==(const ClassKey&) const = default;

  const User* user;
  const Request* request;
  const Terms* terms;
  Duration predicted;
  std::uint32_t fixed_priority;
  bool is_patient;
};

// In many small tables, since growing one of a million would hold up the state thread.
class JobClasses {
 public:
  // True if it is new.
  std::pair<JobClass&, bool> find_or_add(const ClassKey& key) {
    const auto [entry, is_new] = table_of(key).try_emplace(key);
    count_ += is_new ? 1 : 0;
    return {entry->second, is_new};
  }
  void erase(const ClassKey& key) { count_ -= table_of(key).erase(key); }
  [[nodiscard]] bool empty() const { return count_ == 0; }
  // In no order.
  [[nodiscard]] std::vector<JobClass*> all() {
    std::vector<JobClass*> classes;
    classes.reserve(count_);
    for (Table& table : tables_) {
      for (auto& [key, job_class] : table) classes.push_back(&job_class);
    }
    return classes;
  }

 private:
  using Table = std::unordered_map<ClassKey, JobClass, ClassKey::Hash>;

  // They fill unevenly, so that they do not all grow at once.
  Table& table_of(const ClassKey& key) {
    const std::size_t hash = ClassKey::Hash{}(key);
    return tables_.at((hash % 61 + hash % 59) % tables_.size());
  }

  std::vector<Table> tables_{120};
  std::size_t count_ = 0;
};

}  // namespace gangway::sched
