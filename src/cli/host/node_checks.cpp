#include "cli/host/node_checks.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/spoken.h"
#include "base/text.h"
#include "cli/host/credential_file.h"
#include "os/files.h"

namespace gangway::cli {
namespace {

using enum Verdict;

void check_reserve(std::vector<Finding>& findings, const NodeView& view, const Policy& policy,
                   const NodeRules& rules) {
  if (rules.reserved_cpus == 0 && rules.reserved_memory.count == 0) return;
  findings.push_back({"reserve", Ok,
                      fmt::format("{} keeps {} and {} back from jobs", view.node.spec.name,
                                  counted(rules.reserved_cpus, "CPU"),
                                  spoken_size(static_cast<std::int64_t>(rules.reserved_memory.count)))});
  for (const std::string& name : view.partitions) {
    if (rules.reserved_memory.count == 0 ||
        find_named(policy.partitions, name)->default_memory_per_cpu.count != 0)
      continue;
    findings.push_back(
        {"reserve", Warning,
         fmt::format("in partition {} a job that names no memory can take the reserved memory too", name),
         "give the partition a default_memory_per_cpu"});
  }
}

void check_hiding(std::vector<Finding>& findings, const NodeSpec& spec, const NodeRules& rules) {
  if (rules.hide_gpus == GpuHiding::None || spec.capacity.devices_of(kGpu) == Quantity{}) return;
  const std::size_t before = findings.size();
  for (const std::string& gap : spec.unenforced) {
    if (!gap.starts_with(kHidingGap)) continue;
    findings.push_back(
        {"gpus", Warning,
         fmt::format("{} does not hide every GPU: {}", spec.name, gap.substr(kHidingGap.size())),
         gap.find("display") != std::string::npos
             ? "if no desktop needs it, set `hide_gpus: all`"
             : "run the node as a service of systemd, as `gangway init --single` does"});
  }
  if (findings.size() == before) findings.push_back({"gpus", Ok, spec.name + " hides its GPUs from logins"});
}

}  // namespace

void check_shared_machine(std::vector<Finding>& findings, const NodeView& view, const Policy& policy) {
  const NodeSpec& spec = view.node.spec;
  const NodeRules rules = rules_of_node(policy, spec.name);
  check_reserve(findings, view, policy, rules);
  check_hiding(findings, spec, rules);
  for (const Stray& stray : spec.strays) {
    findings.push_back(
        {"strays", Warning, fmt::format("on {}, {}, so no new job gets it", spec.name, to_string(stray)),
         stray.program.empty()
             ? "look for it with `nvidia-smi` on the host"
             : fmt::format("have it ended, or add {} to health.harmless_programs", stray.program)});
  }
  if (spec.strays.empty() && !spec.capacity.devices.empty() && rules.execution.health.strays)
    findings.push_back(
        {"strays", Ok, fmt::format("no process outside a job holds a device of {}", spec.name)});
}

void check_credential(std::vector<Finding>& findings, const net::Identity& host, Client& client) {
  const wire::Hosts all = client.call(wire::ListHosts{}).value_or(wire::Hosts{});
  const auto own =
      std::ranges::find(all.hosts, host.name, [](const wire::HostView& one) { return one.enrolment.name; });
  if (own == all.hosts.end() || own->enrolment.credential.empty()) return;
  std::string id = own->enrolment.credential;
  if (os::exists(CredentialFile::kUsualPath)) {
    const Result<CredentialFile> file = CredentialFile::load(CredentialFile::kUsualPath);
    if (!file) {
      const Error& why = file.error();
      return findings.push_back(
          {"credential", Failed, Error{.place = why.place, .problem = why.problem}.text(), why.fix});
    }
    id = split(file->credential, '.')[2];
  }
  const auto credential = std::ranges::find(all.credentials, id, &Enrolment::id);
  if (credential == all.credentials.end() || credential->revoked != Instant{} ||
      !contains(expand_host_list(credential->nodes).value_or(std::vector<std::string>{}), host.name)) {
    return findings.push_back(
        {"credential", Failed,
         fmt::format("{} would not let {} join again", CredentialFile::kUsualPath, host.name),
         "put one from `gangway node provision` in the image"});
  }
  findings.push_back({"credential", Ok,
                      fmt::format("{} joins at each boot by {}, which is for {}", host.name, credential->name,
                                  credential->nodes)});
}

}  // namespace gangway::cli
