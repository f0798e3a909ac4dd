#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "controller/callers.h"
#include "controller/context.h"
#include "controller/waiting_room.h"

namespace gangway::controller {

class SubmitGate;

// The calls that change something. Each is carried out at most once, however often it is sent, and is
// answered when it has been stored.
class Commands {
 public:
  // Allocations are checked for their clients every `sweep_interval`.
  Commands(Context& context, WaitingRoom& waiting, Duration sweep_interval);

  static bool handles(const wire::Call& call);
  void receive(const Peer& peer);
  void screen_with(SubmitGate& gate) { gate_ = &gate; }

  // An allocation is cancelled unless its client attaches within three sweeps, or `patience` if that is
  // longer.
  void expect_client(JobId job, Duration patience = {});
  void client_attached(JobId job) { unattached_.erase(job); }
  void client_gone(JobId job);

  // For the audit log, of what came with no key.
  void record(const Caller& caller, std::string action);

 private:
  using Fates = std::vector<Fate>;

  void screen(const Peer& peer);
  void bring_fates(const Peer& peer);
  void bring_ended(const Peer& peer);
  void carry_out(const Peer& peer, const Fates& fates);
  void submit(const Peer& peer, wire::Submit& call, const Fates& fates);
  void submit_all(const Peer& peer, wire::SubmitAll& call, const Fates& fates);
  void control_jobs(const Peer& peer, const ControlJobs& command, const Fates& fates,
                    const std::vector<Job>& forgotten = {});
  void edit_policy(const Peer& peer, const EditPolicy& command);
  void run_step(const Peer& peer, wire::RunStep& call);
  bool try_step(const Peer& peer, const store::Text& environment);
  template <class Command>
  void apply_plainly(const Peer& peer, const Command& command);

  bool may_change(const Peer& peer);
  void keep(const store::Text& text, bool needed_soon);
  void acknowledge(const Peer& peer, std::string action, std::string frame);
  void answer(const Peer& peer, std::string frame);
  void sweep_unattached();

  Context& context_;
  WaitingRoom& waiting_;
  SubmitGate* gate_ = nullptr;
  Duration sweep_interval_;
  // The patience that is left.
  std::map<JobId, Duration> unattached_;
  net::Timer sweep_timer_;
};

bool has_client(JobKind kind);

}  // namespace gangway::controller
