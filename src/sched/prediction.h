#pragma once

#include "model/policy.h"
#include "model/usage.h"

namespace gangway::sched {

struct Prediction {
  // At most the limit; kUnlimited if there is none and nothing is known.
  Duration run{};
  // The expected value of one over the run time in seconds. A chance of a very short run weighs much more in
  // this than in `run`, as it does in how a wait feels.
  double frequency = 0;
  // It rests on runs with other limits, which is good enough to order by but not to name a time.
  bool is_guess = false;
};

Prediction predict(Predictor predictor, const RunHistory& history, Duration limit, Quantity cpus);

}  // namespace gangway::sched
