#pragma once

#include <cstdint>
#include <mutex>
#include <string>

#include "base/result.h"
#include "os/descriptor.h"

namespace gangway::store {

// A file that holds disk space back, so that exits and cancellations can be written when the disk is full.
// Any thread may use it.
class Ballast {
 public:
  explicit Ballast(std::string path);

  // Grows to its full size if it is short of it. Fails with Fault::StoreFull unless that leaves room to
  // spare.
  Result<> restore();
  // Frees a part only, since whatever filled the disk may take that too. False if nothing was left.
  bool release_some();
  [[nodiscard]] bool disk_is_full() const;
  // So much that a few MiB more or less do not matter.
  [[nodiscard]] bool disk_has_plenty() const;

 private:
  [[nodiscard]] std::uint64_t free_bytes() const;
  [[nodiscard]] std::uint64_t part() const;

  std::string path_;
  os::Descriptor directory_;
  std::uint64_t full_size_ = 0;
  std::mutex mutex_;
  std::uint64_t size_ = 0;
};

}  // namespace gangway::store
