#pragma once

// How Gangway's own commands put times, sizes and a job's fate into words.

#include <string>

#include "model/job.h"

namespace gangway::cli {

// "45s", "3m20s", "2d5h": the two largest units.
std::string length_text(Duration length);
// "17:05" on the day of `now`, else "Tue 2030-01-29 17:05", in the user's zone.
std::string clock_text(Instant moment, Instant now);
// "now", or "in about 40 minutes, at 17:05".
std::string start_text(Instant start, Instant now);
// "512M", "1.5G".
std::string size_text(Bytes size);
// Why a job waits, in a few words.
std::string wait_text(const JobView& view, Instant now);
// "exit code 3", "killed by signal 9", or the cause that was recorded. Empty if the state says it all.
std::string ending_text(const Job& job);

}  // namespace gangway::cli
