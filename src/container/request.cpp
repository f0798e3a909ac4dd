#include "container/request.h"

#include "base/text.h"
#include "os/files.h"

namespace gangway::container {
namespace {

Result<> apply(Request& request, std::string_view option, std::string_view value,
               const std::string& directory) {
  if (option == "container-image") {
    return slurm::parse_container_image(value).map([&](slurm::ContainerImage image) {
      if (image.kind == slurm::ContainerImage::Kind::Path)
        image.name = os::absolute_path(image.name, directory);
      request.image = std::move(image);
    });
  }
  if (option == "container-mounts") {
    return slurm::parse_container_mounts(value).map([&](std::vector<slurm::ContainerMount> mounts) {
      for (slurm::ContainerMount& mount : mounts) {
        if (!mount.source.empty()) mount.source = os::absolute_path(mount.source, directory);
        mount.target = os::absolute_path(mount.target, "/");
        request.mounts.push_back(std::move(mount));
      }
    });
  }
  if (option == "container-name")
    return slurm::parse_container_name(value).map([&](std::string name) { request.name = std::move(name); });

  if (option == "runtime") request.runtime = value == "podman" ? Runtime::Podman : Runtime::Apptainer;
  if (option == "script") request.mounts.push_back({std::string{value}, std::string{value}, true});
  if (option == "container-workdir") request.work_dir = os::absolute_path(value, "/");
  if (option == "container-env") request.variables = split_list(value);
  if (option == "container-mount-home") request.mounts_home = value == "yes";
  if (option == "container-remap-root") request.remaps_root = value == "yes";
  if (option == "container-entrypoint") request.runs_entrypoint = value == "yes";
  if (option == "container-writable") request.is_writable = value == "yes";
  return {};
}

}  // namespace

Result<Request> read_request(std::span<char*> words, const std::string& directory) {
  Request request;
  for (; !words.empty() && words.front() != std::string_view{"--"}; words = words.subspan(1)) {
    const std::string_view word = words.front();
    const std::size_t sign = word.find('=');
    if (auto applied = apply(request, word.substr(0, sign), word.substr(sign + 1), directory); !applied)
      return fail(applied.error());
  }
  if (words.size() < 2 || (!request.image && request.name.empty()))
    return fail(Fault::Invalid, "only a node runs this command", "use srun --container-image=IMAGE COMMAND");
  request.command.assign(words.begin() + 1, words.end());
  return request;
}

}  // namespace gangway::container
