#include "container/image.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <functional>

#include "base/text.h"
#include "container/tools.h"
#include "os/descriptor.h"
#include "os/files.h"

namespace gangway::container {
namespace {

using Image = slurm::ContainerImage;

bool is_directory(const std::string& path) { return os::exists(path + "/."); }

bool is_squashfs(const std::string& path) {
  const os::Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  std::array<char, 4> magic{};
  return ::read(file.get(), magic.data(), magic.size()) > 0 && std::string_view{magic.data(), 4} == "hsqs";
}

std::string name_of(Runtime runtime) { return runtime == Runtime::Podman ? "podman" : "apptainer"; }

// Apptainer runs files as they are, and Podman keeps a registry's layers from job to job.
Result<Runtime> runtime_for(const Request& request, const Image& image) {
  const bool suits_podman = image.kind != Image::Kind::Path && (image.kind == Image::Kind::Registry ||
                                                                image.name.find("://") == std::string::npos);
  std::vector<Runtime> choices{Runtime::Apptainer, Runtime::Podman};
  if (suits_podman) std::swap(choices.front(), choices.back());
  if (request.runtime) choices = {*request.runtime};
  for (const Runtime runtime : choices) {
    if (find_tool(name_of(runtime))) return runtime;
  }
  return fail(Fault::System,
              request.runtime ? fmt::format("this site runs containers with {}, which is not on the node",
                                            name_of(*request.runtime))
                              : "this node has neither apptainer nor podman",
              "ask an administrator to install it, or put it on the job's PATH");
}

std::string in_registry(const Image& image) {
  return (image.names_registry ? "" : "docker.io/") + image.name;
}

std::string for_apptainer(const Image& image) {
  return image.kind == Image::Kind::Registry ? "docker://" + in_registry(image) : image.name;
}

// Returns the image's name in Podman's store.
Result<std::string> pull_with_podman(const Image& image) {
  std::string source = image.kind == Image::Kind::Path ? "sif:" + image.name : image.name;
  if (image.kind == Image::Kind::Registry) {
    if (run_tool({"podman", "image", "exists", source})) return source;
    source = in_registry(image);
  }
  return run_tool({"podman", "pull", "--quiet", source}).map([](const std::string& ids) {
    return std::string{split(trim(ids), '\n').back()};
  });
}

Result<> export_from_podman(const std::string& stored, const std::string& folder) {
  constexpr const char* kScript = R"(set -e
    mkdir "$2"
    container=$(podman create --entrypoint= "$1" true)
    trap 'podman rm "$container"; rm -f "$2.tar"' EXIT
    podman export --output "$2.tar" "$container"
    tar -xf "$2.tar" -C "$2" --no-same-owner --exclude='dev/*'
    mkdir -p "$2/etc"
    rm -f "$2/etc/environment"
    podman image inspect --format '{{range .Config.Env}}{{println .}}{{end}}' "$1" >"$2/etc/environment")";
  if (run_tool({"/bin/sh", "-c", kScript, "export", stored, folder})) return {};
  return fail(Fault::System, "podman could not export the image");
}

Result<> unpack(const Request& request, const Image& image, const std::string& folder) {
  const auto run = [](const Words& command) { return run_tool(command).map([](const std::string&) {}); };
  if (image.kind == Image::Kind::Path && is_directory(image.name))
    return run({"cp", "-a", image.name + "/.", folder});
  if (image.kind == Image::Kind::Path && is_squashfs(image.name))
    return run({"unsquashfs", "-no-progress", "-no-xattrs", "-dest", folder, image.name});
  return runtime_for(request, image).and_then([&](Runtime runtime) {
    if (runtime == Runtime::Apptainer)
      return run(apptainer({"build", "--fix-perms", "--sandbox", folder, for_apptainer(image)}));
    return pull_with_podman(image).and_then(
        [&](const std::string& stored) { return export_from_podman(stored, folder); });
  });
}

// The first task to come makes it while the others wait. One that is killed leaves no half of it there.
Result<> make_once(const std::string& path, const std::function<Result<>(const std::string& draft)>& make) {
  if (os::exists(path)) return {};
  const os::Descriptor lock{::open((path + "+lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
  if (!lock || ::flock(lock.get(), LOCK_EX) != 0) return os::system_failure("cannot lock " + path);
  if (os::exists(path)) return {};
  const std::string draft = fmt::format("{}+{}", path, ::getpid());
  return make(draft).and_then([&]() -> Result<> {
    if (std::rename(draft.c_str(), path.c_str()) != 0) return os::system_failure("cannot make " + path);
    return {};
  });
}

Result<ReadyImage> ready_directory(const Request& request, const std::string& path) {
  return runtime_for(request, {}).map([&](Runtime runtime) {
    return ReadyImage{runtime, path, true, !os::exists(path + "/.singularity.d")};
  });
}

Result<ReadyImage> ready_named(const Request& request, const std::string& store) {
  const std::string folder = fmt::format("{}/named-{}", store, request.name);
  const auto make = [&](const std::string& draft) -> Result<> {
    if (request.image) return unpack(request, *request.image, draft);
    return fail(Fault::Invalid,
                fmt::format("this job has no container named '{}' on this node", request.name),
                "give --container-image as well to make it");
  };
  return make_once(folder, make).and_then([&] { return ready_directory(request, folder); });
}

// A file that has been replaced since an earlier step is another image.
std::string cache_path(const Image& image, const std::string& store) {
  struct stat file{};
  if (image.kind == Image::Kind::Path) ::stat(image.name.c_str(), &file);
  const std::string identity = fmt::format("{} {} {}", image.name, file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
  return fmt::format("{}/image-{:x}", store, std::hash<std::string>{}(identity));
}

Result<ReadyImage> ready_for_apptainer(const Image& image, const std::string& cached) {
  if (image.kind == Image::Kind::Path)
    return ReadyImage{.source = image.name, .is_bare = is_squashfs(image.name)};
  const auto pull = [&](const std::string& draft) {
    return run_tool(apptainer({"build", draft, for_apptainer(image)})).map([](const auto&) {});
  };
  return make_once(cached + ".sif", pull).map([&] { return ReadyImage{.source = cached + ".sif"}; });
}

Result<ReadyImage> ready_for_podman(const Request& request, const Image& image, const std::string& cached) {
  if (image.kind == Image::Kind::Path && is_squashfs(image.name)) {
    return make_once(cached, [&](const std::string& draft) { return unpack(request, image, draft); })
        .map([&] { return ReadyImage{Runtime::Podman, cached, true, true}; });
  }
  const auto pull = [&](const std::string& draft) {
    return pull_with_podman(image).and_then(
        [&](const auto& stored) { return os::replace_file(draft, stored, 0600); });
  };
  return make_once(cached + ".name", pull)
      .and_then([&] { return os::read_file(cached + ".name"); })
      .map([](std::string stored) { return ReadyImage{Runtime::Podman, std::move(stored)}; });
}

}  // namespace

Result<ReadyImage> prepare_image(const Request& request, const std::string& store) {
  if (request.image && request.image->kind == Image::Kind::Path &&
      ::access(request.image->name.c_str(), R_OK) != 0)
    return os::system_failure("cannot read the image " + request.image->name);
  if (!request.name.empty()) return ready_named(request, store);
  const Image& image = *request.image;
  if (image.kind == Image::Kind::Path && is_directory(image.name))
    return ready_directory(request, image.name);
  return runtime_for(request, image).and_then([&](Runtime runtime) {
    const std::string cached = cache_path(image, store);
    return runtime == Runtime::Apptainer ? ready_for_apptainer(image, cached)
                                         : ready_for_podman(request, image, cached);
  });
}

}  // namespace gangway::container
