#include "cli/host/credential_file.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include "base/shell_quoted.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/native/up_directory.h"
#include "os/files.h"

namespace gangway::cli {
namespace {

constexpr std::size_t kMostBytes = std::size_t{16} << 20U;

tl::unexpected<Error> refuse(std::string place, std::string problem,
                             std::string fix = "use the file as `gangway node provision` printed it") {
  return fail({.place = std::move(place), .problem = std::move(problem), .fix = std::move(fix)});
}

}  // namespace

Result<CredentialFile> CredentialFile::load(const std::string& path) {
  const Result<std::string> read = os::read_file(path, kMostBytes);
  if (!read) return fail(read.error());
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
      (status.st_mode & (S_IRWXG | S_IRWXO)) != 0)
    return refuse(path, "it is open to other users, and so to jobs", "chmod 600 " + shell_quoted(path));
  const std::string_view text = without_byte_order_mark(*read);
  CredentialFile file;
  int line_number = 0;
  for (const std::string_view line : split(text, '\n')) {
    const std::string place = fmt::format("{}:{}", path, ++line_number);
    if (trim(line).empty() || trim(line).starts_with('#')) continue;
    const std::vector<std::string_view> sides = split(line, '=');
    const std::string_view key = sides.size() == 2 ? trim(sides[0]) : "";
    if (key == "controller") {
      const Result<os::Endpoint> controller = os::Endpoint::parse(trim(sides[1]), os::kControllerPort);
      if (!controller)
        return refuse(place, "that is not a controller's address", "write controller=HOST:PORT");
      file.controllers.push_back(*controller);
    } else if (key == "credential") {
      file.credential = trim(sides[1]);
      if (split(file.credential, '.').size() != 4 || file.credential.starts_with('.'))
        return refuse(place, "that is not a whole credential");
    } else {
      return refuse(place, "the line begins with neither 'controller=' nor 'credential='");
    }
  }
  if (file.credential.empty()) return refuse(path, "it has no credential");
  if (file.controllers.empty()) return refuse(path, "it names no controller", "add controller=HOST:PORT");
  return file;
}

}  // namespace gangway::cli
