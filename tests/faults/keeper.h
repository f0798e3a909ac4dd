#pragma once

#include <map>
#include <set>

#include "faults/audit.h"
#include "faults/network.h"
#include "faults/work.h"
#include "net/loop.h"
#include "wire/keeper_messages.h"

namespace gangway::faults {

// What a keeper's start log holds.
struct StartLog {
  std::string spool_id;
  std::set<StepKey> running;
  std::map<StepKey, StepExited> exited;
};

struct Spool {
  StartLog written;
  // What a power cut leaves.
  StartLog synced;
};

// A model of gangway-keeper, whose processes are countdowns.
class Keeper {
 public:
  Keeper(const std::string& socket, Spool& spool, Audit& audit);

  // What it still holds, in words; empty if nothing.
  [[nodiscard]] std::string leftovers() const;

 private:
  struct Running {
    explicit Running(net::Loop& loop) : alarm{loop} {}

    Work work;
    wire::Limits limits;
    std::string script;
    bool is_enclosed = false;
    bool is_suspended = false;
    StopCause stopped_for = StopCause::None;
    Duration ran{};
    // When `ran` and the times left were true.
    Duration as_of{};
    net::Timer alarm;
  };
  struct Enclosure {
    int steps = 0;
    bool is_closing = false;
  };

  void adopt_agent(os::Descriptor socket);
  void read_agent();
  void obey(const wire::ToKeeper& order);
  [[nodiscard]] bool knows(const StepKey& key) const;
  void launch(const wire::KeeperLaunch& order);
  void adjust(const AdjustStep& order);
  void set_alarm(const StepKey& key, Running& step);
  void stop(const StepKey& key, StopCause cause);
  void signal(const StepKey& key, std::uint32_t number);
  void end(const StepKey& key, ExitStatus status);
  void record(const StepExited& exit);
  void tidy_enclosures();
  void tell(const wire::FromKeeper& message);

  Spool& spool_;
  Audit& audit_;
  const std::string& node_ = world().running().host.name;
  net::Loop loop_;
  net::Listener listener_;
  net::Timer sync_{loop_};
  Socket* agent_ = nullptr;
  std::map<StepKey, Running> steps_;
  std::map<CloseJob, Enclosure> enclosures_;
  std::set<CloseJob> open_to_logins_;
};

}  // namespace gangway::faults
