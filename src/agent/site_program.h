#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "agent/launch_plan.h"
#include "base/result.h"

// The site's own programs: health checks, hooks and the command of a roll.
namespace gangway::agent {

// What each starts with: the node's name, and a PATH that has the cluster's commands.
std::string site_environment(const LaunchSite& site);
// In a session of its own, with no input, and with both outputs on `output`.
Result<pid_t> start_site_program(std::vector<std::string> command, std::string environment, int output);
// The last line in the file that is not blank.
std::string last_words(int file);
// "exit code 3: the last words"
std::string failure_words(ExitStatus exit, std::string_view last_words);

}  // namespace gangway::agent
