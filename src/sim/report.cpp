#include "sim/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "sim/plot.h"

namespace gangway::sim {
namespace {

using Line = std::vector<std::pair<double, double>>;

constexpr std::size_t kPoints = 120;
constexpr double kDay = 86'400'000;

constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --first: #1f6fd0; --second: #d9730d; --rule: #8885; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1160px; margin: 2em auto; padding: 0 1em; }
h1 { font-size: 1.4em; overflow-wrap: anywhere; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .25em .9em; text-align: right; border-bottom: 1px solid var(--rule); }
tr > :first-child { text-align: left; font-weight: normal; }
.plots { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(440px, 100%), 1fr)); gap: 1.5em; }
figure { margin: 0; } figcaption { font-weight: 600; }
text { font-size: 12px; fill: currentColor; } .grid { stroke: var(--rule); }
.trial0 { color: var(--first); } .trial1 { color: var(--second); }
polyline { fill: none; stroke: currentColor; stroke-width: 2; } polyline.trial1 { stroke-dasharray: 6 3; }
circle { fill: currentColor; }
)";

// Calls `visit(job, run)` for each job that ran.
template <class Visit>
void for_each_run(const Workload& workload, const Trial& trial, const Visit& visit) {
  for (std::size_t index = 0; index < workload.jobs.size(); ++index) {
    if (const Run& run = trial.replay.runs[index]; run.start != Instant{}) visit(workload.jobs[index], run);
  }
}

Line started_within(const Workload& workload, const Trial& trial) {
  std::vector<double> waits;
  for_each_run(workload, trial,
               [&](const LoggedJob& job, const Run& run) { waits.push_back(wait_of(job, run)); });
  std::ranges::sort(waits);
  Line line;
  for (std::size_t point = 0; point <= kPoints && !waits.empty(); ++point) {
    const double wait = std::pow(std::max(waits.back(), 1.0), static_cast<double>(point) / kPoints);
    const auto count = static_cast<double>(std::ranges::upper_bound(waits, wait) - waits.begin());
    line.emplace_back(wait, 100 * count / static_cast<double>(waits.size()));
  }
  return line;
}

// Jobs are grouped by powers of `base`.
template <class Measure>
Line mean_wait_by(const Workload& workload, const Trial& trial, double base, const Measure& measure) {
  std::map<double, std::pair<double, double>> groups;
  for_each_run(workload, trial, [&](const LoggedJob& job, const Run& run) {
    auto& [sum, count] =
        groups[std::pow(base, std::round(std::log(std::max(measure(run), 1.0)) / std::log(base)))];
    sum += wait_of(job, run);
    ++count;
  });
  Line line;
  for (const auto& [value, group] : groups) line.emplace_back(value, group.first / group.second);
  return line;
}

// The mean of a sum over time. `stretch(job, run)` gives when each job adds to it, and how much.
template <class Stretch>
Line over_time(const Workload& workload, const Trial& trial, const Stretch& stretch) {
  const Instant first = workload.jobs.front().submitted;
  Instant last = first + Duration{kPoints};
  for_each_run(workload, trial,
               [&](const LoggedJob& /*job*/, const Run& run) { last = std::max(last, run.end); });
  const double step = static_cast<double>((last - first).count()) / kPoints;
  Line line;
  for (std::size_t point = 0; point < kPoints; ++point)
    line.emplace_back((static_cast<double>(point) + 0.5) * step / kDay, 0);
  for_each_run(workload, trial, [&](const LoggedJob& job, const Run& run) {
    const auto [begin, end, amount] = stretch(job, run);
    const double from = static_cast<double>((begin - first).count()) / step;
    const double to = static_cast<double>((end - first).count()) / step;
    for (auto point = static_cast<std::size_t>(from); point < kPoints && static_cast<double>(point) < to;
         ++point)
      line[point].second += amount * (std::min(to, static_cast<double>(point + 1)) -
                                      std::max(from, static_cast<double>(point)));
  });
  return line;
}

