#include "sim/figures.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace gangway::sim {
namespace {

// A run shorter than this many seconds counts as this long in the slowdown.
constexpr double kSlowdownBound = 10;
// A job is wide if this many like it would fill the machine.
constexpr std::int64_t kWideFraction = 4;
constexpr double kSecondsInHour = 3600;

constexpr auto kFields = std::to_array<FigureField>({
    {"jobs", "jobs run", &Figures::jobs, 0},
    {"mean_wait", "mean wait (s)", &Figures::mean_wait, 1},
    {"median_wait", "median wait (s)", &Figures::median_wait, 0},
    {"p95_wait", "95th percentile of waits (s)", &Figures::p95_wait, 0},
    {"max_wait", "longest wait (s)", &Figures::max_wait, 0},
    {"mean_bounded_slowdown", "mean bounded slowdown", &Figures::mean_bounded_slowdown, 2},
    {"wide_mean_wait", "mean wait of wide jobs (s)", &Figures::wide_mean_wait, 1},
    {"utilisation", "utilisation of CPUs", &Figures::utilisation, 4},
    {"gpu_utilisation", "utilisation of GPUs", &Figures::gpu_utilisation, 4, true},
    {"refused", "jobs refused", &Figures::refused, 0, true},
    {"never_started", "jobs that never started", &Figures::never_started, 0, true},
    {"displacements", "times that jobs were displaced", &Figures::displacements, 0, true},
    {"cost", "cost of nodes on demand", &Figures::cost, 2, true},
    {"node_hours", "hours of nodes on demand", &Figures::node_hours, 1, true},
    {"node_starts", "starts of nodes on demand", &Figures::node_starts, 0, true},
});

double in_seconds(Duration length) { return static_cast<double>(length.count()) / 1000; }

double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

}  // namespace

std::span<const FigureField> figure_fields() { return kFields; }

double wait_of(const LoggedJob& job, const Run& run) { return in_seconds(run.end - job.submitted - run.ran); }

Resources capacity_of(const Workload& workload) {
  Resources all;
  for (const NodeSpec& node : workload.nodes) all += node.capacity;
  return all;
}

Figures figures_of(const Workload& workload, const Replay& replay) {
  const Resources machine = capacity_of(workload);
  const std::int64_t most_cpus = machine.cpus.thousandths + replay.group_cpus.thousandths;
  Figures figures;
  std::vector<double> waits;
  double wide_jobs = 0;
  Instant first = kNever;
  Instant last;
  for (std::size_t index = 0; index < replay.runs.size(); ++index) {
    const Run& run = replay.runs[index];
    if (run.start == Instant{}) {
      ++(run.is_refused ? figures.refused : figures.never_started);
      continue;
    }
    const double wait = waits.emplace_back(wait_of(workload.jobs[index], run));
    const double ran = in_seconds(run.ran);
    figures.mean_wait += wait;
    figures.mean_bounded_slowdown += std::max(1.0, (wait + ran) / std::max(ran, kSlowdownBound));
    if (kWideFraction * run.cpus.thousandths >= most_cpus) {
      figures.wide_mean_wait += wait;
      ++wide_jobs;
    }
    figures.utilisation += static_cast<double>(run.cpus.thousandths) * ran;
    figures.gpu_utilisation += static_cast<double>(run.gpus.thousandths) * ran;
    figures.displacements += run.displacements;
    first = std::min(first, workload.jobs[index].submitted);
    last = std::max(last, run.end);
  }
  if (waits.empty()) return figures;
  std::ranges::sort(waits);
  figures.jobs = static_cast<double>(waits.size());
  figures.mean_wait /= figures.jobs;
  figures.median_wait = waits[waits.size() / 2];
  figures.p95_wait = waits[waits.size() * 95 / 100];
  figures.max_wait = waits.back();
  figures.mean_bounded_slowdown /= figures.jobs;
  figures.wide_mean_wait = ratio(figures.wide_mean_wait, wide_jobs);
  const double span = in_seconds(last - first);
  double cpu_time = span * static_cast<double>(machine.cpus.thousandths);
  double gpu_time = span * static_cast<double>(machine.devices_of(kGpu).thousandths);
  for (const Rental& rental : replay.rentals) {
    const double seconds = in_seconds(rental.end - rental.begin);
    cpu_time += seconds * static_cast<double>(rental.cpus.thousandths);
    gpu_time += seconds * static_cast<double>(rental.gpus.thousandths);
    figures.node_hours += seconds / kSecondsInHour;
    figures.cost += seconds / kSecondsInHour * static_cast<double>(rental.cost) / kCostUnits;
    ++figures.node_starts;
  }
  figures.utilisation = ratio(figures.utilisation, cpu_time);
  figures.gpu_utilisation = ratio(figures.gpu_utilisation, gpu_time);
  return figures;
}

std::vector<std::vector<std::string>> comparison(std::span<const Trial> trials) {
  std::vector<std::vector<std::string>> rows{{""}};
  for (const Trial& trial : trials) rows.front().push_back(trial.name);
  if (trials.size() == 2) rows.front().emplace_back("ratio");
  for (const FigureField& field : kFields) {
    const auto value_of = [&](const Trial& trial) { return trial.figures.*field.member; };
    if (field.is_rare && std::ranges::count(trials, 0.0, value_of) == std::ssize(trials)) continue;
    std::vector<std::string>& row = rows.emplace_back(1, std::string{field.label});
    for (const Trial& trial : trials) row.push_back(fmt::format("{:.{}f}", value_of(trial), field.decimals));
    if (trials.size() == 2)
      row.push_back(value_of(trials[1]) > 0 ? fmt::format("{:.3f}", value_of(trials[0]) / value_of(trials[1]))
                                            : "-");
  }
  return rows;
}

}  // namespace gangway::sim
