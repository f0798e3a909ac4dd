#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/attempt.h"

// Running the site's own programs, and telling how they failed.
namespace gangway::os {

// In a session of its own, with both outputs on `output`, and with no input unless one is given.
Result<pid_t> start_site_program(std::vector<std::string> command, std::string environment, int output,
                                 int input = -1);
// The last line in the file that is not blank.
std::string last_words(int file);
// "exit code 3: the last words"
std::string failure_words(ExitStatus exit, std::string_view last_words);

}  // namespace gangway::os
