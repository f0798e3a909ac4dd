#pragma once

// scontrol's commands. The table that calls them has checked how many words there are.

#include "cli/slurm/scontrol_session.h"

namespace gangway::cli::scontrol {

void show(Session& session, Words words);
void list_completing(Session& session, Words words);

void list_pids(Session& session, Words words);
void list_local_jobs(Session& session, Words words);
void list_local_steps(Session& session, Words words);
void describe_pid(Session& session, Words words);

void hold(Session& session, Words words);
void hold_as_user(Session& session, Words words);
void release(Session& session, Words words);
void requeue(Session& session, Words words);
void requeue_and_hold(Session& session, Words words);
void suspend(Session& session, Words words);
void resume(Session& session, Words words);
void move_to_top(Session& session, Words words);
void wait_for_job(Session& session, Words words);
void write(Session& session, Words words);

void update(Session& session, Words words);
void create(Session& session, Words words);
void remove(Session& session, Words words);
void reboot(Session& session, Words words);
void cancel_reboot(Session& session, Words words);
void update_job(Session& session, Words words);
void create_reservation(Session& session, Words words);
void update_reservation(Session& session, Words words);
void remove_reservation(Session& session, const std::string& word);

// "WORDS for job 12", or "12_3: WORDS" for part of an array.
void complain_of_job(Session& session, const JobFailure& failure);
// Complains of each failure, and returns the words for the last.
std::optional<std::string> control_jobs(Session& session, JobFilter filter, const JobAction& action);
// Slurm's two lines for a word that an update does not know.
void abort_request(Session& session, std::string_view word);

}  // namespace gangway::cli::scontrol
