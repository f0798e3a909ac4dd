#pragma once

// Classes entering and leaving the line, and waiting outside it for a limit.

#include "sched/situation.h"

namespace gangway::sched {

// Resolved, and good until the next sweep unless a seat has it.
Shape& shape_of(Situation& state, const Job& job, const Payer& payer, bool is_patient);

// In each of its partitions.
void seat_class(Situation& state, JobClass& job_class);
void unseat_class(Situation& state, JobClass& job_class);
// After its first job has changed.
void update_seats(Situation& state, JobClass& job_class);

// The present pass is done with the seat's head, and goes on to the class's next job.
void pass_over(Situation& state, Seat& seat);
void pass_over_all(Situation& state, Seat& seat);
void restore_passed_over(Situation& state);

// Takes the seat out of the line until the ledger has more room.
void park(Situation& state, Seat& seat, Key rank, const QuotaRefusal& refusal);
// The ledger has more room.
void unpark(Situation& state, Ledger& ledger);
void unpark_all(Situation& state, Ledger& ledger);
// A job has started under it, and there may be room for more than were let in.
void unpark_more(Situation& state, Ledger& ledger);

// For a partition that keeps nodes free.
void count_demand(Situation& state, std::uint32_t partition, int change);

}  // namespace gangway::sched
