#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "model/job.h"

namespace gangway::slurm {

// "10", "USR1" or "SIGUSR1", in either case.
std::optional<std::uint32_t> parse_signal(std::string_view text);
// "USR1", or the number where it has no name.
std::string signal_name(std::uint32_t signal);

// --signal's [R][B]:SIGNAL[@SECONDS]; the lead is a minute unless given.
Result<Warning> parse_warning(std::string_view text);

}  // namespace gangway::slurm
