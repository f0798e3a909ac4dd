#pragma once

#include <optional>

#include "importer/site.h"

namespace gangway::importer {

struct PbsExports {
  // From `qmgr -c 'print server'` and `pbsnodes -av`.
  sim::LogFile server;
  std::optional<sim::LogFile> nodes;
  // Its path, or empty. dedicated_time and resource_group are found beside it.
  std::string sched_config;
  Instant now;
  // More from qmgr: `print sched` and `print hook`.
  std::vector<sim::LogFile> more;
};

// Fails only for a file that cannot be opened or is of another kind. Faulty lines go into the ledger.
Result<> import_pbs(Site& site, PbsExports& exports);

}  // namespace gangway::importer
