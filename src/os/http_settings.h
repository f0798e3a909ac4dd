#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "os/cluster_directory.h"

namespace gangway::os {

inline constexpr std::uint16_t kHttpPort = 7422;

// Where this host's controller serves HTTP. It is kept in the cluster's directory, and read at the start.
struct HttpSettings {
  // HOST:PORT; empty serves nothing.
  std::string address;
  // A folder with tls.crt and tls.key.
  std::string certificates;

  static Result<HttpSettings> load(const ClusterDirectory& directory);
  [[nodiscard]] Result<> save(const ClusterDirectory& directory) const;

  bool operator==(const HttpSettings&) const = default;
};

// What --http and --http-certificates say.
struct HttpOptions {
  std::optional<std::string> address;
  std::optional<std::string> certificates;

  // Also "off".
  Result<> set_address(std::string_view text);
  Result<> set_certificates(std::string_view folder);
  [[nodiscard]] bool empty() const { return !address && !certificates; }
  // Stores them over the earlier settings. True if those change, so that a running controller must restart.
  [[nodiscard]] Result<bool> adopt(const ClusterDirectory& directory) const;
};

// Written by the controller once it listens.
std::string http_url_file(const ClusterDirectory& directory);
// Empty if it serves no HTTP.
std::string http_url(const ClusterDirectory& directory);

}  // namespace gangway::os
