#pragma once

#include <string_view>

#include "client/client.h"

namespace gangway::cli {

// Waits until the call that was sent can be received, across restarts of the controller. False at `deadline`,
// which is on the monotonic clock.
bool await_answer(Client& client, Duration deadline);

// Zero if every task completed. Otherwise says how it ended on standard error, and gives the worst task's
// status as a shell would, or 1.
int report_ending(std::string_view command, const JobRef& ref, const wire::Ending& ending);

}  // namespace gangway::cli
