#include "cli/slurm/submit_values.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "cli/common/terminal.h"
#include "dialect/slurm/binding_syntax.h"
#include "dialect/slurm/resource_limits.h"
#include "dialect/slurm/signal_names.h"
#include "dialect/slurm/time_syntax.h"
#include "model/mail.h"
#include "os/clock.h"
#include "os/environment.h"

namespace gangway::cli::submit_value {
namespace {

bool is_left_out(const Given& given) { return given.value.data() == nullptr; }

bool is_one_of(std::string_view word, std::string_view choices) {
  return contains(split(choices, '|'), lower_case(word));
}

// The first entry of the list whose word before ':' or '=' is not among the choices. Entries that begin with
// a digit are numbers, or go on with the list of a map or a mask.
std::optional<std::string> first_unknown(std::string_view list, std::string_view choices) {
  for (std::string& entry : split_list(list)) {
    const bool is_number = entry.front() >= '0' && entry.front() <= '9';
    if (!is_number && !is_one_of(entry.substr(0, entry.find_first_of(":=")), choices))
      return std::move(entry);
  }
  return std::nullopt;
}

std::string use_one_of(std::string_view choices) {
  return "use one of " + join(split_list(choices, '|'), ", ");
}

tl::unexpected<Refusal> answer(std::string_view text) {
  print_line(text);
  return refuse({.status = 0});
}

Checked<> check_count(const Given& given, std::string_view part, std::string_view name = {}) {
  const auto number = whole_number({given.option, part}, 0, name);
  return number ? Checked<>{} : refuse(number.error());
}

}  // namespace

tl::unexpected<Refusal> invalid(const Given& given, std::string advice) {
  return refuse(fmt::format("Invalid --{} specification", given.option->name), std::move(advice),
                kBadOptionStatus);
}

Checked<std::uint32_t> whole_number(const Given& given, std::uint32_t least, std::string_view name) {
  std::string_view digits = trim(given.value);
  if (digits.starts_with('+')) digits.remove_prefix(1);
  const auto number = parse_number<std::int32_t>(digits);
  if (number && *number >= static_cast<std::int32_t>(least)) return static_cast<std::uint32_t>(*number);
  return refuse(fmt::format("Invalid numeric value \"{}\" for {}.", given.value,
                            name.empty() ? fmt::format("--{}", given.option->name) : name),
                fmt::format("use a whole number from {}{}", least,
                            digits.starts_with('$') ? "; directives do not expand variables" : ""),
                1);
}

Checked<Instant> read_instant(const Given& given) {
  const auto time = slurm::parse_instant(given.value, os::now());
  if (time) return *time;
  auto refusal = invalid(given, time.error().fix);
  refusal.value().bare_line = time.error().problem;
  return refusal;
}

Checked<> any_count(Submission& /*submission*/, const Given& given) {
  return check_count(given, given.value);
}

Checked<> choice(Submission& /*submission*/, const Given& given) {
  std::string choices{given.option->value};
  std::erase_if(choices, [](char letter) { return letter == '[' || letter == ']'; });
  const auto is_known = [&](std::string_view part) { return is_one_of(part, choices); };
  if (is_left_out(given) || std::ranges::all_of(split(given.value, ','), is_known)) return {};
  return invalid(given, use_one_of(choices));
}

Checked<> acctg_freq(Submission& /*submission*/, const Given& given) {
  const auto unknown = first_unknown(given.value, "task|energy|network|filesystem");
  if (!unknown) return {};
  return refuse(fmt::format("Invalid --acctg-freq specification: {}", *unknown), "write it like task=30",
                kBadOptionStatus);
}

Checked<> cpu_bind(Submission& /*submission*/, const Given& given) {
  const auto binding = slurm::parse_cpu_binding(given.value);
  if (binding) return {};
  if (given.value == "help") return answer("To bind tasks to CPUs, " + binding.error().fix);
  return refuse(
      {.lines = {fmt::format("error: unrecognized --cpu-bind argument \"{}\"", binding.error().place),
                 "fatal: Failed to parse --cpu-bind= values."},
       .status = 1,
       .advice = binding.error().fix});
}

Checked<> cpu_freq(Submission& /*submission*/, const Given& given) {
  constexpr std::string_view kNames =
      "low|medium|high|highm1|conservative|ondemand|performance|powersave|schedutil|userspace";
  std::string list{given.value};
  std::ranges::replace(list, '-', ',');
  const auto unknown = first_unknown(list, kNames);
  if (!unknown) return {};
  return refuse({.lines = {fmt::format("error: unrecognized --cpu-freq argument \"{}\"", *unknown),
                           "error: Invalid --cpu-freq argument"},
                 .status = kBadOptionStatus,
                 .advice = use_one_of(kNames) + ", or kilohertz"});
}

Checked<> distribution(Submission& submission, const Given& given) {
  auto layout = slurm::parse_distribution(given.value);
  if (!layout) return invalid(given, layout.error().text());
  if (layout->distribution == Distribution::Plane && layout->plane_size == 0) {
    layout->plane_size =
        parse_number<std::uint32_t>(os::variable("SLURM_DIST_PLANESIZE").value_or("")).value_or(0);
  }
  submission.layout = *layout;
  if (layout->distribution != Distribution::Plane || layout->plane_size != 0) return {};
  auto refusal = invalid(given, "write it like plane=2");
  refusal.value().lines.emplace(refusal.value().lines.begin(),
                                "error: Invalid plane size or size not specified");
  return refusal;
}

Checked<> exclusive(Submission& submission, const Given& given) {
  if (is_left_out(given) || is_one_of(given.value, "exclusive|topo")) {
    submission.sharing = Sharing::Exclusive;
  } else if (is_one_of(given.value, "user|mcs")) {
    submission.sharing = Sharing::SameUser;
  } else if (equal_ignoring_case(given.value, "oversubscribe")) {
    submission.sharing = Sharing::Shared;
  } else {
    return invalid(given, "write --exclusive or --exclusive=user");
  }
  return {};
}

Checked<> extra_node_info(Submission& /*submission*/, const Given& given) {
  const auto parts = split(given.value, ':');
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].empty() || parts[i] == "*") continue;
    const std::string name = fmt::format("{} arg of -B", i == 0 ? "first" : i == 1 ? "second" : "third");
    if (auto checked = check_count(given, parts[i].substr(0, parts[i].find('-')), name); !checked)
      return checked;
  }
  return {};
}

