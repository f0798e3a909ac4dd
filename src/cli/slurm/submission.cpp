#include "cli/slurm/submission.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/spelling.h"
#include "base/text.h"
#include "cli/common/mail_warning.h"
#include "cli/common/terminal.h"
#include "cli/slurm/slurm_errors.h"
#include "cli/slurm/submit_container.h"
#include "os/environment.h"

namespace gangway::cli {
namespace {

using Names = std::vector<const OptionName*>;

constexpr std::string_view kPyxisPrefix = "PYXIS_";

// Whether the variable gives an option that takes no value. Pyxis has words of its own for yes and no.
bool gives_flag(std::string_view pattern, std::string_view value) {
  const bool is_negated = pattern.starts_with('!');
  if (!is_negated && !pattern.starts_with(kPyxisPrefix)) return switches_on(value);
  return contains(split(is_negated ? "0 n no f false off" : "1 y yes t true on", ' '), lower_case(value));
}

std::string_view long_name(std::string_view word) {
  return word.starts_with("--") ? word.substr(2, word.find('=') - 2) : std::string_view{};
}

Names options_for(Submitter command, std::span<char*> words) {
  Names names;
  names.reserve(submit_options().size());
  for (const SubmitOption& option : submit_options()) {
    const auto spells_it = [&](const char* word) { return long_name(word) == option.name; };
    if ((option.commands & command) != 0 && (!option.is_later || std::ranges::any_of(words, spells_it))) {
      names.push_back(&option);
    }
  }
  return names;
}

std::string guess_at_slip(std::span<char*> words, const Names& names) {
  std::vector<std::string_view> known;
  for (const OptionName* option : names) known.emplace_back(option->name);
  for (const char* word : words) {
    const std::string_view typed = long_name(word);
    if (std::ranges::any_of(known, [&](std::string_view name) { return name.starts_with(typed); })) continue;
    const auto meant = nearest_word(typed, known);
    return meant ? fmt::format("did you mean --{}?", *meant) : "";
  }
  return {};
}

Checked<Arguments> scan(Submitter command, std::span<char*> words, Origin origin) {
  const Names names = options_for(command, words);
  CommandLine line = scan_options(static_cast<int>(words.size()), words.data(), names, Operands::EndOptions);
  Arguments arguments{.operands = std::move(line.operands)};
  for (const GivenOption& given : line.options) {
    arguments.options.push_back({static_cast<const SubmitOption*>(names[given.row]), given.value, origin});
    if (names[given.row]->letter == 'v') set_verbose(true);
  }
  if (!line.malformed) return arguments;
  return refuse({.status = kBadOptionStatus,
                 .advice = guess_at_slip(words, names),
                 .bare_line = fmt::format("Try \"{} --help\" for more information", command_name(command))});
}

void print_wrapped(const std::vector<std::string>& words) {
  constexpr std::size_t kWidth = 100;
  std::string line = " ";
  for (const std::string& word : words) {
    if (line.size() + word.size() >= kWidth) print_line(std::exchange(line, " "));
    line += ' ' + word;
  }
  print_line(line);
}

void print_help(Submitter command, bool in_full) {
  Names described;
  std::vector<std::string> brief;
  std::vector<std::string> idle;
  for (const SubmitOption& option : submit_options()) {
    if ((option.commands & command) == 0) continue;
    if (option.handling == Handling::NoEffect) {
      idle.push_back(fmt::format("--{}", option.name));
    } else if (!option.help.empty()) {
      described.push_back(&option);
      brief.push_back(fmt::format("[--{}{}{}]", option.name, option.value.empty() ? "" : "=", option.value));
    }
  }
  print_line(fmt::format("Usage: {} [OPTION...] {}", command_name(command),
                         command == Sbatch   ? "[SCRIPT [ARGUMENT...]]"
                         : command == Salloc ? "[COMMAND [ARGUMENT...]]"
                                             : "COMMAND [ARGUMENT...]"));
  if (!in_full) return print_wrapped(brief);
  print_line(
      command == Sbatch
          ? "\nQueues a script, or standard input, as a batch job. The command line wins over SBATCH_*\n"
            "variables, which win over the script's #SBATCH lines.\n"
      : command == Salloc
          ? "\nWaits for resources, runs a command or your shell on this host, then gives them back.\n"
            "Use srun there to start tasks on the nodes.\n"
          : "\nRuns copies of a command on the nodes, as a step of the job that you are in or as a job\n"
            "of its own, and passes on their input, output and exit status.\n");
  print(describe_options(described));
  print_line("\nAccepted with a warning, and without effect:");
  print_wrapped(idle);
}

// Empty where `command` does not read it.
std::string variable_name(std::string_view pattern, Submitter command) {
  const std::string_view prefix = command == Sbatch ? "SBATCH" : command == Salloc ? "SALLOC" : "SLURM";
  if (pattern.starts_with('!')) pattern.remove_prefix(1);
  if (pattern.starts_with('*')) return std::string{prefix}.append(pattern.substr(1));
  const bool is_read = pattern.starts_with(prefix) || (command == Srun && pattern.starts_with("SRUN")) ||
                       pattern == "SLURM_CLUSTERS" || pattern == "SLURM_HINT" ||
                       pattern.starts_with(kPyxisPrefix);
  return std::string{is_read ? pattern : ""};
}

Checked<> apply_option(Submission& submission, const Given& given) {
  submission.given.push_back(given);
  return given.option->apply == nullptr ? Checked<>{} : given.option->apply(submission, given);
}

tl::unexpected<Refusal> refuse_at(std::string_view place, Refusal refusal) {
  refusal.advice =
      refusal.advice.empty() ? fmt::format("see {}", place) : fmt::format("{}: {}", place, refusal.advice);
  return refuse(std::move(refusal));
}

tl::unexpected<Refusal> refuse_components() {
  return refuse("Heterogeneous jobs are not supported", "submit each component as a job of its own");
}

bool is_harmless(const Given& given) {
  if (given.option->harmless.empty() || given.value.empty()) return false;
  const auto harmless = split(given.option->harmless, ' ');
  return std::ranges::all_of(split_list(lower_case(given.value)),
                             [&](const std::string& part) { return contains(harmless, part); });
}

}  // namespace

std::string_view command_name(Submitter command) {
  return command == Sbatch ? "sbatch" : command == Salloc ? "salloc" : "srun";
}

const Given* Submission::find(std::string_view option) const {
  for (std::size_t i = given.size(); i-- > 0;) {
    if (given[i].option->name == option) return &given[i];
  }
  return nullptr;
}

bool Submission::has(std::string_view option, Origin origin) const {
  const Given* found = find(option);
  return found != nullptr && found->origin == origin;
}

Checked<Arguments> scan_arguments(Submitter command, int argc, char** argv) {
  auto arguments = scan(command, {argv, static_cast<std::size_t>(argc)}, Origin::CommandLine);
  if (!arguments) return arguments;
  for (const Given& given : arguments->options) {
    const std::string_view name = given.option->name;
    if (name != "help" && name != "usage" && name != "version") continue;
    name == "version" ? print_line(slurm_version_line()) : print_help(command, name == "help");
    return refuse({.status = 0});
  }
  const std::vector<std::string>& operands = arguments->operands;
  if (command == Srun ? contains(operands, ":") : !operands.empty() && operands.front() == ":") {
    return refuse_components();
  }
  return arguments;
}

bool switches_on(std::string_view value) {
  return value.empty() || equal_ignoring_case(value, "yes") || parse_number<int>(value).value_or(0) != 0;
}

std::vector<Given> scan_variables(Submitter command) {
  const std::string prefix = variable_name("*_", command);
  std::vector<std::string_view> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (**entry != 'S' && **entry != 'P') continue;
    const std::string_view text = *entry;
    if (text.starts_with(prefix) || text.starts_with("SLURM_") || text.starts_with("SRUN_") ||
        text.starts_with(kPyxisPrefix)) {
      entries.push_back(text);
    }
  }
  std::vector<Given> options;
  if (entries.empty()) return options;
  for (const SubmitOption& option : submit_options()) {
    if ((option.commands & command) == 0 || option.variables.empty()) continue;
    for (const std::string_view pattern : split(option.variables, ' ')) {
      const std::string start = variable_name(pattern, command) + '=';
      const auto entry = std::ranges::find_if(entries, [&](auto text) { return text.starts_with(start); });
      if (entry == entries.end()) continue;
      const std::string_view value = entry->substr(start.size());
      if (option.value.empty() && !gives_flag(pattern, value)) continue;
      if (value.empty() && pattern.starts_with(kPyxisPrefix)) continue;
      const bool is_bare = option.value.empty() || (value.empty() && option.value.ends_with(']'));
      options.push_back({&option, is_bare ? std::string_view{} : value, Origin::Variable});
    }
  }
  return options;
}

