#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/common/options.h"
#include "cli/common/terminal.h"
#include "cli/native/commands.h"
#include "cli/native/http_options.h"
#include "cli/native/up_daemons.h"
#include "cli/native/up_directory.h"
#include "cli/native/up_shape.h"
#include "client/client.h"
#include "os/files.h"
#include "os/paths.h"
#include "os/pid_file.h"

namespace gangway::cli {
namespace {

constexpr std::chrono::seconds kStartLimit{120};

struct Settings {
  UpShape shape;
  std::optional<std::string> config;
  std::optional<std::string> store;
  os::HttpOptions http;
  bool help = false;
};

using Value = std::string_view;
constexpr auto kOptions = std::to_array<Option<Settings>>({
    {{"nodes", 0, "N", "run N nodes, n1 to nN (default: one, named as this machine)"},
     [](Settings& s, Value value) { return s.shape.set("nodes", value); }},
    {{"cpus", 0, "N", "CPUs of each node (default: this machine's)"},
     [](Settings& s, Value value) { return s.shape.set("cpus", value); }},
    {{"mem", 0, "MB", "memory of each node (default: this machine's)"},
     [](Settings& s, Value value) { return s.shape.set("mem", value); }},
    {{"gpus", 0, "N", "GPUs of each node"},
     [](Settings& s, Value value) { return s.shape.set("gpus", value); }},
    {{"config", 0, "FILE", "use FILE, which must stay in place, as DIR/gangway.yaml"},
     [](Settings& s, Value value) -> Result<> {
       s.config = value;
       return {};
     }},
    {{"store", 0, "URL", "where jobs are kept: sqlite, in DIR (default), or postgresql://..."},
     [](Settings& s, Value value) -> Result<> {
       s.store = value;
       return {};
     }},
    kHttpOption<Settings>,
    kHttpCertificatesOption<Settings>,
    {{"help", 'h', "", "show this help"},
     [](Settings& s, Value) -> Result<> {
       s.help = true;
       return {};
     }},
});

constexpr std::string_view kUsage = R"usage(Usage: eval "$(gangway up [DIR] [OPTION...])"

Starts a controller and its nodes on this machine, with everything under DIR, and prints
the lines that point a shell at them. Run again, it starts whatever is not running, with
the earlier options unless new ones are given. Sizes are believed, even beyond the hardware.
DIR defaults to $GANGWAY_DIR, else to gangway under $XDG_STATE_HOME or ~/.local/state.

)usage";

// Returns its absolute path.
Result<std::string> check_config(const std::string& file) {
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0) return os::system_failure("cannot open " + file);
  if (!S_ISREG(status.st_mode)) {
    return fail(Fault::Invalid, file + " is not a regular file", "name a file that can be read again later");
  }
  const Result<std::string> here = os::current_directory();
  if (!here) return fail(here.error());
  std::string path = os::absolute_path(file, *here);
  const Result<bool> sound = run_gangwayd({"config", "check", path});
  if (!sound) return fail(sound.error());
  if (!*sound) return fail(Error{});
  return path;
}

// This program links no database library.
Result<> use_store(const os::ClusterDirectory& directory, const std::string& url) {
  return run_gangwayd({"store", "use", "--", url, directory.root}).and_then([](bool done) {
    return done ? Result<>{} : fail(Error{});
  });
}

// Its nodes would have the names of the leader's.
tl::unexpected<Error> withdraw_standby(const os::ClusterDirectory& directory) {
  std::ignore = stop_daemons(directory, {"controller"});
  ::unlink(directory.command_socket().c_str());
  return fail(Fault::InUse, "another controller leads this store, and `gangway store status` names it",
              "name another database, or use `gangway init --store` for a controller that stands by");
}

