#pragma once

// How Slurm's accounting tells of a job or a step, where that differs from what its queue tells.

#include <string>
#include <string_view>

#include "model/job.h"
#include "model/step.h"

namespace gangway::slurm {

// Both ends belong to it, to the whole second.
struct Window {
  Instant since;
  Instant until = kNever;
};

// Times that are not known are Instant{}.
struct Account {
  // Never Completing: a job counts as ended once its outcome is decided.
  State state = State::Pending;
  Instant eligible;
  Instant start;
  Instant end;
  Duration elapsed{};
  Duration suspended{};
  ExitStatus exit;
  std::optional<std::uint32_t> cancelled_by_uid;
};

Account account_of(const Job& job, Instant now);
Account account_of(const Job& job, const Step& step, Instant now);
// As it stood at the window's end, with the time outside the window left out. The window must have an end.
Account truncated(Account account, Window window);

// "CANCELLED by 1000", "FAILED".
std::string account_state_text(const Account& account);
// Why a job waits, as far as its record tells; None for one that waits for its turn, and for any other.
WaitReason recorded_reason(const Job& job, Instant now);

// Whether it was eligible to run, or running, at some time in the window.
bool was_eligible_in(const Account& account, Window window);
// For a state that ends a job: whether it ended so within the window.
bool was_in_state(const Account& account, State state, Window window);

// What a step holds; the script holds all that the job has on its node.
std::vector<Slot> step_slots(const Job& job, const Step& step);
std::uint32_t step_task_count(const Step& step);
// "Block", "Cyclic".
std::string_view layout_text(const Step& step);

}  // namespace gangway::slurm
