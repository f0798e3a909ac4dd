#pragma once

// The KEY=VALUE records of `scontrol show`, laid out as Slurm does, down to its trailing blanks.

#include <string>
#include <vector>

#include "wire/calls.h"

namespace gangway::cli::scontrol {

// Its lines, with no indentation.
using Record = std::vector<std::string>;

Record job_record(const JobView& view, Instant now, bool details);
Record step_record(const Job& job, const Step& step);
Record node_record(const NodeView& view, bool details);
Record partition_record(const Partition& partition, const ClusterView& cluster);
// Empty once it is over for good.
Record reservation_record(const Reservation& reservation, const wire::ClusterInfo& info);
// For `sinfo -T`.
std::string reservation_table(const wire::ClusterInfo& info, bool with_headings);

// The lines of `show config`, which are not indented.
std::vector<std::string> config_lines(const wire::ClusterInfo& info);

}  // namespace gangway::cli::scontrol
