#pragma once

// The options with which `up`, `init` and `kube` turn the HTTP server on, for settings that have an `http`.

#include "cli/common/options.h"
#include "cli/native/up_daemons.h"
#include "os/http_settings.h"

namespace gangway::cli {

template <class Settings>
inline constexpr Option<Settings> kHttpOption{
    {"http", 0, "ADDR",
     "serve the API and the dashboard at HOST:PORT, where port 0 picks one; 'off' ends that"},
    [](Settings& settings, std::string_view address) { return settings.http.set_address(address); }};

template <class Settings>
inline constexpr Option<Settings> kHttpCertificatesOption{
    {"http-certificates", 0, "DIR",
     "its tls.crt and tls.key (default: no TLS on loopback, and else its own)"},
    [](Settings& settings, std::string_view folder) { return settings.http.set_certificates(folder); }};

// Stops a controller that serves differently, for the caller to start again. Jobs go on.
inline Result<> adopt_http(const os::ClusterDirectory& directory, const os::HttpOptions& options) {
  return options.adopt(directory).and_then(
      [&](bool has_changed) { return has_changed ? stop_daemons(directory, {"controller"}) : Result<>{}; });
}

}  // namespace gangway::cli
