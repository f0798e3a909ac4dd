#include "os/inherited_descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <string_view>

namespace gangway::os {
namespace {

// CLOSE_RANGE_CLOEXEC, which older headers lack.
constexpr unsigned kOnExec = 1U << 2U;

// Without opendir, which allocates.
template <class Act>
void for_each_open(unsigned first, unsigned last, const Act& act) {
  const int listing = ::open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (listing < 0) return;
  alignas(dirent64) std::array<char, 2048> block{};
  for (long size = 0; (size = ::syscall(SYS_getdents64, listing, block.data(), block.size())) > 0;) {
    for (long at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&block[at]);
      const std::string_view name = entry->d_name;
      unsigned fd = 0;
      const bool is_number = std::from_chars(name.begin(), name.end(), fd).ec == std::errc{};
      if (is_number && fd >= first && fd <= last && static_cast<int>(fd) != listing)
        act(static_cast<int>(fd));
      at += entry->d_reclen;
    }
  }
  ::close(listing);
}

}  // namespace

void close_descriptors(unsigned first, unsigned last) {
  if (first > last || ::syscall(SYS_close_range, first, last, 0) == 0) return;
  // Before Linux 5.9. Closing one leaves room to open the list in a full table.
  ::close(static_cast<int>(first));
  for_each_open(first, last, ::close);
}

void close_descriptors_on_exec(unsigned first) {
  if (::syscall(SYS_close_range, first, ~0U, kOnExec) == 0) return;
  // Before Linux 5.11.
  for_each_open(first, ~0U, [](int fd) { ::fcntl(fd, F_SETFD, FD_CLOEXEC); });
}

}  // namespace gangway::os
