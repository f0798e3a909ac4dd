#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/time.h"

// Numbers as a sentence has them.
namespace gangway {

// "1 node", "3 nodes".
std::string counted(std::int64_t count, std::string_view thing);
// "2", "0.5".
std::string spoken_thousandths(std::int64_t thousandths);
// "500 MiB", "1.5 GiB".
std::string spoken_size(std::int64_t bytes);
// "40 minutes", "2 days 3 hours", "unlimited": the two largest units, rounded down.
std::string spoken(Duration length);

}  // namespace gangway
