#pragma once

#include <string_view>
#include <utility>

#include "base/result.h"

namespace gangway::os {

// Closes the descriptor that it owns.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_{fd} {}
  ~Descriptor() { close(); }
  Descriptor(Descriptor&& other) noexcept : fd_{other.release()} {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    other.close();
    return *this;
  }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void close();

 private:
  int fd_ = -1;
};

// "what: the words for errno".
tl::unexpected<Error> system_failure(std::string_view what);

// Blocks until all is written. False on an error, with errno set.
bool write_all(int fd, std::string_view bytes);

}  // namespace gangway::os
