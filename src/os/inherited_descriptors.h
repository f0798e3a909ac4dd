#pragma once

// What a process does about the descriptors that a child must not get. Both are safe between fork and exec,
// and work on kernels without close_range.
namespace gangway::os {

void close_descriptors(unsigned first, unsigned last = ~0U);

// Leaves them open until an exec, for a process whose other threads may be using them.
void close_descriptors_on_exec(unsigned first);

}  // namespace gangway::os
