#include "cli/host/join.h"

#include <fmt/core.h>
#include <unistd.h>

#include <random>
#include <set>
#include <thread>

#include "agent/controllers.h"
#include "base/text.h"
#include "cli/common/terminal.h"
#include "cli/host/commands.h"
#include "cli/host/credential_file.h"
#include "cli/host/exchange.h"
#include "cli/host/services.h"
#include "cli/native/up_daemons.h"
#include "cli/native/up_directory.h"
#include "model/policy_syntax.h"
#include "os/files.h"
#include "os/host_name.h"

namespace gangway::cli {
namespace {

using Value = std::string_view;

constexpr Duration kShortestPause{200};
constexpr Duration kLongestPause = std::chrono::seconds{5};

constexpr std::string_view kUsage = R"(Usage: gangway join CONTROLLER TOKEN [DIR] [OPTION...]
       gangway join --credential FILE [DIR] [OPTION...]

Makes this host a node of the cluster that printed the line, and starts its agent. The token
says whether it is a compute node or a login node; `-` reads it from standard input, where
other users cannot see it. Run again, it changes the settings that are given.
With a credential, which is for nodes that keep nothing, it waits until a controller answers.
DIR defaults to $GANGWAY_DIR, else to /var/lib/gangway.

)";

// The key is kept until the answer has come, so that asking again does not look like a second host.
Result<agent::JoinedHost> enrol(const os::ClusterDirectory& directory, const agent::HostSettings& settings,
                                const std::string& name, const std::string& token) {
  const std::string key_path = directory.state() + "/joining.pem";
  const std::string key = os::read_file(key_path).value_or(net::new_key());
  const Result<wire::Admission> admission = os::replace_file(key_path, key, 0600).and_then([&] {
    return ask_controller(net::TlsContext::without_credentials(), settings.controller,
                          {.pin = token.substr(0, token.find('.'))},
                          wire::Join{token, name, net::public_half(key)});
  });
  if (!admission && admission.error().fault == Fault::Denied) ::unlink(key_path.c_str());
  if (!admission) return fail(admission.error());
  const net::Credentials credentials{key, admission->certificate, admission->authority};
  return settings.save(directory)
      .and_then([&] { return credentials.save(directory.credentials()); })
      .and_then([&] {
        ::unlink(key_path.c_str());
        return agent::JoinedHost::of(settings, credentials);
      });
}

agent::HostSettings with_given(agent::HostSettings settings, const HostOptions& options) {
  const agent::HostSettings& given = options.settings;
  settings.controller = given.controller;
  if (!given.address.empty()) settings.address = given.address;
  if (options.names_port || given.port != os::kAgentPort) settings.port = given.port;
  for (const auto size :
       {&agent::HostSettings::cpus, &agent::HostSettings::memory_mib, &agent::HostSettings::gpus}) {
    if (given.*size) settings.*size = given.*size;
  }
  return settings;
}

Result<std::string> token_from(const std::string& typed) {
  Result<std::string> text = typed == "-" ? os::read_all(STDIN_FILENO, "the token", 4096) : typed;
  if (!text) return text;
  const std::string_view token = trim(*text);
  if (split(token, '.').size() == 5 && !token.starts_with('.')) return std::string{token};
  return fail(Fault::Invalid, "that is not a whole token",
              "copy the line that `gangway init` or `gangway node invite` printed");
}

Result<agent::JoinedHost> admit(const os::ClusterDirectory& directory, const HostOptions& options,
                                const std::string& token) {
  Result<agent::JoinedHost> host = agent::JoinedHost::load(directory);
  const agent::HostSettings settings = with_given(host ? host->settings : agent::HostSettings{}, options);
  if (const auto own = settings.own_endpoint(); !own) return fail(own.error());
  const std::string name = !options.name.empty() ? options.name
                           : host                ? host->identity.name
                                                 : os::short_host_name();
  if (host && !token.starts_with(net::short_digest(host->credentials.authority))) {
    return fail(Fault::InUse,
                fmt::format("this host belongs to another cluster, whose controller is {}",
                            host->settings.controller.text()),
                fmt::format("to leave that, revoke it there, run `gangway down`, and remove {}",
                            directory.credentials()));
  }
  if (host && ask_controller(host->tls, settings.controller, {}, wire::Knock{})) {
    if (name != host->identity.name || split(token, '.').at(1) != net::role_name(host->identity.role)) {
      return fail(Fault::InUse,
                  fmt::format("this host has joined already, as the {} node {}",
                              net::role_name(host->identity.role), host->identity.name),
                  fmt::format("to change that, first run `gangway node revoke {}`", host->identity.name));
    }
    if (auto saved = settings.save(directory); !saved) return fail(saved.error());
    return host;
  }
  return enrol(directory, settings, name, token);
}

Result<net::Identity> start_as(const os::ClusterDirectory& directory, const net::Identity& host) {
  std::vector<std::string> other_keepers = daemons_named(directory, "keeper-");
  if (host.role == Role::Compute) std::erase(other_keepers, "keeper-" + host.name);
  // An agent reads its settings once. Its jobs go on without it.
  return stop_daemons(directory, daemons_named(directory, "agent-"))
      .and_then([&] { return stop_daemons(directory, other_keepers); })
      .and_then([&] { return start_agent(directory, host); })
      .map([&] { return host; });
}

// An image that was taken from a live node would make every machine that node.
Result<> check_is_own(const os::ClusterDirectory& directory, const HostOptions& options) {
  const Result<agent::JoinedHost> host = agent::JoinedHost::load(directory);
  const std::string name = options.name.empty() ? os::short_host_name() : options.name;
  if (!host || host->identity.name == name) return {};
  return fail(Fault::InUse,
              fmt::format("{} is that of node {}, and this host is named {}", directory.root,
                          host->identity.name, name),
              fmt::format("leave that directory out of the image, or if this is {0}, give --name {0}",
                          host->identity.name));
}

// The network or the controller may come up later, and the node's last boot may still seem to be connected.
Result<net::Identity> join_when_possible(const os::ClusterDirectory& directory, HostOptions options,
                                         const CredentialFile& file) {
  if (const Result<> own = check_is_own(directory, options); !own) return fail(own.error());
  std::vector<std::string> addresses;
  addresses.reserve(file.controllers.size());
  for (const os::Endpoint& controller : file.controllers) addresses.push_back(controller.text());
  std::random_device chance;
  std::set<std::string> told;
  for (Duration pause = kShortestPause;; pause = std::min(2 * pause, kLongestPause)) {
    for (const os::Endpoint& controller : file.controllers) {
      const Result<os::Descriptor> lock = lock_directory(directory);
      if (!lock) return fail(lock.error());
      options.settings.controller = controller;
      const Result<agent::JoinedHost> host = admit(directory, options, file.credential);
      if (host) {
        return agent::remember_controllers(directory, addresses).and_then([&] {
          return start_as(directory, host->identity);
        });
      }
      const Error& why = host.error();
      if (why.fault != Fault::Unreachable && why.fault != Fault::System && why.fault != Fault::Busy)
        return fail(why);
      if (told.insert(why.text()).second) print_error(fmt::format("gangway join: waiting: {}", why.text()));
    }
    // A rack boots at once, and should not ask again at once.
    std::this_thread::sleep_for(pause / 2 + Duration{chance() % static_cast<unsigned>(pause.count())});
  }
}

Result<> join(int argc, char** argv) {
  const auto table = host_options({
      {{"address", 0, "HOST",
        "where other hosts reach this one (default: the address that reaches the controller)"},
       [](HostOptions& o, Value value) { return o.settings.set("address", value); }},
      {{"credential", 0, "FILE", "join by this file from `gangway node provision`, in place of a token"},
       [](HostOptions& o, Value value) -> Result<> {
         if (value.empty()) return fail(Fault::Invalid, "--credential names no file");
         o.credential = value;
         return {};
       }},
  });
  HostOptions options;
  const auto operands = read_options(argc, argv, table, options);
  if (!operands) return fail(operands.error());
  if (options.help) {
    print(std::string{kUsage} + option_help(table));
    return {};
  }
  const std::ptrdiff_t words = options.credential.empty() ? 2 : 0;
  if (std::ssize(*operands) < words)
    return fail(Fault::Invalid, "it needs the controller's address and a token",
                "run the line that `gangway init` or `gangway node invite` printed");
  const Result<CredentialFile> file =
      words == 0 ? CredentialFile::load(options.credential) : CredentialFile{};
  if (!file) return fail(file.error());
  Result<std::string> token;
  if (words != 0)
    token = options.settings.set("controller", operands->front()).and_then([&] {
      return token_from((*operands)[1]);
    });
  if (!token) return fail(token.error());
  Result<os::ClusterDirectory> directory = host_directory({operands->begin() + words, operands->end()});
  if (!directory) return fail(directory.error());
  if (auto prepared = prepare_directory(*directory); !prepared) return prepared;
  if (::access(directory->store().c_str(), F_OK) == 0 || ::access(directory->store_url().c_str(), F_OK) == 0)
    return fail(Fault::InUse, directory->root + " is a controller's directory",
                "join from another host, or name another directory");
  const auto join_by_token = [&](const os::Descriptor& /*lock*/) {
    return join_cluster(*directory, options, *token);
  };
  Result<net::Identity> joined = words == 0 ? join_when_possible(*directory, options, *file)
                                            : lock_directory(*directory).and_then(join_by_token);
  return joined.map([&](const net::Identity& host) {
    print_line(fmt::format("{} has joined the cluster as a {} node.", host.name, net::role_name(host.role)));
    announce_commands(*directory);
  });
}

}  // namespace

