#pragma once

#include "store/sql/session.h"
#include "store/upkeep.h"

namespace gangway::store::sql {

// As store::prune, in transactions so short that a controller's commits pass between them.
Pruned prune(Session& session, Instant before, bool dry_run);

}  // namespace gangway::store::sql
