#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "os/cluster_directory.h"

namespace gangway::cli {

// The nodes of a cluster that `gangway up` runs. A size that is empty is the machine's own.
struct UpShape {
  // Empty means one node, named `host`.
  std::optional<std::uint32_t> nodes;
  std::optional<std::uint32_t> cpus;
  std::optional<std::uint32_t> memory_mib;
  std::optional<std::uint32_t> gpus;
  // Kept from the first start, so that the node and its jobs survive a new host name.
  std::string host;

  // What the last `gangway up` left. Before the first, it has no nodes.
  static Result<UpShape> load(const os::ClusterDirectory& directory);
  [[nodiscard]] Result<> save(const os::ClusterDirectory& directory) const;

  // `option` is "nodes", "cpus", "mem" or "gpus".
  Result<> set(std::string_view option, std::string_view value);
  // With the numbers that `given` has in place of these.
  [[nodiscard]] UpShape updated(const UpShape& given) const;

  [[nodiscard]] std::vector<std::string> node_names() const;
  // The sizes, as `gangwayd agent` takes them.
  [[nodiscard]] std::vector<std::string> agent_options() const;

  bool operator==(const UpShape&) const = default;
};

}  // namespace gangway::cli
