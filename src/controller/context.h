#pragma once

#include "controller/durable_cluster.h"
#include "controller/membership.h"
#include "controller/text_cache.h"
#include "controller/user_names.h"
#include "controller/worker.h"

namespace gangway::controller {

// What the controller's parts work with.
struct Context {
  net::Loop& loop;
  DurableCluster& cluster;
  TextCache& texts;
  UserNames& names;
  // For files, which may hang.
  Worker& system;
  // For single rows, which launches wait on.
  ReadingWorker& lookups;
  // For reads that may take long.
  ReadingWorker& history;
  Membership& hosts;
};

}  // namespace gangway::controller
