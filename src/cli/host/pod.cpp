#include <cstdlib>

#include "agent/agent.h"
#include "agent/joined_host.h"
#include "base/text.h"
#include "cli/common/terminal.h"
#include "cli/host/commands.h"
#include "cli/native/up_directory.h"
#include "kube/batch/agent_pod.h"
#include "os/files.h"

namespace gangway::cli {
namespace {

// The words are DIR, then the KEY=VALUE of a joined host's settings.
Result<os::ClusterDirectory> settle_in(const std::vector<std::string>& words) {
  const char* variable = std::getenv(kube::kCredentialsVariable);
  if (words.empty() || variable == nullptr)
    return fail(Fault::Invalid, "this is the command of the pods that `gangway kube` makes for a job");
  const std::string credentials = variable;
  ::unsetenv(kube::kCredentialsVariable);
  os::ClusterDirectory directory{words.front()};
  return prepare_directory(directory)
      .and_then([&] { return os::replace_file(directory.credentials(), credentials, 0600); })
      .and_then([&] {
        const std::vector<std::string> settings{words.begin() + 1, words.end()};
        return os::replace_file(directory.host_settings(), join(settings, "\n"), 0600);
      })
      .map([&] { return directory; });
}

}  // namespace

int pod_main(int argc, char** argv) {
  const Result<os::ClusterDirectory> directory = settle_in({argv + 1, argv + argc});
  if (!directory) return exit_status("gangwayd pod", fail(directory.error()));
  return agent::run({.directory = *directory, .shares_machine = true, .is_pod = true});
}

}  // namespace gangway::cli
