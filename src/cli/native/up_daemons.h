#pragma once

// Starting and stopping the daemons of a cluster on this machine.

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "os/cluster_directory.h"

namespace gangway::cli {

// A daemon that should be running.
class Daemon {
 public:
  // `name` is that of its pid file and log; `arguments` are gangwayd's.
  Daemon(os::ClusterDirectory directory, std::string name, std::vector<std::string> arguments);

  // Starts it if it is missing. False while an earlier one is still dying. If the one started here has ended,
  // the error is what it logged.
  Result<bool> tend();
  // Instant{} if it was already running.
  [[nodiscard]] Instant started() const { return started_; }
  [[nodiscard]] std::string log() const { return directory_.log(name_); }

 private:
  Result<> start();
  [[nodiscard]] tl::unexpected<Error> death(int status) const;

  os::ClusterDirectory directory_;
  std::string name_;
  std::vector<std::string> arguments_;
  pid_t child_ = 0;
  Instant started_;
  off_t log_start_ = 0;
};

// The daemons with a pid file whose names start so, such as "agent-".
std::vector<std::string> daemons_named(const os::ClusterDirectory& directory, std::string_view prefix);
// Returns when all have ended. One that ignores SIGTERM for two minutes is killed.
Result<> stop_daemons(const os::ClusterDirectory& directory, const std::vector<std::string>& names);

// Returns only on failure.
Error become_gangwayd(std::vector<std::string> arguments);
// Runs it to its end, with its standard output dropped. False if it failed, and has said why.
Result<bool> run_gangwayd(std::vector<std::string> arguments);

// Sleeps between looks at something that is usually ready within milliseconds.
class Patience {
 public:
  explicit Patience(Duration length);
  // False when the time is up.
  bool pause();

 private:
  Duration start_;
  Duration length_;
};

}  // namespace gangway::cli
