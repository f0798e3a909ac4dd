#pragma once

// How sbatch, salloc and srun say no.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace gangway::cli {

inline constexpr int kBadOptionStatus = 255;

struct Refusal {
  // Slurm's own, each printed after "command: ".
  std::vector<std::string> lines;
  // Empty is 1, or $SLURM_EXIT_ERROR.
  std::optional<int> status;
  // For a terminal or -v.
  std::string advice;
  // Printed first, and without the command's name.
  std::string bare_line;
};

template <class T = void>
using Checked = tl::expected<T, Refusal>;

inline tl::unexpected<Refusal> refuse(Refusal refusal) { return tl::make_unexpected(std::move(refusal)); }
// One line that begins "error: ".
tl::unexpected<Refusal> refuse(std::string_view problem, std::string advice = {},
                               std::optional<int> status = {});
// One line that begins "fatal: ", and status 1.
tl::unexpected<Refusal> refuse_fatally(std::string_view problem, std::string advice = {});
// "error: lead: Slurm's words", with the error's own as advice.
tl::unexpected<Refusal> refuse(std::string_view lead, const Error& error);

// The status that `variable` names, else 1.
int chosen_status(const char* variable);
// Prints it and returns the exit status.
int report(std::string_view command, const Refusal& refusal);

}  // namespace gangway::cli