// Empty while the controller is away or slow to answer.
std::optional<ClusterView> look(const os::ClusterDirectory& directory) {
  constexpr int kAnswerMilliseconds = 1000;
  Client client{directory.command_socket()};
  client.set_patience({});
  if (!client.send(wire::DescribeCluster{})) return std::nullopt;
  pollfd answer{.fd = client.descriptor(), .events = POLLIN};
  if (::poll(&answer, 1, kAnswerMilliseconds) <= 0) return std::nullopt;
  Result<wire::ClusterInfo> info = client.receive<wire::ClusterInfo>();
  if (!info) return std::nullopt;
  return std::move(info->cluster);
}

tl::unexpected<Error> too_slow(std::string_view what, const Daemon& daemon) {
  return fail(Fault::Unreachable, fmt::format("{} is not ready after {} seconds", what, kStartLimit.count()),
              "see " + daemon.log());
}

Result<ClusterView> await_controller(const os::ClusterDirectory& directory, Daemon& controller) {
  Patience patience{kStartLimit};
  do {
    const Result<bool> alive = controller.tend();
    if (!alive) return fail(alive.error());
    if (os::pid_file_holder(directory.pid_file("standby"))) return withdraw_standby(directory);
    if (auto view = *alive ? look(directory) : std::nullopt) return std::move(*view);
  } while (patience.pause());
  return too_slow("the controller", controller);
}

const NodeView* find_node(const ClusterView& view, const std::string& name) {
  const auto found = std::find_if(view.nodes.begin(), view.nodes.end(),
                                  [&](const NodeView& node) { return node.node.spec.name == name; });
  return found == view.nodes.end() ? nullptr : &*found;
}

Result<> remove_node(const os::ClusterDirectory& directory, const std::string& name, const NodeView* known) {
  if (auto stopped = stop_daemons(directory, {"agent-" + name}); !stopped) return stopped;
  if (auto stopped = stop_daemons(directory, {"keeper-" + name}); !stopped || known == nullptr)
    return stopped;
  return Client{directory.command_socket()}
      .call(ControlNodes{.nodes = {name}, .action = NodeAction::Remove})
      .map([](const Done&) {});
}

// Agents whose size changes are stopped, to be started anew; their keepers keep the jobs running.
Result<> reshape(const os::ClusterDirectory& directory, const ClusterView& view, const UpShape& from,
                 const UpShape& to) {
  std::vector<std::string> surplus = from.node_names();
  std::erase_if(surplus, [kept = to.node_names()](const std::string& name) { return contains(kept, name); });
  for (const std::string& name : surplus) {
    if (const NodeView* node = find_node(view, name); node != nullptr && node->jobs > 0) {
      return fail(Fault::Busy, fmt::format("--nodes would remove {}, which has jobs", name),
                  "run without the option until they have ended, or cancel them");
    }
  }
  for (const std::string& name : surplus) {
    if (auto removed = remove_node(directory, name, find_node(view, name)); !removed) return removed;
  }
  if (from.agent_options() != to.agent_options()) {
    std::vector<std::string> agents = from.node_names();
    for (std::string& name : agents) name.insert(0, "agent-");
    if (auto stopped = stop_daemons(directory, agents); !stopped) return stopped;
  }
  return to.save(directory);
}

struct LocalNode {
  std::string name;
  Daemon agent;
};

// The first node that is not ready, if any.
Result<const LocalNode*> tend_nodes(std::vector<LocalNode>& nodes, const ClusterView& view) {
  const LocalNode* late = nullptr;
  for (LocalNode& node : nodes) {
    const Result<bool> alive = node.agent.tend();
    if (!alive) return fail(alive.error());
    const NodeView* seen = find_node(view, node.name);
    // The controller may not have noticed yet that an earlier agent is gone.
    const bool ready =
        *alive && seen != nullptr && seen->connected && seen->node.spec.agent_started >= node.agent.started();
    if (!ready && late == nullptr) late = &node;
  }
  return late;
}

