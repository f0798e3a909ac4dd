#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "cli/common/terminal.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/listing_json.h"
#include "cli/slurm/slurm_errors.h"
#include "cli/slurm/squeue_fields.h"
#include "cli/slurm/squeue_selection.h"
#include "model/member_clusters.h"

namespace gangway::cli {
namespace {

// How rows are shown and ordered, worked out once.
struct Layout {
  std::span<const QueueField> fields;
  Format format;
  std::string heading;
  std::vector<SortTerm> sort;
};

Result<Layout> lay_out(const QueueOptions& options) {
  const QueueFields table = options.wants_steps ? step_fields() : job_fields();
  const FieldNames names = field_names(table.fields);
  Format format = options.letter_format ? parse_letter_format(*options.letter_format, names, table.all)
                                        : parse_named_format(*options.named_format, names);
  for (const std::string& unknown : format.unknown) {
    print_slurm_error("squeue", fmt::format("Invalid job {}format specification: {}",
                                            options.wants_steps ? "step " : "", unknown));
  }
  auto sort = parse_sort(*options.sort, names);
  if (!sort) {
    return listing_error("Invalid sort specification: " + sort.error().problem,
                         "'squeue --helpformat' lists the letters");
  }
  std::string heading = format.heading_line(names);
  return Layout{table.fields, std::move(format), std::move(heading), std::move(*sort)};
}

// The order of rows that --sort leaves equal, as in Slurm: by priority, and held jobs the latest first.
void add_queue_order(const JobView& view, SortKey& key) {
  const Job& job = view.job;
  const auto id = static_cast<std::int64_t>(submission_id(job));
  key.add_number(-std::int64_t{view.priority});
  key.add_number(job.holds.any() ? -id : id);
  if (job.array.is_set()) add_task_order(*job.array, key);
}

// Turns jobs into lines as their pages come, so that only the lines are kept.
class QueueListing {
 public:
  QueueListing(const QueueOptions& options, const QueueSelection& selection, const Layout& layout,
               ClusterFacts& cluster)
      : options_{options},
        selection_{selection},
        layout_{layout},
        context_{.cluster = cluster,
                 .units = {.convert = !options.no_convert},
                 .expand_patterns = options.expand_patterns} {}

  void add_page(wire::JobPage& page) {
    context_.now = page.now;
    if (options_.wants_steps && !options_.json) return add_steps(page);
    for (JobView& view : page.jobs) {
      if (!selection_.wants(view.job, page.now)) continue;
      if (view.job.array.is_set() && view.job.state == State::Pending) {
        waiting_arrays_[view.job.array->array].push_back(std::move(view));
      } else {
        add_job(view);
      }
    }
  }

  std::vector<std::string_view> finish() {
    for (auto& [array, parts] : waiting_arrays_) {
      if (!options_.array_unique && !options_.each_task && !options_.json) fold_into_range(parts);
      for (JobView& part : parts) add_job(part);
    }
    return lines_.in_order();
  }

 private:
  // Tasks that have records of their own go back into the range if they have its name and its reason.
  static void fold_into_range(std::vector<JobView>& parts) {
    const auto found = std::ranges::find(parts, false, [](auto& part) { return part.job.array->is_task; });
    if (found == parts.end() || parts.size() == 1) return;
    JobView range = std::move(*found);
    parts.erase(found);
    IndexSet indices = range.job.array->indices;
    std::erase_if(parts, [&](const JobView& part) {
      const bool is_alike = part.reason == range.reason && part.job.name == range.job.name &&
                            part.job.terms->partitions == range.job.terms->partitions;
      if (is_alike) part.job.array->indices.for_each([&](IndexSet::Index index) { indices.insert(index); });
      return is_alike;
    });
    range.job.array.edit([&](ArrayPart& part) { part.indices = std::move(indices); });
    parts.push_back(std::move(range));
  }

  void add_steps(const wire::JobPage& page) {
    for (const Step& step : page.steps) {
      const auto view =
          std::ranges::lower_bound(page.jobs, step.key.job, {}, [](auto& v) { return v.job.id; });
      if (view == page.jobs.end() || view->job.id != step.key.job) continue;
      if (selection_.wants(view->job, page.now) && selection_.wants(view->job, step)) {
        add_line({.context = context_, .view = *view, .step = &step});
      }
    }
  }

