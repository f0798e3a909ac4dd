#pragma once

namespace gangway::pmi {

// gangway-pmi: serves one step's tasks on one node until the keeper closes `keeper`, over which it hands
// everything else (wire/pmi_messages.h). Returns the exit status.
int run_companion(int keeper);

}  // namespace gangway::pmi
