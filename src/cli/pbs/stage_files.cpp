#include "cli/pbs/stage_files.h"

#include <fmt/core.h>
#include <glob.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <span>
#include <string>
#include <system_error>
#include <vector>

#include "base/base_name.h"
#include "cli/common/terminal.h"
#include "os/files.h"
#include "os/process.h"

namespace gangway::pbs {
namespace {

using Words = std::vector<std::string>;

struct Chore {
  std::string kind;
  std::string from;
  std::string to;
};

void complain(std::string_view text) { cli::print_error(fmt::format("=>> PBS: {}", text)); }

// Returns its wait status.
int run(Words words) {
  const std::vector<char*> pointers = os::pointers_to(words);
  sigset_t none;
  ::sigemptyset(&none);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &none);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int failure =
      ::posix_spawnp(&child, pointers.front(), nullptr, &attributes, pointers.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  int status = W_EXITCODE(1, 0);
  if (failure != 0) {
    complain(fmt::format("cannot run {}: {}", words.front(), std::generic_category().message(failure)));
  } else {
    ::waitpid(child, &status, 0);
  }
  return status;
}

bool is_same_file(const std::string& a, const std::string& b) {
  struct stat first{};
  struct stat second{};
  return ::stat(a.c_str(), &first) == 0 && ::stat(b.c_str(), &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

bool copy(const Chore& chore) {
  glob_t found{};
  ::glob(chore.from.c_str(), GLOB_NOCHECK, nullptr, &found);
  Words sources{found.gl_pathv, found.gl_pathv + found.gl_pathc};
  ::globfree(&found);
  // With a shared home directory, a file may be in its place already.
  std::erase_if(sources, [&](const std::string& source) {
    return is_same_file(source, chore.to) ||
           is_same_file(source, chore.to + '/' + std::string{base_name(source)});
  });
  if (sources.empty()) return true;
  Words command{"/bin/cp", "-RHp", "--"};
  command.insert(command.end(), sources.begin(), sources.end());
  command.push_back(chore.to);
  if (run(std::move(command)) == 0) return true;
  complain(fmt::format("cannot stage {} {} to {}", chore.kind, chore.from, chore.to));
  return false;
}

bool prepare(const Chore& chore) {
  if (chore.kind == "in") return copy(chore);
  if (chore.kind != "sandbox") return true;
  if (os::make_directories(chore.from, 0700) && ::chdir(chore.from.c_str()) == 0) return true;
  complain(fmt::format("cannot make the sandbox {}: {}", chore.from, std::generic_category().message(errno)));
  return false;
}

// After a failure, what would tell why and what has not been copied are kept.
void clear_up(const std::vector<Chore>& chores, bool has_succeeded) {
  bool is_staged = true;
  for (const Chore& chore : chores) {
    if (chore.kind == "out" && !copy(chore)) is_staged = false;
  }
  for (const Chore& chore : chores) {
    struct stat file{};
    if (chore.kind == "sandbox" && is_staged) run({"/bin/rm", "-rf", "--", chore.from});
    if (chore.kind == "sandbox" && !is_staged) complain("the job's files are kept in " + chore.from);
    if (chore.kind == "remove" && is_staged && has_succeeded && ::lstat(chore.from.c_str(), &file) == 0 &&
        S_ISREG(file.st_mode))
      ::unlink(chore.from.c_str());
  }
}

// A link, a pipe, a write-protected file or one that is added to stays what it is. After a failure the spool
// file stays too.
bool deliver(const Chore& chore) {
  struct stat target{};
  const bool is_new = ::lstat(chore.to.c_str(), &target) != 0;
  const bool replaces = chore.kind == "deliver";
  if (!os::exists(chore.from)) return true;
  const bool is_plain =
      S_ISREG(target.st_mode) && target.st_nlink == 1 && ::access(chore.to.c_str(), W_OK) == 0;
  if ((is_new || (replaces && is_plain)) && ::rename(chore.from.c_str(), chore.to.c_str()) == 0) return true;
  const char* script = replaces ? R"(/bin/cat <"$0" >"$1")" : R"(/bin/cat <"$0" >>"$1")";
  return run({"/bin/sh", "-c", script, chore.from, chore.to}) == 0 && ::unlink(chore.from.c_str()) == 0;
}

int end_as(int status) {
  if (!WIFSIGNALED(status)) return WEXITSTATUS(status);
  const int signal = WTERMSIG(status);
  const rlimit no_core{};
  ::setrlimit(RLIMIT_CORE, &no_core);
  sigset_t fatal;
  ::sigemptyset(&fatal);
  ::sigaddset(&fatal, signal);
  ::pthread_sigmask(SIG_UNBLOCK, &fatal, nullptr);
  ::kill(::getpid(), signal);
  return 1;
}

}  // namespace

int stage_files_main(int argc, char** argv) {
  std::span<char*> words{argv + 1, argv + argc};
  std::vector<Chore> chores;
  for (; words.size() > 3 && std::string_view{words[0]} != "--"; words = words.subspan(3))
    chores.push_back({words[0], words[1], words[2]});
  if (words.size() == 1 && !chores.empty())
    return std::ranges::count_if(chores, deliver) == std::ssize(chores) ? 0 : 1;
  if (words.size() < 2 || std::string_view{words[0]} != "--") {
    cli::print_error("gangway: this command is for the agent; use qsub -W stagein= or -W stageout=");
    return 2;
  }
  if (!std::ranges::all_of(chores, prepare)) return 1;
  // The job's signals go to all its processes, and this one must outlive the script.
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
  const int status = run({words.begin() + 1, words.end()});
  clear_up(chores, status == 0);
  return end_as(status);
}

}  // namespace gangway::pbs
