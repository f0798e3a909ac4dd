#include "cli/slurm/submit_refusal.h"

#include <fmt/core.h>

#include "base/text.h"
#include "cli/common/terminal.h"
#include "cli/slurm/slurm_errors.h"
#include "os/environment.h"

namespace gangway::cli {

tl::unexpected<Refusal> refuse(std::string_view problem, std::string advice, std::optional<int> status) {
  return refuse(
      {.lines = {fmt::format("error: {}", problem)}, .status = status, .advice = std::move(advice)});
}

tl::unexpected<Refusal> refuse_fatally(std::string_view problem, std::string advice) {
  return refuse({.lines = {fmt::format("fatal: {}", problem)}, .status = 1, .advice = std::move(advice)});
}

tl::unexpected<Refusal> refuse(std::string_view lead, const Error& error) {
  const std::string words = slurm_words(error);
  return refuse(fmt::format("{}: {}", lead, words), words == error.text() ? "" : error.text());
}

int chosen_status(const char* variable) {
  const int status = parse_number<int>(os::variable(variable).value_or("")).value_or(0);
  return status == 0 ? 1 : status;
}

int report(std::string_view command, const Refusal& refusal) {
  if (!refusal.bare_line.empty()) print_error(refusal.bare_line);
  for (const std::string& line : refusal.lines) print_error(fmt::format("{}: {}", command, line));
  advise(command, refusal.advice);
  return refusal.status ? *refusal.status : chosen_status("SLURM_EXIT_ERROR");
}

}  // namespace gangway::cli
