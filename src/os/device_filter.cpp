#include "os/device_filter.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstring>

#include "os/descriptor.h"

namespace gangway::os {
namespace {

constexpr std::uint8_t kVerdict = BPF_REG_0;
constexpr std::uint8_t kQuestion = BPF_REG_1;
constexpr std::uint8_t kType = BPF_REG_2;
constexpr std::uint8_t kMajor = BPF_REG_3;
constexpr std::uint8_t kMinor = BPF_REG_4;
// The kernel's limit for one cgroup.
constexpr std::uint32_t kMostFilters = 64;

bpf_insn instruction(int code, std::uint8_t target, std::uint32_t value, std::int16_t offset = 0) {
  bpf_insn made{.code = static_cast<std::uint8_t>(code), .off = offset};
  made.dst_reg = target;
  made.imm = static_cast<std::int32_t>(value);
  return made;
}

bpf_insn load(std::uint8_t target, std::int16_t offset) {
  bpf_insn made = instruction(BPF_LDX | BPF_MEM | BPF_W, target, 0, offset);
  made.src_reg = kQuestion;
  return made;
}

bpf_insn skip_unless(std::uint8_t subject, std::uint32_t value, std::int16_t count) {
  return instruction(BPF_JMP | BPF_JNE | BPF_K, subject, value, count);
}

std::vector<bpf_insn> program_hiding(const std::vector<DeviceNumber>& hidden) {
  const bpf_insn deny = instruction(BPF_ALU64 | BPF_MOV | BPF_K, kVerdict, 0);
  const bpf_insn allow = instruction(BPF_ALU64 | BPF_MOV | BPF_K, kVerdict, 1);
  const bpf_insn answer = instruction(BPF_JMP | BPF_EXIT, 0, 0);
  // The upper half of the type is the kind of access.
  std::vector<bpf_insn> program{load(kType, offsetof(bpf_cgroup_dev_ctx, access_type)),
                                instruction(BPF_ALU64 | BPF_AND | BPF_K, kType, 0xFFFF),
                                load(kMajor, offsetof(bpf_cgroup_dev_ctx, major)),
                                load(kMinor, offsetof(bpf_cgroup_dev_ctx, minor))};
  for (const DeviceNumber& device : hidden) {
    program.insert(program.end(),
                   {skip_unless(kType, device.is_block ? BPF_DEVCG_DEV_BLOCK : BPF_DEVCG_DEV_CHAR, 4),
                    skip_unless(kMajor, device.major_number, 3), skip_unless(kMinor, device.minor_number, 2),
                    deny, answer});
  }
  program.insert(program.end(), {allow, answer});
  return program;
}

// The kernel refuses a request unless all that it does not use is zero.
bpf_attr empty_request() {
  bpf_attr request;
  std::memset(&request, 0, sizeof request);
  return request;
}

int ask_kernel(bpf_cmd command, bpf_attr& request) {
  return static_cast<int>(::syscall(SYS_bpf, command, &request, sizeof request));
}

Descriptor open_cgroup(const std::string& path) {
  return Descriptor{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
}

bpf_attr request_about(const Descriptor& cgroup, const Descriptor& filter) {
  bpf_attr request = empty_request();
  request.attach_type = BPF_CGROUP_DEVICE;
  request.target_fd = static_cast<std::uint32_t>(cgroup.get());
  request.attach_bpf_fd = static_cast<std::uint32_t>(filter.get());
  return request;
}

Result<std::vector<Descriptor>> filters_named(const Descriptor& cgroup, std::string_view name) {
  std::array<std::uint32_t, kMostFilters> ids{};
  bpf_attr listing = empty_request();
  listing.query.target_fd = static_cast<std::uint32_t>(cgroup.get());
  listing.query.attach_type = BPF_CGROUP_DEVICE;
  listing.query.prog_ids = reinterpret_cast<std::uintptr_t>(ids.data());
  listing.query.prog_cnt = ids.size();
  if (ask_kernel(BPF_PROG_QUERY, listing) != 0) return system_failure("cannot list device filters");
  std::vector<Descriptor> found;
  for (std::uint32_t place = 0; place < listing.query.prog_cnt; ++place) {
    bpf_attr opening = empty_request();
    opening.prog_id = ids.at(place);
    Descriptor filter{ask_kernel(BPF_PROG_GET_FD_BY_ID, opening)};
    bpf_prog_info facts{};
    bpf_attr asking = empty_request();
    asking.info.bpf_fd = static_cast<std::uint32_t>(filter.get());
    asking.info.info_len = sizeof facts;
    asking.info.info = reinterpret_cast<std::uintptr_t>(&facts);
    if (ask_kernel(BPF_OBJ_GET_INFO_BY_FD, asking) == 0 && name == facts.name)
      found.push_back(std::move(filter));
  }
  return found;
}

}  // namespace

Result<> add_device_filter(const std::string& cgroup, const std::vector<DeviceNumber>& hidden,
                           std::string_view name) {
  const std::vector<bpf_insn> program = program_hiding(hidden);
  bpf_attr loading = empty_request();
  loading.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
  loading.insn_cnt = static_cast<std::uint32_t>(program.size());
  loading.insns = reinterpret_cast<std::uintptr_t>(program.data());
  loading.license = reinterpret_cast<std::uintptr_t>("");
  name.copy(loading.prog_name, sizeof loading.prog_name - 1);
  const Descriptor filter{ask_kernel(BPF_PROG_LOAD, loading)};
  if (!filter) return system_failure("cannot load a device filter");

  const Descriptor directory = open_cgroup(cgroup);
  bpf_attr attaching = request_about(directory, filter);
  // Filters above this one and beneath it all have their say.
  attaching.attach_flags = BPF_F_ALLOW_MULTI;
  if (ask_kernel(BPF_PROG_ATTACH, attaching) == 0) return {};
  return system_failure("cannot attach a device filter to " + cgroup);
}

// The new one comes first, so that no device is open in between.
Result<> replace_device_filter(const std::string& cgroup, std::string_view name,
                               const std::vector<DeviceNumber>& hidden) {
  const Descriptor directory = open_cgroup(cgroup);
  const Result<std::vector<Descriptor>> earlier = filters_named(directory, name);
  if (!earlier) return fail(earlier.error());
  if (Result<> added = hidden.empty() ? Result<>{} : add_device_filter(cgroup, hidden, name); !added)
    return added;
  for (const Descriptor& filter : *earlier) {
    bpf_attr detaching = request_about(directory, filter);
    if (ask_kernel(BPF_PROG_DETACH, detaching) != 0)
      return system_failure("cannot remove a device filter from " + cgroup);
  }
  return {};
}

}  // namespace gangway::os
