#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "cli/common/job_list.h"
#include "cli/common/terminal.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/listing_json.h"
#include "cli/slurm/listing_order.h"
#include "cli/slurm/sacct_fields.h"
#include "cli/slurm/sacct_selection.h"
#include "dialect/slurm/job_values.h"

namespace gangway::cli {
namespace {

constexpr std::string_view kFailure = "sacct: error";
constexpr std::size_t kMostNotes = 5;

void add_history_order(const Job& job, SortKey& key) {
  key.add_number(job.submitted.time_since_epoch().count());
  key.add_number(static_cast<std::int64_t>(submission_id(job)));
  if (job.array.is_set()) add_task_order(*job.array, key);
  key.add_number(job.attempt);
}

// Turns jobs into lines as their pages come, so that only the lines are kept.
class HistoryListing {
 public:
  HistoryListing(const HistoryOptions& options, const HistorySelection& selection,
                 const HistoryFormat& format, ClusterFacts& cluster)
      : options_{options}, selection_{selection}, format_{format}, cluster_{cluster} {}

  void add_page(const wire::JobPage& page) {
    now_ = page.now;
    auto next_step = page.steps.begin();
    for (const JobView& view : page.jobs) {
      const Job& job = view.job;
      const auto end = std::find_if(next_step, page.steps.end(), [&](const Step& step) {
        return step.key.job != job.id || step.key.attempt != job.attempt;
      });
      add_job(view, {next_step, end});
      next_step = end;
    }
  }

  void print_all() {
    const std::vector<std::string_view> lines = lines_.in_order();
    if (options_.json) return print_json_listing("jobs", lines, JsonApi::Accounting);
    if (!options_.no_header) print(format_.headings());
    for (const std::string_view line : lines) print(line);
    for (const std::string& note : notes_) advise("sacct", note);
    if (hidden_ == 0) return;
    advise("sacct", fmt::format("left out {} that had not become eligible to run; -j shows such jobs",
                                hidden_ == 1 ? "1 job" : fmt::format("{} jobs", hidden_)));
  }

 private:
  void add_job(const JobView& view, std::span<const Step> steps) {
    const Job& job = view.job;
    const slurm::Account account = slurm::account_of(job, now_);
    if (!selection_.wants(job, account, now_)) return;
    if (selection_.hides(account, now_)) {
      ++hidden_;
      return;
    }
    // Of a requeued job's runs, Slurm shows the latest that is selected.
    if (std::exchange(last_listed_, job.id) == job.id && !options_.all_attempts) lines_.drop_last();
    note_failure_to_start(job);
    const bool is_range = job.array.is_set() && !job.array->is_task;
    const bool is_named_task =
        is_range && job.array->indices.size() == 1 && names_tasks_of(selection_.query.filter.jobs, job);
    if (!is_range || !(options_.each_task || is_named_task)) return add_rows(view, account, steps);
    job.array->indices.for_each([&](IndexSet::Index index) {
      add_rows({.job = as_task(job, index), .priority = view.priority}, account, {});
    });
  }

  void note_failure_to_start(const Job& job) {
    if (!job.outcome->could_not_start || notes_.size() == kMostNotes || format_.shows("SystemComment"))
      return;
    notes_.push_back(fmt::format("job {} could not start: {}", slurm::job_id_text(job),
                                 without_controls(job.outcome->detail)));
  }

  void add_rows(const JobView& view, const slurm::Account& account, std::span<const Step> steps) {
    const Job& job = view.job;
    text_.clear();
    if (options_.json) {
      text_ = accounted_job_json(view, steps, cluster_.name(), now_);
    } else {
      if (selection_.wants_own_row(job)) add_row(view, nullptr, account);
      for (const Step& step : steps) {
        if (selection_.wants(job, step)) add_row(view, &step, slurm::account_of(job, step, now_));
      }
    }
    key_.clear();
    add_history_order(job, key_);
    lines_.add(key_, text_);
  }

  void add_row(const JobView& view, const Step* step, slurm::Account account) {
    if (options_.truncate) account = slurm::truncated(account, selection_.window_at(now_));
    format_.append_line(text_, {options_, cluster_, now_, view.job, view.priority, step, account});
  }

  const HistoryOptions& options_;
  const HistorySelection& selection_;
  const HistoryFormat& format_;
  ClusterFacts& cluster_;
  Instant now_;
  JobId last_listed_{};
  SortedLines lines_;
  SortKey key_;
  std::string text_;
  std::vector<std::string> notes_;
  std::size_t hidden_ = 0;
};

Result<std::string> stored_text(Client& client, const Job& job, bool wants_script) {
  if (job.kind != JobKind::Batch) return "NONE\n";
  auto texts = client.call(wire::FetchTexts{job.id});
  if (!texts) return call_failure(kFailure, texts.error());
  std::ranges::replace(texts->environment, '\0', '\n');
  return wants_script ? texts->script : texts->environment;
}

// An array's tasks share their texts, which are shown once.
Result<> print_stored_texts(Client& client, const HistorySelection& selection, bool wants_script) {
  const auto found = fetch_jobs(client, selection.query);
  if (!found) return call_failure(kFailure, found.error());
  std::vector<JobId> shown;
  for (const JobView& view : found->jobs) {
    const JobId id = submission_id(view.job);
    if (contains(shown, id)) continue;
    shown.push_back(id);
    const auto text = stored_text(client, view.job, wants_script);
    if (!text) return fail(text.error());
    print_line(wants_script ? fmt::format("Batch Script for {}", number(id))
                            : fmt::format("Environment used for {} (must be batch to display)", number(id)));
    print_line(std::string(80, '-'));
    for (const std::string_view line : split(*text, '\n')) {
      // Tabs are harmless, and scripts are indented with them.
      std::vector<std::string> parts;
      for (const std::string_view part : split(line, '\t')) parts.push_back(printable(part));
      print_line(join(parts, "\t"));
    }
  }
  return {};
}

Result<> run(const HistoryOptions& options) {
  const auto format = HistoryFormat::parse(options);
  if (!format) return fail(format.error());
  Client client;
  ClusterFacts cluster;
  const auto selection = select_from_history(options, cluster);
  if (!selection) return fail(selection.error());
  if (options.wants_script || options.wants_environment) {
    return print_stored_texts(client, *selection, options.wants_script);
  }
  HistoryListing listing{options, *selection, *format, cluster};
  if (!selection->matches_nothing) {
    const Result<> fetched =
        client.each_page(selection->query, [&](wire::JobPage& page) { listing.add_page(page); });
    if (!fetched) return call_failure(kFailure, fetched.error());
  }
  listing.print_all();
  return {};
}

}  // namespace

int sacct_main(int argc, char** argv) { return run_listing("sacct", read_history_options(argc, argv), run); }

}  // namespace gangway::cli
