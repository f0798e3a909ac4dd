#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/common/options.h"
#include "cli/common/step_usage.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/listing_format.h"
#include "cli/slurm/sacct_fields.h"

namespace gangway::cli {
namespace {

constexpr std::string_view kFailure = "sstat: error";
constexpr Duration kTimeToAnswer = std::chrono::seconds{10};
constexpr std::string_view kDefaultFields =
    "JobID,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,MaxRSSTask,AveRSS,MaxPages,"
    "MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,AveCPUFreq,ReqCPUFreqMin,"
    "ReqCPUFreqMax,ReqCPUFreqGov,ConsumedEnergy,MaxDiskRead,MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,"
    "MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,TRESUsageInAve,TRESUsageInMax,"
    "TRESUsageInMaxNode,TRESUsageInMaxTask,TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,"
    "TRESUsageInTot,TRESUsageOutAve,TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutMin,"
    "TRESUsageOutMinNode,TRESUsageOutMinTask,TRESUsageOutTot";

struct StepStatusOptions : HistoryOptions {
  bool all_steps = false;
};
using S = StepStatusOptions;
using Text = std::string_view;

std::string help_text();

Result<> add_jobs(S& options, Text value) {
  options.jobs = fmt::format("{},{}", options.jobs.value_or(""), value);
  return {};
}

Result<> add_fields(S& options, Text value) {
  options.fields += fmt::format(",{}", value);
  return {};
}

template <Separation kSeparation>
Result<> separate(S& options, Text /*value*/) {
  options.separation = kSeparation;
  return {};
}

Result<> keep_units(S& options, Text /*value*/) {
  options.units.convert = false;
  return {};
}

Result<> no_process_list(S& /*options*/, Text /*value*/) {
  return listing_error("--pidformat is not supported", "run 'scontrol listpids JOB' on the job's node");
}

Result<> list_fields(S& options, Text /*value*/) {
  std::vector<Text> names;
  for (const HistoryField& field : history_fields()) {
    if (field.scope != Scope::Job) names.push_back(field.name);
  }
  return answer(options, name_grid(names));
}

constexpr auto kOptions = std::to_array<Option<S>>({
    {{"jobs", 'j', "LIST", "these jobs or steps, as in 12,13.0,14.batch; a job means its first step"},
     add_jobs},
    {{"allsteps", 'a', "", "all of each job's running steps, its script too"}, switch_on<&S::all_steps>},
    {{"format", 'o', "FIELDS", "columns by name, each with an optional width: JobID,MaxRSS%12"}, add_fields},
    {{"fields", 'o', "FIELDS"}, add_fields},
    {{"parsable", 'p', "", "end each field with '|' instead of padding it"}, separate<Separation::AfterEach>},
    {{"parsable2", 'P', "", "the same, with no '|' after the last"}, separate<Separation::Between>},
    {{"noheader", 'n', "", "leave out the headings"}, switch_on<&S::no_header>},
    {{"noconvert", 0, "", "show sizes in the units that they are kept in"}, keep_units},
    {{"pidformat", 'i'}, no_process_list},
    {{"verbose", 'v', "", "give advice after errors"}, be_verbose<S>},
    {{"helpformat", 'e', "", "list the fields"}, list_fields},
    {{"version", 'V', "", "show the version"}, answer_version<S>},
    {{"help", 'h', "", "show this help"}, [](S& s, Text) { return answer(s, help_text()); }},
    {{"usage"}, [](S& s, Text) { return answer(s, help_text()); }},
});

std::string help_text() {
  return "Usage: sstat [OPTION...] -j JOB[.STEP],...\n\nShows what running steps have used so far.\n\n" +
         option_help(kOptions);
}

Result<S> read_step_status_options(int argc, char** argv) {
  S options;
  const auto operands = read_options(argc, argv, kOptions, options);
  if (!operands) return fail(operands.error());
  for (const std::string& operand : *operands) static_cast<void>(add_jobs(options, operand));
  if (options.fields.empty()) options.fields = kDefaultFields;
  return options;
}

// The step as it would be recorded if it ended now. Nodes that have ended their part are already counted.
Step as_if_ended(const StartedStep& located, Instant now) {
  const Measurement measured = measure_step(located, kTimeToAnswer);
  for (const Error& error : measured.left_out)
    print_slurm_error("sstat", fmt::format("node {} is left out: {}", error.place, error.problem));
  Step step = located.step;
  step.outcome.usage += measured.usage;
  step.state = State::Completed;
  step.outcome.end = now;
  return step;
}

Result<std::vector<StartedStep>> steps_meant(Client& client, JobId job, const JobRef& ref, bool all_steps) {
  auto located = client.call(wire::LocateSteps{job});
  if (!located) return call_failure(kFailure, located.error());
  std::vector<StartedStep> steps = std::move(located->steps);
  std::ranges::sort(steps, {}, [](const StartedStep& one) {
    return std::pair{one.step.key.step != kBatchStep, one.step.key.step};
  });
  std::erase_if(steps, [&](const StartedStep& one) {
    const StepId id = one.step.key.step;
    return is_hook(id) || (ref.step ? id != *ref.step : !all_steps && id == kBatchStep);
  });
  if (!all_steps && steps.size() > 1) steps.resize(1);
  return steps;
}

Result<> show_steps(const S& options) {
  const Result<HistoryFormat> format = HistoryFormat::parse(options);
  if (!format) return fail(format.error());
  std::vector<JobRef> refs;
  for (const std::string& id : split_job_list(options.jobs.value_or(""))) {
    Result<JobRef> ref = parse_job_ref(id);
    if (!ref) return listing_fatal("Bad job/step specified: " + id, ref.error().fix);
    refs.push_back(std::move(*ref));
  }
  if (refs.empty()) return listing_error("You didn't give me any jobs to stat.", "name one with -j");

  Client client;
  ClusterFacts cluster;
  if (!options.no_header) print(format->headings());
  for (const JobRef& ref : refs) {
    const JobFilter filter{.jobs = {{ref.id, ref.indices}}, .states = {State::Running, State::Suspended}};
    const auto found = fetch_jobs(client, wire::ListJobs{.filter = filter});
    if (!found && found.error().fault != Fault::UnknownJob) return call_failure(kFailure, found.error());
    std::string lines;
    for (const JobView& view : found ? found->jobs : std::vector<JobView>{}) {
      const auto steps = steps_meant(client, view.job.id, ref, options.all_steps);
      if (!steps) return fail(steps.error());
      for (const StartedStep& located : *steps) {
        const Step step = as_if_ended(located, found->now);
        const slurm::Account account = slurm::account_of(view.job, located.step, found->now);
        format->append_line(lines, {options, cluster, found->now, view.job, view.priority, &step, account});
      }
    }
    print(lines);
    if (!lines.empty()) continue;
    print_slurm_error("sstat", "no steps running for job " + to_string(ref));
    advise("sstat", "-a shows a job's script too, and sacct shows steps that have ended");
  }
  return {};
}

}  // namespace

int sstat_main(int argc, char** argv) {
  return run_listing("sstat", read_step_status_options(argc, argv), show_steps);
}

}  // namespace gangway::cli
