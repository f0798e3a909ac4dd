#pragma once

#include "sched/situation.h"

namespace gangway::sched {

// Keeps nodes free for each partition that asks for it and has had jobs lately, and lets the others' go.
void keep_nodes_free(Situation& state);

}  // namespace gangway::sched
