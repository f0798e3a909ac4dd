#pragma once

// Directives, arrays, dependencies and variables, as qsub takes them.

#include <string>
#include <string_view>
#include <vector>

#include "dialect/pbs/refusal.h"
#include "dialect/pbs/values.h"
#include "dialect/slurm/directives.h"

namespace gangway::pbs {

struct Directives {
  // The words of each directive. A backslash at the end of a line joins the next to it.
  std::vector<std::vector<slurm::DirectiveWord>> lines;
  // The first that comes after a command, and so does not count; zero if there is none.
  std::size_t passed_over = 0;
};
Checked<Directives> read_directives(std::string_view script, std::string_view prefix);

struct ArrayRange {
  IndexSet indices;
  // Zero is no limit.
  std::uint32_t throttle = 0;
};
// "1-9:2%4", "7" or "3,8,20".
std::optional<ArrayRange> parse_array(std::string_view text);
// "1-5:2,9".
std::string indices_text(const IndexSet& indices);

// What -W depend= says.
struct Depend {
  Dependencies own;
  // Of the `before` types: each of these targets is to wait for the job, in that way.
  std::vector<Dependency> followers;
};
// `cluster` is the server that its ids must name, if they name one.
Checked<Depend> parse_depend(std::string_view text, std::string_view cluster);
// The terms that are still open.
std::string depend_text(const Dependencies& dependencies, std::string_view server);

// -v's list as an environment. A name alone takes its value from `inherited`.
Checked<std::string> parse_variables(std::string_view list, std::string_view inherited);

}  // namespace gangway::pbs
