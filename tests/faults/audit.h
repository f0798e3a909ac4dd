#pragma once

#include <deque>
#include <map>

#include "faults/submission.h"
#include "faults/world.h"
#include "store/store.h"

namespace gangway::faults {

// Holds three accounts of a run against one another: what users were told, what the store has, and what
// nodes did. It shares no code with the controller.
class Audit {
 public:
  // From the store.
  void stored(const store::Batch& batch);

  // From the nodes.
  void started(const std::string& node, const StepKey& key, const std::string& script);
  void exited(const std::string& node, const StepExited& exit);
  void processes_gone(const std::string& node);

  // From the users.
  void acknowledged(Submission& job, JobId id) const;
  void acknowledged(const Step& step) const;
  void acknowledged_cancel(Submission& job) const;
  void told_of_end(const Submission& job, std::uint64_t tasks) const;

  // Of the first job or step in the store that has not ended, in words; empty if there is none.
  [[nodiscard]] std::string unfinished() const;
  // Once there is none. `stored` is all that the store gives back.
  void close_books(const Snapshot& stored) const;

  [[nodiscard]] const std::map<std::string, Node>& nodes() const { return nodes_; }
  // Of each of its records.
  [[nodiscard]] std::vector<const Job*> latest_rows(const Submission& job) const;
  // Zero if the store does not have it.
  [[nodiscard]] JobId id_of(const Submission& job) const;

  // "j0" is the first.
  std::deque<Submission> submissions;
  std::function<void(const Submission&, JobId)> on_script;
  std::uint64_t licences = 0;
  // What the seed's policy and faults excuse.
  bool may_preempt = false;
  bool may_lose_jobs = false;
  bool may_time_out = false;

 private:
  using AttemptKey = std::pair<JobId, std::uint32_t>;
  struct Run {
    bool is_running = true;
    // Empty if it was lost with its keeper.
    std::optional<StepExited> exit;
  };

  [[nodiscard]] const Submission& submission_of(const Job& job) const;
  [[nodiscard]] bool holds(const Job& job, const std::string& node) const;
  void take_row(const Job& row);
  void check_start(const Job& job) const;
  void check_released(const Step& step) const;
  void check_room(const std::string& node, const std::vector<const Job*>& jobs, std::string_view where) const;
  void check_stored_room() const;
  void check_records(const Submission& job) const;
  void check_ending(const Job& job) const;
  void check_step(const Step& step) const;
  void check_usage(const Snapshot& stored) const;

  std::map<AttemptKey, Job> jobs_;
  std::map<StepKey, Step> steps_;
  std::map<std::string, Node> nodes_;
  std::map<std::pair<StepKey, std::string>, Run> runs_;
  std::set<AttemptKey> ever_suspended_;
};

}  // namespace gangway::faults
