#pragma once

#include <optional>
#include <string>

#include "model/program.h"

namespace gangway::cli {

// Why the mail that was asked for will not come, if that is so. Only then does it ask the controller.
std::optional<std::string> mail_warning(const Program& program);

}  // namespace gangway::cli