Checked<> get_user_env(Submission& submission, const Given& given) {
  submission.login_environment = true;
  if (given.value.find_first_not_of("0123456789sSlL") == std::string_view::npos) return {};
  return invalid(given, "write --get-user-env with no value");
}

Checked<> gpu_bind(Submission& /*submission*/, const Given& given) {
  const auto binding = slurm::parse_gpu_binding(given.value);
  if (binding) return {};
  return refuse(fmt::format("Invalid --gpu-bind argument: gpu:{}", given.value), binding.error().fix,
                kBadOptionStatus);
}

Checked<> gpu_freq(Submission& /*submission*/, const Given& given) {
  if (!first_unknown(given.value, "verbose|low|medium|high|highm1|memory|graphics")) return {};
  return refuse(fmt::format("Invalid --gpu-freq argument: gpu:{}", given.value),
                "write it like high,memory=low", kBadOptionStatus);
}

Checked<> gres(Submission& submission, const Given& given) {
  if (is_one_of(given.value, "help|list")) return answer("Valid gres options are:\ngpu[[:type]:count]");
  submission.gres = given.value;
  return {};
}

Checked<> hint(Submission& /*submission*/, const Given& given) {
  constexpr std::string_view kHints = "compute_bound|memory_bound|multithread|nomultithread";
  if (given.value == "help")
    return answer("Every hint but multithread leaves one thread on each core; " + use_one_of(kHints));
  const auto unknown = first_unknown(given.value, kHints);
  if (!unknown) return {};
  return refuse(fmt::format("unrecognized --hint argument \"{}\", see --hint=help", *unknown),
                use_one_of(kHints), 1);
}

Checked<> immediate(Submission& submission, const Given& given) {
  const auto seconds = is_left_out(given) ? 1 : whole_number(given, 0, "immediate");
  if (!seconds) return refuse(seconds.error());
  submission.immediate = *seconds == 0 ? std::nullopt : std::optional{*seconds};
  return {};
}

Checked<> job_id(Submission& submission, const Given& given) {
  auto job = parse_job_ref(given.value);
  if (!job || job->id == JobId{} || job->indices.size() > 1 || job->step) {
    return refuse(fmt::format("Invalid numeric value \"{}\" for --jobid.", given.value),
                  "name one job, such as 12, or one task of an array, such as 12_3", 1);
  }
  submission.job = std::move(*job);
  return {};
}

Checked<> kill_command(Submission& submission, const Given& given) {
  const auto signal = is_left_out(given) ? 0 : slurm::parse_signal(given.value);
  if (!signal) return invalid(given, "name a signal, such as TERM");
  submission.kill_signal = signal;
  return {};
}

Checked<> kill_on_bad_exit(Submission& submission, const Given& given) {
  const auto number = is_left_out(given) ? 1 : whole_number(given, 0);
  if (!number) return refuse(number.error());
  submission.kill_on_bad_exit = *number != 0;
  return {};
}

