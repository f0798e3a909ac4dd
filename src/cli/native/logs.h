#pragma once

#include <cstdint>
#include <optional>

#include "client/client.h"
#include "dialect/slurm/file_pattern.h"

namespace gangway::cli {

struct LogRequest {
  slurm::Stream stream = slurm::Stream::Output;
  // From the job's start until its end.
  bool follow = false;
  std::optional<std::uint64_t> last_lines;
};

// Copies the file of one job or array task to standard output.
Result<> print_log(Client& client, const JobRef& ref, const LogRequest& request);

}  // namespace gangway::cli
