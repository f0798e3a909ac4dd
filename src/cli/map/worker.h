#pragma once

#include <string_view>

namespace gangway::cli::map {

// The one process of a map's step on each node. It reads tasks from standard input, runs them in its slots,
// and writes their output and their ends to standard output. Not for people.
inline constexpr std::string_view kWorkerCommand = "map-worker";
int worker_main();

}  // namespace gangway::cli::map
