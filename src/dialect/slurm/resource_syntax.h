#pragma once

// How Slurm's users write counts of nodes, devices, licences and array tasks.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/index_set.h"
#include "base/result.h"
#include "model/request.h"
#include "model/step.h"

namespace gangway::slurm {

// "4", "2-8" or "1k". A list of sizes, "2,4,8" or "2-8:2", gives its smallest. The error's `problem` is in
// Slurm's words.
Result<CountRange> parse_node_range(std::string_view text);

// --gres: "gpu", "gpu:2", "gpu:a100:2,fpga" or "none". "gpu:0.5" is half of one, which Slurm lacks. Counts of
// zero are left out. Fails with Fault::UnknownDevice.
Result<std::vector<DeviceCount>> parse_gres(std::string_view text);
// --gpus and its kin: "2" or "a100:2,v100:1".
Result<std::vector<DeviceCount>> parse_gpus(std::string_view text);
// --tres-per-task: "cpu=4,gres/gpu:a100=1".
Result<Resources> parse_task_resources(std::string_view text);

// "matlab,ansys@server:4". Fails with Fault::UnknownPool.
Result<std::vector<PoolCount>> parse_licenses(std::string_view text);

struct ArrayRequest {
  IndexSet indices;
  std::uint32_t throttle = 0;
};
// "1-9:2,12%4". Fails with Fault::BadArray.
Result<ArrayRequest> parse_array(std::string_view text);

struct TaskLayout {
  Distribution distribution = Distribution::Block;
  // Zero for a bare "plane".
  std::uint32_t plane_size = 0;
};
// NODES[:SOCKETS[:CORES]][,Pack|NoPack]. Only the first part bears on the result.
Result<TaskLayout> parse_distribution(std::string_view text);

// A host list or a host file's text, where "n1*2" repeats a name and '#' starts a comment. In order, with
// repeats. Fails with Fault::UnknownNode.
Result<std::vector<std::string>> parse_hosts(std::string_view text);

}  // namespace gangway::slurm
