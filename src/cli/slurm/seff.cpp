#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/common/options.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/listing.h"
#include "dialect/slurm/accounting.h"
#include "dialect/slurm/job_values.h"
#include "model/efficiency.h"

namespace gangway::cli {
namespace {

struct S : ListingOptions {
  std::string job;
};

std::string help_text();

constexpr auto kOptions = std::to_array<Option<S>>({
    {{"verbose", 'v', "", "suggest a better request even if standard error is no terminal"}, be_verbose<S>},
    {{"version", 'V', "", "print the version"}, answer_version<S>},
    {{"help", 'h', "", "show this help"}, [](S& s, std::string_view) { return answer(s, help_text()); }},
});

std::string help_text() {
  return "Usage: seff [OPTION...] JOB\n\nCompares the CPU time and memory that a job used with what it "
         "held.\n"
         "`gangway efficiency` takes whole arrays and many jobs.\n\n" +
         option_help(kOptions);
}

std::string size_text(std::uint64_t bytes) {
  constexpr std::array kUnits{"KB", "MB", "GB", "TB", "PB"};
  if (bytes == 0) return "0.00 MB";
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit) amount /= 1024;
  return fmt::format("{:.2f} {}", amount, kUnits.at(unit));
}

void print_use(const Job& job, Instant now) {
  const bool is_over = job.outcome.is_set();
  Job so_far = job;
  if (!is_over) so_far.outcome = Outcome{.state = job.state, .end = now, .usage = job.run->usage};
  const EfficiencyRow row = efficiency_of(so_far);
  const Duration wall = slurm::account_of(job, now).elapsed;
  const std::uint64_t held = row.memory_per_node.count * row.nodes;
  const std::uint64_t used = row.peak_memory.count * (row.peak_is_whole ? row.nodes : row.tasks);

  print_line("CPU Utilized: " + slurm::duration_text(row.cpus_busy));
  print_line(fmt::format("CPU Efficiency: {:.2f}% of {} core-walltime", 100 * cpu_efficiency(row).value_or(0),
                         slurm::duration_text(wall * row.cpus.whole())));
  print_line("Job Wall-clock time: " + slurm::duration_text(wall));
  print_line(fmt::format("Memory Utilized: {}{}", size_text(used),
                         used == row.peak_memory.count ? "" : " (estimated maximum)"));
  print_line(fmt::format(
      "Memory Efficiency: {:.2f}% of {}{}",
      held == 0 ? 0 : 100 * static_cast<double>(used) / static_cast<double>(held), size_text(held),
      row.nodes > 1 ? fmt::format(" ({}/node)", size_text(row.memory_per_node.count)) : ""));
  if (!is_over) return print_line("WARNING: Efficiency statistics may be misleading for RUNNING jobs.");
  for (const Suggestion& suggestion : suggestions_for(row))
    advise("seff", fmt::format("try {}: {}", suggestion.option, suggestion.why));
}

Result<> show(const S& options) {
  const Result<JobRef> ref = parse_job_ref(options.job);
  if (!ref) return listing_refusal("Job not found.", ref.error().text());
  // An array's own number is that of one task.
  std::optional<Job> job;
  Instant now;
  const Result<> listed =
      Client{}.each_page(wire::ListHistory{.filter = {.jobs = {*ref}}}, [&](const wire::JobPage& page) {
        now = page.now;
        for (const JobView& view : page.jobs) {
          if (!job || view.job.id == ref->id) job = view.job;
        }
      });
  if (!listed) return call_failure("seff: error", listed.error());
  if (!job) return listing_refusal("Job not found.");

  const slurm::Account account = slurm::account_of(*job, now);
  const bool has_exit = has_ended(account.state);
  const std::uint32_t cpus = slurm::cpu_count(*job);
  const std::uint32_t nodes = std::max(1U, slurm::node_count(*job));
  print_line(fmt::format("Job ID: {}", number(job->id)));
  if (job->array.is_set()) print_line("Array Job ID: " + job_label(*job));
  print_line("Cluster: " + (job->run->cluster.empty() ? ClusterFacts{}.name() : job->run->cluster));
  print_line(printable(fmt::format("User/Group: {}/{}", job->user->name, job->user->group)));
  print_line(fmt::format("State: {}{}", slurm::state_text(account.state),
                         has_exit ? fmt::format(" (exit code {})", account.exit.code) : ""));
  print_line(cpus == 1 ? "Cores: 1" : fmt::format("Nodes: {}\nCores per node: {}", nodes, cpus / nodes));
  if (job->run.is_set()) {
    print_use(*job, now);
  } else {
    print_line(
        fmt::format("Efficiency not available for jobs in the {} state.", slurm::state_text(account.state)));
  }
  return {};
}

Result<S> read_seff_options(int argc, char** argv) {
  S options;
  const auto operands = read_options(argc, argv, kOptions, options);
  if (!operands || (!options.answer && operands->size() != 1))
    return listing_refusal("Usage: seff [OPTION...] JOB");
  if (!operands->empty()) options.job = operands->front();
  return options;
}

}  // namespace

int seff_main(int argc, char** argv) { return run_listing("seff", read_seff_options(argc, argv), show); }

}  // namespace gangway::cli
