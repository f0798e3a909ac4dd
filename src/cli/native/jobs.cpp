#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/host_list.h"
#include "base/unit_syntax.h"
#include "cli/common/job_list.h"
#include "cli/common/options.h"
#include "cli/common/table.h"
#include "cli/common/terminal.h"
#include "cli/native/answers.h"
#include "cli/native/commands.h"
#include "cli/native/job_choice.h"
#include "cli/native/job_json.h"
#include "cli/native/job_words.h"
#include "dialect/slurm/job_values.h"
#include "os/clock.h"

namespace gangway::cli {
namespace {

struct Settings : JobQuery {
  bool json = false;
  bool no_header = false;
  bool help = false;
};

template <bool JobQuery::* kFlag>
Result<> set_query_flag(Settings& settings, std::string_view /*value*/) {
  settings.*kFlag = true;
  return {};
}

bool needs_history(const JobQuery& query) {
  return query.all || query.since || !query.filter.jobs.empty() ||
         std::ranges::any_of(query.filter.states, has_ended);
}

Result<> set_since(Settings& settings, std::string_view text) {
  const Result<Duration> length = parse_duration(text);
  if (!length) return fail(at("--since", length.error()));
  settings.since = *length == kUnlimited ? Instant{} : os::now() - *length;
  return {};
}

constexpr auto kOptions = std::to_array<Option<Settings>>({
    {{"all", 'a', "", "also list the jobs that have ended"}, set_query_flag<&JobQuery::all>},
    {{"since", 0, "TIME", "also list those that ended this recently, such as 2h or 7d"}, set_since},
    {{"me", 0, "", "only your own jobs"}, choose<Settings, choose_caller>},
    {{"user", 'u', "USERS", "only these users' jobs"}, choose<Settings, choose_users>},
    {{"name", 0, "NAME", "only jobs with this name"}, choose<Settings, choose_name>},
    {{"state", 0, "STATES", "only jobs in these states, such as pending,running or failed"},
     choose<Settings, choose_states>},
    {{"partition", 'p', "NAMES", "only jobs in these partitions"}, choose<Settings, choose_partitions>},
    {{"node", 0, "NODES", "only jobs on these nodes, such as n[1-4]"}, choose<Settings, choose_nodes>},
    {{"json", 0, "", "print JSON, with an entry for each task of an array"},
     set_flag<Settings, &Settings::json>},
    {{"ranges", 0, "", "in JSON, keep tasks that have not started as one entry, as the table does"},
     set_query_flag<&JobQuery::ranges>},
    {{"no-header", 0, "", "leave out the headings"}, set_flag<Settings, &Settings::no_header>},
    {{"help", 'h', "", "show this help"}, set_flag<Settings, &Settings::help>},
});

constexpr std::string_view kUsage = R"(Usage: gangway jobs [OPTION...] [JOB...]

Lists the jobs that wait or run, and says why each one waits. A job that is named, such as
12 or 12_3, is listed however long ago it ended.

)";

class Listing {
 public:
  explicit Listing(const Settings& settings) : settings_{settings} {}

  void add(const JobView& view, Instant now) { settings_.json ? print_json(view, now) : add_row(view, now); }

  void finish() const {
    if (settings_.json) return print_line(printed_ ? "\n]}" : R"({"jobs":[]})");
    print(table_.text(!settings_.no_header));
    if (table_.empty() && !needs_history(settings_))
      advise("gangway jobs", "none found; --all adds those that have ended");
  }

 private:
  // Printed as they come: an array may have millions of tasks.
  void print_json(const JobView& view, Instant now) {
    print(std::exchange(printed_, true) ? ",\n" : "{\"jobs\":[\n");
    print(printable(job_json(view, now).text()));
  }

  void add_row(const JobView& view, Instant now) {
    const Job& job = view.job;
    const Resources size = slurm::current_tres(job).resources;
    table_.add_row({job_label(job), job.name, job.user->name, std::string{state_name(job.state)},
                    job.run.is_set() ? length_text(run_time(job, now)) : "-",
                    length_text(job.terms->time_limit), std::to_string(size.cpus.whole()),
                    job.run.is_set() ? fold_host_list(node_names(job.run->slots)) : "-",
                    job.state == State::Pending || view.reason == WaitReason::UserLookup
                        ? wait_text(view, now)
                        : ending_text(job)});
  }

  const Settings& settings_;
  bool printed_ = false;
  Table table_{{{"ID"},
                {"NAME"},
                {"USER"},
                {"STATE"},
                {"TIME", Align::Right},
                {"LIMIT", Align::Right},
                {"CPUS", Align::Right},
                {"NODES"},
                {"NOTE"}}};
};

// The history has every job, but only the queue knows why one waits.
Result<> list_with_history(Client& client, const JobQuery& query,
                           const std::function<void(const JobView&, Instant)>& visit) {
  JobFilter waiting = query.filter;
  waiting.states = {State::Pending};
  const auto queue = fetch_jobs(client, wire::ListJobs{.filter = std::move(waiting), .after = query.after});
  if (!queue) return fail(queue.error());
  std::map<JobId, const JobView*> standing;
  for (const JobView& view : queue->jobs) standing[view.job.id] = &view;

  return client.each_page(
      wire::ListHistory{
          .filter = query.filter, .since = query.since.value_or(Instant{}), .after = query.after},
      [&](wire::JobPage& page) {
        for (const JobView& view : page.jobs) {
          const auto live = view.job.state == State::Pending ? standing.find(view.job.id) : standing.end();
          JobView shown = live == standing.end() ? view : *live->second;
          shown.job = view.job;
          visit(shown, page.now);
        }
      });
}

Result<> jobs(int argc, char** argv) {
  Settings settings;
  const auto refs = read_options(argc, argv, kOptions, settings).and_then(parse_job_refs);
  if (!refs) return fail(refs.error());
  if (settings.help) {
    print(std::string{kUsage} + option_help(kOptions));
    return {};
  }
  settings.filter.jobs = *refs;
  settings.ranges = settings.ranges || !settings.json;

  Client client;
  Listing listing{settings};
  std::vector<JobRef> unseen = *refs;
  Result<> listed = each_job(client, settings, [&](const JobView& view, Instant now) {
    listing.add(view, now);
    std::erase_if(unseen, [&](const JobRef& ref) { return refers_to(ref, view.job); });
  });
  if (!listed) return listed;
  listing.finish();
  // One that the other conditions left out is no error.
  for (const JobRef& ref : unseen) {
    if (const auto found = find_records(client, ref); !found) return fail(found.error());
  }
  return {};
}

}  // namespace

Result<> each_job(Client& client, const JobQuery& query,
                  const std::function<void(const JobView&, Instant)>& visit) {
  const auto visit_tasks = [&](const JobView& view, Instant now) {
    const Job& job = view.job;
    if (query.ranges || !job.array.is_set() || job.array->is_task) return visit(view, now);
    JobView task = view;
    job.array->indices.for_each([&](IndexSet::Index index) {
      ArrayPart part = *job.array;
      part.indices = {index};
      task.job.array = std::move(part);
      visit(task, now);
    });
  };
  if (needs_history(query)) return list_with_history(client, query, visit_tasks);
  return client.each_page(wire::ListJobs{.filter = query.filter, .after = query.after},
                          [&](wire::JobPage& page) {
                            for (const JobView& view : page.jobs) visit_tasks(view, page.now);
                          });
}

int jobs_main(int argc, char** argv) { return exit_status("gangway jobs", jobs(argc, argv)); }

}  // namespace gangway::cli
