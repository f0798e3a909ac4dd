#pragma once

// What scontrol's commands share.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "client/client.h"
#include "model/job_filter.h"

namespace gangway::cli::scontrol {

// What follows a command's keyword.
using Words = std::span<const std::string>;

// Slurm's words to someone who is neither the owner nor an operator.
inline constexpr std::string_view kNotYours = "Invalid user id";

// One run of scontrol: a command line, or a series of commands from standard input.
struct Session {
  Client client;
  bool one_line = false;
  bool details = false;
  bool json = false;
  bool quiet = false;
  bool failed = false;
  bool finished = false;

  // Each of these makes the exit status 1 and, unless `quiet`, says why.
  void complain(std::string_view line);
  // "lead: Slurm's words", then advice.
  void complain(std::string_view lead, const Error& error);
  // "scontrol: error: text".
  void refuse(std::string_view text);
  // On standard output, as Slurm does: "Node n9 not found".
  void not_found(std::string_view kind, std::string_view name);

  // For a listing with nothing in it, which is no failure.
  void note(std::string_view line) const;
  // Complains under `lead` if it cannot be had.
  std::optional<wire::ClusterInfo> describe_cluster(std::string_view lead, bool with_nodes = true);
  // In any state: from the queue, or from the history once they have left it.
  Result<wire::JobPage> find_records(const JobRef& ref);
};

// A word that may be typed in either case, and cut down to `shortest` letters.
struct Keyword {
  std::string_view word;
  std::size_t shortest = 1;

  [[nodiscard]] bool matches(std::string_view typed) const;
};

// The first row whose `keyword` matches.
template <class Table>
const typename Table::value_type* find_keyword(const Table& table, std::string_view typed) {
  for (const auto& row : table) {
    if (row.keyword.matches(typed)) return &row;
  }
  return nullptr;
}

// KEY=VALUE, or a bare KEY.
struct Setting {
  std::string_view key;
  std::optional<std::string_view> value;

  explicit Setting(std::string_view word);
};

// A job, an array or some of its tasks. Steps are refused.
Result<JobRef> parse_job(std::string_view text);

}  // namespace gangway::cli::scontrol
