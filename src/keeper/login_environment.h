#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "wire/keeper_messages.h"

namespace gangway::keeper {

// The variables that the user has after logging in, with `job_environment` laid over them. It runs the
// user's profiles and waits for them, so it is for a forked child that has become that user.
Result<std::string> over_login_environment(const wire::Login& login, std::string_view job_environment);

}  // namespace gangway::keeper
