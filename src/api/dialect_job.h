#pragma once

// Jobs as sbatch and qsub make them.

#include <string>
#include <string_view>
#include <vector>

#include "api/user_process.h"
#include "wire/calls.h"

namespace gangway::api {

struct DialectRequest {
  // "sbatch" or "qsub".
  std::string command;
  std::vector<std::string> options;
  // Where the command is run.
  std::string directory;
  std::string_view script;

  bool operator==(const DialectRequest&) const = default;
};

struct DialectJob {
  wire::Submit call;
  std::vector<std::string> warnings;
};

// Submits nothing. Options may name files, so they are read by a process that is the user's.
Result<DialectJob> prepare_as(const Actor& actor, const DialectRequest& request,
                              std::string_view environment);

}  // namespace gangway::api
