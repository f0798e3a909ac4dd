#include "os/huge_pages.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>

namespace gangway::os {

void use_huge_pages_if_large() {
  constexpr int kLarge = 32 << 20;
  static const auto kPage = static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE));
  static char* const kStart = static_cast<char*>(::sbrk(0));
  static char* advised = kStart + kLarge;
  char* const end = static_cast<char*>(::sbrk(0));
  if (end <= advised) return;
  advised = end;
  // The heap then grows ahead of its use, so that the advice comes before the pages are touched.
  ::mallopt(M_TOP_PAD, kLarge);
  // Merging small free blocks in bulk would touch memory all over the heap.
  ::mallopt(M_MXFAST, 0);
  char* const first = kStart - reinterpret_cast<std::uintptr_t>(kStart) % kPage;
  ::madvise(first, static_cast<std::size_t>(end - first), MADV_HUGEPAGE);
}

}  // namespace gangway::os
