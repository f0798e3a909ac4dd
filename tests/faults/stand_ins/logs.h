#pragma once

namespace gangway::faults {

// The controller's goes there in any case.
void send_agents_log_to_trace(bool traces);

}  // namespace gangway::faults
