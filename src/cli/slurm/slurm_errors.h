#pragma once

// Slurm's words, which scripts match on, for what goes wrong.

#include <string>
#include <string_view>

#include "base/result.h"

namespace gangway::cli {

// "Invalid job id specified". For a fault that Slurm has no words for, the error's own text.
std::string slurm_words(const Error& error);

// "command: error: text" on standard error.
void print_slurm_error(std::string_view command, std::string_view text);

// "command: error: lead: Slurm's words" (`lead` may be empty), then `advise_on`.
void report_failure(std::string_view command, std::string_view lead, const Error& error);
// The error's own text as advice, unless `slurm_words` has given it already.
void advise_on(std::string_view command, const Error& error);

// For --version. Tools read the second word as Slurm's release.
std::string slurm_version_line();

}  // namespace gangway::cli
