#pragma once

#include <string>
#include <vector>

#include "model/explanation.h"

namespace gangway::cli {

// The words of the scontrol command that follows the advice, for the job that `id` names.
std::vector<std::string> advice_command(const Advice& advice, const Job& job, const std::string& id);
// As a shell reads them.
std::string shell_line(const std::vector<std::string>& words);

}  // namespace gangway::cli
