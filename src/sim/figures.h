#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sim/replay.h"

namespace gangway::sim {

// Times are in seconds, and over the jobs that ran.
struct Figures {
  double jobs = 0;
  double mean_wait = 0;
  double median_wait = 0;
  double p95_wait = 0;
  double max_wait = 0;
  double mean_bounded_slowdown = 0;
  double wide_mean_wait = 0;
  double utilisation = 0;
  double gpu_utilisation = 0;
  double refused = 0;
  double never_started = 0;
  double displacements = 0;
  double cost = 0;
  double node_hours = 0;
  double node_starts = 0;
};

// One row for the table, the JSON and the report alike.
struct FigureField {
  std::string_view key;
  std::string_view label;
  double Figures::* member;
  int decimals;
  // It is left out of tables where it is zero.
  bool is_rare = false;
};
std::span<const FigureField> figure_fields();

// All the time from its arrival to its end in which it did not run for good.
double wait_of(const LoggedJob& job, const Run& run);
Resources capacity_of(const Workload& workload);
Figures figures_of(const Workload& workload, const Replay& replay);

// One policy's replay.
struct Trial {
  std::string name;
  Replay replay;
  Figures figures;
  // How long the replay took, without reading the log.
  double seconds = 0;
};

// The heading, then a row for each figure: its label, its value in each trial and, for two, their ratio.
std::vector<std::vector<std::string>> comparison(std::span<const Trial> trials);

}  // namespace gangway::sim
