#include "cli/map/settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/unit_syntax.h"

namespace gangway::cli::map {
namespace {

tl::unexpected<Error> refuse(std::string_view text, std::string_view what, std::string_view example) {
  return fail(Fault::Invalid, fmt::format("'{:.80}' is not {}", text, what),
              fmt::format("write it like {}", example));
}

// \t, \n, \r and \0 as people type them between quotes.
std::string unescaped(std::string_view text) {
  constexpr std::string_view kLetters = "tnr0";
  constexpr std::array kBytes{'\t', '\n', '\r', '\0'};
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\\' || at + 1 == text.size()) {
      bytes += text[at];
    } else if (const std::size_t letter = kLetters.find(text[++at]); letter != std::string_view::npos) {
      bytes += kBytes.at(letter);
    } else {
      bytes += text.substr(at - 1, 2);
    }
  }
  return bytes;
}

template <bool InputFormat::* Flag, bool kValue = true>
Result<> set_input_flag(Settings& settings, std::string_view /*value*/) {
  settings.input.*Flag = kValue;
  return {};
}

Result<> add_file(Settings& settings, std::string_view path) {
  settings.input.files.emplace_back(path);
  return {};
}

Result<> set_separator(Settings& settings, std::string_view text) {
  const std::string bytes = unescaped(text);
  if (bytes.size() != 1) return refuse(text, "one character", R"(, or '\t')");
  settings.input.separator = bytes.front();
  return {};
}

Result<> set_columns(Settings& settings, std::string_view pattern) {
  if (pattern.empty()) return refuse(pattern, "a separator", R"(, or '\t')");
  settings.input.column_separator = unescaped(pattern);
  return {};
}

Result<> set_header(Settings& settings, std::string_view text) {
  if (text != ":") return refuse(text, "supported", "--header :");
  settings.input.has_header = true;
  return {};
}

Result<> set_trim(Settings& settings, std::string_view ends) {
  if (!contains(split("n l r lr rl", ' '), ends)) return refuse(ends, "a choice of ends", "l, r, lr or n");
  settings.input.trimmed_ends = ends;
  return {};
}

Result<> set_rows(Settings& settings, std::string_view text) {
  const auto count = parse_number<std::uint32_t>(text);
  if (!count) return refuse(text, "a count", "10");
  settings.input.rows_per_task = *count;
  return {};
}

Result<> set_whole(Settings& settings, std::string_view text) {
  if (text.empty()) return refuse(text, "a placeholder", "-I @");
  settings.whole = text;
  return {};
}

Result<> set_at_once(Settings& settings, std::string_view text) {
  // Each says "as many as there are CPUs".
  if (text == "100%" || text == "+0") text = "0";
  const std::vector<std::string_view> ends = split(text, '-');
  const auto least = parse_number<std::uint32_t>(ends.front());
  const auto most = parse_number<std::uint32_t>(ends.back());
  if (ends.size() > 2 || !least || !most || *least > *most)
    return refuse(text, "a count of tasks", "16 or 16-64");
  settings.at_once = {*least, *most};
  return {};
}

Result<> set_halt(Settings& settings, std::string_view typed) {
  const std::string_view text = typed == "1" ? "soon,fail=1" : typed == "2" ? "now,fail=1" : typed;
  settings.halt = {};
  if (text == "never" || text == "0") return {};
  const std::size_t comma = text.find(',');
  const std::size_t equals = text.find('=');
  const std::string_view when = text.substr(0, comma);
  const std::string_view counts = text.substr(comma + 1, equals - comma - 1);
  std::string_view limit = text.substr(equals + 1);
  const bool is_percentage = limit.ends_with('%');
  limit.remove_suffix(is_percentage ? 1 : 0);
  const std::uint64_t count = parse_number<std::uint32_t>(limit).value_or(0);
  if ((when != "now" && when != "soon") || (counts != "fail" && counts != "success" && counts != "done") ||
      count == 0 || (is_percentage && count > 100)) {
    return refuse(typed, "a rule for halting", "now,fail=1 or soon,fail=10% or now,success=1");
  }
  settings.halt = {.when = when == "now" ? Halt::When::Now : Halt::When::Soon,
                   .counts = counts == "fail"      ? Halt::Counts::Failed
                             : counts == "success" ? Halt::Counts::Succeeded
                                                   : Halt::Counts::Ended,
                   .limit = count,
                   .is_percentage = is_percentage};
  return {};
}

