#pragma once

#include <string>

#include "dialect/slurm/file_pattern.h"

namespace gangway::slurm {

// Errors go where output goes, unless they are sent elsewhere.
inline const std::string& typed_pattern(const Program& program, Stream stream) {
  if (stream == Stream::Input) return program.input;
  return stream == Stream::Error && !program.error.empty() ? program.error : program.output;
}

}  // namespace gangway::slurm
