#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace gangway {

// The word that `typed` is most likely a slip for, if any is near enough.
std::optional<std::string_view> nearest_word(std::string_view typed,
                                             const std::vector<std::string_view>& words);

}  // namespace gangway
