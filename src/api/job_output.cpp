#include "api/job_output.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <poll.h>
#include <spawn.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>
#include <vector>

#include "api/server.h"
#include "base/text.h"
#include "os/descriptor.h"

// The child writes a line "ERRNO SIZE OFFSET", and then the bytes.
namespace gangway::api {
namespace {

constexpr unsigned kSecondsToRead = 10;

bool become(const char* name, uid_t uid, gid_t gid) {
  if (::geteuid() == uid) return true;
  return ::initgroups(name, gid) == 0 && ::setgid(gid) == 0 && ::setuid(uid) == 0;
}

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

// Sets errno if it is empty.
std::optional<FilePart> read_part(const char* path, std::int64_t offset, std::size_t limit) {
  const os::Descriptor file{::open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)};
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) return std::nullopt;
  if (!S_ISREG(status.st_mode)) {
    errno = ESPIPE;
    return std::nullopt;
  }
  const std::int64_t size = status.st_size;
  FilePart part{size, std::clamp<std::int64_t>(offset < 0 ? size + offset : offset, 0, size)};
  // One more, to see whether the last character goes on.
  std::string& bytes = part.bytes;
  bytes.resize(std::min<std::size_t>(limit + 1, size - part.offset));
  const ssize_t count = ::pread(file.get(), bytes.data(), bytes.size(), part.offset);
  if (count < 0) return std::nullopt;
  bytes.resize(static_cast<std::size_t>(count));
  if (bytes.size() > limit) {
    std::size_t end = limit;
    while (end + 3 > limit && continues_character(bytes[end])) --end;
    bytes.resize(end);
  }
  for (int dropped = 0;
       offset < 0 && part.offset > 0 && dropped < 3 && !bytes.empty() && continues_character(bytes.front());
       ++dropped) {
    bytes.erase(0, 1);
    ++part.offset;
  }
  return part;
}

Result<std::string> output_of(std::vector<std::string> command) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return os::system_failure("cannot make a pipe");
  const os::Descriptor output{ends[0]};
  os::Descriptor childs{ends[1]};
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, childs.get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  ::posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  // The server's environment may hold the store's password.
  std::array<char*, 1> environment{};
  const int failure =
      ::posix_spawn(nullptr, "/proc/self/exe", &files, nullptr, arguments.data(), environment.data());
  ::posix_spawn_file_actions_destroy(&files);
  childs.close();
  if ((errno = failure) != 0) return os::system_failure("cannot start a reader");

  std::string text;
  std::array<char, std::size_t{64} << 10U> block;  // NOLINT(*-member-init)
  for (pollfd watched{output.get(), POLLIN}; ::poll(&watched, 1, kSecondsToRead * 1000) > 0;) {
    const ssize_t count = ::read(output.get(), block.data(), block.size());
    if (count <= 0) return text;
    text.append(block.data(), static_cast<std::size_t>(count));
  }
  return "";
}

}  // namespace

Result<FilePart> read_as(const User& user, const std::string& path, std::int64_t offset, std::int64_t limit) {
  if (!user.uid || !user.gid)
    return fail(Fault::Denied, fmt::format("{} is not a user of this host", user.name));
  const Result<std::string> output =
      output_of({"gangwayd", "read-as", user.name, std::to_string(*user.uid), std::to_string(*user.gid), path,
                 std::to_string(offset), std::to_string(limit)});
  if (!output) return fail(output.error());
  const std::size_t end = output->find('\n');
  const std::vector<std::string_view> words = split(std::string_view{*output}.substr(0, end), ' ');
  if (end == std::string::npos || words.size() != 3)
    return fail(Fault::Unreachable,
                fmt::format("{} could not be read within {} seconds", path, kSecondsToRead));
  const int failure = parse_number<int>(words[0]).value_or(EIO);
  if (failure == 0) {
    return FilePart{parse_number<std::int64_t>(words[1]).value_or(0),
                    parse_number<std::int64_t>(words[2]).value_or(0), output->substr(end + 1)};
  }
  if (failure == ESPIPE)
    return fail(Fault::Invalid, fmt::format("the output went to {}, which keeps nothing to read", path));
  const std::string problem =
      fmt::format("cannot read {} as {}: {}", path, user.name, std::generic_category().message(failure));
  if (failure == ENOENT || failure == ENOTDIR)
    return fail(Fault::Invalid, problem, "the controller's host must share the job's file system");
  return fail(failure == EACCES || failure == EPERM ? Fault::Denied : Fault::System, problem);
}

int read_as_main(int argc, char** argv) {
  if (argc != 7) return 2;
  const auto uid = parse_number<uid_t>(argv[2]);
  const auto gid = parse_number<gid_t>(argv[3]);
  const auto offset = parse_number<std::int64_t>(argv[5]);
  const auto limit = parse_number<std::uint32_t>(argv[6]);
  if (!uid || !gid || !offset || limit < 4U) return 2;
  ::alarm(kSecondsToRead);
  const std::optional<FilePart> part =
      become(argv[1], *uid, *gid) ? read_part(argv[4], *offset, *limit) : std::nullopt;
  const std::string output = part ? fmt::format("0 {} {}\n{}", part->size, part->offset, part->bytes)
                                  : fmt::format("{} 0 0\n", errno);
  return os::write_all(STDOUT_FILENO, output) ? 0 : 1;
}

}  // namespace gangway::api
