#include "cli/slurm/squeue_options.h"

#include <fmt/core.h>
#include <unistd.h>

#include "cli/common/options.h"
#include "cli/common/terminal.h"
#include "cli/slurm/slurm_errors.h"
#include "cli/slurm/squeue_fields.h"
#include "os/environment.h"

namespace gangway::cli {
namespace {

constexpr std::string_view kUsage = "Usage: squeue [OPTIONS] [-j JOB,...] [-s [STEP,...]]";

struct Settings : QueueOptions {
  bool only_state = false;
};
using S = Settings;

std::string help_text();

FieldNames fields_for(const S& settings) {
  return field_names((settings.wants_steps ? step_fields() : job_fields()).fields);
}

Result<> set_letter_format(S& settings, std::string_view value) {
  if (settings.named_format) return listing_error("-o (--format) is incompatible with -O (--Format)");
  return keep_value<&S::letter_format>(settings, value);
}

Result<> set_named_format(S& settings, std::string_view value) {
  if (settings.letter_format) return listing_error("-O (--Format) is incompatible with -o (--format)");
  return keep_value<&S::named_format>(settings, value);
}

// The list may also follow as an operand.
template <auto kWanted, auto kList>
Result<> select(S& settings, std::string_view value) {
  settings.*kWanted = true;
  if (value.data() != nullptr) settings.*kList = std::string{value};
  return {};
}

using Text = std::string_view;
constexpr auto kOptions = std::to_array<Option<S>>({
    {{"jobs", 'j', "[LIST]", "only these jobs, arrays or array tasks"}, select<&S::wants_jobs, &S::jobs>},
    {{"steps", 's', "[LIST]", "list running steps, or only these"}, select<&S::wants_steps, &S::steps>},
    {{"user", 'u', "LIST", "only these users' jobs"}, keep_value<&S::users>},
    {{"users", 'u', "LIST"}, keep_value<&S::users>},
    {{nullptr, 'U', "LIST"}, keep_value<&S::users>},
    {{"me", 0, "", "only your own jobs"},
     [](S& s, Text) { return keep_value<&S::users>(s, std::to_string(::getuid())); }},
    {{"notme", 0, "", "only other users' jobs"}, switch_on<&S::others_only>},
    {{"states", 't', "LIST", "only jobs in these states, or 'all' to add those that ended lately"},
     keep_value<&S::states>},
    {{"name", 'n', "LIST", "only jobs with these names"}, keep_value<&S::names>},
    {{"partitions", 'p', "LIST", "only jobs in these partitions"}, keep_value<&S::partitions>},
    {{"accounts", 'A', "LIST", "only jobs of these accounts"}, keep_value<&S::accounts>},
    {{"qos", 'q', "LIST", "only jobs with these qualities of service"}, keep_value<&S::qos>},
    {{"reservation", 'R', "LIST", "only jobs in these reservations"}, keep_value<&S::reservations>},
    {{"licenses", 'L', "LIST", "only jobs that ask for one of these licences"}, keep_value<&S::licenses>},
    {{"nodelist", 'w', "HOSTS", "only jobs on these nodes"}, keep_value<&S::nodes>},
    {{"node", 'w', "HOSTS"}, keep_value<&S::nodes>},
    {{"nodes", 'w', "HOSTS"}, keep_value<&S::nodes>},
    {{"running-over", 0, "TIME", "only jobs that have run for longer"}, keep_value<&S::running_over>},
    {{"running-under", 0, "TIME", "only jobs that have run for less"}, keep_value<&S::running_under>},
    {{"clusters", 'M', "LIST", "only these clusters, or 'all'"}, keep_value<&S::clusters>},
    {{"cluster", 'M', "LIST"}, keep_value<&S::clusters>},
    {{"format", 'o', "FORMAT", "columns by letter, as in '%.10i %20j %T'"}, set_letter_format},
    {{"Format", 'O', "FIELDS", "columns by name, as in 'JobID:.10,Name,State'"}, set_named_format},
    {{"long", 'l', "", "add the full state and the time limit"}, switch_on<&S::is_long>},
    {{"start", 0, "", "waiting jobs by their expected start"}, switch_on<&S::start>},
    {{"only-job-state", 0, "", "just each job's id and state"}, switch_on<&S::only_state>},
    {{"sort", 'S', "FIELDS", "order by these letters, each descending after a '-'"}, keep_value<&S::sort>},
    {{"array", 'r', "", "a line for each waiting array task"}, switch_on<&S::each_task>},
    {{"array-unique", 0, "", "keep tasks that were changed singly apart from their array's range"},
     switch_on<&S::array_unique>},
    {{"priority", 'P', "", "a line for each partition that a waiting job may run in"},
     switch_on<&S::each_partition>},
    {{"noheader", 'h', "", "leave out the headings"}, switch_on<&S::no_header>},
    {{"noconvert", 0, "", "show memory in MiB"}, switch_on<&S::no_convert>},
    {{"expand-patterns", 0, "", "fill in the % patterns of file names"}, switch_on<&S::expand_patterns>},
    {{"json", 0, "[PARSER]", "list as JSON"}, keep_value<&S::json>},
    {{"yaml", 0, "[PARSER]", "the same, which is also YAML"}, keep_value<&S::json>},
    {{"iterate", 'i', "SECONDS", "list again and again"}, keep_value<&S::interval>},
    {{"all", 'a'}, always_so},
    {{"hide"}, always_so},
    {{"local"}, always_so},
    {{"federation"}, always_so},
    {{"sibling"}, always_so},
    {{"verbose", 'v', "", "give advice after errors"}, be_verbose},
    {{"helpformat", 0, "", "list the letters of --format"},
     [](S& s, Text) { return answer(s, describe_letters(fields_for(s))); }},
    {{"helpFormat", 0, "", "list the names of --Format"},
     [](S& s, Text) { return answer(s, describe_names(fields_for(s))); }},
    {{"helpstate", 0, "", "list the states"}, [](S& s, Text) { return answer(s, job_state_list()); }},
    {{"version", 'V', "", "show the version"}, answer_version},
    {{"usage"}, [](S& s, Text) { return answer(s, std::string{kUsage} + '\n'); }},
    {{"help", 0, "", "show this text"}, [](S& s, Text) { return answer(s, help_text()); }},
});

std::string help_text() {
  return fmt::format("{}\nLists waiting and running jobs.\n\n{}", kUsage, option_help(kOptions));
}

Result<> take_operands(S& settings, const std::vector<std::string>& operands) {
  const std::size_t allowed = settings.wants_jobs || settings.wants_steps ? 1 : 0;
  if (operands.size() > allowed) {
    return listing_error(fmt::format("Unrecognized option: {}\n{}", operands[allowed], kUsage),
                         "name jobs in one list, as in -j 12,13");
  }
  if (!operands.empty()) (settings.wants_jobs ? settings.jobs : settings.steps) = operands.front();
  return {};
}

std::string_view default_format(const S& settings) {
  if (settings.wants_steps) return "%.15i %.8j %.9P %.8u %.9M %N";
  if (settings.only_state) return "%.18i %.2t";
  if (settings.start) return "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R";
  return settings.is_long ? "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
                          : "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";
}

void apply_defaults(S& settings) {
  default_from(settings.accounts, "SQUEUE_ACCOUNT");
  default_from(settings.clusters, "SLURM_CLUSTERS");
  default_from(settings.licenses, "SQUEUE_LICENSES");
  default_from(settings.names, "SQUEUE_NAMES");
  default_from(settings.partitions, "SQUEUE_PARTITION");
  default_from(settings.qos, "SQUEUE_QOS");
  default_from(settings.sort, "SQUEUE_SORT");
  default_from(settings.states, "SQUEUE_STATES");
  default_from(settings.users, "SQUEUE_USERS");
  settings.each_task |= os::variable("SQUEUE_ARRAY").has_value();
  settings.array_unique |= os::variable("SQUEUE_ARRAY_UNIQUE").has_value();
  settings.each_partition |= os::variable("SQUEUE_PRIORITY").has_value();

  const auto has_format = [&] { return settings.letter_format || settings.named_format; };
  const bool has_layout = settings.is_long || settings.start || settings.only_state || settings.wants_steps;
  if (!has_layout && !has_format()) default_from(settings.letter_format, "SQUEUE_FORMAT");
  if (!has_layout && !has_format()) default_from(settings.named_format, "SQUEUE_FORMAT2");
  if (!has_format()) settings.letter_format = default_format(settings);

  if (settings.start && !settings.states) settings.states = "PD";
  if (settings.start && !settings.sort) settings.sort = "S";
  if (!settings.sort) settings.sort = settings.wants_steps ? "P,i" : "P,t,-p";
}

}  // namespace

Result<QueueOptions> read_queue_options(int argc, char** argv) {
  Settings settings;
  const auto operands = read_options(argc, argv, kOptions, settings);
  if (settings.answer) return settings;
  if (!operands && operands.error().problem.empty()) {
    return listing_refusal("Try \"squeue --help\" for more information");
  }
  if (!operands) return fail(operands.error());
  if (settings.is_long && settings.letter_format) return long_with_format();
  if (auto taken = take_operands(settings, *operands); !taken) return fail(taken.error());
  apply_defaults(settings);
  return settings;
}

}  // namespace gangway::cli
