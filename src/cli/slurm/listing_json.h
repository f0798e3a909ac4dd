#pragma once

// --json of squeue, sinfo and sacct, in the shape that Slurm 22.05 gives it (its API's v0.0.38).

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "model/job.h"
#include "model/node.h"
#include "model/step.h"

namespace gangway::cli {

std::string queued_job_json(const JobView& view, std::string_view cluster);
std::string accounted_job_json(const JobView& view, std::span<const Step> steps, std::string_view cluster,
                               Instant now);
std::string node_json(const NodeView& node);

enum class JsonApi : std::uint8_t { Queue, Accounting };

// The whole document, with `elements` as the array under `key`, one to a line.
void print_json_listing(std::string_view key, std::span<const std::string_view> elements,
                        JsonApi api = JsonApi::Queue);

}  // namespace gangway::cli
