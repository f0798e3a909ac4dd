#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dialect/slurm/container_syntax.h"

namespace gangway::container {

enum class Runtime : std::uint8_t { Apptainer, Podman };

// What a task's container is to be. Paths on the host are absolute.
struct Request {
  // The site's choice.
  std::optional<Runtime> runtime;
  std::optional<slurm::ContainerImage> image;
  std::string name;
  std::vector<slurm::ContainerMount> mounts;
  std::string work_dir;
  // The job's value wins over the image's.
  std::vector<std::string> variables;
  bool mounts_home = true;
  bool remaps_root = false;
  bool runs_entrypoint = false;
  std::optional<bool> is_writable;
  std::vector<std::string> command;
};

// From the arguments of kLaunchCommand. Relative paths are under `directory`.
Result<Request> read_request(std::span<char*> words, const std::string& directory);

}  // namespace gangway::container