template <Duration Settings::* Field>
Result<> set_seconds(Settings& settings, std::string_view text) {
  constexpr double kLongestSeconds = 1e9;
  if (const auto seconds = parse_number<double>(text); seconds >= 0.0 && seconds <= kLongestSeconds) {
    settings.*Field = std::chrono::ceil<Duration>(std::chrono::duration<double>{*seconds});
    return {};
  }
  const Result<Duration> length = parse_duration(text);
  if (!length) return refuse(text, "a length of time", "30, 0.5 or 2h, where a bare number is seconds");
  settings.*Field = *length == kUnlimited ? Duration{} : *length;
  return {};
}

Result<> set_tries(Settings& settings, std::string_view text) {
  const auto count = parse_number<std::uint32_t>(text);
  if (!count) return refuse(text, "a count", "3");
  settings.tries = std::max(*count, 1U);
  return {};
}

Result<> set_tag(Settings& settings, std::string_view text) {
  settings.tag = unescaped(text);
  return {};
}

Result<> set_job_log(Settings& settings, std::string_view path) {
  settings.job_log = path;
  return {};
}

template <bool kShown>
Result<> set_progress(Settings& settings, std::string_view /*value*/) {
  settings.shows_progress = kShown;
  return {};
}

Result<> accept(Settings& /*settings*/, std::string_view /*value*/) { return {}; }

Result<> refuse_for_counts(Settings& /*settings*/, std::string_view /*value*/) {
  return fail(Fault::Invalid, "it is not supported", "-n COUNT gives each task so many inputs");
}

Result<> refuse_for_record(Settings& /*settings*/, std::string_view /*value*/) {
  return fail(Fault::Invalid, "it is not supported",
              "each task's output is kept anyway, and `gangway logs JOB_TASK` prints it");
}

Result<> refuse_for_nodes(Settings& /*settings*/, std::string_view /*value*/) {
  return fail(Fault::Invalid, "it is not needed", "leave it out, and the tasks go to all the job's nodes");
}

// They make the tasks, so a retry cannot change them.
constexpr auto kInputOptions = std::to_array<Option<Settings>>({
    {{"arg-file", 'a', "FILE", "read inputs from this file, as :::: FILE does"}, add_file},
    {{"null", '0', "", "inputs end in zero bytes, as from find -print0"},
     [](Settings& settings, std::string_view) { return set_separator(settings, R"(\0)"); }},
    {{"delimiter", 'd', "CHARACTER", "inputs end in this character"}, set_separator},
    {{"colsep", 'C', "PATTERN", R"(cut each line into {1}, {2} and so on, such as at , or '\t')"},
     set_columns},
    {{"csv", 0, "", "cut as a spreadsheet saves: at commas or --colsep's character, but not between quotes"},
     set_input_flag<&InputFormat::is_csv>},
    {{"header", 0, ":", "the first input names the columns, for {NAME}"}, set_header},
    {{"keep-empty", 0, "", "run a task for an empty line too"}, set_input_flag<&InputFormat::keeps_empty>},
    {{"trim", 0, "ENDS", "take blanks off each line: l (left), r (right), lr or n (neither)"}, set_trim},
    {{"no-run-if-empty", 'r', ""}, set_input_flag<&InputFormat::keeps_empty, false>},
    {{"link", 0, "", "take the sources side by side, not in every combination"},
     set_input_flag<&InputFormat::links_sources>},
    {{"xapply", 0, ""}, set_input_flag<&InputFormat::links_sources>},
    {{"max-args", 'n', "COUNT", "so many inputs for each task; with 0, one is read and none passed"},
     set_rows},
    {{"max-replace-args", 'N', "COUNT"}, set_rows},
    {{"replace", 'I', "TEXT", "this stands for the input, in place of {}"}, set_whole},
    {{"quote", 'q', "", "the command is a program and its arguments, never text for a shell"},
     set_flag<Settings, &Settings::is_literal>},
    {{"resume", 0, "", "leave out the tasks that the --joblog has"}, set_flag<Settings, &Settings::resumes>},
    {{"resume-failed", 0, "", "leave out only those that succeeded"},
     set_flag<Settings, &Settings::resumes_failed>},
    {{"forget-output", 0, "", "keep no copy of output that has been printed"},
     set_flag<Settings, &Settings::forgets_output>},
    {{"will-cite", 0, ""}, accept},
    {{"no-notice", 0, ""}, accept},
    {{"xargs", 'X', ""}, refuse_for_counts},
    {{"xargs", 'm', ""}, refuse_for_counts},
    {{"pipe", 0, ""}, refuse_for_counts},
    {{"results", 0, "DIR"}, refuse_for_record},
    {{"sshlogin", 'S', "HOSTS"}, refuse_for_nodes},
    {{"sshloginfile", 0, "FILE"}, refuse_for_nodes},
});

