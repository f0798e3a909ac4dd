#pragma once

// The directory that `gangway up` and `down` work on.

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "os/cluster_directory.h"
#include "os/descriptor.h"

namespace gangway::cli {

// The one that the operands name, or the default.
Result<os::ClusterDirectory> directory_from(const std::vector<std::string>& operands);

// Makes what is missing, and resolves `directory.root`.
Result<> prepare_directory(os::ClusterDirectory& directory);

// Waits for any other `up` or `down` on this directory.
Result<os::Descriptor> lock_directory(const os::ClusterDirectory& directory);

// Makes the cluster's gangway.yaml a link to `file`, so that later edits of that file count.
Result<> adopt_config(const os::ClusterDirectory& directory, const std::string& file);

// The outermost directory on the way to `path` that other users may not enter.
std::optional<std::string> first_private_directory(const std::string& path);

// The lines that point a shell at the commands and the cluster.
std::string export_lines(const os::ClusterDirectory& directory, const std::string& programs);

}  // namespace gangway::cli
