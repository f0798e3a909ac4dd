// Stands in for NVIDIA's management library. A GPU is a numbered directory in $GANGWAY_HARDWARE_ROOT/nvml,
// and a slice is one within that. Its facts are files: name, busy, memory, errors and lost; and compute
// and graphics, which list processes as "PID BYTES PID BYTES".

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>
#include <string>

namespace {

// "1" or "1/0".
using Device = const std::string*;

constexpr int kSuccess = 0;
constexpr int kNotSupported = 3;
constexpr int kNotFound = 6;
constexpr int kDriverNotLoaded = 9;
constexpr int kGpuIsLost = 15;

std::string fact(const std::string& device, const char* name) {
  std::ifstream file{std::string{std::getenv("GANGWAY_HARDWARE_ROOT")} + "/nvml/" + device + '/' + name};
  std::string line;
  std::getline(file, line);
  return line;
}

std::uint64_t count(Device device, const char* name) {
  return std::strtoull(fact(*device, name).c_str(), nullptr, 10);
}

bool exists(const std::string& device) { return !fact(device, "name").empty(); }
bool is_slice(Device device) { return device->find('/') != std::string::npos; }
unsigned own_number(Device device) { return std::stoul(device->substr(device->rfind('/') + 1)); }

int open_device(const std::string& name, Device* device) {
  static std::set<std::string> opened;
  if (!exists(name)) return kNotFound;
  *device = &*opened.insert(name).first;
  return kSuccess;
}

template <class Value>
int give(Value* place, std::uint64_t value) {
  *place = static_cast<Value>(value);
  return kSuccess;
}

int give_text(char* place, unsigned size, const std::string& text) {
  std::snprintf(place, size, "%s", text.c_str());
  return kSuccess;
}

struct Process {
  unsigned pid;
  std::uint64_t memory;
  std::uint64_t instances;
};

int give_processes(const std::string& list, unsigned* count, Process* processes) {
  std::istringstream words{list};
  const unsigned room = *count;
  *count = 0;
  for (Process one{}; *count < room && words >> one.pid >> one.memory;) processes[(*count)++] = one;
  return kSuccess;
}

}  // namespace

extern "C" {

int nvmlInit_v2() { return exists("0") ? kSuccess : kDriverNotLoaded; }

int nvmlDeviceGetCount_v2(unsigned* gpus) {
  for (*gpus = 0; exists(std::to_string(*gpus));) ++*gpus;
  return kSuccess;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* gpu) {
  return open_device(std::to_string(index), gpu);
}
int nvmlDeviceGetName(Device device, char* name, unsigned size) {
  return give_text(name, size, fact(*device, "name"));
}
int nvmlDeviceGetUUID(Device device, char* uuid, unsigned size) {
  return give_text(uuid, size, (is_slice(device) ? "MIG-" : "GPU-") + *device);
}
int nvmlDeviceGetMinorNumber(Device gpu, unsigned* minor_number) {
  return give(minor_number, own_number(gpu));
}

// The bus follows 16 bytes of text and the domain.
int nvmlDeviceGetPciInfo_v3(Device gpu, unsigned* words) { return give(&words[5], own_number(gpu)); }

int nvmlDeviceGetMigMode(Device gpu, unsigned* current, unsigned* pending) {
  if (!exists(*gpu + "/0")) return kNotSupported;
  *current = *pending = 1;
  return kSuccess;
}
int nvmlDeviceGetMaxMigDeviceCount(Device /*gpu*/, unsigned* slices) { return give(slices, 7); }
int nvmlDeviceGetMigDeviceHandleByIndex(Device gpu, unsigned index, Device* slice) {
  return open_device(*gpu + '/' + std::to_string(index), slice);
}
int nvmlDeviceGetGpuInstanceId(Device slice, unsigned* id) { return give(id, own_number(slice)); }
int nvmlDeviceGetComputeInstanceId(Device /*slice*/, unsigned* id) { return give(id, 0); }

int nvmlDeviceGetUtilizationRates(Device device, unsigned* rates) {
  return is_slice(device) ? kNotSupported : give(rates, count(device, "busy"));
}
// Total, free and used.
int nvmlDeviceGetMemoryInfo(Device device, std::uint64_t* bytes) {
  return give(&bytes[2], count(device, "memory"));
}

int nvmlDeviceGetComputeRunningProcesses_v3(Device device, unsigned* count, Process* processes) {
  return give_processes(fact(*device, "compute"), count, processes);
}
// As a driver that has only the older call.
int nvmlDeviceGetGraphicsRunningProcesses_v2(Device device, unsigned* count, Process* processes) {
  return give_processes(fact(*device, "graphics"), count, processes);
}

int nvmlDeviceGetTotalEccErrors(Device gpu, int is_uncorrected, int /*period*/, std::uint64_t* errors) {
  if (count(gpu, "lost") != 0) return kGpuIsLost;
  return give(errors, is_uncorrected == 1 ? count(gpu, "errors") : 99);
}

}  // extern "C"
