#pragma once

#include <csignal>
#include <cstdint>
#include <cstring>
#include <string>

namespace gangway::os {

// Such as "Killed". Empty for a real-time signal, or a number that is no signal's.
inline std::string signal_words(std::uint32_t number) {
  return number >= 1 && number <= SIGSYS ? ::strsignal(static_cast<int>(number)) : "";
}

}  // namespace gangway::os
