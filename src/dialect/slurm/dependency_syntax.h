#pragma once

#include <string_view>

#include "base/result.h"
#include "model/dependency.h"

namespace gangway::slurm {

// "afterok:1:2_3,after:4+10,singleton", or terms joined by '?' of which one is enough. A bare id means
// afterany; "" and "0" mean none. Fails with Fault::BadDependency.
Result<Dependencies> parse_dependencies(std::string_view text);

}  // namespace gangway::slurm
