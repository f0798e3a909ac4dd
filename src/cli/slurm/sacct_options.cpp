#include "cli/slurm/sacct_options.h"

#include <fmt/core.h>

#include "base/text.h"
#include "cli/common/options.h"
#include "cli/common/terminal.h"
#include "cli/slurm/listing_format.h"
#include "cli/slurm/sacct_fields.h"
#include "cli/slurm/slurm_errors.h"
#include "dialect/slurm/job_values.h"
#include "os/environment.h"

namespace gangway::cli {
namespace {

constexpr std::string_view kDefaultFields = "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode";
constexpr std::string_view kBriefFields = "JobID,State,ExitCode";
constexpr std::string_view kLongFields =
    "JobID,JobIDRaw,JobName,Partition,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,"
    "MaxRSSTask,AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,"
    "NTasks,AllocCPUS,Elapsed,State,ExitCode,AveCPUFreq,ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ReqMem,"
    "ConsumedEnergy,MaxDiskRead,MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,"
    "MaxDiskWriteTask,AveDiskWrite,ReqTRES,AllocTRES,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,"
    "TRESUsageInMaxTask,TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutMax,"
    "TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutAve,TRESUsageOutTot";

struct Settings : HistoryOptions {
  Typed format;
  bool is_brief = false;
  bool is_long = false;
};
using S = Settings;
using Text = std::string_view;

std::string help_text();

template <auto kList>
Result<> add_to(S& settings, Text value) {
  Typed& list = settings.*kList;
  list = list ? fmt::format("{},{}", *list, value) : std::string{value};
  return {};
}

Result<> add_users(S& settings, Text value) {
  settings.all_users = value == "-1";
  return add_to<&S::users>(settings, value);
}

template <Separation kSeparation>
Result<> separate(S& settings, Text /*value*/) {
  settings.separation = kSeparation;
  return {};
}

Result<> set_units(S& settings, Text value) {
  constexpr Text kUnits = "KMGTP";
  const std::size_t place = value.empty() ? Text::npos : kUnits.find(upper_case(value).front());
  if (place == Text::npos) {
    print_slurm_error("sacct", fmt::format("Invalid unit type '{:.1}'. Possible options are 'KMGTP'", value));
    return listing_fatal("Invalid unit type");
  }
  settings.units.fixed = static_cast<slurm::Unit>(place + 1);
  return {};
}

Result<> no_completion_log(S& /*settings*/, Text /*value*/) {
  return listing_refusal("Slurm job completion is disabled",
                         "every job is in the history: leave this option out");
}

template <Literal kOption>
Result<> no_effect(S& /*settings*/, Text /*value*/) {
  print_error(fmt::format("sacct: warning: {} has no effect in Gangway", kOption.view()));
  return {};
}

std::string field_list() {
  std::vector<Text> names;
  for (const HistoryField& field : history_fields()) names.push_back(field.name);
  return name_grid(names);
}

constexpr auto kOptions = std::to_array<Option<S>>({
    {{"jobs", 'j', "LIST", "only these jobs, array tasks or steps, as in 12,13_4,14.batch"},
     add_to<&S::jobs>},
    {{"user", 'u', "LIST", "only these users' jobs (default: your own; everyone's for root)"}, add_users},
    {{"uid", 'u', "LIST"}, add_users},
    {{"allusers", 'a', "", "everyone's jobs"}, switch_on<&S::all_users>},
    {{"group", 'g', "LIST", "only these groups' jobs"}, add_to<&S::groups>},
    {{"gid", 'g', "LIST"}, add_to<&S::groups>},
    {{"starttime", 'S', "TIME", "the window's start (default: midnight; any time with -j; now with -s)"},
     keep_value<&S::start>},
    {{"endtime", 'E', "TIME", "the window's end (default: now; its start with -s)"}, keep_value<&S::end>},
    {{"state", 's', "LIST", "only jobs that were in these states during the window"}, add_to<&S::states>},
    {{"name", 0, "LIST", "only jobs with these names"}, add_to<&S::names>},
    {{"partition", 'r', "LIST", "only jobs in these partitions"}, add_to<&S::partitions>},
    {{"accounts", 'A', "LIST", "only jobs of these accounts"}, add_to<&S::accounts>},
    {{"qos", 'q', "LIST", "only jobs with these qualities of service"}, add_to<&S::qos>},
    {{"nodelist", 'N', "HOSTS", "only jobs that ran on these nodes"}, keep_value<&S::nodes>},
    {{"nnodes", 'i', "MIN[-MAX]", "only jobs that ran on so many nodes"}, keep_value<&S::node_range>},
    {{"ncpus", 'I', "MIN[-MAX]", "only jobs that ran on so many CPUs"}, keep_value<&S::cpu_range>},
    {{"timelimit-min", 'k', "TIME", "only jobs with this time limit, or from it up to -K"},
     keep_value<&S::least_limit>},
    {{"timelimit-max", 'K', "TIME", "the upper end for -k"}, keep_value<&S::most_limit>},
    {{"constraints", 'C', "LIST", "only jobs that asked for all these features"}, add_to<&S::constraints>},
    {{"reason", 'R', "LIST", "only jobs that wait for one of these reasons"}, add_to<&S::reasons>},
    {{"wckeys", 'W', "LIST", "only jobs with these workload keys"}, add_to<&S::wckeys>},
    {{"clusters", 'M', "LIST", "only these clusters, or 'all'"}, add_to<&S::clusters>},
    {{"cluster", 'M', "LIST"}, add_to<&S::clusters>},
    {{"allocations", 'X', "", "leave out the steps"}, switch_on<&S::no_steps>},
    {{"duplicates", 'D', "", "also the earlier runs of requeued jobs"}, switch_on<&S::all_attempts>},
    {{"array", 0, "", "a line for each array task that has not started"}, switch_on<&S::each_task>},
    {{"format", 'o', "FIELDS", "columns by name, each with an optional width: JobID,JobName%30,State%-12"},
     add_to<&S::format>},
    {{"fields", 'o', "FIELDS"}, add_to<&S::format>},
    {{"brief", 'b', "", "just the id, the state and the exit code"}, switch_on<&S::is_brief>},
    {{"long", 'l', "", "many columns of usage"}, switch_on<&S::is_long>},
    {{"parsable", 'p', "", "end each field with '|' instead of padding it"}, separate<Separation::AfterEach>},
    {{"parsable2", 'P', "", "the same, with no '|' after the last"}, separate<Separation::Between>},
    {{"delimiter", 0, "TEXT", "in place of '|'"}, keep_value<&S::delimiter>},
    {{"noheader", 'n', "", "leave out the headings"}, switch_on<&S::no_header>},
    {{"units", 0, "K|M|G|T|P", "show sizes in this unit"}, set_units},
    {{"noconvert", 0, "", "show sizes in the units that they are kept in"},
     [](S& s, Text) -> Result<> {
       s.units.convert = false;
       return {};
     }},
    {{"truncate", 'T', "", "cut start and end times to the window"}, switch_on<&S::truncate>},
    {{"expand-patterns", 0, "", "fill in the % patterns of file names"}, switch_on<&S::expand_patterns>},
    {{"batch-script", 'B', "", "show the scripts of the jobs named with -j"}, switch_on<&S::wants_script>},
    {{"env-vars", 0, "", "show their environments"}, switch_on<&S::wants_environment>},
    {{"json", 0, "[PARSER]", "list as JSON"}, keep_value<&S::json>},
    {{"yaml", 0, "[PARSER]", "the same, which is also YAML"}, keep_value<&S::json>},
    {{"completion", 'c'}, no_completion_log},
    {{"file", 'f', "FILE"}, no_completion_log},
    {{"associations", 'x', "LIST"}, no_effect<"--associations">},
    {{"flags", 'F', "LIST"}, no_effect<"--flags">},
    {{"allclusters", 'L'}, always_so},
    {{"local"}, always_so},
    {{"federation"}, always_so},
    {{"use-local-uid"}, always_so},
    {{"whole-hetjob", 0, "[yes|no]"}, always_so},
    {{"verbose", 'v', "", "give advice after errors and listings"}, be_verbose},
    {{"helpformat", 'e', "", "list the fields"}, [](S& s, Text) { return answer(s, field_list()); }},
    {{"helpstate", 0, "", "list the states"}, [](S& s, Text) { return answer(s, job_state_list()); }},
    {{"helpreason", 0, "", "list the reasons"},
     [](S& s, Text) { return answer(s, name_grid(slurm::wait_reason_names())); }},
    {{"version", 'V', "", "show the version"}, answer_version},
    {{"usage"}, [](S& s, Text) { return answer(s, "Usage: sacct [options]\n\tUse --help for help\n"); }},
    {{"help", 'h', "", "show this text"}, [](S& s, Text) { return answer(s, help_text()); }},
});

std::string help_text() {
  return fmt::format(
      "Usage: sacct [OPTIONS]\nLists past and present jobs and their steps.\n\n{}\n"
      "To see why a job could not start: sacct -X -P -j JOB -o State,SystemComment\n",
      option_help(kOptions));
}

std::string chosen_fields(const S& settings) {
  std::vector<std::string> parts;
  if (settings.format) parts.push_back(*settings.format);
  if (settings.is_brief) parts.emplace_back(kBriefFields);
  if (settings.is_long) parts.emplace_back(kLongFields);
  return parts.empty() ? std::string{os::variable("SACCT_FORMAT").value_or(std::string{kDefaultFields})}
                       : join(parts, ",");
}

}  // namespace

Result<HistoryOptions> read_history_options(int argc, char** argv) {
  Settings settings;
  const auto operands = read_options(argc, argv, kOptions, settings);
  if (settings.answer) return settings;
  if (!operands) return fail(operands.error());
  if (!operands->empty()) {
    return listing_error("Unknown arguments:\nsacct: error:  " + join(*operands, "\nsacct: error:  "),
                         "name jobs in one list, as in -j 12,13");
  }
  if (settings.wants_script && settings.wants_environment) {
    return listing_fatal("Options --batch-script and --env-vars are mutually exclusive");
  }
  if ((settings.wants_script || settings.wants_environment) && !settings.jobs) {
    return listing_fatal(
        fmt::format("When requesting {} you must also request specific jobs with the '-j' option.",
                    settings.wants_script ? "job scripts" : "the job environment"));
  }
  settings.fields = chosen_fields(settings);
  return settings;
}

}  // namespace gangway::cli
