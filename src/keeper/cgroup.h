#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace gangway::keeper {

// One directory of a cgroup file system, of either version. It holds no descriptor.
class Cgroup {
 public:
  explicit Cgroup(std::string path) : path_{std::move(path)} {}

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] Cgroup child(std::string_view name) const;
  // It is no failure if it exists.
  [[nodiscard]] Result<> make() const;
  // With those beneath it. False if it is still there.
  bool remove() const;

  [[nodiscard]] bool has(std::string_view file) const;
  // On failure errno is still set.
  [[nodiscard]] Result<> write(std::string_view file, std::string_view value) const;
  // These give nothing, or zero, for a file that this kernel lacks.
  [[nodiscard]] std::string read(std::string_view file) const;
  [[nodiscard]] std::uint64_t number(std::string_view file) const;
  // From a file whose lines are "KEY NUMBER".
  [[nodiscard]] std::uint64_t counter(std::string_view file, std::string_view key) const;

  [[nodiscard]] std::vector<Cgroup> children() const;
  [[nodiscard]] std::vector<pid_t> own_processes() const;
  // Those beneath it too. None is a zombie.
  [[nodiscard]] std::vector<pid_t> processes() const;

 private:
  [[nodiscard]] std::string path_of(std::string_view name) const;

  std::string path_;
};

// The directory of a process's own cgroup, from its "cgroup" and "mountinfo" files in /proc. `controller`
// names a hierarchy of version 1; empty is version 2. The result is empty if that is not mounted.
std::string find_own_cgroup(std::string_view memberships, std::string_view mounts,
                            std::string_view controller);

}  // namespace gangway::keeper
