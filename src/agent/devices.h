#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

namespace gangway::agent {

struct GpuReading {
  std::uint32_t busy_percent = 0;
  Bytes memory;
};

// A process that has a context on a GPU.
struct GpuUser {
  // In the first PID namespace, or with some drivers in the caller's.
  std::uint32_t pid = 0;
  // Otherwise it only draws.
  bool computes = false;
  Bytes memory;
};

// What one job can be given: a GPU, a slice of one, or a device that the site has listed.
struct Device {
  enum class Maker : std::uint8_t { Unknown, Nvidia, Amd };

  std::string kind;
  std::string model;
  // "1g.5gb", for a slice.
  std::string profile;
  Maker maker = Maker::Unknown;
  // Its place in the order in which its maker's libraries list such devices.
  std::uint32_t ordinal = 0;
  std::string uuid;
  // A slice shares some of them with the others of its GPU. A device that is only believed in has none.
  std::vector<std::string> files;
  // The memory domain that it is attached to, if that is known.
  std::optional<std::uint32_t> domain;
  // When the agent started.
  bool has_monitor = false;
  // These ask the driver, which may hang, and can be called on any thread. Any may be empty.
  std::function<GpuReading()> read;
  // What is wrong with it; empty if nothing is.
  std::function<std::string()> check;
  // Gives nothing if the driver does not tell.
  std::function<std::optional<std::vector<GpuUser>>()> users;
};

// Each GPU that is not cut up, and each slice of those that are.
std::vector<Device> find_nvidia_gpus();
std::vector<Device> find_amd_gpus();

// `card` is its directory in /sys.
bool has_connected_output(const std::string& card);

// "a100" for "NVIDIA A100-SXM4-80GB".
std::string short_model(std::string_view product);

// A path in /dev, /proc or /sys, under $GANGWAY_HARDWARE_ROOT if that is set.
std::string hardware_path(std::string_view path);
// Such a file's text, less the blanks around it. Empty if it cannot be read.
std::string hardware_fact(std::string_view path);
// From a file whose lines are "KEY VALUE" or "KEY: VALUE".
std::optional<std::uint64_t> number_in(std::string_view text, std::string_view key);

}  // namespace gangway::agent
