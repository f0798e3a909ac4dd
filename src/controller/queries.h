#pragma once

#include <memory>

#include "controller/callers.h"
#include "controller/commands.h"
#include "controller/context.h"
#include "controller/waiting_room.h"

namespace gangway::controller {

// The calls that ask about jobs.
class Queries {
 public:
  Queries(Context& context, WaitingRoom& waiting, Commands& commands)
      : context_{context}, waiting_{waiting}, commands_{commands} {}

  void answer(const Peer& peer, wire::ListJobs call);
  void answer(const Peer& peer, wire::ListHistory call);
  void answer(const Peer& peer, const wire::AwaitJob& call);
  void answer(const Peer& peer, wire::WatchJob call);
  void answer(const Peer& peer, wire::FetchTexts call);
  void answer(const Peer& peer, const wire::ExplainJob& call);
  void answer(const Peer& peer, wire::ListShares call);
  void answer(const Peer& peer, wire::LocateSteps call);

 private:
  struct QueueListing;
  struct HistoryListing;

  void send_page(const Peer& peer, const std::shared_ptr<QueueListing>& listing);
  void send_page(const Peer& peer, const std::shared_ptr<HistoryListing>& listing);
  void send_ending(const Peer& peer, const JobRef& ref);
  void send_forgotten(const Peer& peer, JobId id);
  [[nodiscard]] std::vector<JobId> unknown_ids(const JobFilter& filter) const;

  Context& context_;
  WaitingRoom& waiting_;
  Commands& commands_;
};

}  // namespace gangway::controller