Checked<> apply_options(Submission& submission, std::span<const Given> options) {
  for (const Given& given : options) {
    Checked<> applied = apply_option(submission, given);
    if (applied) continue;
    if (given.origin != Origin::Variable) return applied;
    const std::string_view pattern = split(given.option->variables, ' ').back();
    const std::string name = variable_name(pattern, submission.command);
    return refuse_at(name.empty() ? "the environment" : '$' + name, applied.error());
  }
  return {};
}

Checked<> apply_directives(Submission& submission, std::vector<slurm::DirectiveWord>& words,
                           std::string_view file) {
  if (words.empty()) return {};
  std::string program = "sbatch";
  std::vector<char*> pointers{program.data()};
  for (slurm::DirectiveWord& word : words) pointers.push_back(word.text.data());
  const auto place = [&](const slurm::DirectiveWord& word) { return fmt::format("{}:{}", file, word.line); };

  const auto arguments = scan(Sbatch, pointers, Origin::Directive);
  if (!arguments) return refuse_at(fmt::format("the directives of {}", file), arguments.error());
  for (const Given& given : arguments->options) {
    const Checked<> applied = apply_option(submission, given);
    if (applied) continue;
    // A value is the end of its word.
    const auto word = std::ranges::find_if(words, [&](const slurm::DirectiveWord& each) {
      return each.text.data() + each.text.size() == given.value.data() + given.value.size();
    });
    return refuse_at(word == words.end() ? std::string{file} : place(*word), applied.error());
  }
  if (arguments->operands.empty()) return {};
  const slurm::DirectiveWord& stray = words[words.size() - arguments->operands.size()];
  if (equal_ignoring_case(stray.text, "hetjob") || equal_ignoring_case(stray.text, "packjob")) {
    return refuse_components();
  }
  return refuse(fmt::format("Invalid directive found in batch script: {}", stray.text),
                fmt::format("{}: '{}' belongs to no option; put no blanks around '=', quote a value that has "
                            "blanks, and begin options with plain hyphens",
                            place(stray), stray.text),
                kBadOptionStatus);
}

