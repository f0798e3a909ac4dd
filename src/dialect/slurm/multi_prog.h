#pragma once

// srun --multi-prog: a file whose lines give some ranks and the command that they run.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace gangway::slurm {

// The key in a step's Program::record under which the file's text travels.
inline constexpr std::string_view kMultiProgKey = "multi-prog-table";

// `words` are the file's name and what followed it on the command line, which every command gets too.
// With no tasks it only checks the syntax.
Result<std::vector<std::vector<std::string>>> commands_by_rank(std::string_view table,
                                                               const std::vector<std::string>& words,
                                                               std::uint32_t tasks);

}  // namespace gangway::slurm
