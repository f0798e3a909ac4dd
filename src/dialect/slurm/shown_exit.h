#pragma once

#include "model/job.h"

namespace gangway::slurm {

// Slurm shows a script whose files could not be opened as ended by signal 53. A node gives such a script the
// exit code 1, and one that it could not execute the system's error number.
inline ExitStatus shown_exit(const Job& job, const Outcome& outcome) {
  const bool never_executed =
      job.kind == JobKind::Batch && outcome.could_not_start && outcome.exit == ExitStatus{.code = 1};
  return never_executed ? ExitStatus{.signal = 53} : outcome.exit;
}

inline ExitStatus shown_exit(const Job& job) { return shown_exit(job, *job.outcome); }

}  // namespace gangway::slurm
