#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/common/terminal.h"
#include "cli/pbs/layouts.h"
#include "cli/pbs/qstat.h"

namespace gangway::pbs {
namespace {

using cli::Align;

// In the alternate layout, one place short of the column's end.
constexpr std::string_view kNothing = "-- ";

std::string progress_text(const Entry& entry, Instant now) {
  const Job& job = entry.job();
  if (entry.is_array()) return std::to_string(100 * entry.array->ended() / job.array->count);
  if (job.terms->time_limit == kUnlimited) return std::string{kNothing};
  return std::to_string(100 * run_time(job, now) / job.terms->time_limit);
}

std::string cpu_time_text(const Entry& entry) {
  const Usage& usage = usage_of(entry.job());
  return entry.has_run() ? duration_text(usage.user_cpu + usage.system_cpu) : "0";
}

JobTable default_table(const Invocation& invocation) {
  const bool is_wide = invocation.has('w');
  const bool shows_progress = invocation.has('p');
  const std::array<Column, 6> columns{{{"Job id", is_wide ? 30U : 17U},
                                       {"Name", is_wide ? 15U : 16U},
                                       {"User", is_wide ? 15U : 17U},
                                       {shows_progress ? "% done" : "Time Use", 8, Align::Right},
                                       {"S", 1},
                                       {"Queue", is_wide ? 15U : 16U}}};
  const auto headings = [=](std::string_view /*server*/) {
    if (is_wide) return headings_text(columns);
    return fmt::format(
        "Job id            Name             User              {:>8} S Queue\n"
        "----------------  ---------------- ----------------  -------- - -----\n",
        columns[3].heading);
  };
  const auto row = [=](const Entry& entry, const JobListing& listing) {
    const Job& job = entry.job();
    const char state = state_letter(entry, listing.now);
    return row_text(columns, {id_text(entry, listing.server_name),
                              job.name,
                              job.user->name,
                              shows_progress ? progress_text(entry, listing.now) : cpu_time_text(entry),
                              {&state, 1},
                              queue_of(job)});
  };
  return {headings, row};
}

std::string hours_and_minutes(Duration length) {
  const std::string text = duration_text(length);
  return text.substr(0, text.rfind(':'));
}

std::string memory_text(Bytes memory, const Invocation& invocation) {
  constexpr std::uint64_t kMegaword = std::uint64_t{8} << 20U;
  constexpr std::uint64_t kGigabyte = std::uint64_t{1} << 30U;
  if (memory.count == 0) return std::string{kNothing};
  if (invocation.has('G')) return fmt::format("{}gb", (memory.count + kGigabyte - 1) / kGigabyte);
  if (invocation.has('M')) return fmt::format("{}mw", (memory.count + kMegaword - 1) / kMegaword);
  return rough_size_text(memory);
}

std::string start_text(const Entry& entry, Instant now, bool is_wide) {
  const Instant start = entry.view->expected_start;
  if (entry.has_run() || start == Instant{} || start == kNever) return "--";
  if (instant_text(start, "%F") == instant_text(now, "%F"))
    return instant_text(start, is_wide ? "Today %H:%M" : "%H:%M");
  if (is_wide) return instant_text(start, "%a %b %d %Y %H:%M");
  if (start < now + std::chrono::days{7}) return instant_text(start, "%a %H").erase(2, 1);
  return instant_text(start, instant_text(start, "%Y") == instant_text(now, "%Y") ? "%b" : "%Y");
}

JobTable alternate_table(const Invocation& invocation) {
  const bool is_wide = invocation.has('w');
  const bool shows_start = invocation.has('T');
  const auto width = [is_wide](std::size_t narrow, std::size_t wide) { return is_wide ? wide : narrow; };
  std::array<Column, 11> columns{{{"Job ID", width(15, 30)},
                                  {"Username", width(8, 15)},
                                  {"Queue", width(8, 15)},
                                  {"Jobname", width(10, 15)},
                                  {"SessID", width(6, 8)},
                                  {"NDS", width(3, 4)},
                                  {"TSK", width(3, 5)},
                                  {"Memory", 6},
                                  {"Time", 5},
                                  {"S", 1},
                                  {"Time", 5}}};
  const std::string margin(width(60, 99), ' ');
  const auto headings = [=](std::string_view server) {
    return fmt::format("\n{}: \n{}{}Req'd  Req'd   {}\n{}", server,
                       shows_start ? margin + "               Est\n" : "", margin,
                       shows_start ? "Start" : "Elap", headings_text(columns));
  };
  for (Column& column : std::span{columns}.subspan(4)) column.align = Align::Right;

  const std::string_view separator = invocation.has('1') ? " " : "\n   ";
  const bool shows_hosts = invocation.has('n');
  const bool shows_comment = invocation.has('s');
  const auto row = [=, &invocation](const Entry& entry, const JobListing& listing) {
    const Job& job = entry.job();
    const LeastSize size = least_size(*job.request, *job.terms);
    const char state = state_letter(entry, listing.now);
    const bool has_limit = job.terms->time_limit != kUnlimited && (entry.has_run() || !job.request->min_time);
    const std::uint32_t session = entry.has_run() ? usage_of(job).session : 0;
    std::string line =
        row_text(columns, {id_text(entry, listing.server_name),
                           job.user->name,
                           queue_of(job),
                           job.name,
                           session != 0 ? std::to_string(session) : kNothing,
                           std::to_string(job.program->dialect == Dialect::Pbs ? size.tasks : size.nodes),
                           std::to_string(size.resources.cpus.whole()),
                           memory_text(size.resources.memory, invocation),
                           has_limit ? hours_and_minutes(job.terms->time_limit) : kNothing,
                           {&state, 1},
                           shows_start       ? start_text(entry, listing.now, is_wide)
                           : entry.has_run() ? hours_and_minutes(run_time(job, listing.now))
                                             : kNothing});
    if (shows_hosts) line.append(separator).append(entry.has_run() ? exec_host_text(job) : " -- ");
    if (shows_comment) {
      const std::string comment =
          job.program->comment.empty() ? comment_text(entry, nullptr) : job.program->comment;
      line.append(separator).append(comment.empty() ? " -- " : cli::without_controls(comment));
    }
    return line;
  };
  return {headings, row};
}

}  // namespace

bool shows_sessions(const Invocation& invocation) { return invocation.has_any("aiGHMnrsuT"); }

JobTable job_table(const Invocation& invocation) {
  return shows_sessions(invocation) ? alternate_table(invocation) : default_table(invocation);
}

}  // namespace gangway::pbs
