#pragma once

// What jobs used against what they held, and what they might ask for instead.

#include <optional>
#include <string>
#include <vector>

#include "model/report.h"

namespace gangway {

// Of an attempt that has started and ended.
EfficiencyRow efficiency_of(const Job& attempt);
// `other` is of jobs that held the same.
void add_like(EfficiencyRow& row, const EfficiencyRow& other);

double idle_cpu_hours(const EfficiencyRow& row);
// From 0 to about 1. Empty where nothing was held or measured. Memory and time are those of the job that came
// nearest to its limit.
std::optional<double> cpu_efficiency(const EfficiencyRow& row);
std::optional<double> gpu_efficiency(const EfficiencyRow& row);
std::optional<double> memory_efficiency(const EfficiencyRow& row);
std::optional<double> time_efficiency(const EfficiencyRow& row);

struct Suggestion {
  // As both sbatch and `gangway submit` take it: "--mem=2G".
  std::string option;
  std::string why;
};
// None where the request fits, or where no job ran far enough to tell.
std::vector<Suggestion> suggestions_for(const EfficiencyRow& row);

}  // namespace gangway
