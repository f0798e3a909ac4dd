#pragma once

#include <string>

namespace gangway::wire {

// For CallKey::value.
std::string new_call_key();

}  // namespace gangway::wire