Result<> await_nodes(const os::ClusterDirectory& directory, Daemon& controller, const UpShape& shape) {
  std::vector<LocalNode> nodes;
  for (const std::string& name : shape.node_names()) {
    std::vector<std::string> arguments = shape.agent_options();
    arguments.insert(arguments.begin(), {"agent", directory.root, "--name=" + name});
    if (shape.nodes > 1U) arguments.emplace_back("--shares-machine");
    nodes.push_back({name, Daemon{directory, "agent-" + name, std::move(arguments)}});
  }
  for (Patience patience{kStartLimit};;) {
    const auto late = await_controller(directory, controller).and_then([&](const ClusterView& view) {
      return tend_nodes(nodes, view);
    });
    if (!late) return fail(late.error());
    if (*late == nullptr) return {};
    if (!patience.pause()) return too_slow("node " + (*late)->name, (*late)->agent);
  }
}

Result<> start_cluster(const os::ClusterDirectory& directory, const Settings& settings) {
  const Result<os::Descriptor> lock = lock_directory(directory);
  if (!lock) return fail(lock.error());
  const Result<UpShape> earlier = UpShape::load(directory);
  if (!earlier) return fail(earlier.error());
  if (settings.store) {
    if (auto used = use_store(directory, *settings.store); !used) return used;
  }
  if (settings.config) {
    if (auto adopted = adopt_config(directory, *settings.config); !adopted) return adopted;
  }
  if (auto adopted = adopt_http(directory, settings.http); !adopted) return adopted;

  Daemon controller{directory, "controller", {"controller", directory.root}};
  const Result<ClusterView> view = await_controller(directory, controller);
  if (!view) return fail(view.error());
  if (settings.config && controller.started() == Instant{}) {
    if (auto read = Client{directory.command_socket()}.call(wire::Reload{}); !read) return fail(read.error());
  }

  const UpShape shape = earlier->updated(settings.shape);
  if (shape != *earlier) {
    if (auto changed = reshape(directory, *view, *earlier, shape); !changed) return changed;
  }
  return await_nodes(directory, controller, shape);
}

Result<> announce(const os::ClusterDirectory& directory) {
  const Result<std::string> programs = os::program_directory();
  if (!programs) return fail(programs.error());
  if (const auto closed = first_private_directory(directory.run()); closed && ::geteuid() == 0) {
    print_error(
        fmt::format("gangway up: only root can use this cluster, since others may not enter {}; "
                    "for all users, name a directory such as /var/lib/gangway",
                    *closed));
  }
  print(export_lines(directory, *programs));
  if (output_is_terminal()) print_error("gangway up: ready; to use it in this shell, run the lines above");
  if (!flush_output()) return fail(Fault::System, "cannot write to standard output");
  return {};
}

Result<> up(int argc, char** argv) {
  Settings settings;
  Result<os::ClusterDirectory> directory =
      read_options(argc, argv, kOptions, settings).and_then(directory_from);
  if (!directory) return fail(directory.error());
  if (settings.help) {
    print(std::string{kUsage} + option_help(kOptions));
    return {};
  }
  if (::access(directory->credentials().c_str(), F_OK) == 0) {
    if (!settings.config && !settings.store && settings.http.empty() && settings.shape == UpShape{})
      return fail(become_gangwayd({"start", directory->root}));
    return fail(Fault::Invalid, "this host is part of a cluster of several, so it takes no options",
                "run `gangway init` or `gangway join` again to change its sizes");
  }
  if (settings.config) {
    Result<std::string> path = check_config(*settings.config);
    if (!path) return fail(path.error());
    settings.config = std::move(*path);
  }
  return prepare_directory(*directory)
      .and_then([&] { return start_cluster(*directory, settings); })
      .and_then([&] { return announce(*directory); });
}

}  // namespace

int up_main(int argc, char** argv) { return exit_status("gangway up", up(argc, argv)); }

}  // namespace gangway::cli
