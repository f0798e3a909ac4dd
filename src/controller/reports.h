#pragma once

#include <map>
#include <memory>

#include "controller/callers.h"
#include "controller/context.h"

namespace gangway::controller {

// The calls that sum up the history. They are worked out on the history's thread, in short turns.
class Reports {
 public:
  explicit Reports(Context& context) : context_{context} {}

  void answer(const Peer& peer, wire::ReportUsage call);
  void answer(const Peer& peer, wire::ReportEfficiency call);
  void answer(const Peer& peer, wire::ReportFailures call);
  void answer(const Peer& peer, wire::ReportAudit call);

  class Making;

 private:
  // Checks the jobs that it names, and adds the accounts below those that it names.
  Result<> prepare(JobFilter& filter) const;
  void begin(const Peer& peer, const std::shared_ptr<Making>& making);
  void take_turn(const Peer& peer, const std::shared_ptr<Making>& making);

  Context& context_;
  // Each report that is being made has a copy of its user's.
  std::map<std::uint32_t, std::shared_ptr<const int>> tickets_;
};

}  // namespace gangway::controller
