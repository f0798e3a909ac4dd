// NVIDIA's GPUs, from its management library. That comes with the driver, so it is loaded only where it is
// found, and what is needed of its interface is declared here.

#include <dlfcn.h>
#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <set>

#include "agent/devices.h"
#include "base/text.h"
#include "model/resources.h"
#include "os/paths.h"

namespace gangway::agent {
namespace {

using Handle = void*;

constexpr int kSuccess = 0;
constexpr int kFunctionNotFound = 13;
constexpr int kGpuIsLost = 15;
constexpr int kResetRequired = 16;
constexpr int kUncorrected = 1;
constexpr int kSinceDriverLoad = 0;
// Far more contexts than fit any GPU's memory.
constexpr unsigned kMostProcesses = 4096;

struct PciInfo {
  std::array<char, 16> old_bus_id{};
  unsigned domain = 0;
  unsigned bus = 0;
  unsigned device = 0;
  std::array<unsigned, 2> product_ids{};
  std::array<char, 32> bus_id{};
};

struct Utilization {
  unsigned gpu = 0;
  unsigned memory = 0;
};

struct Memory {
  std::uint64_t total = 0;
  std::uint64_t free = 0;
  std::uint64_t used = 0;
};

struct ProcessInfo {
  unsigned pid = 0;
  // All ones if it is not known.
  std::uint64_t memory = 0;
  std::array<unsigned, 2> instances{};
};

void* library() {
  static void* const kLoaded = ::dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  return kLoaded;
}

// Older drivers lack some functions.
template <class... Arguments>
int call(const char* name, Arguments... arguments) {
  void* function = ::dlsym(library(), name);
  return function == nullptr ? kFunctionNotFound
                             : reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

// Zero, or empty, if the device cannot say.
template <class Value, class... Arguments>
Value ask(const char* name, Arguments... arguments) {
  Value value{};
  return call(name, arguments..., &value) == kSuccess ? value : Value{};
}

std::string ask_text(const char* name, Handle device) {
  std::array<char, 96> text{};
  return call(name, device, text.data(), unsigned{text.size() - 1}) == kSuccess ? text.data() : "";
}

GpuReading reading_of(Handle device) {
  return {ask<Utilization>("nvmlDeviceGetUtilizationRates", device).gpu,
          {ask<Memory>("nvmlDeviceGetMemoryInfo", device).used}};
}

bool add_users(std::vector<GpuUser>& users, Handle device, std::string_view list) {
  std::vector<ProcessInfo> processes(kMostProcesses);
  for (const int version : {3, 2}) {
    unsigned count = kMostProcesses;
    const std::string name = fmt::format("nvmlDeviceGet{}RunningProcesses_v{}", list, version);
    if (call(name.c_str(), device, &count, processes.data()) != kSuccess) continue;
    processes.resize(count);
    for (const ProcessInfo& process : processes)
      users.push_back({process.pid, list != "Graphics", {process.memory == UINT64_MAX ? 0 : process.memory}});
    return true;
  }
  return false;
}

std::optional<std::vector<GpuUser>> users_of(Handle device) {
  std::vector<GpuUser> users;
  if (!add_users(users, device, "Compute")) return std::nullopt;
  std::vector<GpuUser> others;
  add_users(others, device, "MPSCompute");
  add_users(others, device, "Graphics");
  for (const GpuUser& other : others) {
    if (std::ranges::count(users, other.pid, &GpuUser::pid) == 0) users.push_back(other);
  }
  return users;
}

std::string fault_of(Handle gpu) {
  std::uint64_t errors = 0;
  const int status = call("nvmlDeviceGetTotalEccErrors", gpu, kUncorrected, kSinceDriverLoad, &errors);
  if (status == kGpuIsLost) return "it has fallen off the bus";
  if (status == kResetRequired) return "it needs a reset";
  if (status == kSuccess && errors != 0) return fmt::format("{} uncorrected memory errors", errors);
  unsigned rows = 0;
  unsigned is_pending = 0;
  unsigned has_failed = 0;
  call("nvmlDeviceGetRemappedRows", gpu, &rows, &rows, &is_pending, &has_failed);
  if (has_failed != 0) return "a bad row of its memory could not be remapped";
  if (is_pending != 0 || ask<int>("nvmlDeviceGetRetiredPagesPendingStatus", gpu) != 0)
    return "it needs a reset to set bad memory aside";
  return {};
}

std::string file_of(unsigned minor_number) {
  return hardware_path(fmt::format("/dev/nvidia{}", minor_number));
}

Device whole_gpu(Handle gpu, unsigned minor_number) {
  const auto pci = ask<PciInfo>("nvmlDeviceGetPciInfo_v3", gpu);
  const std::string card =
      fmt::format("/sys/bus/pci/devices/{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device);
  return {.kind = std::string{kGpu},
          .model = short_model(ask_text("nvmlDeviceGetName", gpu)),
          .maker = Device::Maker::Nvidia,
          .uuid = ask_text("nvmlDeviceGetUUID", gpu),
          .files = {file_of(minor_number)},
          .domain = parse_number<std::uint32_t>(hardware_fact(card + "/numa_node")),
          .has_monitor = has_connected_output(card) || ask<int>("nvmlDeviceGetDisplayActive", gpu) != 0,
          .read = [gpu] { return reading_of(gpu); },
          .check = [gpu] { return fault_of(gpu); },
          .users = [gpu] { return users_of(gpu); }};
}

// A slice is reached through its GPU's file, and one each for its GPU instance and its compute instance.
Device slice_of(Device slice, unsigned minor_number, Handle handle) {
  // "NVIDIA A100-SXM4-40GB MIG 1g.5gb"
  const std::string name = ask_text("nvmlDeviceGetName", handle);
  slice.profile = lower_case(name.substr(name.rfind(' ') + 1));
  slice.uuid = ask_text("nvmlDeviceGetUUID", handle);
  slice.read = [handle] { return reading_of(handle); };
  slice.users = [handle] { return users_of(handle); };
  const std::string instance = fmt::format("/proc/driver/nvidia/capabilities/gpu{}/mig/gi{}", minor_number,
                                           ask<unsigned>("nvmlDeviceGetGpuInstanceId", handle));
  const auto compute = ask<unsigned>("nvmlDeviceGetComputeInstanceId", handle);
  for (const std::string& capability : {instance, fmt::format("{}/ci{}", instance, compute)}) {
    if (const auto file = number_in(hardware_fact(capability + "/access"), "DeviceFileMinor"))
      slice.files.push_back(hardware_path(fmt::format("/dev/nvidia-caps/nvidia-cap{}", *file)));
  }
  return slice;
}

void add_gpu(std::vector<Device>& found, unsigned index) {
  Handle gpu = ask<Handle>("nvmlDeviceGetHandleByIndex_v2", index);
  if (gpu == nullptr) {
    // It keeps its number, so that the others keep theirs, and the health check tells of it.
    found.push_back({.kind = std::string{kGpu}, .maker = Device::Maker::Nvidia, .check = [] {
                       return "the driver could not reach it when the agent started";
                     }});
    return;
  }
  const auto minor_number = ask<unsigned>("nvmlDeviceGetMinorNumber", gpu);
  const Device whole = whole_gpu(gpu, minor_number);
  unsigned is_cut_up = 0;
  unsigned will_be = 0;
  if (call("nvmlDeviceGetMigMode", gpu, &is_cut_up, &will_be) != kSuccess || is_cut_up == 0) {
    found.push_back(whole);
    return;
  }
  const auto places = ask<unsigned>("nvmlDeviceGetMaxMigDeviceCount", gpu);
  for (unsigned place = 0; place < places; ++place) {
    if (Handle slice = ask<Handle>("nvmlDeviceGetMigDeviceHandleByIndex", gpu, place))
      found.push_back(slice_of(whole, minor_number, slice));
  }
}

std::vector<Device> gpus_by_their_files() {
  constexpr std::string_view kPrefix = "nvidia";
  std::set<unsigned> minor_numbers;
  for (const std::string& name : os::directory_entries(hardware_path("/dev"))) {
    if (!name.starts_with(kPrefix)) continue;
    if (const auto number = parse_number<unsigned>(name.substr(kPrefix.size())))
      minor_numbers.insert(*number);
  }
  std::vector<Device> found;
  found.reserve(minor_numbers.size());
  for (const unsigned number : minor_numbers)
    found.push_back({.kind = std::string{kGpu}, .maker = Device::Maker::Nvidia, .files = {file_of(number)}});
  return found;
}

bool start_library() {
  if (library() == nullptr) return false;
  const int status = call("nvmlInit_v2");
  if (status != kSuccess) spdlog::warn("NVIDIA's management library does not start: error {}", status);
  return status == kSuccess;
}

}  // namespace

std::vector<Device> find_nvidia_gpus() {
  std::vector<Device> found;
  if (start_library()) {
    const auto count = ask<unsigned>("nvmlDeviceGetCount_v2");
    for (unsigned index = 0; index < count; ++index) add_gpu(found, index);
  } else {
    found = gpus_by_their_files();
  }
  for (std::uint32_t place = 0; place < found.size(); ++place) found[place].ordinal = place;
  return found;
}

}  // namespace gangway::agent
