#include "api/user_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/text.h"
#include "client/client.h"
#include "os/descriptor.h"
#include "os/process.h"
#include "os/spawn.h"

namespace gangway::api {
namespace {

constexpr int kSecondsToAnswer = 30;
constexpr std::size_t kMostErrorBytes = 4096;

// Empty unless the pipe was closed in time.
std::string drain(const os::Descriptor& pipe) {
  std::string text;
  std::array<char, std::size_t{64} << 10U> block;  // NOLINT(*-member-init)
  for (pollfd watched{pipe.get(), POLLIN}; ::poll(&watched, 1, kSecondsToAnswer * 1000) > 0;) {
    const ssize_t count = ::read(pipe.get(), block.data(), block.size());
    if (count <= 0) return text;
    text.append(block.data(), static_cast<std::size_t>(count));
  }
  return "";
}

}  // namespace

Result<Actor> actor_for(Client& client, const User& user) {
  if (!user.uid || !user.gid)
    return fail(Fault::Denied, fmt::format("{} is not a user of this host", user.name));
  return client.call(wire::FindUsers{{std::to_string(*user.uid)}, true}).map([&](wire::FoundUsers found) {
    return Actor{user, std::move(found.logins.at(0))};
  });
}

Result<Printed> run_as(const Actor& actor, const std::string& command,
                       const std::vector<std::string>& arguments, std::string_view input,
                       std::string_view environment) {
  const User& user = actor.user;
  std::string groups = std::to_string(user.gid.value());
  for (const std::uint32_t gid : actor.login.groups) groups += fmt::format(",{}", gid);
  std::vector<std::string> words{"gangwayd", command, user.name, std::to_string(user.uid.value()), groups};
  words.insert(words.end(), arguments.begin(), arguments.end());
  // Never the server's own, which may hold the store's password.
  std::vector<std::string> variables = split_list(environment, '\0');

  const os::Descriptor given{::memfd_create("input", MFD_CLOEXEC)};
  const os::Descriptor errors{::memfd_create("errors", MFD_CLOEXEC)};
  std::array<int, 2> ends{};
  if (!given || !errors || !os::write_all(given.get(), input) || ::lseek(given.get(), 0, SEEK_SET) != 0 ||
      ::pipe2(ends.data(), O_CLOEXEC) != 0)
    return os::system_failure("cannot prepare a process");
  const os::Descriptor output{ends[0]};
  os::Descriptor childs{ends[1]};

  const std::vector<char*> word_pointers = os::pointers_to(words);
  const std::vector<char*> variable_pointers = os::pointers_to(variables);
  const int failure = os::spawn({.program = "/proc/self/exe",
                                 .arguments = word_pointers.data(),
                                 .environment = variable_pointers.data(),
                                 .descriptors = {given.get(), childs.get(), errors.get()}})
                          ? 0
                          : errno;
  childs.close();
  if (failure == E2BIG) return fail(Fault::TooLarge, "the words are too long for a command line");
  if ((errno = failure) != 0) return os::system_failure("cannot start a process");

  Printed printed{drain(output), std::string(kMostErrorBytes, '\0')};
  printed.errors.resize(
      std::max<ssize_t>(0, ::pread(errors.get(), printed.errors.data(), kMostErrorBytes, 0)));
  if (!printed.output.empty() || !printed.errors.empty()) return printed;
  return fail(Fault::Unreachable,
              fmt::format("the files of {} did not answer within {} seconds", user.name, kSecondsToAnswer));
}

bool become_user(char** argv) {
  ::alarm(kSecondsToAnswer);
  const auto uid = parse_number<uid_t>(argv[2]);
  std::vector<gid_t> groups;
  for (const std::string_view word : split(argv[3], ',')) {
    if (const auto gid = parse_number<gid_t>(word)) groups.push_back(*gid);
  }
  errno = EINVAL;
  // The server's directory may lie below one that the user may not enter.
  if (!uid || groups.empty() || ::chdir("/") != 0) return false;
  return ::geteuid() == *uid || (::setgroups(groups.size(), groups.data()) == 0 &&
                                 ::setgid(groups.front()) == 0 && ::setuid(*uid) == 0);
}

}  // namespace gangway::api
