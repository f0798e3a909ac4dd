#include "agent/device_plan.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "base/text.h"

namespace gangway::agent {
namespace {

using Maker = Device::Maker;

// A running job's numbers may be past the end, if the node has shrunk.
std::vector<const Device*> devices_numbered(const NodeLayout& layout, std::string_view kind,
                                            const IndexSet& ids) {
  std::vector<const Device*> devices;
  const auto all = layout.devices.find(kind);
  ids.for_each([&](IndexSet::Index id) {
    if (all != layout.devices.end() && id < all->second.size()) devices.push_back(&all->second[id]);
  });
  return devices;
}

// Looked up for each job, because NVIDIA's driver makes some files only when they are first needed.
void add_numbers(std::set<DeviceNumber>& numbers, const Device& device) {
  for (const std::string& file : device.files) {
    struct stat status{};
    if (::stat(file.c_str(), &status) != 0 || (!S_ISCHR(status.st_mode) && !S_ISBLK(status.st_mode)))
      continue;
    numbers.insert({S_ISBLK(status.st_mode), major(status.st_rdev), minor(status.st_rdev)});
  }
}

std::size_t place_of(const Device& gpu, const std::vector<const Device*>& reachable) {
  if (reachable.empty()) return gpu.ordinal;
  return static_cast<std::size_t>(std::ranges::count_if(reachable, [&](const Device* other) {
    return other->maker == gpu.maker && other->ordinal < gpu.ordinal;
  }));
}

}  // namespace

std::vector<DeviceNumber> devices_to_hide(const NodeLayout& layout, const Slot& of_job) {
  std::set<DeviceNumber> all;
  for (const auto& [kind, devices] : layout.devices) {
    for (const Device& device : devices) add_numbers(all, device);
  }
  for (const Device& device : layout.withheld) add_numbers(all, device);
  std::set<DeviceNumber> own;
  for (const DeviceIds& held : of_job.device_ids) {
    for (const Device* device : devices_numbered(layout, held.kind, held.ids)) add_numbers(own, *device);
  }
  std::vector<DeviceNumber> hidden;
  std::ranges::set_difference(all, own, std::back_inserter(hidden));
  return hidden;
}

std::vector<DeviceNumber> numbers_of(const std::vector<Device>& devices) {
  std::set<DeviceNumber> numbers;
  for (const Device& device : devices) add_numbers(numbers, device);
  return {numbers.begin(), numbers.end()};
}

std::string show_gpus(Variables& out, const NodeLayout& layout, const IndexSet& gpus,
                      const IndexSet& reachable) {
  const std::vector<const Device*> shown = devices_numbered(layout, kGpu, gpus);
  if (shown.empty()) return {};
  const std::vector<const Device*> counted = devices_numbered(layout, kGpu, reachable);
  // Slices have no numbers, and where there are any, the whole GPUs' numbers depend on the driver's version.
  const bool by_uuid = std::ranges::any_of(layout.devices.find(kGpu)->second,
                                           [](const Device& gpu) { return !gpu.profile.empty(); });
  std::vector<std::string> places;
  std::vector<std::string> uuids;
  std::vector<std::string> from_zero;
  for (const Device* gpu : shown) {
    from_zero.push_back(std::to_string(places.size()));
    places.push_back(std::to_string(place_of(*gpu, counted)));
    uuids.push_back(gpu->uuid);
  }
  const Maker maker = shown.front()->maker;
  // ROCm applies its own variable first, and the others to what that leaves.
  const std::string numbers = join(maker == Maker::Amd ? from_zero : places, ",");
  const std::string for_cuda = by_uuid && maker == Maker::Nvidia ? join(uuids, ",") : numbers;
  out.set("CUDA_VISIBLE_DEVICES", for_cuda);
  out.set("ROCR_VISIBLE_DEVICES", join(places, ","));
  out.set("GPU_DEVICE_ORDINAL", numbers);
  out.set("ZE_AFFINITY_MASK", numbers);
  return maker == Maker::Amd ? join(places, ",") : for_cuda;
}

void show_listed_devices(Variables& out, const NodeLayout& layout, const Slot& slot) {
  for (const DeviceIds& held : slot.device_ids) {
    std::vector<std::string> files;
    for (const Device* device : devices_numbered(layout, held.kind, held.ids)) {
      if (device->maker == Maker::Unknown)
        files.insert(files.end(), device->files.begin(), device->files.end());
    }
    std::string kind = upper_case(held.kind);
    std::ranges::replace_if(kind, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
    if (!files.empty()) out.set(fmt::format("GANGWAY_{}_FILES", kind), join(files, ","));
  }
}

}  // namespace gangway::agent
