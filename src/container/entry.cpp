#include "container/entry.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "base/environment_block.h"
#include "base/text.h"
#include "container/launcher.h"
#include "container/tools.h"
#include "os/descriptor.h"
#include "os/environment.h"
#include "os/files.h"

namespace gangway::container {
namespace {

using namespace std::string_view_literals;

// Beginnings of the names that describe the task, of which no image can know better.
constexpr std::array kTaskNames{"SLURM"sv,
                                "PMI_"sv,
                                "PMIX_"sv,
                                "TMPDIR"sv,
                                "CUDA_VISIBLE_DEVICES"sv,
                                "ROCR_VISIBLE_DEVICES"sv,
                                "GPU_DEVICE_ORDINAL"sv,
                                "ZE_AFFINITY_MASK"sv};

// NOLINTBEGIN(concurrency-mt-unsafe): there is one thread
void set(std::string_view entry, bool replaces) {
  const std::size_t sign = entry.find('=');
  if (sign == std::string_view::npos) return;
  ::setenv(std::string{entry.substr(0, sign)}.c_str(), std::string{entry.substr(sign + 1)}.c_str(), replaces);
}
// NOLINTEND(concurrency-mt-unsafe)

void set_images_variables() {
  for (std::string& line : split_list(os::read_file("/etc/environment").value_or(""), '\n')) {
    if (const std::size_t quote = line.find("=\""); quote == line.find('=') && line.ends_with('"')) {
      line.pop_back();
      line.erase(quote + 1, 1);
    }
    if (!line.starts_with('#')) set(line, true);
  }
}

Result<> set_tasks_variables(const std::vector<std::string>& winners) {
  const os::Descriptor file{kEnvironmentFd};
  return os::read_all(file.get(), "the task's environment").map([&](const std::string& block) {
    for_each_variable(block, [&](std::string_view name, std::string_view entry) {
      const auto begins = [name](std::string_view start) { return name.starts_with(start); };
      set(entry, contains(winners, name) || std::ranges::any_of(kTaskNames, begins));
    });
  });
}

}  // namespace

std::vector<std::string> Entry::words() const {
  Words all{std::string{kEnterCommand}, is_bare ? "bare" : "whole", "dir=" + fallback_dir,
            "keep=" + join(variables, ",")};
  all.insert(all.end(), command.begin(), command.end());
  return all;
}

int enter_main(int argc, char** argv) {
  if (argc < 5) return 2;
  const auto value = [argv](int place) {
    return std::string{split(argv[place], '=').front().size() + 1 + argv[place]};
  };
  const Entry entry{argv[1] == "bare"sv, value(2), split_list(value(3)), {argv + 4, argv + argc}};
  if (entry.is_bare) set_images_variables();
  const Result<> ready = set_tasks_variables(entry.variables);
  if (!os::variable("PMI_FD")) ::close(kEnvironmentFd - 1);
  // It stays at the root if the job's directory could not be mounted.
  if (os::current_directory().value_or("") == "/") static_cast<void>(!::chdir(entry.fallback_dir.c_str()));
  set("PWD=" + os::current_directory().value_or("/"), true);

  const Error failure = ready ? become(entry.command) : ready.error();
  const int status = ready ? errno : 1;
  os::write_all(STDERR_FILENO, "slurmstepd: error: in the container: " + failure.text() + '\n');
  return status;
}

}  // namespace gangway::container