Line cost_so_far(const Workload& workload, const Trial& trial) {
  const Instant first = workload.jobs.front().submitted;
  Instant last = first + Duration{kPoints};
  for (const Rental& rental : trial.replay.rentals) last = std::max(last, rental.end);
  Line line;
  for (std::size_t point = 0; point <= kPoints; ++point) {
    const Duration elapsed =
        (last - first) * static_cast<std::int64_t>(point) / static_cast<std::int64_t>(kPoints);
    double cost = 0;
    for (const Rental& rental : trial.replay.rentals) {
      const std::chrono::duration<double, std::ratio<3600>> hours =
          std::clamp(first + elapsed, rental.begin, rental.end) - rental.begin;
      cost += hours.count() * static_cast<double>(rental.cost) / kCostUnits;
    }
    line.emplace_back(static_cast<double>(elapsed.count()) / kDay, cost);
  }
  return line;
}

std::vector<Plot> plots_of(const Workload& workload, std::span<const Trial> trials) {
  const Axis mean_wait{"mean wait", true, true};
  const Axis days{"days since the first job"};
  std::vector<Plot> plots{{"How many jobs start within a time", {"wait", true, true}, {"percent of jobs"}},
                          {"Wait by width", {"CPUs", false, true}, mean_wait, {}, true},
                          {"Wait by run time", {"run time", true, true}, mean_wait, {}, true},
                          {"Jobs waiting", days, {"jobs"}},
                          {"CPUs in use", days, {"percent"}}};
  const bool has_rentals =
      std::ranges::any_of(trials, [](const Trial& trial) { return !trial.replay.rentals.empty(); });
  if (has_rentals) plots.push_back({"Cost of nodes on demand", days, {"cost so far"}});
  for (const Trial& trial : trials) {
    const auto machine =
        static_cast<double>(capacity_of(workload).cpus.thousandths + trial.replay.group_cpus.thousandths);
    if (has_rentals) plots[5].lines.push_back(cost_so_far(workload, trial));
    plots[0].lines.push_back(started_within(workload, trial));
    plots[1].lines.push_back(mean_wait_by(
        workload, trial, 2, [](const Run& run) { return static_cast<double>(run.cpus.whole()); }));
    plots[2].lines.push_back(mean_wait_by(
        workload, trial, 3, [](const Run& run) { return static_cast<double>(run.ran.count()) / 1000; }));
    plots[3].lines.push_back(over_time(workload, trial, [](const LoggedJob& job, const Run& run) {
      return std::tuple{job.submitted, run.start, 1.0};
    }));
    plots[4].lines.push_back(over_time(workload, trial, [&](const LoggedJob& /*job*/, const Run& run) {
      return std::tuple{run.end - run.ran, run.end,
                        100 * static_cast<double>(run.cpus.thousandths) / machine};
    }));
  }
  return plots;
}

std::string html_table(std::span<const Trial> trials) {
  std::string html = "<table>\n";
  bool is_heading = true;
  for (const std::vector<std::string>& row : comparison(trials)) {
    html += "<tr>";
    for (std::size_t column = 0; column < row.size(); ++column)
      html +=
          fmt::format("<{0}>{1}</{0}>", is_heading || column == 0 ? "th" : "td", html_escaped(row[column]));
    html += "</tr>\n";
    is_heading = false;
  }
  return html + "</table>\n";
}

}  // namespace

std::string html_report(const std::string& title, const std::string& summary, const Workload& workload,
                        std::span<const Trial> trials) {
  std::string html = fmt::format(R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{0}</title><style>{1}</style>
<h1>{0}</h1><p>{2}</p>
{3}<p>)",
                                 html_escaped(title), kStyle, html_escaped(summary), html_table(trials));
  for (std::size_t index = 0; index < trials.size(); ++index)
    html += fmt::format(R"(<b class="trial{}">{} {}</b> &emsp;)", index, index == 0 ? "━━" : "╍╍",
                        html_escaped(trials[index].name));
  html += "</p>\n<div class=\"plots\">\n";
  for (const Plot& plot : plots_of(workload, trials)) html += to_html(plot);
  return html + "</div></html>\n";
}

}  // namespace gangway::sim
