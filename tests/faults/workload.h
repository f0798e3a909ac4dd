#pragma once

#include <deque>

#include "faults/audit.h"
#include "faults/command.h"
#include "faults/site.h"

namespace gangway::faults {

// The users and the operator.
class Workload {
 public:
  // Draws a seed's jobs and commands.
  Workload(Site& site, Audit& audit);

  [[nodiscard]] const std::vector<Time>& busy_times() const { return busy_times_; }
  [[nodiscard]] bool has_open_commands() const;
  // Lifts the holds, suspensions and drains that the store shows, and does nothing else that could wake a
  // scheduler that has missed something.
  void tidy_up();
  // One that needs all of every node and pool, and so starts only if nothing has leaked.
  void submit_whole_cluster_job();

 private:
  // `then` returns nothing, and gets each answer.
  template <class Call, class Then>
  void call(std::uint32_t uid, const std::string& words, Call call, Then then);
  void start_command(std::uint32_t uid, const std::string& words, const wire::Call& call,
                     const std::function<bool(Command&, std::string_view)>& on_answer);

  Submission& new_submission();
  void shape(JobSpec& spec) const;
  void submit_random_job();
  void submit(Submission& job);
  void attach(Submission& job);
  void run_steps(const Submission& job, JobId id);
  void control_random_job();
  void control(Submission& job, const std::string& verb, JobAction action);
  void control_node(const std::string& node, const std::string& verb, NodeAction action);

  Site& site_;
  Audit& audit_;
  Random& random_ = world().random;
  std::vector<Time> busy_times_;
  std::deque<Command> commands_;
  std::size_t commands_begun_ = 0;
  std::size_t steps_begun_ = 0;
  Time next_tidying_{};
};

}  // namespace gangway::faults
