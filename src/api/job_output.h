#pragma once

#include <cstdint>
#include <string>

#include "api/user_process.h"
#include "base/result.h"

namespace gangway::api {

struct FilePart {
  // Of the whole file.
  std::int64_t size = 0;
  std::int64_t offset = 0;
  std::string bytes;
};

// In a process that is the user's, and that may hang alone. A negative offset counts from the end. The part
// does not end inside a character. Fault::Invalid if there is no such file, or it is no regular one.
Result<FilePart> read_as(const Actor& actor, const std::string& path, std::int64_t offset,
                         std::int64_t limit);

}  // namespace gangway::api
