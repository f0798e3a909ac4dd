#pragma once

// Hands descriptors to another process, over a Unix socket that keeps messages apart.

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "os/descriptor.h"

namespace gangway::os {

// The kernel's limit for one message.
inline constexpr std::size_t kMostDescriptorsPassed = 253;

// It does not wait.
Result<> pass_descriptors(int socket, char label, std::span<const int> descriptors);

struct PassedDescriptors {
  char label = 0;
  std::vector<Descriptor> descriptors;
};
// Empty once the other end has closed.
std::optional<PassedDescriptors> receive_descriptors(int socket);

// A file with no name that holds these bytes, open at its start.
Result<Descriptor> file_in_memory(std::string_view bytes);

}  // namespace gangway::os