constexpr auto kRunOptions = std::to_array<Option<Settings>>({
    {{"jobs", 'j', "COUNT", "so many tasks at once, or a range such as 16-64 (default: what is free)"},
     set_at_once},
    {{"max-procs", 'P', "COUNT"}, set_at_once},
    {{"keep-order", 'k', "", "print output in the order of the input"},
     set_flag<Settings, &Settings::keeps_order>},
    {{"line-buffer", 0, "", "print whole lines as they come, not each task's when it has ended"},
     set_flag<Settings, &Settings::prints_lines_at_once>},
    {{"lb", 0, ""}, set_flag<Settings, &Settings::prints_lines_at_once>},
    {{"ungroup", 'u', ""}, set_flag<Settings, &Settings::prints_lines_at_once>},
    {{"tag", 0, "", "begin each line with the task's input and a tab"}, set_tag},
    {{"tagstring", 0, "TEXT", "begin it with this, which may have placeholders"}, set_tag},
    {{"verbose", 'v', "", "print each command before its output"},
     set_flag<Settings, &Settings::prints_commands>},
    {{"halt", 0, "WHEN,WHAT=N", "stop now or soon, at so many that fail, have success or are done"},
     set_halt},
    {{"halt-on-error", 0, "WHEN,WHAT=N"}, set_halt},
    {{"timeout", 0, "SECONDS", "stop a task that runs for longer; it then has failed"},
     set_seconds<&Settings::timeout>},
    {{"retries", 0, "N", "try a task that fails N times in all"}, set_tries},
    {{"delay", 0, "SECONDS", "pause between two starts"}, set_seconds<&Settings::delay>},
    {{"joblog", 0, "FILE", "write a line for each task that has ended; +FILE appends"}, set_job_log},
    {{"bar", 0, "", "show progress even if standard error is no terminal"}, set_progress<true>},
    {{"progress", 0, ""}, set_progress<true>},
    {{"eta", 0, ""}, set_progress<true>},
    {{"no-bar", 0, "", "show none"}, set_progress<false>},
    {{"new-job", 0, "", "make a job for the tasks even inside another"},
     set_flag<Settings, &Settings::wants_new_job>},
    {{"dry-run", 0, "", "print what would run, and run nothing"}, set_flag<Settings, &Settings::dry_run>},
    {{"dryrun", 0, ""}, set_flag<Settings, &Settings::dry_run>},
    {{"help", 'h', "", "show this help"}, set_flag<Settings, &Settings::help>},
});

constexpr auto kRetryOptions = std::to_array<Option<Settings>>({
    {{"script", 0, "", "run the job's script again, even though it ran a map"},
     set_flag<Settings, &Settings::reruns_script>},
});

// `gangway submit` reads these, under the same names. Letters that mean something else to GNU Parallel's
// users are left out.
constexpr auto kJobOptions = std::to_array<OptionName>({
    {"cpus", 'c', "COUNT", "CPUs for each task (default 1)"},
    {"mem", 0, "SIZE", "memory for each task, such as 512M"},
    {"gpus", 'G', "[MODEL:]COUNT", "GPUs for each task"},
    {"time", 0, "TIME", "how long the whole job may run, such as 2h; a bare number is minutes"},
    {"name", 'J', "NAME", "the job's name (default: the command's)"},
    {"partition", 'p', "NAMES", "any of these partitions"},
    {"account", 'A', "NAME", "the account to charge"},
    {"class", 0, "NAME", "the job's priority class"},
    {"qos", 0, "NAME"},
    {"reservation", 0, "NAME", "run in this reservation"},
    {"constraint", 0, "LABELS", "only nodes with these labels"},
    {"pool", 0, "NAME[:COUNT]", "so many from a pool, for the whole job"},
    {"chdir", 'D', "DIR", "where the tasks run (default: here)"},
    {"env", 0, "NAME=VALUE", "a variable to add to those that are set here"},
    {"comment", 0, "TEXT", "a note to keep with the job"},
});

