#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "os/cluster_directory.h"

namespace gangway::cli {

enum class Verdict : std::uint8_t { Ok, Warning, Failed };

struct Finding {
  std::string topic;
  Verdict verdict = Verdict::Ok;
  std::string text;
  std::string fix;
};

// What `gangway doctor` finds.
std::vector<Finding> check_host(const os::ClusterDirectory& directory);

}  // namespace gangway::cli
