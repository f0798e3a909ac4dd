#pragma once

// Serves PMIx, which Open MPI speaks, on libpmix's own thread. The library allows one server in a process.

#include "pmi/hub.h"

namespace gangway::pmi {

// Both arguments must last as long as the process. `listener` is the one that the tasks were told of.
Result<> start_pmix_server(const wire::pmi::Plan& plan, Hub& hub, os::Descriptor listener);

// Answers the hub's question `id` once this node's `rank` has put its values.
void answer_pmix_fetch(std::uint64_t id, std::uint32_t rank);

}  // namespace gangway::pmi
