#pragma once

#include <string>
#include <vector>

#include "container/image.h"
#include "container/tools.h"

namespace gangway::container {

// Those that were asked for, the job's own directories, and this program.
Result<std::vector<slurm::ContainerMount>> mounts_for(const Request& request, const std::string& job_dir);

// What starts the container with its holder in it. Podman knows it by `name`.
Words runtime_command(const Request& request, const ReadyImage& image,
                      const std::vector<slurm::ContainerMount>& mounts, const std::string& name);

}  // namespace gangway::container
