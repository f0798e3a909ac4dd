#pragma once

// The files of the page, which are built into the program. They hold nothing of any cluster.

#include <optional>
#include <string_view>

namespace gangway::dashboard {

struct Asset {
  std::string_view bytes;
  std::string_view content_type;
  // With its quotes.
  std::string_view etag;
};

inline constexpr std::string_view kContentSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

// By the path of its address, such as "/" or "/app.js".
std::optional<Asset> find_asset(std::string_view path);

}  // namespace gangway::dashboard
