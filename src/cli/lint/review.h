#pragma once

// One script under review, and the checks that add to what is found in it.

#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/client.h"
#include "dialect/slurm/directives.h"

namespace gangway::cli {

struct Flaw {
  // From 1; zero is the whole script.
  std::size_t line = 0;
  // Stable, for tools.
  std::string_view code;
  std::string problem;
  std::string fix;
};

struct Review {
  std::string file;
  // With plain line ends, once `check_text` has run.
  std::string text;
  // Null where no cluster is asked.
  Client* client = nullptr;
  std::vector<Flaw> flaws;
  std::set<std::size_t> flawed_lines;
  // Lines that are meant as directives, whether or not they count.
  bool is_for_slurm = false;
  bool is_for_pbs = false;
  // Why the cluster could not be asked after all.
  std::optional<Error> unanswered;

  // A line keeps only its first, since the rest mostly follow from that.
  void add(std::size_t line, std::string_view code, std::string problem, std::string fix);
  // For the whole script, unless `check_text` has found its line.
  void add_open_quote(std::string problem, std::string fix);
};

// Line ends, the first line, and lines that only look like directives. False if it is no text at all.
bool check_text(Review& review);
// What a shell would have expanded, and what a word processor has changed.
void check_words(Review& review, std::span<const slurm::DirectiveWord> words);
void check_slurm(Review& review);
void check_pbs(Review& review);
// Whether the cluster would take it, and its time limit beside its owner's past runs.
void check_on_cluster(Review& review, JobSpec spec, std::size_t line_of_limit);

}  // namespace gangway::cli
