#pragma once

// The #PBS and #BSUB lines of a script, as far as sbatch understands them.

#include "dialect/slurm/directives.h"

namespace gangway::slurm {

struct ForeignDirectives {
  // sbatch's own long options, such as "--time=1:00:00".
  std::vector<DirectiveWord> options;
  // What has no counterpart, such as "-j oe".
  std::vector<DirectiveWord> ignored;
};

// An error's `problem` is in Slurm's words, and its `fix` names the line.
Result<ForeignDirectives> translate_foreign_directives(std::string_view script);

}  // namespace gangway::slurm
