#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "cli/common/options.h"
#include "cli/common/terminal.h"
#include "cli/host/commands.h"
#include "cli/native/http_options.h"
#include "cli/native/up_directory.h"
#include "kube/run.h"
#include "net/certificates.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/paths.h"
#include "store/location.h"

namespace gangway::cli {
namespace {

constexpr std::string_view kUsage = R"(Usage: gangway kube [OPTION...]
Schedules the pods, gangs and queued jobs of the Kubernetes cluster that $KUBECONFIG names,
or that it runs in, until SIGTERM. Its state is under $GANGWAY_DIR, and commands reach it
with GANGWAY_SOCKET=$GANGWAY_DIR/run/gangway.sock.

)";

struct Settings {
  kube::Options options;
  std::string config;
  std::optional<std::string> store = os::variable("GANGWAY_STORE");
  os::HttpOptions http{.address = "", .certificates = ""};
  bool wants_help = false;
};

using Value = std::string_view;

std::vector<std::string> words_of(Value list) {
  std::vector<std::string> words = split_list(list);
  for (std::string& word : words) word = std::string{trim(word)};
  return words;
}

Result<> set_namespaces(Settings& settings, Value value) {
  using Test = kube::Requirement::Test;
  for (const std::string& word : words_of(value)) {
    const std::size_t mark = word.find('=');
    if (mark == std::string::npos || mark == 0 || word.find('=', mark + 1) != std::string::npos) {
      return fail(Fault::Invalid, fmt::format("'{:.200}' in --namespaces is not a label", word),
                  "write KEY=VALUE or KEY!=VALUE");
    }
    const bool is_negated = word[mark - 1] == '!';
    settings.options.namespaces.requirements.push_back({word.substr(0, mark - (is_negated ? 1 : 0)),
                                                        is_negated ? Test::NotIn : Test::In,
                                                        {word.substr(mark + 1)}});
  }
  return {};
}

template <auto kMember>
Result<> set_list(Settings& settings, Value value) {
  settings.options.*kMember = words_of(value);
  return {};
}

constexpr auto kOptions = std::to_array<Option<Settings>>({
    {{"scheduler-names", 0, "A,B",
      "bind the pods that name these (gangway, volcano, yunikorn, scheduler-plugins-scheduler)"},
     set_list<&kube::Options::scheduler_names>},
    {{"namespaces", 0, "KEY=VALUE,...", "serve only the namespaces with these labels (all)"}, set_namespaces},
    {{"topology", 0, "LABEL,...",
      "keep a gang within one value of these node labels where it fits (topology.kubernetes.io/zone)"},
     set_list<&kube::Options::topology>},
    {{"config", 0, "FILE", "the policy (gangway.yaml in $GANGWAY_DIR, if it is there)"},
     [](Settings& s, Value value) {
       return os::current_directory().and_then([&](const std::string& here) {
         s.config = os::absolute_path(value, here);
         return os::real_path(s.config).map([](const std::string& /*path*/) {});
       });
     }},
    {{"store", 0, "URL", "keep the state in PostgreSQL, so that several replicas can run ($GANGWAY_STORE)"},
     [](Settings& s, Value value) {
       s.store = value;
       return Result<>{};
     }},
    {{"webhook", 0, "HOST:PORT", "serve the admission webhook there"},
     [](Settings& s, Value value) {
       s.options.webhook = value;
       return Result<>{};
     }},
    {{"webhook-certificates", 0, "DIR", "where its tls.crt and tls.key are"},
     [](Settings& s, Value value) {
       s.options.webhook_certificates = value;
       return Result<>{};
     }},
    {{"batch-namespace", 0, "NAME", "run sbatch's and srun's jobs in pods, from the PodTemplates there"},
     [](Settings& s, Value value) {
       s.options.batch_namespace = value;
       return Result<>{};
     }},
    {{"address", 0, "HOST[:PORT]", "where those pods, and hosts that join, reach it (port 7420)"},
     [](Settings& s, Value value) {
       return os::Endpoint::parse(value, os::kControllerPort).map([&](os::Endpoint at) {
         s.options.address = std::move(at);
       });
     }},
    kHttpOption<Settings>,
    kHttpCertificatesOption<Settings>,
    {{"multikueue-namespace", 0, "NAME", "where the Secrets of MultiKueueClusters are (kueue-system)"},
     [](Settings& s, Value value) {
       s.options.multikueue_namespace = value;
       return Result<>{};
     }},
    {{"help", 'h', "", "show this"}, set_flag<Settings, &Settings::wants_help>},
});

}  // namespace

int kube_main(int argc, char** argv) {
  Settings settings;
  const auto operands = read_options(argc, argv, kOptions, settings);
  if (operands && settings.wants_help) {
    print(std::string{kUsage} + option_help(kOptions));
    return 0;
  }
  os::ClusterDirectory directory = os::ClusterDirectory::by_default();
  const Result<> prepared = operands.and_then([&](const std::vector<std::string>& words) -> Result<> {
    if (!words.empty())
      return fail(Fault::Invalid, fmt::format("'{:.200}' is not an option", words.front()),
                  "see gangway kube --help");
    if (settings.options.webhook.empty() != settings.options.webhook_certificates.empty())
      return fail(Fault::Invalid, "--webhook and --webhook-certificates go together", "give both or neither");
    if (!settings.options.batch_namespace.empty() && !settings.options.address)
      return fail(Fault::Invalid, "the pods of --batch-namespace must be told where this process is",
                  "add --address");
    return prepare_directory(directory)
        .and_then([&] { return settings.http.adopt(directory).map([](bool) {}); })
        .and_then([&]() -> Result<> {
          if (!settings.options.address || ::access(directory.authority().c_str(), F_OK) == 0) return {};
          return os::replace_file(directory.authority(), net::Authority::create("gangway", os::now()), 0600);
        });
  });
  const Result<> ready = prepared.and_then(
      [&] { return settings.store ? store::use_store(directory, *settings.store) : Result<>{}; });
  return ready ? kube::run(directory, settings.config, settings.options) : exit_status("gangway kube", ready);
}

}  // namespace gangway::cli
