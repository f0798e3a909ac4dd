#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/base_name.h"
#include "base/host_list.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/common/mail_warning.h"
#include "cli/common/own_environment.h"
#include "cli/common/terminal.h"
#include "cli/native/commands.h"
#include "cli/native/job_words.h"
#include "cli/native/logs.h"
#include "cli/native/submit_options.h"
#include "cli/native/wait.h"
#include "os/clock.h"
#include "os/descriptor.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/host_name.h"

namespace gangway::cli {
namespace {

constexpr std::string_view kCommand = "gangway submit";

bool is_executable(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && ::access(path.c_str(), X_OK) == 0;
}

bool is_on_path(const std::string& name) {
  if (contains(name, '/')) return is_executable(name);
  for (const std::string& directory : split_list(os::variable("PATH").value_or(""), ':')) {
    if (is_executable(directory + '/' + name)) return true;
  }
  return false;
}

// Empty if `word` is a command. What is neither is refused now, not when the job has waited its turn.
Result<std::optional<std::string>> read_script(const std::string& word) {
  const os::Descriptor file{::open(word.c_str(), O_RDONLY | O_CLOEXEC)};
  std::string head(64, '\0');
  const ssize_t size = file ? ::read(file.get(), head.data(), head.size()) : -1;
  head.resize(size > 0 ? static_cast<std::size_t>(size) : 0);
  if (!head.starts_with("#!")) {
    if (is_on_path(word)) return std::nullopt;
    if (size < 0) {
      return fail(Fault::Invalid,
                  fmt::format("'{:.200}' is neither a script nor a command that can be read here", word),
                  contains(word, ' ')
                      ? "to have a shell read it, write -- sh -c 'TEXT'"
                      : "check its name, or put -- before a command that only the nodes have");
    }
    if (head.empty()) return fail(at(word, {.problem = "the script is empty"}));
    const bool is_marked = head.starts_with(kByteOrderMark) || is_marked_as_utf16(head);
    const std::string_view cause = is_marked ? "a byte order mark" : "something else";
    return fail(Error{.place = word + ":1",
                      .problem = fmt::format("a script starts with #!, and this starts with {}", cause),
                      .fix = "make the very first line one such as #!/bin/sh"});
  }
  const Result<std::string> rest = os::read_all(file.get(), word, kMaxScriptBytes);
  if (!rest) return fail(rest.error());
  head += *rest;
  if (contains(head, '\0'))
    return fail(
        at(word, {.problem = "it has a zero byte", .fix = "put -- before it, to run it where it is"}));
  if (auto sound = submit::check_line_ends(head); !sound) return fail(at(word, sound.error()));
  return head;
}

Result<> fill_in_origin(JobSpec& spec, int argc, char** argv) {
  const Result<std::string> here = os::current_directory();
  if (!here) return fail(here.error());
  Program& program = spec.program;
  program.submit_dir = *here;
  program.work_dir = program.work_dir.empty() ? *here : os::absolute_path(program.work_dir, *here);
  program.submit_host = os::host_name();
  program.submit_line = "gangway " + join({argv, argv + argc}, " ");
  program.umask = ::umask(0);
  ::umask(program.umask);
  if (program.output.empty())
    program.output = spec.array_indices.empty() ? "gangway-%j.out" : "gangway-%A_%a.out";
  return {};
}

Result<int> stay_with(Client& client, const JobRef& ref, bool follow) {
  flush_output();
  const Result<> followed = follow ? print_log(client, ref, {.follow = true}) : Result<>{};
  const Result<wire::Ending> ending = client.call(wire::AwaitJob{ref});
  if (!ending) return fail(ending.error());
  const int status = report_ending(kCommand, ref, *ending);
  if (status == 0 && !followed) return fail(followed.error());
  return status;
}

std::string estimate_text(const Admitted& admitted) {
  const Instant start = admitted.expected_start;
  if (start == kNever || start == Instant{})
    return "It would be accepted, and its start cannot be estimated.";
  return fmt::format("It would start {}{}{}{}.", start_text(start, os::now()),
                     admitted.slots.empty() ? "" : ", on " + fold_host_list(node_names(admitted.slots)),
                     admitted.partition.empty() ? "" : " in partition ", admitted.partition);
}

Result<int> submit_job(int argc, char** argv) {
  const CommandLine line = submit::scan(argc, argv);
  if (line.malformed) return fail(Fault::Invalid, "see gangway submit --help");
  submit::Settings settings;
  if (auto applied = submit::apply(line.options, settings); !applied) return fail(applied.error());
  if (settings.help) {
    print(submit::help());
    return 0;
  }
  const std::vector<std::string>& words = line.operands;
  if (words.empty() || words.front().empty())
    return fail(Fault::Invalid, "there is nothing to run", "give a script, or -- and a command");

  const bool after_dashes = std::string_view{argv[argc - static_cast<int>(words.size()) - 1]} == "--";
  const auto script = after_dashes ? std::optional<std::string>{} : read_script(words.front());
  if (!script) return fail(script.error());
  if (*script) {
    // The command line has the last word.
    settings = {};
    const Result<> applied = submit::apply_directives(words.front(), **script, settings).and_then([&] {
      return submit::apply(line.options, settings);
    });
    if (!applied) return fail(applied.error());
    settings.spec.program.command = words.front();
  }
  JobSpec& spec = settings.spec;
  if (settings.follow && !spec.array_indices.empty())
    return fail(Fault::Invalid, "--follow takes one job, not an array",
                "use --wait, or gangway logs -f for one task");
  spec.program.arguments.assign(words.begin() + (*script ? 1 : 0), words.end());
  if (spec.name.empty()) spec.name = base_name(words.front());
  if (auto filled = fill_in_origin(spec, argc, argv); !filled) return fail(filled.error());

  if (const auto warning = mail_warning(spec.program)) print_error("gangway submit: warning: " + *warning);

  Client client;
  const Result<Admitted> admitted =
      client.call(wire::Submit{.command = {.spec = std::move(spec), .dry_run = settings.dry_run},
                               .script = script->value_or(std::string{submit::kCommandScript}),
                               .environment = settings.variables.over(own_environment())});
  if (!admitted) return fail(admitted.error());
  if (settings.dry_run) {
    print_line(printable(estimate_text(*admitted)));
    return 0;
  }
  if (settings.follow) {
    advise(kCommand, fmt::format("this is job {}; Ctrl-C leaves it running", number(admitted->id)));
  } else {
    print_line(std::to_string(number(admitted->id)));
  }
  return settings.wait || settings.follow ? stay_with(client, {admitted->id}, settings.follow) : 0;
}

}  // namespace

int submit_main(int argc, char** argv) {
  const Result<int> status = submit_job(argc, argv);
  return status ? *status : exit_status(kCommand, fail(status.error()));
}

}  // namespace gangway::cli
