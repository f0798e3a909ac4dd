#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "model/outbox.h"
#include "sched/decision.h"
#include "sched/host.h"
#include "sched/job_classes.h"

namespace gangway::sched {

struct Situation;
class Platform;
class Pass;
class UsageBook;

// Decides which job starts where and when. It keeps pointers to the jobs that it is given: one in the line
// must not change, and one that has started must keep its slots.
class Scheduler {
 public:
  Scheduler(std::vector<UsageRecord> usage, std::vector<RunHistory> histories);
  ~Scheduler();
  Scheduler(Scheduler&& other) noexcept;
  Scheduler& operator=(Scheduler&& other) noexcept;

  // Before any other call, and after a change in the policy or in which nodes there are. It takes time in
  // proportion to the nodes, the running jobs and the classes of waiting ones.
  void configure(Shared<Policy> policy, std::vector<Host> hosts, Instant now,
                 const Platform* platform = nullptr);
  // With the same policy, nodes and usage, and no jobs.
  [[nodiscard]] Scheduler empty_copy() const;
  [[nodiscard]] Scheduler empty_copy(Shared<Policy> policy) const;
  void set_time(Instant now);
  void set_usable(const std::string& node, bool usable);
  void set_load(const std::string& node, const Resources& load);
  void set_withheld(const std::string& node, std::vector<DeviceIds> devices);
  // The platform may answer differently about neighbours or victims.
  void look_again();

  // Whether the partition could run the job if all its nodes were up and idle; if not, why.
  [[nodiscard]] Result<> check(const Job& job, const std::string& partition);
  // Its limit, unless its owner has run jobs like it.
  [[nodiscard]] Duration predict(const Job& job);

  // A patient job takes only the nodes that it prefers.
  Ticket enqueue(const Job& job, bool is_patient);
  void dequeue(Ticket ticket);

  void occupy(const Job& job);
  // After a change in a started job's limit, state or displacement.
  void retime(const Job& job);
  // Around a change in the slots of a started job.
  void lift(const Job& job);
  void put_back(const Job& job);
  [[nodiscard]] std::int64_t billing_of(const Job& job, const std::string& partition,
                                        const std::vector<Slot>& slots);
  // A node for one more pod of a started job, which may use the `spare` part of its slots and prefers that.
  [[nodiscard]] std::optional<std::string> node_for(const Job& job, const Group& pod,
                                                    const std::vector<Slot>& spare);
  void release(JobId job, const std::string& node);
  // Those that still hold slots there, by rising id.
  [[nodiscard]] std::vector<JobId> jobs_on(const std::string& node) const;
  // When it last gave a slot back, or else became known.
  [[nodiscard]] Instant last_busy(const std::string& node) const;
  // Gives back all that it still holds, and bills it. Its outcome must be set.
  void finish(const Job& job);

  [[nodiscard]] bool has_work() const;
  // When time alone next calls for a pass.
  [[nodiscard]] Instant next_wake() const;
  // After a pause in which the state may have changed.
  void resume_work();
  // Goes on with the pass until there is something to do, the pass ends or `budget` is spent. The caller
  // carries the decision out before it asks again.
  std::optional<Decision> next(std::int64_t& budget);

  void collect_unsaved(Changes& changes);

  // For the modules that read the state to explain it.
  [[nodiscard]] Situation& state() const { return *state_; }

 private:
  std::unique_ptr<UsageBook> book_;
  JobClasses classes_;
  std::unique_ptr<Situation> state_;
  std::unique_ptr<Pass> pass_;
};

}  // namespace gangway::sched
