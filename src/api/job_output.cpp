#include "api/job_output.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <vector>

#include "api/server.h"
#include "api/user_process.h"
#include "base/text.h"
#include "base/utf8.h"
#include "os/descriptor.h"

// The child writes a line "ERRNO SIZE OFFSET", and then the bytes.
namespace gangway::api {
namespace {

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

}  // namespace

Result<FilePart> read_as(const Actor& actor, const std::string& path, std::int64_t offset,
                         std::int64_t limit) {
  const Result<Printed> printed =
      run_as(actor, "read-as", {path, std::to_string(offset), std::to_string(limit)});
  if (!printed) return fail(printed.error());
  const std::string& output = printed->output;
  const std::size_t end = output.find('\n');
  const std::vector<std::string_view> words = split(std::string_view{output}.substr(0, end), ' ');
  if (end == std::string::npos || words.size() != 3)
    return fail(Fault::System, fmt::format("cannot read {}: {}", path, trim(printed->errors)));
  const int failure = parse_number<int>(words[0]).value_or(EIO);
  if (failure == 0) {
    return FilePart{parse_number<std::int64_t>(words[1]).value_or(0),
                    parse_number<std::int64_t>(words[2]).value_or(0), output.substr(end + 1)};
  }
  if (failure == ESPIPE)
    return fail(Fault::Invalid, fmt::format("the output went to {}, which keeps nothing to read", path));
  const std::string problem = fmt::format("cannot read {} as {}: {}", path, actor.user.name,
                                          std::generic_category().message(failure));
  if (failure == ENOENT || failure == ENOTDIR)
    return fail(Fault::Invalid, problem, "the controller's host must share the job's file system");
  return fail(failure == EACCES || failure == EPERM ? Fault::Denied : Fault::System, problem);
}

int read_as_main(int argc, char** argv) {
  if (argc != kFirstArgument + 3) return 2;
  const auto offset = parse_number<std::int64_t>(argv[kFirstArgument + 1]);
  const auto limit = parse_number<std::uint32_t>(argv[kFirstArgument + 2]);
  if (!offset || limit < 4U) return 2;
  const std::optional<FilePart> part =
      become_user(argv) ? read_part(argv[kFirstArgument], *offset, *limit) : std::nullopt;
  const std::string output = part ? fmt::format("0 {} {}\n{}", part->size, part->offset, part->bytes)
                                  : fmt::format("{} 0 0\n", errno);
  return os::write_all(STDOUT_FILENO, output) ? 0 : 1;
}

}  // namespace gangway::api
