#include "keeper/device_filter.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>

#include "os/descriptor.h"

namespace gangway::keeper {
namespace {

constexpr std::uint8_t kVerdict = BPF_REG_0;
constexpr std::uint8_t kQuestion = BPF_REG_1;
constexpr std::uint8_t kType = BPF_REG_2;
constexpr std::uint8_t kMajor = BPF_REG_3;
constexpr std::uint8_t kMinor = BPF_REG_4;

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

std::vector<bpf_insn> program_hiding(const std::vector<wire::DeviceNumber>& hidden) {
  const bpf_insn deny = instruction(BPF_ALU64 | BPF_MOV | BPF_K, kVerdict, 0);
  const bpf_insn allow = instruction(BPF_ALU64 | BPF_MOV | BPF_K, kVerdict, 1);
  const bpf_insn answer = instruction(BPF_JMP | BPF_EXIT, 0, 0);
  // The upper half of the type is the kind of access.
  std::vector<bpf_insn> program{load(kType, offsetof(bpf_cgroup_dev_ctx, access_type)),
                                instruction(BPF_ALU64 | BPF_AND | BPF_K, kType, 0xFFFF),
                                load(kMajor, offsetof(bpf_cgroup_dev_ctx, major)),
                                load(kMinor, offsetof(bpf_cgroup_dev_ctx, minor))};
  for (const wire::DeviceNumber& device : hidden) {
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

}  // namespace

Result<> hide_devices(const Cgroup& cgroup, const std::vector<wire::DeviceNumber>& hidden) {
  const std::vector<bpf_insn> program = program_hiding(hidden);
  bpf_attr loading = empty_request();
  loading.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
  loading.insn_cnt = static_cast<std::uint32_t>(program.size());
  loading.insns = reinterpret_cast<std::uintptr_t>(program.data());
  loading.license = reinterpret_cast<std::uintptr_t>("");
  const os::Descriptor filter{static_cast<int>(::syscall(SYS_bpf, BPF_PROG_LOAD, &loading, sizeof loading))};
  if (!filter) return os::system_failure("cannot load a device filter");

  const os::Descriptor directory{::open(cgroup.path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  bpf_attr attaching = empty_request();
  attaching.attach_type = BPF_CGROUP_DEVICE;
  attaching.target_fd = static_cast<std::uint32_t>(directory.get());
  attaching.attach_bpf_fd = static_cast<std::uint32_t>(filter.get());
  // Filters above this one and beneath it all have their say.
  attaching.attach_flags = BPF_F_ALLOW_MULTI;
  if (::syscall(SYS_bpf, BPF_PROG_ATTACH, &attaching, sizeof attaching) == 0) return {};
  return os::system_failure("cannot attach a device filter to " + cgroup.path());
}

}  // namespace gangway::keeper
