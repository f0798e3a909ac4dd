#pragma once

#include <cstddef>

namespace gangway {

// Input past one of these is refused at once, by name.
inline constexpr std::size_t kMaxScriptBytes = std::size_t{4} << 20U;
inline constexpr std::size_t kMaxEnvironmentBytes = std::size_t{2} << 20U;
inline constexpr std::size_t kMaxMessageBytes = std::size_t{16} << 20U;
inline constexpr std::size_t kMaxArrayTasks = 10'000'000;
inline constexpr std::size_t kMaxHostListNames = 1'000'000;
inline constexpr std::size_t kMaxNesting = 64;
inline constexpr std::size_t kMaxJobNameBytes = 1024;

// Kinds and models of devices on one node.
inline constexpr std::size_t kMaxDeviceModels = 8;

}  // namespace gangway
