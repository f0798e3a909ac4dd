// AMD's GPUs, from what the amdgpu driver shows in /sys.

#include <fmt/core.h>
#include <unistd.h>

#include "agent/devices.h"
#include "base/text.h"
#include "model/resources.h"
#include "os/paths.h"

namespace gangway::agent {
namespace {

constexpr std::string_view kAgents = "/sys/class/kfd/kfd/topology/nodes";

std::uint64_t number_at(const std::string& path) {
  return parse_number<std::uint64_t>(hardware_fact(path)).value_or(0);
}

// 90010 is "gfx90a".
std::string architecture(std::uint64_t version) {
  return version == 0 ? ""
                      : fmt::format("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100);
}

std::string fault_of(const std::string& card) {
  if (::access(hardware_path(card).c_str(), F_OK) != 0) return "it has gone";
  const std::uint64_t errors = number_in(hardware_fact(card + "/ras/umc_err_count"), "ue").value_or(0);
  return errors == 0 ? "" : fmt::format("{} uncorrected memory errors", errors);
}

}  // namespace

std::vector<Device> find_amd_gpus() {
  std::vector<Device> gpus;
  // ROCm lists them in this order. The CPUs are among them.
  const std::size_t agents = os::directory_entries(hardware_path(kAgents)).size();
  for (std::size_t agent = 0; agent < agents; ++agent) {
    const std::string properties = hardware_fact(fmt::format("{}/{}/properties", kAgents, agent));
    const std::uint64_t render = number_in(properties, "drm_render_minor").value_or(0);
    if (number_in(properties, "simd_count").value_or(0) == 0 || render == 0) continue;
    const std::string card = fmt::format("/sys/class/drm/renderD{}/device", render);
    std::string model = short_model(hardware_fact(card + "/product_name"));
    if (model.empty()) model = architecture(number_in(properties, "gfx_target_version").value_or(0));
    gpus.push_back({.kind = std::string{kGpu},
                    .model = std::move(model),
                    .maker = Device::Maker::Amd,
                    .ordinal = static_cast<std::uint32_t>(gpus.size()),
                    .files = {hardware_path(fmt::format("/dev/dri/renderD{}", render))},
                    .domain = parse_number<std::uint32_t>(hardware_fact(card + "/numa_node")),
                    .has_monitor = has_connected_output(card),
                    .read =
                        [card] {
                          return GpuReading{static_cast<std::uint32_t>(number_at(card + "/gpu_busy_percent")),
                                            {number_at(card + "/mem_info_vram_used")}};
                        },
                    .check = [card] { return fault_of(card); }});
  }
  return gpus;
}

}  // namespace gangway::agent