void inform(const Submission& submission, std::string_view text) {
  if (!submission.quiet) print_error(fmt::format("{}: {}", command_name(submission.command), text));
}

void warn_of_idle_options(const Submission& submission) {
  if (const Given* requeue = submission.find("requeue");
      requeue != nullptr && equal_ignoring_case(requeue->value, "expedite")) {
    inform(submission, "warning: --requeue=expedite is plain --requeue in Gangway");
  }
  // A step may have the container that salloc named.
  if (const Given* stray = container_value::stray_option(submission);
      stray != nullptr && submission.job.id == JobId{}) {
    inform(submission,
           fmt::format("warning: --{} has no effect without --container-image or --container-name",
                       stray->option->name));
  }
  Program mailed;
  for (const char* name : {"mail-type", "mail-user"}) {
    if (const Given* given = submission.find(name)) mailed.record.set(name, given->value);
  }
  if (const auto warning = mail_warning(mailed)) inform(submission, "warning: " + *warning);
  for (const Given& given : submission.given) {
    if (given.option->handling != Handling::NoEffect || is_harmless(given)) continue;
    if (submission.find(given.option->name) != &given) continue;
    // A job hands its options to its steps as variables, and its owner has been told once.
    if (given.origin == Origin::Variable && submission.job.id != JobId{}) continue;
    inform(submission, fmt::format("warning: --{} has no effect in Gangway", given.option->name));
  }
}

}  // namespace gangway::cli