std::vector<Option<HostOptions>> host_options(std::initializer_list<Option<HostOptions>> own) {
  std::vector<Option<HostOptions>> table{own};
  table.insert(table.end(),
               {{{"name", 0, "NAME", "this node's name (default: the host's)"},
                 [](HostOptions& o, Value value) {
                   return parse_name(value).map([&](std::string name) { o.name = std::move(name); });
                 }},
                {{"port", 0, "N", "the TCP port of this node's agent (default: 7421)"},
                 [](HostOptions& o, Value value) {
                   o.names_port = true;
                   return o.settings.set("port", value);
                 }},
                {{"cpus", 0, "N", "CPUs to offer, in place of those that are found"},
                 [](HostOptions& o, Value value) { return o.settings.set("cpus", value); }},
                {{"mem", 0, "MB", "memory to offer"},
                 [](HostOptions& o, Value value) { return o.settings.set("mem", value); }},
                {{"gpus", 0, "N", "GPUs to offer"},
                 [](HostOptions& o, Value value) { return o.settings.set("gpus", value); }},
                {{"help", 'h', "", "show this help"}, [](HostOptions& o, Value) -> Result<> {
                   o.help = true;
                   return {};
                 }}});
  return table;
}

Result<net::Identity> join_cluster(const os::ClusterDirectory& directory, const HostOptions& options,
                                   const std::string& token) {
  return admit(directory, options, token).and_then([&](const agent::JoinedHost& host) {
    return start_as(directory, host.identity);
  });
}

int join_main(int argc, char** argv) { return exit_status("gangway join", join(argc, argv)); }

}  // namespace gangway::cli
