#pragma once

#include <vector>

#include "base/result.h"
#include "model/step.h"

namespace gangway::sched {

struct StepLayout {
  std::vector<Slot> slots;
  std::vector<IndexSet> ranks;
};

// Where a step's tasks go within an attempt, beside its `running` steps. Fault::Busy if only they are in the
// way.
Result<StepLayout> lay_out_step(const StepSpec& spec, const Attempt& attempt,
                                const std::vector<const Step*>& running);

}  // namespace gangway::sched