Checked<> kill_on_invalid_dep(Submission& submission, const Given& given) {
  submission.cancel_if_dependency_fails = equal_ignoring_case(given.value, "yes");
  return choice(submission, given);
}

Checked<> mail_type(Submission& /*submission*/, const Given& given) {
  const auto is_known = [&](std::string_view type) { return is_one_of(type, kMailTypes); };
  if (std::ranges::any_of(split(given.value, ','), is_known)) return {};
  return invalid(given, use_one_of(kMailTypes));
}

Checked<> mem_bind(Submission& /*submission*/, const Given& given) {
  const auto binding = slurm::parse_memory_binding(given.value);
  if (binding) return {};
  if (given.value == "help") return answer("To bind tasks to memory, " + binding.error().fix);
  return refuse(fmt::format("unrecognized --mem-bind argument \"{}\"", binding.error().place),
                binding.error().fix, kBadOptionStatus);
}

Checked<> mpi(Submission& /*submission*/, const Given& given) {
  if (given.value == "list") return answer("MPI plugin types are...\n\tnone\n\tpmi2\n\tpmix");
  if (is_one_of(given.value, "none|openmpi|pmi2|cray_shasta") || given.value.starts_with("pmix")) return {};
  return refuse(fmt::format("Invalid MPI type '{}', --mpi=list for acceptable types", given.value));
}

Checked<> nice(Submission& submission, const Given& given) {
  constexpr std::int64_t kMost = 2'147'483'645;
  const auto amount =
      is_left_out(given) ? 100 : parse_number<std::int64_t>(given.value.substr(given.value.starts_with('+')));
  if (!amount) return invalid(given, "use a whole number, such as 100");
  if (*amount > kMost || *amount < -kMost) {
    return refuse(fmt::format("Invalid --nice value, out of range (+/- {})", kMost), "", kBadOptionStatus);
  }
  submission.nice = static_cast<std::int32_t>(*amount);
  return {};
}

Checked<> nodes(Submission& submission, const Given& given) {
  const auto range = slurm::parse_node_range(given.value);
  if (!range) return refuse(range.error().problem, range.error().fix, kBadOptionStatus);
  submission.nodes = {std::max(range->min, 1U), std::max(range->max, 1U)};
  return {};
}

Checked<> open_mode(Submission& submission, const Given& given) {
  const std::string_view initial = given.value.substr(0, 1);
  submission.append = is_one_of(initial, "a");
  return is_one_of(initial, "a|t") ? Checked<>{} : invalid(given, "use append or truncate");
}

Checked<> priority(Submission& /*submission*/, const Given& given) {
  return given.value.starts_with('-') ? refuse("Priority must be >= 0", "", kBadOptionStatus) : Checked<>{};
}

Checked<> profile(Submission& /*submission*/, const Given& given) {
  constexpr std::string_view kTypes = "all|none|energy|task|lustre|filesystem|network";
  if (!first_unknown(given.value, kTypes)) return {};
  return refuse(fmt::format("invalid --profile={} option", given.value), use_one_of(kTypes),
                kBadOptionStatus);
}

Checked<> propagate(Submission& /*submission*/, const Given& given) {
  for (const std::string& name : split_list(given.value)) {
    DialectRecord record;
    record.set("propagate", name);
    const auto known = slurm::record_limits(record, [](int /*resource*/) { return 0; });
    if (known) continue;
    return refuse({.lines = {fmt::format("error: Bad rlimit name: {}", name),
                             fmt::format("error: --propagate={} is not valid.", given.value)},
                   .advice = known.error().fix});
  }
  return {};
}

Checked<> requeue(Submission& submission, const Given& given) {
  const bool is_switch = given.origin == Origin::Variable && !equal_ignoring_case(given.value, "expedite");
  if (!is_switch || switches_on(given.value)) submission.may_requeue = true;
  return is_switch ? Checked<>{} : choice(submission, given);
}

Checked<> switches(Submission& /*submission*/, const Given& given) {
  return check_count(given, given.value.substr(0, given.value.find('@')));
}

Checked<> verbose(Submission& /*submission*/, const Given& /*given*/) {
  set_verbose(true);
  return {};
}

Checked<> warning(Submission& submission, const Given& given) {
  const auto signal = slurm::parse_warning(given.value);
  if (!signal) return invalid(given, signal.error().text());
  if (signal->target == SignalTarget::Script && submission.command != Sbatch) {
    return invalid(given, "only a batch job has a script for B: to signal");
  }
  submission.warning = *signal;
  return {};
}

}  // namespace gangway::cli::submit_value
