#include "agent/keeper_link.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/text.h"
#include "os/files.h"
#include "os/paths.h"
#include "os/pid_file.h"
#include "os/unix_socket.h"
#include "wire/frame.h"

namespace gangway::agent {
namespace {

constexpr Duration kShortestPause{1};
constexpr Duration kLongestPause{1000};
constexpr Duration kLongestUnhurried{500};

// In a session of its own, so that nothing aimed at the agent reaches it.
Result<pid_t> spawn_keeper(std::string directory, std::string node, const std::string& log_path) {
  const Result<std::string> programs = os::program_directory();
  if (!programs) return fail(programs.error());
  std::string program = *programs + "/gangway-keeper";
  const os::Descriptor log{::open(log_path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)};
  if (!log) return os::system_failure("cannot open " + log_path);

  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, log.get(), STDERR_FILENO);
  ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  const std::array<char*, 4> words{program.data(), directory.data(), node.data(), nullptr};
  pid_t child = 0;
  const int failure = ::posix_spawn(&child, program.c_str(), &files, &attributes, words.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
  if (failure == 0) return child;
  errno = failure;
  return os::system_failure("cannot run " + program);
}

std::string last_line_of(const std::string& path) {
  const std::vector<std::string> lines = split_list(os::read_file(path).value_or(""), '\n');
  return lines.empty() ? "it logged nothing" : lines.back();
}

}  // namespace

KeeperLink::KeeperLink(net::Loop& loop, const Options& options, Handlers handlers)
    : loop_{loop},
      directory_{options.directory.root},
      node_{options.name},
      paths_{options.directory, options.name},
      starts_keeper_{options.starts_keeper},
      handlers_{std::move(handlers)},
      retry_{loop},
      late_flush_{loop} {
  loop_.post([this] { connect(); });
}

void KeeperLink::connect() {
  if (Result<os::Descriptor> socket = os::connect_unix(paths_.agent_socket)) {
    channel_.emplace(loop_, std::move(*socket),
                     net::Channel::Handlers{.on_message = [this](std::string_view bytes) { receive(bytes); },
                                            .on_closed = [this](const Error&) { lose(); }});
    return;
  }
  pause_ = std::clamp(pause_ + pause_ / 4 + kShortestPause, kShortestPause, kLongestPause);
  if (const Result<> tended = tend_process(); !tended) {
    pause_ = kLongestPause;
    handlers_.on_cannot_start(tended.error());
  }
  retry_.after(pause_, [this] { connect(); });
}

Result<> KeeperLink::tend_process() {
  if (child_ != 0) {
    if (::waitpid(child_, nullptr, WNOHANG) == 0) return {};
    child_ = 0;
    // One that found another keeper in its place has not failed.
    if (!child_has_answered_ && !os::pid_file_holder(paths_.pid_file))
      return fail(Fault::System, "the keeper did not start: " + last_line_of(paths_.log));
  }
  if (!starts_keeper_ || os::pid_file_holder(paths_.pid_file)) return {};
  child_has_answered_ = false;
  return spawn_keeper(directory_, node_, paths_.log).map([this](pid_t child) { child_ = child; });
}

void KeeperLink::receive(std::string_view message) {
  Result<wire::FromKeeper> decoded = wire::decode<wire::FromKeeper>(message);
  if (!decoded) {
    lose();
  } else if (auto* exit = std::get_if<StepExited>(&*decoded)) {
    handlers_.on_exit(std::move(*exit));
  } else if (const auto* stuck = std::get_if<wire::Unkillable>(&*decoded)) {
    handlers_.on_unkillable(*stuck);
  } else {
    child_has_answered_ = true;
    pause_ = {};
    handlers_.on_inventory(std::move(std::get<wire::Inventory>(*decoded)));
  }
}

void KeeperLink::lose() {
  channel_.reset();
  unsent_.clear();
  handlers_.on_lost();
  retry_.after(pause_ + kShortestPause, [this] { connect(); });
}

void KeeperLink::send(const wire::ToKeeper& order) {
  wire::append_frame(unsent_, order);
  if (std::exchange(flush_is_posted_, true)) return;
  loop_.post([this] {
    flush_is_posted_ = false;
    flush();
  });
}

void KeeperLink::send_unhurried(const wire::ToKeeper& order) {
  wire::append_frame(unsent_, order);
  if (std::exchange(late_flush_is_set_, true)) return;
  late_flush_.after(kLongestUnhurried, [this] {
    late_flush_is_set_ = false;
    flush();
  });
}

void KeeperLink::flush() {
  if (channel_) channel_->send(unsent_);
  unsent_.clear();
}

}  // namespace gangway::agent
