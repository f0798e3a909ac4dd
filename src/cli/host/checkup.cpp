#include "cli/host/checkup.h"

#include <fmt/core.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "agent/controllers.h"
#include "base/shell_quoted.h"
#include "base/spoken.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/host/directory_check.h"
#include "cli/host/exchange.h"
#include "cli/host/login_checks.h"
#include "cli/host/node_checks.h"
#include "cli/native/up_daemons.h"
#include "cli/native/up_directory.h"
#include "client/client.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/paths.h"
#include "os/pid_file.h"
#include "wire/frame.h"

namespace gangway::cli {
namespace {

using enum Verdict;

constexpr Duration kMostSkew = std::chrono::seconds{2};
constexpr Bytes kLittleDisk = 1_GiB;
constexpr std::size_t kMostNodesToTry = 64;
constexpr std::size_t kMostUsersToTry = 5000;
constexpr std::size_t kMostNamed = 5;
constexpr uid_t kFirstPerson = 1000;
constexpr std::string_view kJoinAgain = "run the line from `gangway node invite` here";

std::string some_of(std::vector<std::string> all) {
  const std::size_t more = all.size() - std::min(all.size(), kMostNamed);
  all.resize(all.size() - more);
  return join(all, "; ") + (more == 0 ? "" : fmt::format("; and {} more", more));
}

// NOLINTBEGIN(concurrency-mt-unsafe): this program has one thread
std::map<std::string, uid_t> local_people() {
  std::map<std::string, uid_t> people;
  ::setpwent();
  for (const passwd* entry = ::getpwent(); entry != nullptr && people.size() < kMostUsersToTry;
       entry = ::getpwent()) {
    if (entry->pw_uid >= kFirstPerson) people[entry->pw_name] = entry->pw_uid;
  }
  ::endpwent();
  return people;
}

bool knows_uid(uid_t uid) { return ::getpwuid(uid) != nullptr; }
// NOLINTEND(concurrency-mt-unsafe)

class Checkup {
 public:
  explicit Checkup(os::ClusterDirectory directory)
      : directory_{std::move(directory)}, client_{directory_.command_socket()} {
    client_.set_patience({});
  }

  std::vector<Finding> run() && {
    if (!os::exists(directory_.run())) {
      note("daemons", Failed, "there is no cluster under " + directory_.root,
           "run `gangway init`, `gangway join` or `gangway up`");
      return std::move(findings_);
    }
    check_daemons();
    const std::vector<Finding> names = check_name_services();
    findings_.insert(findings_.end(), names.begin(), names.end());
    const std::optional<agent::JoinedHost> host = check_certificate();
    if (host) knock(*host);
    const Instant asked = os::now();
    const Result<wire::ClusterInfo> info = client_.call(wire::DescribeCluster{});
    if (info) {
      check_clock(asked, info->now);
      check_version(*info);
      if (host) check_other_nodes(*host, info->cluster);
      if (host) check_credential(findings_, host->identity, client_);
      check_own_nodes(info->cluster);
      for (Finding& one : check_site_services(client_, info->cluster.policy))
        findings_.push_back(std::move(one));
      if (names.front().verdict == Ok) check_users();
    } else {
      note("commands", Failed, info.error().problem,
           "mend what is found above, or see the logs in " + directory_.logs());
    }
    check_disk(directory_.root, true);
    if (info && !nodes_.empty()) check_disk(info->cluster.policy.execution.confinement.tmp_dir, false);
    check_paths();
    check_logins(findings_, directory_, nodes_);
    return std::move(findings_);
  }

 private:
  void note(std::string topic, Verdict verdict, std::string text, std::string fix = {}) {
    findings_.push_back({std::move(topic), verdict, std::move(text), std::move(fix)});
  }

  void check_daemons() {
    std::vector<std::string> all = daemons_named(directory_, "");
    std::ranges::sort(all);
    std::vector<std::string> missing;
    for (const std::string& name : all) {
      if (!os::pid_file_holder(directory_.pid_file(name))) missing.push_back(name);
      if (name.starts_with("keeper-")) nodes_.push_back(name.substr(name.find('-') + 1));
    }
    if (!all.empty() && missing.empty()) return note("daemons", Ok, some_of(all));
    note("daemons", Failed, all.empty() ? "none is running" : "not running: " + some_of(missing),
         "run `gangway up " + shell_quoted(directory_.root) + '`');
  }

