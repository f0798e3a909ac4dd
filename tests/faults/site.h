#pragma once

#include <deque>
#include <memory>

#include "faults/audit.h"
#include "faults/disk.h"
#include "faults/keeper.h"
#include "model/policy.h"
#include "os/cluster_directory.h"

namespace gangway::faults {

// No file can be made or found under it.
inline const os::ClusterDirectory kDirectory{"/dev/null/cluster"};

// A daemon that is started again after each death.
struct Daemon {
  Process* process = nullptr;
  // All that its present life holds.
  std::shared_ptr<void> state;
  // It is not started again before then.
  Time down_until{};
};

// A cluster's hosts and daemons. All but the keepers are the real ones.
class Site {
 public:
  static constexpr std::uint32_t kLicences = 3;

  struct Node {
    Host& host;
    // Otherwise it is on the controller's host, as under `gangway up`.
    bool is_remote = false;
    std::uint32_t cpus = 0;
    std::uint32_t gpus = 0;
    Spool spool;
    Daemon agent;
    Daemon keeper;
  };

  // The policy and the nodes are drawn at random.
  explicit Site(Audit& audit);

  // As SIGTERM does.
  void stop_controller() const;
  // What a daemon still holds though no job is left, in words; empty if nothing.
  [[nodiscard]] std::string leftovers() const;

  Policy policy;
  Disk disk;
  Host& head;
  Host& login;
  Daemon controller;
  std::deque<Node> nodes;
  // When the longest outage ends.
  Time faulty_until{};

 private:
  using Start = std::function<std::shared_ptr<void>()>;
  static void keep_running(Daemon& daemon, Part part, const std::string& name, Host& host,
                           const Start& start);

  Audit& audit_;
};

}  // namespace gangway::faults
