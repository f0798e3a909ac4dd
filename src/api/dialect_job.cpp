#include "api/dialect_job.h"

#include <sys/stat.h>
#include <unistd.h>

#include "api/server.h"
#include "api/user_process.h"
#include "base/text.h"
#include "cli/common/terminal.h"
#include "cli/pbs/qsub_call.h"
#include "cli/slurm/sbatch_call.h"
#include "os/descriptor.h"
#include "wire/codec.h"

// The child gets DIRECTORY COMMAND OPTION..., and the script as its input. It writes the encoded call, or
// nothing, and has what the command says on its standard error.
namespace gangway::api {

Result<DialectJob> prepare_as(const Actor& actor, const DialectRequest& request,
                              std::string_view environment) {
  std::vector<std::string> arguments{request.directory, request.command};
  // The limits of the server are not those of the user's shell.
  if (request.command == "sbatch") arguments.emplace_back("--propagate=NONE");
  arguments.insert(arguments.end(), request.options.begin(), request.options.end());
  const Result<Printed> printed = run_as(actor, "prepare-as", arguments, request.script, environment);
  if (!printed) return fail(printed.error());

  std::vector<std::string> lines = split_list(printed->errors, '\n');
  for (std::string& line : lines) {
    constexpr std::string_view kInput = "standard input";
    if (const std::size_t at = line.find(kInput); at != std::string::npos)
      line.replace(at, kInput.size(), "script");
  }
  if (printed->output.empty()) return fail(Fault::Invalid, join(lines, "; "));
  Result<wire::ClientMessage> message = wire::decode<wire::ClientMessage>(printed->output);
  auto* call = message ? std::get_if<wire::Submit>(&message->call) : nullptr;
  if (call == nullptr) return fail(Fault::System, request.command + " ended before it had made the job");
  return DialectJob{std::move(*call), std::move(lines)};
}

int prepare_as_main(int argc, char** argv) {
  if (argc < kFirstArgument + 2) return 2;
  const std::string directory = argv[kFirstArgument];
  if (!become_user(argv) || ::chdir(directory.c_str()) != 0) {
    Error error = os::system_failure("cannot enter " + directory + " as " + argv[1]).value();
    error.fix = "give a chdir that the controller's host has";
    cli::print_error(error.text());
    return 1;
  }
  // Such options as --help print.
  const os::Descriptor answer{::dup(STDOUT_FILENO)};
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  ::umask(022);
  cli::set_verbose(true);
  const int count = argc - kFirstArgument - 1;
  char** words = argv + kFirstArgument + 1;
  std::optional<wire::Submit> call = std::string_view{words[0]} == "qsub"
                                         ? pbs::qsub_call({words, words + count})
                                         : cli::sbatch_call(count, words);
  cli::flush_output();
  return call && os::write_all(answer.get(), wire::encode(wire::ClientMessage{.call = std::move(*call)})) ? 0
                                                                                                          : 1;
}

}  // namespace gangway::api
