#pragma once

// The files that are copied or removed around a job's script, and its private directory.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/job.h"

namespace gangway::pbs {

// Keys in Program::record.
inline constexpr std::string_view kStageInKey = "stagein";
inline constexpr std::string_view kStageOutKey = "stageout";
inline constexpr std::string_view kSandboxKey = "sandbox";
inline constexpr std::string_view kRemoveKey = "Remove_Files";

// `gangway` runs under this name on the job's first node, as the parent of its script.
inline constexpr std::string_view kStageCommand = "stage-files";

struct StagedFile {
  // From the job's directory.
  std::string local;
  // From the home directory.
  std::string stored;
};
// "LOCAL@HOST:STORED,...". The hosts are dropped.
std::optional<std::vector<StagedFile>> parse_staged_files(std::string_view list);

// Empty unless the job has a private directory.
std::string sandbox_of(const Job& job, std::string_view home, std::string_view server);
// For kStageCommand, in threes: "sandbox DIR -", "in FROM TO", "out FROM TO" and "remove FILE -". Empty if
// the script needs no such parent.
std::vector<std::string> staging_words(const Job& job, std::string_view home, std::string_view server,
                                       bool is_spooled);
// Likewise "deliver SPOOL FILE", or for a rerun "append SPOOL FILE", for when the job has ended.
std::vector<std::string> delivery_words(const Job& job);

}  // namespace gangway::pbs
