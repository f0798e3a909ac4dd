#pragma once

// Which jobs and steps sacct lists.

#include <optional>
#include <string>
#include <vector>

#include "cli/slurm/sacct_options.h"
#include "dialect/slurm/accounting.h"

namespace gangway::cli {

template <class T>
struct Bounds {
  T least;
  T most;

  [[nodiscard]] bool hold(T value) const { return least <= value && value <= most; }
};

struct HistorySelection {
  // What the controller answers.
  wire::ListHistory query;
  // The options name another cluster, or only things that no job here can be.
  bool matches_nothing = false;

  // With no end, it ends now by the controller's clock.
  slurm::Window window;
  std::vector<State> states;
  std::vector<std::string> constraints, reasons, wckeys;
  std::optional<Bounds<std::uint64_t>> nodes, cpus;
  std::optional<Bounds<Duration>> limit;

  [[nodiscard]] slurm::Window window_at(Instant now) const;

  // Of those that the controller has sent.
  [[nodiscard]] bool wants(const Job& job, const slurm::Account& account, Instant now) const;
  // Unless jobs or states are named, Slurm leaves out a job that has not been eligible to run.
  [[nodiscard]] bool hides(const slurm::Account& account, Instant now) const;
  // False where only steps of it are named.
  [[nodiscard]] bool wants_own_row(const Job& job) const;
  [[nodiscard]] bool wants(const Job& job, const Step& step) const;
};

Result<HistorySelection> select_from_history(const HistoryOptions& options, ClusterFacts& cluster);

}  // namespace gangway::cli
