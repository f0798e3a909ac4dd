#include "model/run_record.h"

#include <algorithm>

namespace gangway {
namespace {

// Past this many, a change of size counts from the one before it, so that a record stays small.
constexpr std::size_t kMostStretches = 2000;

Stretch held_by(const std::vector<Slot>& slots, bool with_released, Instant end) {
  Stretch stretch{.end = end};
  const std::string* previous = nullptr;
  for (const Slot& slot : slots) {
    if (slot.released && !with_released) continue;
    stretch.resources += slot.resources;
    if (previous == nullptr || *previous != slot.node) ++stretch.nodes;
    previous = &slot.node;
  }
  return stretch;
}

std::vector<Stretch> stretches_of(const Job& job, Instant now) {
  const Attempt& run = *job.run;
  const Instant end = std::max(run.start, job.outcome.is_set() ? job.outcome->end : now);
  std::vector<Stretch> all = run.stretches;
  all.push_back(held_by(run.slots, run.stretches.empty(), end));

  // The run time is the truth: a node's clock may be behind, and an imported job tells how long it was
  // suspended but not when.
  const Instant stopped = job.state == State::Suspended ? run.suspended_since : end;
  Duration left = run_time(job, now);
  Instant from = run.start;
  for (Stretch& stretch : all) {
    stretch.end = std::max(from, std::min(stretch.end, stopped));
    if (!stretch.is_suspended) {
      if (&stretch == &all.back() || stretch.end - from > left) stretch.end = from + left;
      left -= stretch.end - from;
    }
    from = stretch.end;
  }
  return all;
}

}  // namespace

RunRecord run_record_of(const Job& job, Instant now) {
  const Attempt& run = *job.run;
  const Usage& usage = job.outcome.is_set() ? job.outcome->usage : run.usage;
  const Instant eligible = job.eligible == Instant{} ? job.submitted : job.eligible;
  return {.job = job_label(job),
          .user = *job.user,
          .account = job.terms->account.empty() ? std::string{kRootAccount} : job.terms->account,
          .partition = run.partition,
          .priority_class = job.terms->priority_class,
          .start = run.start,
          .waited = std::max(Duration{}, run.start - eligible),
          .stretches = stretches_of(job, now),
          .pools = job.request->pools,
          .billing = run.billing,
          .cpus_busy = usage.user_cpu + usage.system_cpu,
          .gpus_busy = usage.gpu_time,
          .cluster = run.cluster};
}

void end_stretch(Job& job, Instant now) {
  const Instant end = job.outcome.is_set() ? std::min(now, job.outcome->end) : now;
  const std::vector<Stretch>& earlier = job.run->stretches;
  const bool is_suspended = job.state == State::Suspended;
  if (earlier.size() >= kMostStretches || (!earlier.empty() && earlier.back().end >= end)) return;
  job.run.edit([&](Attempt& run) {
    run.stretches.push_back(is_suspended ? Stretch{.end = end, .is_suspended = true}
                                         : held_by(run.slots, false, end));
  });
}

Duration run_time_since(const Job& job, Instant since, Instant now) {
  if (since <= job.run->start) return run_time(job, now);
  Duration ran{};
  Instant from = job.run->start;
  for (const Stretch& stretch : stretches_of(job, now)) {
    if (!stretch.is_suspended) ran += std::max(Duration{}, stretch.end - std::max(from, since));
    from = stretch.end;
  }
  return ran;
}

}  // namespace gangway
