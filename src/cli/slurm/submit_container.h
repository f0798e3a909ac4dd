#pragma once

// Pyxis's options. They are checked here and recorded, and the node carries them out.

#include "cli/slurm/submission.h"

namespace gangway::cli::container_value {

Checked<> image(Submission& submission, const Given& given);
Checked<> name(Submission& submission, const Given& given);
// These two add to what the same source has said before.
Checked<> mounts(Submission& submission, const Given& given);
Checked<> variables(Submission& submission, const Given& given);
// Either of a pair of opposites.
Checked<> choice(Submission& submission, const Given& given);
Checked<> save(Submission& submission, const Given& given);

// The first of them that was typed with no container for it to apply to, or null.
const Given* stray_option(const Submission& submission);

}  // namespace gangway::cli::container_value
