#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace gangway {

// "a[1,3-4],b7" gives a1, a3, a4, b7: in the order written, with repeats. Padding is part of a name.
Result<std::vector<std::string>> expand_host_list(std::string_view list);

// The reverse, keeping the order: only neighbours are folded.
std::string fold_host_list(const std::vector<std::string>& names);

// The order of node lists: n2 comes before n10.
bool host_name_less(std::string_view a, std::string_view b);

}  // namespace gangway
