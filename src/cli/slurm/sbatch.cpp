#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/base_name.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/common/own_environment.h"
#include "cli/common/terminal.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/sbatch_call.h"
#include "cli/slurm/slurm_errors.h"
#include "cli/slurm/submit_request.h"
#include "dialect/slurm/export_syntax.h"
#include "dialect/slurm/foreign_directives.h"
#include "dialect/slurm/look_alikes.h"
#include "os/descriptor.h"
#include "os/environment.h"
#include "os/files.h"

namespace gangway::cli {
namespace {

struct Script {
  // For messages.
  std::string file;
  std::string default_job_name;
  std::string text;
};

// A bare name that is not here is looked for along PATH, and becomes the path where it was found.
os::Descriptor open_script(std::string& path) {
  os::Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (file || errno != ENOENT || contains(path, '/') || path.empty()) return file;
  for (const std::string& directory : split_list(os::variable("PATH").value_or(""), ':')) {
    std::string candidate = os::absolute_path(path, directory);
    file = os::Descriptor{::open(candidate.c_str(), O_RDONLY | O_CLOEXEC)};
    if (!file) continue;
    path = std::move(candidate);
    return file;
  }
  errno = ENOENT;
  return file;
}

std::string what_precedes_interpreter(std::string_view text) {
  if (is_marked_as_utf16(text)) return "is in UTF-16; save it as UTF-8";
  if (text.starts_with(kByteOrderMark)) {
    return "begins with a UTF-8 byte order mark; save it without one, so that #! comes first";
  }
  if (text.starts_with("\177ELF")) return "is a compiled program; submit it with --wrap";
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (!text.substr(std::min(first, text.size())).starts_with("#!")) {
    return "has no #! line; add one, such as #!/bin/bash, as its first line";
  }
  return fmt::format("has {} before #!; remove them",
                     contains(text.substr(0, first), '\n') ? "blank lines" : "blanks");
}

std::size_t line_at(std::string_view text, std::size_t offset) {
  return 1 + static_cast<std::size_t>(std::ranges::count(text.substr(0, offset), '\n'));
}

Checked<> check_script(const Script& script) {
  const std::string_view text = script.text;
  if (text.empty()) return refuse("Batch script is empty!");
  if (text.find_first_not_of(" \t\r\n\v\f") == std::string_view::npos) {
    return refuse("Batch script contains only whitespace!");
  }
  if (!text.starts_with("#!")) {
    return refuse({.lines = {"error: This does not look like a batch script.  The first",
                             "error: line must start with #! followed by the path to an interpreter.",
                             "error: For instance: #!/bin/sh"},
                   .advice = fmt::format("{} {}", script.file, what_precedes_interpreter(text))});
  }
  if (const std::size_t at = text.find('\0'); at != std::string_view::npos) {
    return refuse({.lines = {"error: The Slurm controller does not allow scripts that",
                             "error: contain a NULL character '\\0'."},
                   .advice = fmt::format("{}:{}: keep binary data in a file of its own", script.file,
                                         line_at(text, at))});
  }
  if (const std::size_t at = text.find("\r\n"); at != std::string_view::npos) {
    return refuse({.lines = {R"(error: Batch script contains DOS line breaks (\r\n))",
                             R"(error: instead of expected UNIX line breaks (\n).)"},
                   .advice = fmt::format(R"({}:{}: convert it with dos2unix, or sed -i 's/\r$//')",
                                         script.file, line_at(text, at))});
  }
  // The whole script would be its #! line, and no directive would be read.
  if (text.find('\r') < text.find('\n')) {
    return refuse({.lines = {R"(error: Batch script contains Mac line breaks (\r))",
                             R"(error: instead of expected UNIX line breaks (\n).)"},
                   .advice = fmt::format(R"({}: convert it with mac2unix, or tr '\r' '\n')", script.file)});
  }
  return {};
}

Checked<Script> load_script(const Submission& typed, const std::vector<std::string>& operands) {
  if (typed.wrap.data() != nullptr) {
    if (!operands.empty()) {
      return refuse("Script arguments not permitted with --wrap option",
                    "put the whole command in quotes, as in --wrap='echo hello'");
    }
    return Script{"--wrap", "wrap",
                  fmt::format("#!/bin/sh\n# This script was created by sbatch --wrap.\n\n{}\n", typed.wrap)};
  }
  Script script{"standard input", "sbatch"};
  os::Descriptor file;
  if (!operands.empty()) {
    script.file = operands.front();
    script.default_job_name = base_name(script.file);
    file = open_script(script.file);
    if (!file) {
      std::string cause = os::system_failure(script.file).value().text();
      return refuse(fmt::format("Unable to open file {}", script.file), std::move(cause));
    }
  }
  auto text = os::read_all(file ? file.get() : STDIN_FILENO, script.file, kMaxScriptBytes);
  if (!text && text.error().fault == Fault::TooLarge) return refuse_job(typed, text.error());
  if (!text) return refuse("Batch script is empty!", text.error().text());
  script.text = std::move(*text);
  if (auto checked = check_script(script); !checked) return refuse(checked.error());
  return script;
}

// Submissions point into these.
struct DirectiveWords {
  std::vector<slurm::DirectiveWord> own;
  std::vector<slurm::DirectiveWord> foreign;
};

Checked<> apply_script(Submission& submission, DirectiveWords& words, const Script& script, bool only_own) {
  const auto refuse_text = [&](const Error& error) {
    return refuse_fatally(fmt::format("{}: {}", script.file, error.problem), error.fix);
  };
  if (const auto slip = wants_advice() ? slurm::look_alike_advice(script.text, "#SBATCH") : std::nullopt)
    advise("sbatch", script.file + ':' + *slip);
  auto directives = slurm::read_directives(script.text);
  if (!directives) return refuse_text(directives.error());
  if (directives->has_old_prefix) {
    print_slurm_error(
        "sbatch", "Change from #SLURM to #SBATCH in your script and verify the options are valid in sbatch");
  }
  if (directives->passed_over != 0) {
    advise("sbatch",
           fmt::format("{}:{}: this #SBATCH line is not read; directives must begin their line and come "
                       "before the first command",
                       script.file, directives->passed_over));
  }
  words.own = std::move(directives->words);
  if (auto applied = apply_directives(submission, words.own, script.file); !applied) return applied;
  if (only_own || submission.ignore_foreign_directives) return {};

  auto foreign = slurm::translate_foreign_directives(script.text);
  if (!foreign) {
    return refuse(foreign.error().problem,
                  fmt::format("{}: {}, or pass --ignore-pbs", script.file, foreign.error().fix));
  }
  for (const slurm::DirectiveWord& word : foreign->ignored) {
    advise("sbatch", fmt::format("{}:{}: {} has no effect", script.file, word.line, word.text));
  }
  words.foreign = std::move(foreign->options);
  return apply_directives(submission, words.foreign, script.file);
}

Checked<slurm::Exported> environment_for(const Submission& submission) {
  const std::string_view list = submission.exported.empty() ? "ALL" : submission.exported;
  if (submission.export_file.empty()) {
    return slurm::apply_export(list, own_environment(), slurm::OnClash::Assigned);
  }
  const std::string path{submission.export_file};
  const auto descriptor = parse_number<int>(path);
  auto block = descriptor ? os::read_all(*descriptor, path, kMaxEnvironmentBytes)
                          : os::read_file(path, kMaxEnvironmentBytes);
  if (!block)
    return refuse(fmt::format("Could not open user environment file {}", path), block.error().text());
  if (!block->empty() && block->back() != '\0') block->push_back('\0');
  return slurm::apply_export(list, std::move(*block), slurm::OnClash::Assigned);
}

Checked<wire::Submit> call_for(const Submission& submission, Script script, std::vector<std::string> operands,
                               std::span<char*> command_line) {
  auto shape = shape_of(submission);
  if (!shape) return refuse(shape.error());
  auto program = program_of(submission, command_line);
  if (!program) return refuse(program.error());
  auto exported = environment_for(submission);
  if (!exported) return refuse(exported.error());
  program->login_environment = submission.login_environment || exported->needs_login;
  if (!operands.empty()) {
    program->command = std::move(script.file);
    operands.erase(operands.begin());
    program->arguments = std::move(operands);
  }
  auto spec = job_of(submission, std::move(*shape), std::move(*program));
  if (!spec) return refuse(spec.error());
  if (spec->name.empty()) spec->name = std::move(script.default_job_name);
  return wire::Submit{.command = {.spec = std::move(*spec), .dry_run = submission.test_only},
                      .script = std::move(script.text),
                      .environment = std::move(exported->environment)};
}

void announce(const Submission& submission, JobId id, std::string_view cluster) {
  // Tools read the id, whatever the script says.
  if (submission.has("quiet", Origin::CommandLine)) return;
  if (submission.parsable) {
    print_line(fmt::format("{}{}{}", number(id), cluster.empty() ? "" : ";", cluster));
  } else {
    print_line(fmt::format("Submitted batch job {}{}{}", number(id), cluster.empty() ? "" : " on cluster ",
                           cluster));
  }
  if (!flush_output()) {
    print_slurm_error("sbatch",
                      fmt::format("job {} was submitted, but its id could not be written", number(id)));
  }
}

Checked<int> await_end(Client& client, JobId id) {
  const auto ending = client.call(wire::AwaitJob{.job = {.id = id}});
  if (!ending) return refuse(fmt::format("Unable to wait for job {}", number(id)), ending.error());
  if (ending->failed == 0) return 0;
  const Outcome& outcome = *ending->worst.outcome;
  if (!outcome.detail.empty())
    advise("sbatch", fmt::format("job {}: {}", job_label(ending->worst), outcome.detail));
  return outcome.exit.signal == 0 && outcome.exit.code != 0 ? static_cast<int>(outcome.exit.code) : 1;
}

// The submission points into what is read here, so `use` gets it before that is gone.
template <class Value, class Use>
Checked<Value> with_call(int argc, char** argv, const Use& use) {
  auto arguments = scan_arguments(Sbatch, argc, argv);
  if (!arguments) return refuse(arguments.error());
  // A bad option is refused before a script is waited for on standard input.
  Submission typed;
  const std::vector<Given> variables = scan_variables(Sbatch);
  const auto apply_above_directives = [&](Submission& submission) {
    return apply_options(submission, variables).and_then([&] {
      return apply_options(submission, arguments->options);
    });
  };
  if (auto applied = apply_above_directives(typed); !applied) return refuse(applied.error());
  auto script = load_script(typed, arguments->operands);
  if (!script) return refuse(script.error());

  Submission submission;
  DirectiveWords words;
  const auto applied =
      apply_script(submission, words, *script, typed.ignore_foreign_directives).and_then([&] {
        return apply_above_directives(submission);
      });
  if (!applied) return refuse(applied.error());
  auto call = call_for(submission, std::move(*script), std::move(arguments->operands),
                       {argv, static_cast<std::size_t>(argc)});
  if (!call) return refuse(call.error());
  return use(submission, *call);
}

Checked<int> submit(const Submission& submission, wire::Submit& call) {
  Client client;
  const auto cluster = prepare_client(submission, client);
  if (!cluster) return refuse(cluster.error());
  const auto admitted = client.call(std::move(call));
  if (!admitted) return refuse_job(submission, admitted.error());
  warn_of_idle_options(submission);
  if (submission.test_only) {
    report_estimate(submission, *admitted);
    return 0;
  }
  announce(submission, admitted->id, *cluster);
  return submission.wait_for_end ? await_end(client, admitted->id) : 0;
}

Checked<wire::Submit> hand_over(const Submission& submission, wire::Submit& call) {
  for (const char* option : {"uid", "gid", "wrap", "test-only"}) {
    if (submission.find(option) != nullptr)
      return refuse(fmt::format("--{} is only for the command itself", option));
  }
  if (!call.command.spec.program.command.empty()) return refuse("only options may be given, and no file");
  Client client;
  if (const auto cluster = prepare_client(submission, client); !cluster) return refuse(cluster.error());
  warn_of_idle_options(submission);
  if (submission.wait_for_end) inform(submission, "warning: --wait has no effect here");
  return std::move(call);
}

}  // namespace

std::optional<wire::Submit> sbatch_call(int argc, char** argv) {
  Checked<wire::Submit> call = with_call<wire::Submit>(argc, argv, hand_over);
  if (call) return std::move(*call);
  report("sbatch", call.error());
  return std::nullopt;
}

int sbatch_main(int argc, char** argv) {
  const Checked<int> status = with_call<int>(argc, argv, submit);
  return status ? *status : report("sbatch", status.error());
}

}  // namespace gangway::cli
