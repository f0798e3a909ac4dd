#pragma once

#include <sys/stat.h>

#include <string>

namespace gangway::keeper {

// The file that this process was started from.
class OwnProgram {
 public:
  OwnProgram();

  // Another program has taken its name.
  [[nodiscard]] bool is_replaced() const;

 private:
  std::string path_;
  struct stat running_{};
};

}  // namespace gangway::keeper