constexpr std::string_view kMapUsage =
    R"(Usage: gangway map [OPTION...] COMMAND... [::: INPUT...] [:::: FILE...]

Runs the command once for each input, or each line of standard input: as one job over the cluster,
or inside a job on all of that job's nodes. An input is an argument, never text for a shell.

  {}  the input    {.}  less its extension    {/}  its last part    {//}  its directory
  {/.}  its last part less the extension    {#}  the task's number    {%}  its slot    {2}  a column

  find . -name '*.fastq' | gangway map gzip
  gangway map --mem 2G 'convert {} {.}.png && rm {}' ::: *.tiff

It exits with the number of tasks that failed, or 101 for more than 100. `gangway retry JOB` runs
what failed or was interrupted, and `gangway tasks JOB` lists the tasks.

)";

constexpr std::string_view kRetryUsage = R"(Usage: gangway retry [OPTION...] JOB

Runs again what has not completed, and nothing that has.

Of an array (12, or some of it: 12_[1-50]) or a batch job, it submits those tasks as a new job,
and prints its id. Of a map, or a job that ran one, it runs the tasks that failed or never ended,
as `gangway map` does. Options change what was first asked for, such as --mem and --time; those
before --cpus are for maps alone, except --script and --dry-run.

)";

template <class... Tables>
std::vector<const OptionName*> names_in(const Tables&... tables) {
  std::vector<const OptionName*> names;
  const auto add = [&](const auto& table) {
    for (const OptionName& option : table) names.push_back(&option);
  };
  (add(tables), ...);
  return names;
}

Result<Typed> scan(int argc, char** argv, const std::vector<const OptionName*>& names, Operands operands) {
  const std::string command = argv[0];
  std::string program = "gangway " + command;
  std::vector<char*> arguments{argv, argv + argc + 1};
  arguments.front() = program.data();
  CommandLine line = scan_options(argc, arguments.data(), names, operands);
  if (line.malformed) return fail(Fault::Invalid, fmt::format("see gangway {} --help", command));
  Typed typed{.operands = std::move(line.operands)};
  for (const GivenOption& given : line.options)
    typed.options.push_back({names[given.row]->name, std::string{given.value}});
  return typed;
}

Result<> apply_to_job(const TypedOption& option, submit::Settings& job) {
  std::string program = "gangway";
  std::string word = fmt::format("--{}={}", option.name, option.value);
  std::array<char*, 3> arguments{program.data(), word.data(), nullptr};
  return submit::apply(submit::scan(2, arguments.data()).options, job);
}

const Option<Settings>* option_named(std::string_view name) {
  using Table = std::span<const Option<Settings>>;
  for (const Table table : {Table{kInputOptions}, Table{kRunOptions}, Table{kRetryOptions}}) {
    for (const Option<Settings>& option : table) {
      if (option.name == name) return &option;
    }
  }
  return nullptr;
}

}  // namespace

Resources Settings::per_task() const {
  const Group& group = job.spec.request.groups.front();
  return {.cpus = cpus_per_task(group), .memory = group.per_node.memory, .devices = group.total.devices};
}

Result<Typed> scan_map(int argc, char** argv) {
  return scan(argc, argv, names_in(kInputOptions, kRunOptions, kJobOptions), Operands::EndOptions);
}

Result<Typed> scan_retry(int argc, char** argv) {
  return scan(argc, argv, names_in(kRetryOptions, kRunOptions, kJobOptions), Operands::Anywhere);
}

bool is_job_option(std::string_view name) {
  return std::ranges::any_of(kJobOptions, [&](const OptionName& option) { return option.name == name; });
}

Result<> apply_options(const std::vector<TypedOption>& options, Settings& settings) {
  for (const TypedOption& typed : options) {
    if (is_job_option(typed.name)) {
      if (auto applied = apply_to_job(typed, settings.job); !applied) return applied;
      continue;
    }
    const Option<Settings>* option = option_named(typed.name);
    const Result<> applied = option != nullptr ? option->apply(settings, typed.value)
                                               : fail(Fault::Invalid, "only a later Gangway has this option");
    if (!applied) return fail(at("--" + typed.name, applied.error()));
  }
  return {};
}

std::string map_help() {
  return std::string{kMapUsage} + describe_options(names_in(kInputOptions, kRunOptions, kJobOptions));
}

std::string retry_help() {
  return std::string{kRetryUsage} + describe_options(names_in(kRetryOptions, kRunOptions, kJobOptions));
}

}  // namespace gangway::cli::map
