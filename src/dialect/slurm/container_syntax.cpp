#include "dialect/slurm/container_syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.h"

namespace gangway::slurm {
namespace {

using namespace std::string_view_literals;

constexpr std::array kFileEndings{".sif"sv, ".simg"sv, ".sqsh"sv, ".sqfs"sv, ".squashfs"sv};
constexpr std::array kArchiveTransports{"docker-archive:"sv, "oci-archive:"sv};
// Every mount is made in the same way, so all but "ro" ask for nothing that matters to a job.
constexpr std::array kMountFlags{
    "ro"sv,           "rw"sv,           "bind"sv,    "rbind"sv,  "private"sv, "rprivate"sv, "slave"sv,
    "rslave"sv,       "shared"sv,       "rshared"sv, "nosuid"sv, "nodev"sv,   "noatime"sv,  "x-create=auto"sv,
    "x-create=dir"sv, "x-create=file"sv};

bool is_made_of(std::string_view text, std::string_view marks) {
  return !text.empty() && std::isalnum(static_cast<unsigned char>(text.front())) != 0 &&
         std::ranges::all_of(text, [marks](char letter) {
           return std::isalnum(static_cast<unsigned char>(letter)) != 0 || contains(marks, letter);
         });
}

bool is_path(std::string_view text) { return text.starts_with('/') || text.starts_with('.'); }

Result<ContainerMount> parse_mount(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ':');
  const auto refuse = [text](std::string_view problem, std::string fix) {
    return fail(Fault::Invalid, fmt::format("'{}' {}", text, problem), std::move(fix));
  };
  const std::string_view source = parts.front();
  const std::string_view target = parts.size() > 1 ? parts[1] : source;
  if (parts.size() > 3 || !(is_path(source) || source == "tmpfs") || !is_path(target))
    return refuse("is not a mount",
                  "use SOURCE:TARGET[:ro] with paths that begin with / or ., as in /data:/data");
  ContainerMount mount{.source = std::string{source == "tmpfs" ? "" : source}, .target = std::string{target}};
  for (const std::string& flag : split_list(parts.size() > 2 ? parts[2] : "", '+')) {
    if (!contains(kMountFlags, flag))
      return refuse(fmt::format("has the unknown flag '{}'", flag), "use ro or rw");
    mount.is_read_only = mount.is_read_only || flag == "ro";
  }
  return mount;
}

}  // namespace

Result<ContainerImage> parse_container_image(std::string_view text) {
  using Kind = ContainerImage::Kind;
  constexpr std::string_view kDocker = "docker://";
  std::string_view rest = text;
  if (rest.starts_with(kDocker)) {
    rest.remove_prefix(kDocker.size());
  } else if (!is_path(text) &&
             (text.find("://") != std::string_view::npos ||
              std::ranges::any_of(kArchiveTransports, [&](auto name) { return text.starts_with(name); }))) {
    if (!text.starts_with('-')) return ContainerImage{.kind = Kind::Transport, .name = std::string{text}};
  } else if (is_path(text) ||
             std::ranges::any_of(kFileEndings, [&](auto end) { return text.ends_with(end); })) {
    return ContainerImage{.kind = Kind::Path, .name = std::string{text}};
  }
  // The runtime has the user's credentials by registry, so their name is not needed.
  if (const std::size_t at = rest.find('@');
      at != std::string_view::npos && !rest.substr(at).starts_with("@sha256:"))
    rest.remove_prefix(at + 1);
  ContainerImage image{.kind = Kind::Registry, .name = std::string{rest}};
  if (const std::size_t mark = rest.find('#'); mark != std::string_view::npos) {
    image.name[mark] = '/';
    image.names_registry = true;
  } else if (const std::size_t slash = rest.find('/'); slash != std::string_view::npos) {
    image.names_registry = rest.find_first_of(".:") < slash || rest.starts_with("localhost/");
  }
  if (is_made_of(image.name, "._-/:@") && !image.name.ends_with('/')) return image;
  return fail(
      Fault::Invalid, fmt::format("'{}' is not an image", text),
      "use [REGISTRY#]IMAGE[:TAG], as in nvcr.io#nvidia/pytorch:24.01-py3, or a path such as ./image.sif");
}

Result<std::vector<ContainerMount>> parse_container_mounts(std::string_view text) {
  std::vector<ContainerMount> mounts;
  for (const std::string& entry : split_list(text)) {
    Result<ContainerMount> mount = parse_mount(entry);
    if (!mount) return fail(mount.error());
    mounts.push_back(std::move(*mount));
  }
  return mounts;
}

Result<std::string> parse_container_name(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ':');
  const std::string_view flag = parts.size() > 1 ? parts[1] : "";
  if (parts.size() <= 2 && is_made_of(parts.front(), "._-") &&
      contains(std::array{""sv, "auto"sv, "create"sv, "exec"sv, "no_exec"sv}, flag)) {
    return std::string{parts.front()};
  }
  return fail(Fault::Invalid, fmt::format("'{}' is not a container's name", text),
              "use letters, digits, '.', '_' and '-'");
}

}  // namespace gangway::slurm