  std::optional<agent::JoinedHost> check_certificate() {
    if (::access(directory_.state().c_str(), X_OK) != 0) {
      note("certificate", Warning, "not checked, and nor is the network", "run this as root");
      return std::nullopt;
    }
    if (!agent::JoinedHost::is_in(directory_)) return std::nullopt;
    for (const std::string& path : {directory_.credentials(), directory_.authority()}) {
      struct stat status{};
      if (::stat(path.c_str(), &status) == 0 && (status.st_mode & (S_IRWXG | S_IRWXO)) != 0)
        note("certificate", Failed, "the key in " + path + " is open to others",
             "chmod 600 " + shell_quoted(path));
    }
    Result<agent::JoinedHost> host = agent::JoinedHost::load(directory_);
    if (!host) {
      note("certificate", Failed, host.error().text(), std::string{kJoinAgain});
      return std::nullopt;
    }
    const net::Identity& own = host->identity;
    const Duration left = own.expires - os::now();
    const std::string what = fmt::format("that of the {} node {}", net::role_name(own.role), own.name);
    if (left <= Duration{}) {
      note("certificate", Failed, fmt::format("{} expired {} ago", what, spoken(-left)),
           fmt::format("check the date, then {}", kJoinAgain));
    } else if (left < (own.expires - own.issued) / 4) {
      note("certificate", Warning,
           fmt::format("{} ends in {}, and should have been renewed", what, spoken(left)),
           "see the agent's log");
    } else {
      note("certificate", Ok, fmt::format("{} lasts {} more, and renews itself", what, spoken(left)));
    }
    return std::move(*host);
  }

  void knock(const agent::JoinedHost& host) {
    Result<wire::Admission> admission;
    for (const os::Endpoint& controller : agent::known_controllers(directory_, host.settings)) {
      admission = ask_controller(host.tls, controller, {}, wire::Knock{});
      if (admission)
        return note("network", Ok, fmt::format("the controller at {} knows this host", controller.text()));
      if (admission.error().fault == Fault::Denied) break;
    }
    const Error& why = admission.error();
    note("network", Failed, Error{.place = why.place, .problem = why.problem}.text(), why.fix);
  }

  void check_clock(Instant asked, Instant theirs) {
    const Duration behind = theirs - os::now();
    const Duration skew = std::max(behind, asked - theirs);
    if (skew <= kMostSkew) return note("clock", Ok, "within " + spoken(kMostSkew) + " of the controller's");
    note("clock", Failed,
         fmt::format("{} {} the controller's", spoken(skew), skew == behind ? "behind" : "ahead of"),
         "keep both hosts' time by NTP: `timedatectl set-ntp true`, or install chrony");
  }

  void check_version(const wire::ClusterInfo& info) {
    if (info.controller_version == version()) return;
    note("version", Warning,
         fmt::format("this host has {}, and the controller {}", version(), info.controller_version),
         "install the same on both, and restart the daemons");
  }

  void check_other_nodes(const agent::JoinedHost& host, const ClusterView& cluster) {
    std::vector<Inquiry> inquiries;
    const std::size_t stride = (cluster.nodes.size() / kMostNodesToTry) + 1;
    for (std::size_t i = 0; i < cluster.nodes.size(); i += stride) {
      const NodeView& view = cluster.nodes[i];
      const auto node = agent::NodeAddress::parse(view.node.spec.stream_address);
      // An agent answers even this, with a refusal.
      if (node && view.connected)
        inquiries.push_back({node->endpoint, {Role::Compute, node->name}, wire::frame_of_bytes({})});
    }
    if (inquiries.empty()) return;
    const std::vector<Result<std::string>> answers = inquire(host.tls, inquiries);
    std::vector<std::string> failures;
    for (std::size_t i = 0; i < answers.size(); ++i) {
      if (!answers[i])
        failures.push_back(fmt::format("{} at {} ({})", inquiries[i].expected.name, inquiries[i].to.text(),
                                       answers[i].error().problem));
    }
    if (failures.empty())
      return note("network", Ok,
                  fmt::format("srun reaches the {} tried", counted(std::ssize(inquiries), "node")));
    note("network", Failed, "srun cannot reach " + some_of(failures),
         "open those TCP ports to every host of the cluster, or join those nodes with another --address");
  }

  void check_own_nodes(const ClusterView& cluster) {
    for (const NodeView& view : cluster.nodes) {
      const Node& node = view.node;
      if (!contains(nodes_, node.spec.name)) continue;
      const std::string& name = node.spec.name;
      if (node.drained || node.down) {
        note("node", Warning, fmt::format("{} takes no jobs: {}", name, node.reason),
             node.drained_by_check ? "mend that, and it returns by itself"
                                   : fmt::format("when it is fit, run `gangway node resume {}`", name));
      }
      if (!node.suspicion.empty())
        note("node", Warning, name + ": " + node.suspicion,
             "see why with `sacct -a -s FAILED -N " + name + '`');
      std::vector<std::string> gaps = node.spec.unenforced;
      std::erase_if(gaps, [](const std::string& gap) { return gap.starts_with(kHidingGap); });
      if (gaps.empty()) note("cgroups", Ok, name + " keeps jobs to their CPUs, memory and devices");
      for (const std::string& gap : gaps) {
        note("cgroups", Warning, fmt::format("{} does not enforce {}", name, gap),
             "run the node as root, with cgroups mounted and its sizes as found, and leave `isolation` on");
      }
      check_default_memory(view, cluster.policy);
      check_shared_machine(findings_, view, cluster.policy);
    }
  }

