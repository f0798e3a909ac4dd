#include "model/efficiency.h"

#include <fmt/core.h>

#include "base/spoken.h"
#include "base/text.h"
#include "cli/common/terminal.h"
#include "cli/native/job_words.h"
#include "cli/native/report_request.h"

namespace gangway::cli {
namespace {

constexpr std::string_view kHelp = R"(Usage: gangway efficiency [OPTION...] [JOB...]

Compares what ended jobs asked for with what they used, and suggests a better request. Without a JOB it
takes the last 7 days, puts together the jobs of one user, name and request, and lists the 20 kinds
that left the most CPU time idle.
)";

double amount(Quantity quantity) { return static_cast<double>(quantity.thousandths) / 1000; }

SheetRow row_of(const EfficiencyRow& jobs, SheetFormat format) {
  std::vector<std::string> options;
  Json suggestions = Json::array();
  for (const Suggestion& suggestion : suggestions_for(jobs)) {
    options.push_back(suggestion.option);
    suggestions.push(Json::object({{"option", suggestion.option}, {"why", suggestion.why}}));
  }
  const bool has_limit = jobs.time_limit != kUnlimited;
  SheetRow row{format};
  row.text("job", "LATEST", jobs.job)
      .text("name", "NAME", jobs.name)
      .text("user", "USER", jobs.user)
      .count("jobs", "JOBS", jobs.jobs)
      .count("completed", "", jobs.completed)
      .count("timed_out", "", jobs.timed_out)
      .count("out_of_memory", "", jobs.out_of_memory)
      .count("nodes", "", jobs.nodes)
      .number("cpus", "CPUS", amount(jobs.cpus), spoken_thousandths(jobs.cpus.thousandths))
      .number("gpus", "", amount(jobs.gpus))
      .count("memory_per_node_bytes", "", jobs.memory_per_node.count)
      .number("time_limit_seconds", "", has_limit ? std::optional{seconds_in(jobs.time_limit)} : std::nullopt)
      .count("peak_memory_bytes", "", jobs.peak_memory.count)
      .number("longest_run_seconds", "", seconds_in(jobs.longest_run));
  const auto add = [&](std::string_view key, std::string_view heading, std::optional<double> part) {
    row.number(key, heading, part, percent_text(part));
  };
  add("cpu_efficiency", "CPU", cpu_efficiency(jobs));
  add("memory_efficiency", "MEMORY", memory_efficiency(jobs));
  add("gpu_efficiency", "GPU", gpu_efficiency(jobs));
  add("time_efficiency", "TIME", time_efficiency(jobs));
  return row
      .number("idle_cpu_hours", "IDLE-CPU-HOURS", idle_cpu_hours(jobs),
              fmt::format("{:.2f}", idle_cpu_hours(jobs)))
      .text("suggested", "TRY", join(options, " "))
      .only_in_json("suggestions", suggestions);
}

void print_in_full(const EfficiencyRow& jobs) {
  print_line(printable(jobs.jobs == 1
                           ? fmt::format("Job {} ({}) of {}:", jobs.job, jobs.name, jobs.user)
                           : fmt::format("{} runs up to job {} ({}) of {}, {} completed:", jobs.jobs,
                                         jobs.job, jobs.name, jobs.user, jobs.completed)));
  const auto busy = [&](Duration time) {
    return fmt::format("{:.2f} busy on average",
                       seconds_in(time) / seconds_in(std::max(jobs.ran, Duration{1})));
  };
  Table table{{{""}, {"HELD", Align::Right}, {"USED"}, {"", Align::Right}}};
  table.add_row({"CPUs", spoken_thousandths(jobs.cpus.thousandths), busy(jobs.cpus_busy),
                 percent_text(cpu_efficiency(jobs))});
  table.add_row(
      {jobs.nodes > 1 ? "memory per node" : "memory",
       jobs.memory_per_node.count == 0 ? "none" : size_text(jobs.memory_per_node),
       jobs.peak_memory.count == 0
           ? "not measured"
           : size_text(jobs.peak_memory) + (jobs.peak_is_whole ? " at most" : " in the largest process"),
       percent_text(memory_efficiency(jobs))});
  if (jobs.gpus.thousandths > 0) {
    table.add_row({"GPUs", spoken_thousandths(jobs.gpus.thousandths),
                   jobs.gpus_were_measured ? busy(jobs.gpus_busy) : "no use was measured",
                   percent_text(gpu_efficiency(jobs))});
  }
  table.add_row({"time", length_text(jobs.time_limit),
                 length_text(jobs.longest_run) + (jobs.jobs > 1 ? " at most" : ""),
                 percent_text(time_efficiency(jobs))});
  print(table.text());

  Table advice{{{""}, {""}, {""}}};
  for (const Suggestion& suggestion : suggestions_for(jobs))
    advice.add_row({"", suggestion.option, suggestion.why});
  if (!advice.empty()) return print("\nNext time, try:\n" + advice.text(false));
  print_line(jobs.completed > 0 ? "\nThe request fits."
                                : "\nIt did not complete, so this says little of what it needs.");
}

Result<EfficiencyReport> fetch_efficiency(Client& client, const ReportRequest& request) {
  return fetch_report(
      client,
      wire::ReportEfficiency{.filter = request.filter,
                             .since = request.window.start,
                             .until = request.window.end,
                             .most_rows = request.limit.value_or(request.filter.jobs.empty() ? 20 : 1000)});
}

Result<Json> json_of(Client& client, const ReportRequest& request) {
  return fetch_efficiency(client, request).map([](const EfficiencyReport& report) {
    return Json::object(
        {{"rows",
          rows_json(report.rows, [](const EfficiencyRow& row) { return row_of(row, SheetFormat::Json); })},
         {"left_out", report.left_out},
         {"unfinished", report.unfinished}});
  });
}

Result<> print_efficiency(Client& client, const ReportRequest& request) {
  const Result<EfficiencyReport> report = fetch_efficiency(client, request);
  if (!report) return fail(report.error());
  const bool is_for_people = request.format == SheetFormat::Table && !request.no_header;
  if (is_for_people && !request.filter.jobs.empty()) {
    if (report->rows.empty()) {
      return report->unfinished > 0
                 ? fail(Fault::JobPending, "the job has not ended", "sstat shows what it has used so far")
                 : fail(Fault::UnknownJob, "nothing was measured of that job",
                        "it never ran, has been pruned, or is one of Kubernetes' own");
    }
    for (const EfficiencyRow& row : report->rows) {
      if (&row != &report->rows.front()) print("\n");
      print_in_full(row);
    }
    if (report->unfinished > 0)
      print_line(fmt::format("\nNot counted, since not ended: {}.", report->unfinished));
  } else {
    if (is_for_people) print_line(fmt::format("Jobs that ended {}:", request.window_text()));
    print_rows(report->rows, [&](const EfficiencyRow& row) { return row_of(row, request.format); }, request);
  }
  if (report->left_out > 0) {
    print_error(fmt::format("gangway efficiency: {} left out; --limit shows more",
                            counted(static_cast<std::int64_t>(report->left_out), "job")));
  }
  return {};
}

constexpr ReportKind kEfficiency{.command = "gangway efficiency",
                                 .help = kHelp,
                                 .options = "since until in job me user account partition name limit",
                                 .default_since = "7d",
                                 .json = json_of,
                                 .print = print_efficiency};

}  // namespace

Result<Json> efficiency_json(Client& client, const ReportOptions& options) {
  return report_json(kEfficiency, client, options);
}
std::vector<const OptionName*> efficiency_options() { return options_of(kEfficiency); }
int efficiency_main(int argc, char** argv) { return report_main(kEfficiency, argc, argv); }

}  // namespace gangway::cli
