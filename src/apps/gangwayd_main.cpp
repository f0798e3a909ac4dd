#include <fmt/core.h>

#include <array>

#include "agent/agent.h"
#include "api/server.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/choose/choose.h"
#include "cli/common/command.h"
#include "cli/common/options.h"
#include "cli/common/terminal.h"
#include "cli/host/commands.h"
#include "cli/import/import.h"
#include "cli/lint/lint.h"
#include "cli/native/up_directory.h"
#include "cli/native/up_shape.h"
#include "cli/simulate/simulate.h"
#include "config/config.h"
#include "config/values.h"
#include "controller/controller.h"
#include "store/location.h"

namespace gangway::cli {
namespace {

constexpr std::string_view kUsage = R"(Usage: gangwayd controller [DIR] [--store URL]
       gangwayd agent [DIR] [--name NODE] [--cpus N] [--mem MB] [--gpus N]
                      [--shares-machine] [--no-keeper]

Runs one daemon of the cluster under DIR in the foreground, logging to standard error,
until SIGTERM. Running jobs go on without it. `gangway up`, `init` and `join` start
these for you.

Without --name, the agent is that of a host that has joined. --shares-machine says that
other nodes have the same hardware, and --no-keeper that systemd starts the keeper.
)";

constexpr std::string_view kConfigUsage = R"(Usage: gangway config check [FILE]

Reads a configuration file as the controller would, and names the first fault with its line.
FILE defaults to gangway.yaml in the default cluster directory.
)";

struct AgentSettings {
  std::string name;
  UpShape shape;
  bool shares_machine = false;
  bool no_keeper = false;
};

using Value = std::string_view;
constexpr auto kAgentOptions = std::to_array<Option<AgentSettings>>({
    {{"name", 0, "NODE"},
     [](AgentSettings& s, Value value) {
       return parse_name(value).map([&](std::string name) { s.name = std::move(name); });
     }},
    {{"shares-machine"}, set_flag<AgentSettings, &AgentSettings::shares_machine>},
    {{"no-keeper"}, set_flag<AgentSettings, &AgentSettings::no_keeper>},
    {{"cpus", 0, "N"}, [](AgentSettings& s, Value value) { return s.shape.set("cpus", value); }},
    {{"mem", 0, "MB"}, [](AgentSettings& s, Value value) { return s.shape.set("mem", value); }},
    {{"gpus", 0, "N"}, [](AgentSettings& s, Value value) { return s.shape.set("gpus", value); }},
});

Result<os::ClusterDirectory> prepared_directory(const std::vector<std::string>& operands) {
  Result<os::ClusterDirectory> directory = directory_from(operands);
  if (!directory) return directory;
  return prepare_directory(*directory).map([&] { return *directory; });
}

int controller_main(int argc, char** argv) {
  using Store = std::optional<std::string>;
  static constexpr std::array kOptions{Option<Store>{{"store", 0, "URL"}, [](Store& store, Value value) {
                                                       store = value;
                                                       return Result<>{};
                                                     }}};
  Store url;
  const auto directory = read_options(argc, argv, kOptions, url).and_then(prepared_directory);
  const Result<> ready = directory.and_then(
      [&](const os::ClusterDirectory& own) { return url ? store::use_store(own, *url) : Result<>{}; });
  return ready ? controller::run(*directory) : exit_status("gangwayd controller", ready);
}

int agent_main(int argc, char** argv) {
  AgentSettings settings;
  const auto operands = read_options(argc, argv, kAgentOptions, settings);
  const auto directory = operands.and_then(prepared_directory);
  if (!directory) return exit_status("gangwayd agent", fail(directory.error()));
  const UpShape& shape = settings.shape;
  agent::Options options{.directory = *directory,
                         .name = settings.name,
                         .cpus = shape.cpus,
                         .gpus = shape.gpus,
                         .shares_machine = settings.shares_machine,
                         .starts_keeper = !settings.no_keeper};
  if (shape.memory_mib) options.memory = Bytes::from_mib(*shape.memory_mib);
  return agent::run(options);
}

Result<> check_config(const std::string& path) {
  return config::read_policy_file(path).map([&](const Policy& policy) {
    std::vector<std::string> names;
    names.reserve(policy.partitions.size());
    for (const Partition& partition : policy.partitions) {
      names.push_back(partition.is_default ? partition.name + " (default)" : partition.name);
    }
    print_line(fmt::format("valid: cluster {} with partitions {}", policy.cluster_name, join(names, ", ")));
  });
}

int config_main(int argc, char** argv) {
  if (argc < 2 || argc > 3 || std::string_view{argv[1]} != "check") {
    print_error("Usage: gangway config check [FILE]");
    return 2;
  }
  return exit_status("gangway config",
                     check_config(argc == 3 ? argv[2] : os::ClusterDirectory::by_default().config()));
}

constexpr std::array kCommands{Command{"controller", controller_main}, Command{"agent", agent_main},
                               Command{"config", config_main}};

int gangwayd_main(int argc, char** argv) {
  const std::vector<std::string_view> words(argv + 1, argv + argc);
  const std::string_view name = words.empty() ? "" : words.front();
  // The controller starts the first, and that the next two.
  if (name == "http") return api::server_main(argc - 1, argv + 1);
  if (name == "read-as") return api::read_as_main(argc - 1, argv + 1);
  if (name == "prepare-as") return api::prepare_as_main(argc - 1, argv + 1);
  if (name == "choose") return choose_main(argc - 1, argv + 1);
  if (name == "import") return import_main(argc - 1, argv + 1);
  if (name == "lint") return lint_main(argc - 1, argv + 1);
  if (name == "simulate") return simulate_main(argc - 1, argv + 1);
  if (const Command* command = find_command(host_commands(), name)) return command->main(argc - 1, argv + 1);
  if (contains(words, "--help") || contains(words, "-h")) {
    print(name == "config" ? kConfigUsage : kUsage);
    return 0;
  }
  if (name == "--version") {
    print_line(fmt::format("gangwayd {}", version()));
    return 0;
  }
  if (const Command* command = find_command(kCommands, name)) return command->main(argc - 1, argv + 1);
  print_error("gangwayd: name a daemon, controller or agent; see gangwayd --help");
  return 2;
}

}  // namespace
}  // namespace gangway::cli

int main(int argc, char** argv) { return gangway::cli::gangwayd_main(argc, argv); }