  void check_default_memory(const NodeView& view, const Policy& policy) {
    const Resources& capacity = view.node.spec.capacity;
    const std::uint64_t share =
        capacity.memory.count / static_cast<std::uint64_t>(std::max<std::int64_t>(capacity.cpus.whole(), 1));
    for (const std::string& name : view.partitions) {
      if (find_named(policy.partitions, name)->default_memory_per_cpu.count <= share) continue;
      note("memory", Warning,
           fmt::format("at the default of partition {}, jobs cannot use all the CPUs of {}", name,
                       view.node.spec.name),
           fmt::format("lower its default_memory_per_cpu to {}M", share >> 20U));
    }
  }

  void check_users() {
    const std::map<std::string, uid_t> people = local_people();
    wire::FindUsers call;
    for (const auto& [name, uid] : people) call.users.insert(call.users.end(), {name, std::to_string(uid)});
    // A large directory takes a while.
    client_.set_patience(std::chrono::seconds{20});
    const Result<wire::FoundUsers> theirs = client_.call(call);
    client_.set_patience({});
    if (!theirs || theirs->users.size() != call.users.size())
      return note("users", Warning, "the controller did not say whom it knows", "see its log");
    std::vector<std::string> clashes;
    auto found = theirs->users.begin();
    for (const auto& [name, uid] : people) {
      const User& by_name = *found++;
      const User& by_uid = *found++;
      if (by_name.uid.value_or(uid) != uid) {
        clashes.push_back(
            fmt::format("{} is uid {} here and {} there", name, uid, by_name.uid.value_or(uid)));
      } else if (!by_name.uid && by_uid.uid) {
        clashes.push_back(fmt::format("uid {} is {} here and {} there", uid, name, by_uid.name));
      }
    }
    constexpr const char* kFix = "give each user the same name and uid on every host, as LDAP or SSSD does";
    if (!clashes.empty())
      return note("users", Failed, "this host and the controller's differ: " + some_of(clashes), kFix);
    std::set<std::string> strangers;
    std::ignore = client_.each_page(wire::ListJobs{.filter = {.states = {State::Running}}},
                                    [&](const wire::JobPage& page) {
                                      for (const JobView& view : page.jobs) {
                                        if (!knows_uid(view.job.user->uid.value_or(0)))
                                          strangers.insert(view.job.user->name);
                                      }
                                    });
    if (strangers.empty()) return note("users", Ok, "no uid here clashes with the controller's");
    note("users", Warning,
         "these run jobs, and are unknown here: " + some_of({strangers.begin(), strangers.end()}), kFix);
  }

  void check_disk(const std::string& path, bool holds_scripts) {
    struct statvfs disk{};
    if (::statvfs(path.c_str(), &disk) != 0)
      return note("disk", Failed, os::system_failure("cannot reach " + path).value().problem,
                  "make it, or mount it");
    if ((disk.f_flag & ST_RDONLY) != 0)
      return note("disk", Failed, path + " is read-only", "mount it for writing");
    if (holds_scripts && !nodes_.empty() && (disk.f_flag & ST_NOEXEC) != 0)
      return note("disk", Failed, path + " is mounted noexec, and batch scripts run from there",
                  "mount it without noexec");
    std::uint64_t free = disk.f_bavail * disk.f_frsize;
    const bool is_low = free < kLittleDisk.count;
    if (!is_low) free -= free % kLittleDisk.count;
    note("disk", is_low ? Warning : Ok,
         fmt::format("{} has {} free", path, spoken_size(static_cast<std::int64_t>(free))),
         is_low ? "make room" : "");
  }

  void check_paths() {
    const std::string programs = os::program_directory().value_or("");
    for (const std::string& path : {directory_.run(), programs}) {
      if (const auto closed = first_private_directory(path); closed && ::geteuid() == 0)
        note("commands", Warning, fmt::format("other users cannot reach {}", path),
             "chmod o+x " + shell_quoted(*closed));
    }
    for (const std::string& folder : split_list(os::variable("PATH").value_or(""), ':')) {
      const Result<std::string> sbatch = os::real_path(folder + "/sbatch");
      if (!sbatch) continue;
      if (*sbatch == programs + "/gangway") return note("commands", Ok, "sbatch on PATH is Gangway's");
      break;
    }
    note("commands", Warning, "Gangway's sbatch is not first on PATH",
         fmt::format(R"(export PATH={}:"$PATH")", shell_quoted(programs)));
  }

  os::ClusterDirectory directory_;
  Client client_;
  // The compute nodes on this host.
  std::vector<std::string> nodes_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> check_host(const os::ClusterDirectory& directory) { return Checkup{directory}.run(); }

}  // namespace gangway::cli
