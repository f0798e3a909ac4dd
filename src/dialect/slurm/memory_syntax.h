#pragma once

#include <string_view>

#include "base/result.h"
#include "base/units.h"

namespace gangway::slurm {

// A whole number of MiB, or of K, M, G or T in either case, with or without B. Rounded up to a MiB.
Result<Bytes> parse_memory(std::string_view text);

}  // namespace gangway::slurm
