#pragma once

// Which store a cluster's directory uses.

#include <memory>
#include <string>
#include <string_view>

#include "os/cluster_directory.h"
#include "store/store.h"

namespace gangway::store {

struct Location {
  // The SQLite file, which is the store unless there is a URL.
  std::string path;
  // It may hold a password, so messages use `text`.
  std::string url;

  static Result<Location> of(const os::ClusterDirectory& directory);
  [[nodiscard]] bool is_shared() const { return !url.empty(); }
  [[nodiscard]] std::string text() const;
};

// A PostgreSQL URL less the blanks around it, or empty for "sqlite".
Result<std::string> parse_store(std::string_view typed);
Result<> save_url(const os::ClusterDirectory& directory, const std::string& url);

// What --store does: checks the store, makes it if the directory is new, and remembers it. It never leaves
// behind the jobs that the directory has.
Result<> use_store(const os::ClusterDirectory& directory, std::string_view typed);

// For one writer, while no controller runs.
Result<std::unique_ptr<Store>> open_store(const Location& location);

}  // namespace gangway::store
