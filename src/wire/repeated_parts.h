#pragma once

// Neighbours in a listing mostly share their large parts, so a page sends each run of them once.

#include "wire/calls.h"

namespace gangway::wire {

void drop_repeated_parts(JobPage& page);
void restore_repeated_parts(JobPage& page);

}  // namespace gangway::wire
