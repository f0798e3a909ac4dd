#pragma once

#include <string>
#include <string_view>

// From the SQL that both stores share to PostgreSQL's own.
namespace gangway::store::postgres {

// The SQLSTATE with which a write under an old epoch fails.
inline constexpr std::string_view kFencedOut = "GW001";

std::string translated(std::string_view shared);
// One statement that does what Session::run_or_else does with two.
std::string joined(std::string_view first, std::string_view fallback);

}  // namespace gangway::store::postgres
