#pragma once

#include "os/descriptor.h"

namespace gangway::pmi {

// The next connection to a loopback listener, if the other end is this process's user's. Anyone on the host
// can reach the port, and neither PMIx nor PMI-1 asks for more proof than the caller's own word.
// Otherwise there is none, and errno is set.
os::Descriptor accept_own(int listener);

}  // namespace gangway::pmi
