#include "cli/native/submit_options.h"

#include <fmt/core.h>

#include <array>

#include "base/text.h"
#include "base/unit_syntax.h"
#include "cli/native/job_choice.h"
#include "dialect/slurm/dependency_syntax.h"
#include "dialect/slurm/directives.h"
#include "dialect/slurm/memory_syntax.h"
#include "dialect/slurm/resource_syntax.h"
#include "dialect/slurm/time_syntax.h"
#include "model/mail.h"
#include "model/member_clusters.h"
#include "model/policy_syntax.h"
#include "os/clock.h"

namespace gangway::cli::submit {
namespace {

Group& shape(Settings& settings) { return settings.spec.request.groups.front(); }

tl::unexpected<Error> refuse(std::string_view text, std::string_view what, std::string_view example) {
  return fail(Fault::Invalid, fmt::format("'{:.80}' is not {}", text, what),
              fmt::format("write it like {}", example));
}

Result<std::uint32_t> parse_count(std::string_view text) {
  const auto count = parse_number<std::uint32_t>(text);
  if (count > 0U) return *count;
  return refuse(text, "a count from 1", "4");
}

template <std::string Program::* Field>
Result<> set_text(Settings& settings, std::string_view text) {
  settings.spec.program.*Field = text;
  return {};
}

Result<> set_name(Settings& settings, std::string_view name) {
  settings.spec.name = name;
  return {};
}

Result<> set_cpus(Settings& settings, std::string_view text) {
  return parse_count(text).map(
      [&](std::uint32_t cpus) { shape(settings).per_task.cpus = Quantity::of(cpus); });
}

Result<> set_tasks(Settings& settings, std::string_view text) {
  return parse_count(text).map([&](std::uint32_t tasks) { shape(settings).tasks = {tasks, tasks}; });
}

Result<> set_nodes(Settings& settings, std::string_view text) {
  const Result<CountRange> range = slurm::parse_node_range(text);
  if (!range || range->min == 0) return refuse(text, "a count of nodes", "2 or 2-4");
  shape(settings).nodes = *range;
  return {};
}

Result<> set_memory(Settings& settings, std::string_view text) {
  return slurm::parse_memory(text)
      .or_else([&](const Error&) { return parse_size(text); })
      .map([&](Bytes amount) {
        shape(settings).per_node.memory = Bytes::from_mib(amount.mib());
        shape(settings).all_memory = amount.count == 0;
      });
}

Result<> set_gpus(Settings& settings, std::string_view text) {
  const auto gpus = slurm::parse_gpus(text);
  if (!gpus) return refuse(text, "a count of GPUs", "2, 0.5 or a100:2");
  shape(settings).total.devices = *gpus;
  return {};
}

template <std::optional<Duration> Request::* Field>
Result<> set_time(Settings& settings, std::string_view text) {
  return slurm::parse_time_limit(text)
      .or_else([&](const Error&) { return parse_duration(text); })
      .map([&](Duration limit) { settings.spec.request.*Field = limit == Duration{} ? kUnlimited : limit; });
}

Result<> add_pools(Settings& settings, std::string_view list) {
  return slurm::parse_licenses(list).map([&](const std::vector<PoolCount>& more) {
    std::vector<PoolCount>& pools = settings.spec.request.pools;
    for (const PoolCount& pool : more) {
      std::erase_if(pools, [&](const PoolCount& earlier) { return earlier.name == pool.name; });
      pools.push_back(pool);
    }
  });
}

Result<> add_preference(Settings& settings, std::string_view labels) {
  std::string& preference = shape(settings).preference;
  preference = preference.empty() ? std::string{labels} : fmt::format("({})&({})", preference, labels);
  return {};
}

Result<> add_data_set(Settings& settings, std::string_view name) {
  return parse_name(name).and_then([&](const std::string& checked) {
    return add_preference(settings, std::string{kDataLabel} + checked);
  });
}

Result<> set_class(Settings& settings, std::string_view name) {
  settings.spec.request.priority_class = lower_case(name);
  return {};
}

Result<> set_begin(Settings& settings, std::string_view text) {
  Result<Instant> begin = slurm::parse_instant(text, os::now());
  if (const Result<Duration> delay = parse_duration(text); !begin && delay) begin = after(os::now(), *delay);
  if (!begin) return refuse(text, "a time", "90m, 17:00, tomorrow or 2030-01-31T17:00");
  settings.spec.not_before = *begin;
  return {};
}

Result<> set_array(Settings& settings, std::string_view text) {
  return slurm::parse_array(text).map([&](slurm::ArrayRequest array) {
    settings.spec.array_indices = std::move(array.indices);
    settings.spec.array_throttle = array.throttle;
  });
}

// A job that can never run would otherwise wait for ever, and so would whatever waits for it.
Result<> add_after(Settings& settings, std::string_view list) {
  const auto refs = parse_job_refs({std::string{list}});
  if (!refs) return fail(refs.error());
  for (const JobRef& ref : *refs) {
    if (ref.step || ref.indices.size() > 1) return refuse(to_string(ref), "one job or task", "12 or 12_3");
    Dependency term{.kind = DependencyKind::Succeeded, .target = ref.id};
    if (!ref.indices.empty()) term.index = ref.indices.front();
    settings.spec.dependencies.terms.push_back(term);
  }
  settings.spec.rules.cancel_if_dependency_fails = true;
  return {};
}

Result<> set_dependencies(Settings& settings, std::string_view text) {
  if (settings.spec.rules.cancel_if_dependency_fails)
    return fail(Fault::Invalid, "it would replace --after", "add afterok:JOB to it, and leave out --after");
  return slurm::parse_dependencies(text).map(
      [&](Dependencies all) { settings.spec.dependencies = std::move(all); });
}

Result<> add_variable(Settings& settings, std::string_view entry) {
  const std::size_t equals = entry.find('=');
  if (equals == 0 || equals == std::string_view::npos)
    return refuse(entry, "a variable with a value", "NAME=VALUE");
  settings.variables.set(entry.substr(0, equals), entry.substr(equals + 1));
  return {};
}

Result<> set_mail_types(Settings& settings, std::string_view list) {
  for (const std::string_view type : split(list, ',')) {
    if (const auto known = parse_choice(type, "an event", split(kMailTypes, '|')); !known)
      return fail(known.error());
  }
  settings.spec.program.record.set("mail-type", list);
  return {};
}

constexpr auto kOptions = std::to_array<Option<Settings>>({
    {{"name", 'J', "NAME", "the job's name (default: the script's or the command's)"}, set_name},
    {{"job-name", 'J', "NAME"}, set_name},
    {{"cpus", 'c', "COUNT", "CPUs for each task (default 1)"}, set_cpus},
    {{"cpus-per-task", 'c', "COUNT"}, set_cpus},
    {{"mem", 0, "SIZE", "memory on each node, such as 512M or 1.5G"}, set_memory},
    {{"memory", 0, "SIZE"}, set_memory},
    {{"gpus", 'G', "[MODEL:]COUNT", "GPUs for the whole job; 0.5 is half of one"}, set_gpus},
    {{"time", 't', "TIME", "how long it may run, such as 90s, 2h or 12:00:00; a bare number is minutes"},
     set_time<&Request::time_limit>},
    {{"min-time", 0, "TIME", "the least time that will do, if less than --time lets it start sooner"},
     set_time<&Request::min_time>},
    {{"time-min", 0, "TIME"}, set_time<&Request::min_time>},
    {{"tasks", 'n', "COUNT", "tasks, which srun starts inside the job (default: one on each node)"},
     set_tasks},
    {{"ntasks", 'n', "COUNT"}, set_tasks},
    {{"nodes", 'N', "COUNT", "nodes, such as 2 or 2-4"}, set_nodes},
    {{"exclusive", 0, "", "whole nodes"},
     [](Settings& settings, std::string_view) -> Result<> {
       shape(settings).sharing = Sharing::Exclusive;
       return {};
     }},
    {{"constraint", 'C', "LABELS", "only nodes with these labels, such as 'fast&ssd'"},
     [](Settings& settings, std::string_view labels) -> Result<> {
       shape(settings).constraint = labels;
       return {};
     }},
    {{"clusters", 'M', "NAMES", "one of these clusters; 'all,-NAME' leaves one out"},
     [](Settings& settings, std::string_view list) -> Result<> {
       shape(settings).clusters = parse_cluster_list(list);
       return {};
     }},
    {{"prefer", 0, "LABELS", "nodes with these labels if they are free, and else any"}, add_preference},
    {{"data", 0, "NAME", "wait a while for the nodes that hold this data set"}, add_data_set},
    {{"pool", 'L', "NAME[:COUNT]", "so many from a pool, such as licences"}, add_pools},
    {{"licenses", 'L', "NAME[:COUNT]"}, add_pools},
    {{"partition", 'p', "NAMES", "any of these partitions"},
     [](Settings& settings, std::string_view list) -> Result<> {
       settings.spec.request.partitions = split_list(list);
       return {};
     }},
    {{"account", 'A', "NAME", "the account to charge"},
     [](Settings& settings, std::string_view name) -> Result<> {
       settings.spec.request.account = lower_case(name);
       return {};
     }},
    {{"class", 'q', "NAME", "its priority class"}, set_class},
    {{"qos", 'q', "NAME"}, set_class},
    {{"reservation", 0, "NAME", "run in this reservation"},
     [](Settings& settings, std::string_view name) -> Result<> {
       settings.spec.request.reservation = name;
       return {};
     }},
    {{"array", 'a', "INDICES",
      "a task for each index, found in $SLURM_ARRAY_TASK_ID; 1-100%4 runs at most 4 at once"},
     set_array},
    {{"after", 0, "JOBS", "start when these have completed; it is cancelled if one fails"}, add_after},
    {{"dependency", 'd', "TERMS", "any of sbatch's dependencies, such as afterany:12"}, set_dependencies},
    {{"begin", 'b', "WHEN", "not before this, such as 90m from now, 17:00 or tomorrow"}, set_begin},
    {{"retries", 0, "N", "run it again, up to N times, if it fails"},
     [](Settings& settings, std::string_view count) {
       return parse_whole_number(count).map(
           [&](std::uint32_t retries) { settings.spec.rules.retries = retries; });
     }},
    {{"retry-delay", 0, "TIME", "the pause before the first retry, which then doubles (default 10s)"},
     [](Settings& settings, std::string_view time) {
       return parse_duration(time).map([&](Duration delay) { settings.spec.rules.retry_delay = delay; });
     }},
    {{"hold", 'H', "", "not before 'scontrol release JOB'"},
     [](Settings& settings, std::string_view) -> Result<> {
       settings.spec.held = true;
       return {};
     }},
    {{"output", 'o', "FILE", "where its output goes (default gangway-%j.out, with its id for %j)"},
     set_text<&Program::output>},
    {{"error", 'e', "FILE", "where its errors go (default: with the output)"}, set_text<&Program::error>},
    {{"chdir", 'D', "DIR", "where it runs (default: here)"}, set_text<&Program::work_dir>},
    {{"env", 0, "NAME=VALUE", "a variable to add to those that are set here"}, add_variable},
    {{"comment", 0, "TEXT", "a note to keep with the job"}, set_text<&Program::comment>},
    {{"mail-type", 0, "EVENTS", "send mail at begin, end, fail, requeue, time_limit_90 and others, or all"},
     set_mail_types},
    {{"mail-user", 0, "ADDRESS", "send it to this address, not to you"},
     [](Settings& settings, std::string_view address) -> Result<> {
       settings.spec.program.record.set("mail-user", address);
       return {};
     }},
    {{"dry-run", 0, "", "submit nothing: check it, and say when and where it would start"},
     set_flag<Settings, &Settings::dry_run>},
    {{"wait", 'W', "", "wait until it has ended, and exit as it did"}, set_flag<Settings, &Settings::wait>},
    {{"follow", 'f', "", "the same, and print its output in place of its id"},
     set_flag<Settings, &Settings::follow>},
    {{"help", 'h', "", "show this help"}, set_flag<Settings, &Settings::help>},
});

constexpr std::string_view kUsage = R"(Usage: gangway submit [OPTION...] SCRIPT [ARGUMENT...]
       gangway submit [OPTION...] -- COMMAND [ARGUMENT...]

Submits a job and prints its id. A script, which is a file that starts with #!, is copied now,
and its #SBATCH lines are read as options. A command is looked up when the job starts.

