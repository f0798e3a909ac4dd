#pragma once

// The user's own scripts that shape a task's environment. These run them and wait, so they are for a forked
// child that has become that user.

#include <string>
#include <string_view>

#include "base/result.h"
#include "wire/keeper_messages.h"

namespace gangway::keeper {

// The variables that the user has after logging in, with `job_environment` laid over them.
Result<std::string> over_login_environment(const wire::Login& login, std::string_view job_environment);

struct PrologResult {
  // As a shell reports it.
  int status = 0;
  std::string environment;
};

// Obeys the lines that it prints: "export NAME=VALUE", "unset NAME", and "print TEXT" to standard output.
Result<PrologResult> run_task_prolog(const std::string& path, std::string environment);

}  // namespace gangway::keeper