  void add_job(JobView& view) {
    if (!view.job.array.is_set() || view.job.array->is_task) return add_for_partitions(view);
    const bool is_narrowed = names_tasks_of(selection_.filter.jobs, view.job);
    if (is_narrowed) view.job.array.edit([](ArrayPart& part) { part.throttle = 0; });
    const Job range = view.job;
    if (!options_.each_task && !(is_narrowed && range.array->indices.size() == 1))
      return add_for_partitions(view);
    range.array->indices.for_each([&](IndexSet::Index index) {
      view.job = as_task(range, index);
      add_for_partitions(view);
    });
  }

  void add_for_partitions(const JobView& view) {
    if (!options_.each_partition || view.job.state != State::Pending) return add_line({context_, view});
    const std::vector<std::string>& wanted = selection_.filter.partitions;
    for (const std::string& partition : view.job.terms->partitions) {
      if (!wanted.empty() && !contains(wanted, partition)) continue;
      JobView in_one = view;
      in_one.job.terms.edit([&](Terms& terms) { terms.partitions = {partition}; });
      add_line({context_, in_one});
    }
  }

  void add_line(const QueueRow& row) {
    key_.clear();
    for (const SortTerm& term : layout_.sort) {
      const QueueField& field = layout_.fields[term.field];
      key_.add_term(term, [&] {
        field.order != nullptr ? field.order(row, key_) : key_.add_numbered_text(field.text(row));
      });
    }
    add_queue_order(row.view, key_);
    line_.clear();
    if (options_.json) {
      line_ = queued_job_json(row.view, context_.cluster.name());
    } else {
      layout_.format.append_line(line_, [&](std::size_t field) { return layout_.fields[field].text(row); });
    }
    lines_.add(key_, line_);
  }

  const QueueOptions& options_;
  const QueueSelection& selection_;
  const Layout& layout_;
  QueueContext context_;
  std::map<JobId, std::vector<JobView>> waiting_arrays_;
  SortedLines lines_;
  SortKey key_;
  std::string line_;
};

Result<> fetch(Client& client, const QueueOptions& options, const QueueSelection& selection,
               QueueListing& listing) {
  if (selection.matches_nothing) return {};
  std::vector<JobId> unknown;
  const Result<> fetched =
      client.each_page(wire::ListJobs{selection.filter, options.wants_steps, {.estimates = options.start}},
                       [&](wire::JobPage& page) {
                         listing.add_page(page);
                         unknown = std::move(page.unknown);
                       });
  if (!fetched) return call_failure("slurm_load_jobs error", fetched.error());
  // Slurm checks an id only when it is the only one.
  if (unknown.empty() || selection.filter.jobs.size() > 1 || options.wants_steps) return {};
  return call_failure(
      "slurm_load_jobs error",
      {Fault::UnknownJob, {}, fmt::format("there has never been a job {}", number(unknown[0]))});
}

Result<> list_once(Client& client, const QueueOptions& options, const QueueSelection& selection,
                   const Layout& layout, ClusterFacts& cluster) {
  QueueListing listing{options, selection, layout, cluster};
  if (auto fetched = fetch(client, options, selection, listing); !fetched) return fetched;
  const std::vector<std::string_view> lines = listing.finish();
  if (options.json) {
    print_json_listing("jobs", lines);
    return {};
  }
  if (!options.no_header) {
    if (options.is_long || options.interval) print(date_line());
    if (options.clusters) print_line("CLUSTER: " + join(listed_clusters(options.clusters, cluster), ","));
    print(layout.heading);
  }
  for (const std::string_view line : lines) print(line);
  return {};
}

Result<> run(const QueueOptions& options) {
  const auto interval = parse_number<std::uint32_t>(options.interval.value_or(""));
  if (options.interval && interval.value_or(0) == 0) {
    return listing_error(fmt::format("--iterate={}\n", *options.interval),
                         "give a number of seconds, from 1");
  }
  Client client;
  ClusterFacts cluster;
  if (options.clusters) {
    if (auto checked = check_clusters("squeue", *options.clusters, cluster); !checked) return checked;
  }
  auto selection = select_from_queue(options, client, cluster);
  if (!selection) return fail(selection.error());
  // Job numbers are the same in all clusters, and sbatch cannot know in which its job will run.
  if (options.clusters && selection->filter.jobs.empty())
    selection->filter.clusters =
        as_recorded(listed_clusters(options.clusters, cluster), cluster.info()->cluster.policy);
  const auto layout = lay_out(options);
  if (!layout) return fail(layout.error());
  return repeat_listing(interval, [&] { return list_once(client, options, *selection, *layout, cluster); });
}

}  // namespace

int squeue_main(int argc, char** argv) { return run_listing("squeue", read_queue_options(argc, argv), run); }

}  // namespace gangway::cli
