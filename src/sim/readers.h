#pragma once

// The formats that can be replayed. A damaged line is an error that names it.

#include <vector>

#include "model/job.h"
#include "sim/log_file.h"
#include "sim/workload.h"

namespace gangway::sim {

enum class LogFormat : std::uint8_t { Swf, Sacct, Openb };

// By its first line, or by the headings under a title, which is passed over.
LogFormat format_of(LogFile& file);

// The Standard Workload Format of the Parallel Workloads Archive.
Result<Workload> read_swf(LogFile& file);
// What `sacct --parsable2` prints, in the local time zone.
Result<Workload> read_sacct(LogFile& file);
// The pod and node lists of Alibaba's openb trace. With `all`, pods that never ran are kept too.
Result<Workload> read_openb_pods(LogFile& file, bool all);
Result<std::vector<NodeSpec>> read_openb_nodes(LogFile& file);
// A record from Gangway's own history.
void add_from_history(Workload& workload, const Job& job);

}  // namespace gangway::sim
