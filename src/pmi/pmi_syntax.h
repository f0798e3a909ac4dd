#pragma once

// PMI-1 has lines of NAME=VALUE words. PMI-2 has a length in six characters, then NAME=VALUE; pairs, in which
// a semicolon is doubled.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/index_set.h"

namespace gangway::pmi {

enum class Version : std::uint8_t { One, Two };

inline constexpr std::size_t kLongestValue = 1024;

using Pairs = std::vector<std::pair<std::string, std::string>>;

// Empty if it is not there.
std::string value_of(const Pairs& pairs, std::string_view name);

// Takes the first whole command off `unread`. One that makes no sense has no pairs.
std::optional<Pairs> take_command(Version version, std::string& unread);
std::string command_text(Version version, const Pairs& pairs);

// Which ranks share a node, such as "(vector,(0,2,4))": runs of first node, nodes, and ranks on each, which
// repeat until every rank is placed. Empty if it would be too long; MPICH then compares host names.
std::string process_mapping(const std::vector<IndexSet>& ranks_by_node);

}  // namespace gangway::pmi
