#pragma once

// The values of Pyxis's options.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace gangway::slurm {

// A program's record has the options under their long names. Those that come as a pair, such as
// --container-mount-home and --no-container-mount-home, are under the first name as "yes" or "no".
inline constexpr std::string_view kContainerKeyPrefix = "container-";

struct ContainerImage {
  enum class Kind : std::uint8_t {
    // Of a SIF or SquashFS file, or of a directory.
    Path,
    // "nvcr.io/nvidia/pytorch:24.01", or "ubuntu" with no registry named.
    Registry,
    // "oras://host/name" or "oci-archive:file", for the runtime to make sense of.
    Transport,
  };
  Kind kind = Kind::Path;
  std::string name;
  bool names_registry = false;
};
// "[docker://][USER@][REGISTRY#]IMAGE[:TAG]", or a path.
Result<ContainerImage> parse_container_image(std::string_view text);

struct ContainerMount {
  // Empty for a new tmpfs.
  std::string source;
  std::string target;
  bool is_read_only = false;
};
// "SOURCE[:TARGET[:FLAG+FLAG]],..."
Result<std::vector<ContainerMount>> parse_container_mounts(std::string_view text);

// "NAME[:auto|create|exec|no_exec]". Returns the name.
Result<std::string> parse_container_name(std::string_view text);

}  // namespace gangway::slurm
