#pragma once

// What the audit log says of each call. Users' text is left out: the job's own record has it.

#include <string>

#include "model/commands.h"

namespace gangway::controller {

std::string audit_words(const Admitted& admitted);
std::string audit_words(const ControlJobs& command, const Controlled& controlled);
std::string audit_words(const StartedStep& started);
std::string audit_words(const ReleaseAllocation& command);
std::string audit_words(const ControlNodes& command);
std::string audit_words(const EditPolicy& command);

}  // namespace gangway::controller
