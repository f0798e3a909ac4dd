#include "cli/pbs/qsub.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "base/base_name.h"
#include "base/environment_block.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/common/mail_warning.h"
#include "cli/common/own_environment.h"
#include "cli/common/terminal.h"
#include "cli/pbs/commands.h"
#include "cli/pbs/job_flags.h"
#include "cli/pbs/job_options.h"
#include "cli/pbs/qsub_call.h"
#include "cli/pbs/qsub_wait.h"
#include "cli/slurm/submit_request.h"
#include "dialect/pbs/attributes.h"
#include "dialect/pbs/job_environment.h"
#include "dialect/pbs/request.h"
#include "dialect/slurm/look_alikes.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/host_name.h"

namespace gangway::pbs {
namespace {

constexpr auto kFlags = joined(
    std::to_array<Flag>({
        {{nullptr, 'q', "QUEUE", "a partition or a reservation"}},
        {{nullptr, 'J', "INDICES", "run once for each index, as in 1-9, 1-9:2%4 (4 at a time) or 3,8,20"}},
        {{nullptr, 't', "INDICES", "the same, with Torque's names for the files"}},
        {{nullptr, 'v', "LIST", "give the job these variables: NAME or NAME=VALUE"}},
        {{nullptr, 'V', "", "give the job all your variables"}},
        {{nullptr, 'h', "", "hold the job until qrls"}},
        {{nullptr, 'I', "", "wait for the job, and attach this terminal to a shell in it"}},
        {{nullptr, 'k', "LETTERS",
          "write o or e in place from the start; without d, the default files go to your home directory"}},
        {{nullptr, 'd', "DIR", "Torque's: start in this directory, not at home"}},
        {{nullptr, 'F', "WORDS", "Torque's: arguments for the script"}},
        {{nullptr, 'C', "PREFIX", "what directives begin with; by default $PBS_DPREFIX or #PBS"}},
        {{nullptr, 'z', "", "do not print the job's id"}},
        {{nullptr, 'f', "", "leave no qsub running in the background, as is always so"}},
        {{nullptr, 'X', "", "with -I, show the job's windows on your display"}},
    }),
    kJobFlags);
constexpr auto kAttributes = joined(std::to_array<Flag>({
                                        {{"block", 0, "true", "wait for the job, and exit with its status"}},
                                        {{"umask", 0, "MASK", "the job's umask; by default 077"}},
                                    }),
                                    kJobAttributes);

constexpr std::uint32_t kDefaultUmask = 077;

struct Script {
  // For messages.
  std::string file = "standard input";
  std::string job_name = "STDIN";
  std::string text;
  bool is_file = false;
};

Checked<> check_text(Script& script) {
  script.text = without_byte_order_mark(script.text);
  const std::string_view text = script.text;
  if (contains(text, '\0')) {
    return refuse(Status::Failed, "file must be an ascii script",
                  script.file + (is_marked_as_utf16(text)
                                     ? " is in UTF-16; save it as UTF-8"
                                     : " has a zero byte; to run a program, write qsub -- PROGRAM"));
  }
  if (text.find("\r\n") != std::string_view::npos)
    return refuse(Status::Failed, "script contains cr, lf",
                  script.file + R"(: convert it with dos2unix, or sed -i 's/\r$//')");
  if (text.find('\r') < text.find('\n'))
    return refuse(Status::Failed, "script contains cr, lf",
                  script.file + R"(: convert it with mac2unix, or tr '\r' '\n')");
  return {};
}

Checked<Script> load_script(const Invocation& typed) {
  const std::vector<std::string>& operands = typed.operands;
  if (operands.size() > (typed.after_dashes == 0 ? 1 : typed.after_dashes))
    return refuse_usage(
        kQsub,
        "a script takes no arguments; pass values with -v NAME=VALUE, or write qsub -- PROGRAM ARGUMENT...");
  Script script;
  if (typed.after_dashes > 0) {
    script.text = "#!/bin/sh\nexec \"$@\"\n";
    return script;
  }
  script.is_file = !operands.empty() && operands.front() != "-";
  if (!script.is_file && typed.has('I')) return script;
  if (script.is_file) {
    script.file = operands.front();
    script.job_name = base_name(script.file);
    if (::access(script.file.c_str(), R_OK) != 0)
      return refuse(Status::Failed, "script file:: " + std::generic_category().message(errno),
                    "cannot read " + script.file);
  }
  auto text = script.is_file ? os::read_file(script.file, kMaxScriptBytes)
                             : os::read_all(STDIN_FILENO, script.file, kMaxScriptBytes);
  if (!text) return refuse(text.error());
  script.text = std::move(*text);
  return check_text(script).map([&] { return std::move(script); });
}

// The script's options, then the command line's. Of the script's, the first for a resource counts.
Checked<Invocation> with_directives(const Invocation& typed, const Script& script, ResourceList& resources) {
  const std::string prefix{typed.find('C').value_or(os::variable("PBS_DPREFIX").value_or("#PBS"))};
  if (const auto slip = cli::wants_advice() ? slurm::look_alike_advice(script.text, prefix) : std::nullopt)
    cli::advise("qsub", script.file + ':' + *slip);
  const Checked<Directives> directives = read_directives(script.text, prefix);
  if (!directives) return refuse(directives.error());
  if (directives->passed_over != 0) {
    cli::advise("qsub",
                fmt::format("{}:{}: this {} line is not read; directives must come before the first command",
                            script.file, directives->passed_over, prefix));
  }
  Invocation all = typed;
  all.given.clear();
  for (const std::vector<slurm::DirectiveWord>& words : directives->lines) {
    Checked<Invocation> one = read_directive(words);
    if (!one) {
      one.error().advice =
          fmt::format("{}:{}: {}", script.file, words.front().line,
                      one.error().advice.empty() ? "correct this directive" : one.error().advice);
      return one;
    }
    all.given.insert(all.given.end(), one->given.begin(), one->given.end());
  }
  add_resources(resources, all, true);
  add_resources(resources, typed, false);
  all.given.insert(all.given.end(), typed.given.begin(), typed.given.end());
  return all;
}

Checked<std::string> environment_for(const Invocation& options, const Program& program) {
  const std::string own = cli::own_environment();
  Variables origin;
  for (const char* name : {"HOME", "LANG", "LOGNAME", "PATH", "MAIL", "SHELL", "TZ"}) {
    if (const auto value = find_variable(own, name)) origin.set(fmt::format("PBS_O_{}", name), *value);
  }
  origin.set("PBS_O_WORKDIR", program.submit_dir);
  origin.set("PBS_O_SYSTEM", "Linux");
  origin.set("PBS_O_HOST", program.submit_host);
  for (const auto& [flag, list] : options.given) {
    if (flag->letter != 'v') continue;
    const Checked<std::string> named = parse_variables(list, own);
    if (!named) return named;
    for_each_variable(*named, [&](std::string_view name, std::string_view entry) {
      origin.set(name, entry.substr(name.size() + 1));
    });
  }
  return options.has('V') ? origin.over(own) : origin.block();
}

Checked<> set_files(JobSpec& spec, const Invocation& options, Server& server) {
  Program& program = spec.program;
  const FileNaming naming{spec.name, !spec.array_indices.empty(), options.has('t') && !options.has('J')};
  const std::string_view kept = options.find('k').value_or("");
  for (const auto& [stream, letter] : {std::pair{Stream::Output, 'o'}, {Stream::Error, 'e'}}) {
    const auto typed = options.find(letter);
    const auto home = contains(kept, letter) && !contains(kept, 'd') ? os::variable("HOME") : std::nullopt;
    const Checked<std::string> pattern =
        typed ? typed_pattern(*typed, stream, naming, server)
              : default_pattern(home.value_or(program.submit_dir), stream, naming);
    if (!pattern) return refuse(pattern.error());
    program.record.set(path_key(stream), *pattern);
  }
  route_streams(program);
  return {};
}

Checked<Program> program_for(const Invocation& options, const Script& script, const ResourceList& resources) {
  Result<std::string> here = os::current_directory();
  if (!here) return refuse(here.error());
  Program program{.dialect = Dialect::Pbs,
                  .command = script.is_file ? os::absolute_path(script.file, *here) : "",
                  .work_dir = os::variable("HOME").value_or("/"),
                  .umask = kDefaultUmask,
                  .login_environment = true,
                  .submit_dir = std::move(*here),
                  .submit_host = os::host_name(),
                  .submit_line = options.line};
  DialectRecord& record = program.record;
  record_attributes(record, options);
  for (const auto& [name, value] : resources.entries) record.set(std::string{kResourcePrefix} + name, value);
  if (const auto mask = options.find("umask")) {
    std::from_chars(mask->data(), mask->data() + mask->size(), program.umask, 8);
    record.set("umask", *mask);
  }
  if (const auto directory = options.find('d')) {
    program.work_dir = os::absolute_path(*directory, program.submit_dir);
    record.set(kDirectoryKey, "");
  }
  if (options.after_dashes > 0) program.arguments = options.operands;
  std::vector<slurm::DirectiveWord> words;
  if (!append_words(words, options.find('F').value_or(""), 1, slurm::Comments::AtStartOfWord))
    return refuse_option('F', options.find('F').value_or(""), "close the quote");
  for (slurm::DirectiveWord& word : words) program.arguments.push_back(std::move(word.text));
  if (options.has('I')) record.set(kInteractiveKey, "");
  if (options.has('I') ? program.arguments.empty() : !script.text.starts_with("#!"))
    record.set(kNeedsShellKey, "");
  return program;
}

Checked<> set_array(JobSpec& spec, const Invocation& options) {
  std::optional<ArrayRange> range = parse_array(options.find('J').value_or(options.find('t').value_or("")));
  const auto throttle = parse_number<std::uint32_t>(options.find("max_run_subjobs").value_or(""));
  if (!range)
    return throttle ? refuse_option('W', "max_run_subjobs", "it is for arrays; add -J") : Checked<>{};
  if (options.has('I')) return refuse(Status::Usage, "interactive jobs cannot be array jobs");
  if (options.has('J') && options.find('r') == "n")
    return refuse(Status::Usage, "cannot submit non-rerunable Array Job", "leave out -r n");
  if (options.has('J')) spec.rules.may_requeue = true;
  if (spec.request.min_time)
    return refuse(Status::BadValue,
                  R"("min_walltime" and "max_walltime" are not valid resources for a job array)");
  spec.array_indices = std::move(range->indices);
  spec.array_throttle = throttle.value_or(range->throttle);
  if (!spec.array_indices.uniform_step())
    spec.program.record.set("array_indices_submitted", indices_text(spec.array_indices));
  return {};
}

Checked<JobSpec> job_for(const Invocation& options, const Script& script, const ResourceList& resources,
                         Server& server) {
  auto request = request_for(resources, server);
  if (!request) return refuse(request.error());
  auto program = program_for(options, script, resources);
  if (!program) return refuse(program.error());
  JobSpec spec{
      .kind = options.has('I') ? JobKind::Allocation : JobKind::Batch,
      .name = std::string{options.find('N').value_or(script.job_name)},
      .request = std::move(*request),
      .program = std::move(*program),
      .rules = {.cancel_if_dependency_fails = true,
                .cpu_time = parse_duration(resources.find("cput").value_or("")).value_or(Duration{}),
                .expected_run =
                    parse_duration(resources.find("soft_walltime").value_or("")).value_or(Duration{}),
                .ends_with_reservation = true,
                .reserves_its_nodes = parse_boolean(options.find(kReserveKey).value_or("")).value_or(false)},
      .held = options.has('h'),
      .not_before = parse_instant(options.find('a').value_or(""), os::now()).value_or(Instant{})};
  spec.request.account = options.find('A').value_or("");
  spec.request.nice = nice_of(options).value_or(0);
  if (const auto rerunnable = options.find('r')) spec.rules.may_requeue = *rerunnable == "y";
  return set_array(spec, options)
      .and_then([&] { return set_files(spec, options, server); })
      .and_then([&] { return check_user(options, server); })
      .map([&] { return std::move(spec); });
}

Checked<> set_queue(JobSpec& spec, const Invocation& options, Server& server) {
  const auto queue = server.destination(options.find('q').value_or(""));
  if (!queue) return refuse(queue.error());
  if (!queue->partition.empty()) spec.request.partitions = {queue->partition};
  spec.request.reservation = queue->reservation;
  if (spec.request.min_time.value_or(spec.request.time_limit.value_or(Duration{})) > queue->length) {
    return refuse(Error{.fault = Fault::TimeLimitTooLong,
                        .problem = fmt::format("reservation {} lasts only {}", queue->reservation,
                                               duration_text(queue->length)),
                        .fix = "ask for less walltime"});
  }
  loosen_to_fit(spec.request, server);
  return {};
}

Checked<Admitted> submit(wire::Submit& call, const Invocation& options, Server& server) {
  Request& request = call.command.spec.request;
  // Most queues are partitions, and trying that first saves asking.
  const std::string queue{options.find('q').value_or("")};
  if (!queue.empty() && !contains(queue, '@') && looser_groups(request.groups).empty()) {
    request.partitions = {queue};
    Checked<Admitted> admitted = server.call(call);
    if (admitted || admitted.error().status != Status::UnknownQueue) return admitted;
    request.partitions.clear();
  }
  return set_queue(call.command.spec, options, server).and_then([&] { return server.call(call); });
}

// Nextflow reads both as one, and takes anything beside the id for a failed submission.
bool streams_share_a_pipe() {
  struct stat output{};
  struct stat errors{};
  return ::fstat(STDOUT_FILENO, &output) == 0 && ::fstat(STDERR_FILENO, &errors) == 0 &&
         S_ISFIFO(output.st_mode) && output.st_dev == errors.st_dev && output.st_ino == errors.st_ino;
}

struct Prepared {
  Invocation options;
  Depend depend;
  std::vector<std::string> idle;
  // Its queue is not set yet.
  wire::Submit call;
};

Checked<Prepared> prepare(const Invocation& typed, Server& server) {
  // A bad option is refused before a script is waited for on standard input.
  Checked<Script> script = check_job_options(typed).and_then([&] { return load_script(typed); });
  if (!script) return refuse(script.error());
  ResourceList resources;
  const Checked<Invocation> options = with_directives(typed, *script, resources);
  if (!options) return refuse(options.error());
  Checked<JobSpec> spec = job_for(*options, *script, resources, server);
  if (!spec) return refuse(spec.error());
  const Checked<Depend> depend = depend_of(*options, server);
  if (!depend) return refuse(depend.error());
  spec->dependencies = depend->own;
  Checked<std::string> environment = environment_for(*options, spec->program);
  if (!environment) return refuse(environment.error());

  std::vector<std::string> idle = idle_options(*options);
  for (std::string& resource : idle_resources(resources)) idle.push_back(std::move(resource));
  if (!idle.empty()) spec->program.record.set(kIdleKey, join(idle, ","));

  return Prepared{*options,
                  *depend,
                  std::move(idle),
                  {.command = {.spec = std::move(*spec)},
                   .script = std::move(script->text),
                   .environment = std::move(*environment)}};
}

Checked<wire::Submit> hand_over(const Invocation& typed) {
  if (!typed.operands.empty() || typed.find("help") || typed.find("version"))
    return refuse(Status::Usage, "only a job's options may be given, and no file");
  Server server;
  Checked<Prepared> prepared = prepare(typed, server);
  if (!prepared) return refuse(prepared.error());
  auto& [options, depend, idle, call] = *prepared;
  if (options.has('I') || options.has('X') || !depend.followers.empty())
    return refuse(Status::Usage,
                  "-I, -X and the dependencies of the kind 'before' are only for the command itself");
  if (auto set = set_queue(call.command.spec, options, server); !set) return refuse(set.error());
  warn_of_idle("qsub", idle);
  if (parse_boolean(options.find("block").value_or("")).value_or(false))
    cli::print_error("qsub: warning: -W block has no effect here");
  return std::move(call);
}

Checked<std::optional<cli::LocalDisplay>> display_for(const Invocation& options) {
  if (!options.has('X')) return std::nullopt;
  if (!options.has('I'))
    return refuse(Status::Failed, "X11 Forwarding possible only for interactive jobs",
                  "add -I, or leave out -X");
  Result<cli::LocalDisplay> display = cli::LocalDisplay::find();
  if (display) return std::move(*display);
  if (os::variable("DISPLAY")) return refuse(Status::Failed, "cannot forward X11: " + display.error().text());
  return refuse(Status::Failed, "DISPLAY not set", display.error().fix);
}

Checked<int> qsub(const Invocation& typed) {
  Server server;
  Checked<Prepared> prepared = prepare(typed, server);
  if (!prepared) return refuse(prepared.error());
  auto& [options, depend, idle, call] = *prepared;
  const auto display = display_for(options);
  if (!display) return refuse(display.error());
  const bool is_array = !call.command.spec.array_indices.empty();
  const Checked<Admitted> admitted = submit(call, options, server);
  if (!admitted) return refuse(admitted.error());
  const JobName job{{.id = admitted->id}, is_array, admitted->cluster_name};
  if (auto added = add_followers(depend, admitted->id, server); !added) {
    static_cast<void>(server.control(job, action::Cancel{}));
    return refuse(added.error());
  }
  if (!idle.empty() && !streams_share_a_pipe()) warn_of_idle("qsub", idle);
  if (const auto warning = cli::mail_warning(call.command.spec.program); warning && !streams_share_a_pipe())
    cli::print_error("qsub: warning: " + *warning);
  if (options.has('I')) return run_session(server, job, std::move(call.environment), *display);
  if (!options.has('z')) cli::print_line(to_string(job, {}));
  if (!cli::flush_output())
    return refuse(Status::Failed,
                  fmt::format("job {} was submitted, but its id could not be written", to_string(job, {})));
  return parse_boolean(options.find("block").value_or("")).value_or(false) ? await_end(server, job) : 0;
}

}  // namespace

Checked<Invocation> read_directive(const std::vector<slurm::DirectiveWord>& words) {
  std::vector<std::string> line{"qsub"};
  for (const slurm::DirectiveWord& word : words) line.push_back(word.text);
  Checked<Invocation> read = read_invocation(kQsub, line);
  if (!read) return read;
  if (!read->operands.empty()) {
    return refuse(
        Status::Failed, "directive error:" + read->line.substr(line.front().size()),
        fmt::format("'{:.80}' belongs to no option; put no blanks around '=' or after a comma, and begin "
                    "options with a plain hyphen",
                    read->operands.front()));
  }
  return check_job_options(*read).map([&] { return std::move(*read); });
}

Checked<JobSpec> job_of_script(const Invocation& options, const ResourceList& resources,
                               const std::string& file, const std::string& text, Server& server) {
  const Script script{file, std::string{base_name(file)}, text, true};
  Checked<JobSpec> spec = job_for(options, script, resources, server);
  if (!spec) return spec;
  return set_queue(*spec, options, server).map([&] { return std::move(*spec); });
}

std::optional<wire::Submit> qsub_call(std::vector<std::string> words) {
  Checked<wire::Submit> call = read_invocation(kQsub, std::move(words)).and_then(hand_over);
  if (call) return std::move(*call);
  report("qsub", call.error());
  return std::nullopt;
}

constexpr Manual kQsub{"qsub", "submit a job", "[OPTION...] [SCRIPT | - | -- PROGRAM [ARGUMENT...]]",
                       kFlags, qsub,           kAttributes};

}  // namespace gangway::pbs