  id=$(gangway submit --cpus 4 --mem 8G --time 2h -- python3 train.py)
  gangway logs -f "$id"

)";

}  // namespace

CommandLine scan(int argc, char** argv) {
  return scan_options(argc, argv, option_names(kOptions), Operands::EndOptions);
}

Result<> apply(const std::vector<GivenOption>& options, Settings& settings) {
  for (const GivenOption& given : options) {
    const Option<Settings>& option = kOptions.at(given.row);
    if (auto applied = option.apply(settings, given.value); !applied)
      return fail(at(fmt::format("--{}", option.name), applied.error()));
  }
  return {};
}

std::vector<const OptionName*> options() { return option_names(kOptions); }

Result<> check_line_ends(std::string_view script) {
  if (script.find("\r\n") != std::string::npos)
    return fail(Fault::Invalid, "it has DOS line ends", "convert it with dos2unix");
  if (script.find('\r') < script.find('\n'))
    return fail(Fault::Invalid, "its lines end in carriage returns", "convert it with mac2unix");
  return {};
}

// A line at a time, so that an error can name it.
Result<> apply_directives(const std::string& path, std::string_view script, Settings& settings) {
  Result<slurm::Directives> directives = slurm::read_directives(script);
  if (!directives) return fail(at(path, directives.error()));
  for (auto word = directives->words.begin(); word != directives->words.end();) {
    const std::size_t line = word->line;
    const std::string place = fmt::format("{}:{}", path, line);
    std::string program = "gangway submit: " + place;
    std::vector<char*> arguments{program.data()};
    for (; word != directives->words.end() && word->line == line; ++word)
      arguments.push_back(word->text.data());
    arguments.push_back(nullptr);
    const CommandLine scanned = scan(static_cast<int>(arguments.size()) - 1, arguments.data());
    if (scanned.malformed || !scanned.operands.empty()) {
      return fail(at(place, {.problem = "this command does not know all of that #SBATCH line",
                             .fix = "submit the script with sbatch, which has more options"}));
    }
    if (auto applied = submit::apply(scanned.options, settings); !applied)
      return fail(at(place, applied.error()));
  }
  return {};
}

std::string help() { return std::string{kUsage} + option_help(kOptions); }

}  // namespace gangway::cli::submit
