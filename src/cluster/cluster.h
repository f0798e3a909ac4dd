#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "model/commands.h"
#include "model/explanation.h"
#include "model/node_orders.h"
#include "model/outbox.h"

namespace gangway {

struct ClusterState;
namespace sched {
class Platform;
}

// How a pod that was made for a job has gone.
struct PodEnd {
  // Follows the pod's name: "was deleted".
  std::string cause;
  bool is_out_of_memory = false;
};

// What the site's rules make of an update for one job, which the caller may change.
using UpdateRule = std::function<Result<JobChanges>(const Job&)>;

// The state machine. It does no I/O and reads no clock: the same calls at the same times give the same
// result. After any call that is not const, the driver calls `tick` while `next_tick` has come, then
// `take_outbox`.
class Cluster {
 public:
  Cluster(Policy policy, Snapshot snapshot, Instant now);
  ~Cluster();
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  // The targets that the core no longer holds. A command with these dependencies must bring their fates.
  [[nodiscard]] std::vector<JobId> forgotten_targets(const Dependencies& dependencies) const;

  Result<Admitted> apply(const Caller& caller, SubmitJob command, const std::vector<Fate>& fates,
                         Instant now);
  Result<JobId> apply(const Caller& caller, SubmitJobs command, const std::vector<Fate>& fates, Instant now);
  Result<Controlled> apply(const Caller& caller, const ControlJobs& command, const std::vector<Fate>& fates,
                           Instant now, const UpdateRule& rule = {});
  Result<StartedStep> apply(const Caller& caller, StartStep command, Instant now);
  Result<Done> apply(const Caller& caller, const ReleaseAllocation& command, Instant now);
  Result<Done> apply(const Caller& caller, const ControlNodes& command, Instant now);
  Result<Done> apply(const Caller& caller, EditPolicy command, Instant now);
  // Sets entries in the record of an ended job that the core no longer holds, as the store has it.
  Result<> amend_forgotten(const Caller& caller, Job job, const DialectRecord& entries, Instant now);
  // The file's. What commands have added stays.
  void set_policy(Policy policy, Instant now);
  // Before reading what depends on the time: priorities, estimates, usage and reservations.
  void advance_to(Instant now);

  // An agent has connected. The node joins the cluster if it is new.
  Result<> node_reported(const NodeReport& report, Instant now);
  // Its connection has closed, or its heartbeats have stopped. It gets no new jobs, and is lost after the
  // timeout.
  void node_disconnected(const std::string& node, Instant now);
  void step_exited(const std::string& node, const StepExited& exit, Instant now);
  void health_checked(const std::string& node, const NodeHealth& health, Instant now);
  void node_rolled(const std::string& node, const Rolled& news, Instant now);
  void strays_found(const std::string& node, const NodeStrays& news, Instant now);
  // All the launches there that wait for the user directory.
  void launches_await_users(const std::string& node, const std::vector<StepKey>& steps, Instant now);
  // The order's command has ended. `failure` is in plain words, and empty if it succeeded.
  void machine_order_ended(const MachineOrder& order, const std::string& failure, Instant now);
  // Null unless the node is in a group.
  [[nodiscard]] const GroupMachine* find_machine(const std::string& node) const;

  // For Kubernetes. The platform must outlive all later calls.
  void set_platform(sched::Platform& platform);
  // Also after a change in anything that filters read.
  void set_pod_node(Node node, bool is_ready);
  void remove_pod_node(const std::string& name);
  // What pods of no job take of it.
  void set_load(const std::string& node, Resources load);
  // The platform may answer differently about neighbours or victims.
  void look_again();
  // It is held until it has been revised.
  JobId add_pods(const User& user, const JobSpec& spec, Instant now);
  // Of a waiting job. If the site's rules refuse the request, it is held.
  Result<> revise_pods(JobId job, const Request& request, bool is_held, Instant now);
  // What it holds from now on, whether or not that fits. A waiting job starts, in `partition`; one that was
  // stopped ends when every slot is released.
  void seat_pods(JobId job, std::vector<Slot> slots, const std::string& partition, Instant now);
  void stop_pods(JobId job, Outcome outcome, Instant now);
  // A node for one more pod of a running job, which may use the `spare` part of its slots.
  std::optional<std::string> node_for_pod(JobId job, const Group& pod, const std::vector<Slot>& spare);
  // The node that stands for a pod of a job of any other kind; null if there is none, or it has gone.
  [[nodiscard]] const Node* find_pod(const std::string& name) const;
  // It holds no room any more, and its job ends if it has not.
  void lose_pod(const std::string& name, const PodEnd& end, Instant now);

  // Fires due timers, wakes dependents and runs a scheduling pass, within a budget of work.
  void tick(Instant now);
  // Instant{} if there is work now; kNever if only a command or a report can bring any.
  [[nodiscard]] Instant next_tick() const;
  Outbox take_outbox();

  // Whether the caller may act on this user's jobs and read their scripts and environments.
  [[nodiscard]] Result<> authorise(const Caller& caller, const User& owner) const;
  [[nodiscard]] bool is_operator(const Caller& caller) const;
  [[nodiscard]] bool is_administrator(const Caller& caller) const;

  [[nodiscard]] const Policy& policy() const;
  [[nodiscard]] ClusterView describe() const;
  // Whether this id was ever given out.
  [[nodiscard]] bool has_issued(JobId id) const;
  // Null once it has been forgotten. Valid until the next call that is not const.
  [[nodiscard]] const Job* find(JobId id) const;
  // The records that match, by rising id. Without states, those that have not ended.
  [[nodiscard]] std::vector<JobId> select(const JobFilter& filter) const;
  // Empty once it has been forgotten.
  [[nodiscard]] std::optional<JobView> view(JobId id, ViewDetail detail = {}) const;
  // Of the first waiting task, for an array that has one. Fault::JobEnded once the job has been forgotten.
  [[nodiscard]] Result<Explanation> explain(const JobRef& ref) const;
  // The same without the estimate and the advice, which cost far more.
  [[nodiscard]] Explanation explain_briefly(JobId id) const;
  // Depth first: an account, its users, then the accounts in it, each by name.
  [[nodiscard]] std::vector<Share> shares() const;
  // Those that have not ended.
  [[nodiscard]] std::vector<Step> steps_of(JobId id) const;
  [[nodiscard]] Result<std::vector<StartedStep>> locate_steps(const Caller& caller, JobId id) const;
  // The gid of each job that the user has there.
  [[nodiscard]] std::vector<std::uint32_t> gids_on(const std::string& node, std::uint32_t uid) const;
  // Empty once every record that it names has been forgotten.
  [[nodiscard]] std::optional<Progress> progress(const JobRef& ref) const;

 private:
  std::unique_ptr<ClusterState> state_;
};

}  // namespace gangway
