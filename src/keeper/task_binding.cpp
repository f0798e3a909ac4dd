#include "keeper/task_binding.h"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <vector>

#include "os/descriptor.h"

namespace gangway::keeper {
namespace {

constexpr std::size_t kWordBits = sizeof(unsigned long) * CHAR_BIT;

std::vector<unsigned long> mask_of(const IndexSet& members) {
  std::vector<unsigned long> words(members.back() / kWordBits + 1);
  members.for_each([&](IndexSet::Index bit) { words[bit / kWordBits] |= 1UL << (bit % kWordBits); });
  return words;
}

}  // namespace

Result<> bind_to_cpus(pid_t pid, const IndexSet& cpus) {
  if (cpus.empty()) return {};
  const std::vector<unsigned long> mask = mask_of(cpus);
  if (::syscall(SYS_sched_setaffinity, pid, mask.size() * sizeof mask.front(), mask.data()) != 0)
    return os::system_failure("cannot bind to CPUs " + cpus.to_string());
  return {};
}

Result<> bind_self(const wire::TaskLaunch& task) {
  if (Result<> bound = bind_to_cpus(0, task.cpus); !bound) return bound;
  if (task.memory_nodes.empty()) return {};
  const std::vector<unsigned long> mask = mask_of(task.memory_nodes);
  // The kernel takes one bit fewer than it is told.
  const std::size_t bits = mask.size() * kWordBits + 1;
  if (::syscall(SYS_set_mempolicy, task.only_prefers_memory ? MPOL_PREFERRED : MPOL_BIND, mask.data(),
                bits) != 0)
    return os::system_failure("cannot bind to memory nodes " + task.memory_nodes.to_string());
  return {};
}

}  // namespace gangway::keeper
