#pragma once

// What a command asks the controller. The client sends a frame with a ClientMessage; the controller answers
// with frames of Answer<Call::Reply>, all but the last marked `more`. A connection carries one call at a
// time.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/commands.h"
#include "model/enrolment.h"
#include "model/explanation.h"
#include "model/usage.h"
#include "wire/api_calls.h"

// In model/report.h.
namespace gangway {
enum class Period : std::uint8_t;
enum class UsageKey : std::uint8_t;
struct UsageReport;
struct EfficiencyReport;
struct FailureReport;
struct AuditReport;
}  // namespace gangway

namespace gangway::wire {

inline constexpr std::uint32_t kProtocolVersion = 1;

// Lets a client send a call again after a lost reply without its being carried out twice.
struct CallKey {
  // The client's clock, then random bytes: keys that rise with time keep the store's index cheap.
  std::string value;
  // An earlier send may have arrived.
  bool resent = false;
};

// Environments are NAME=VALUE entries, each ended by a zero byte.
struct Submit {
  using Reply = Admitted;
  SubmitJob command;
  std::string script;
  std::string environment;
};

struct RunStep {
  using Reply = StartedStep;
  StartStep command;
  std::string environment;
  // Answer when the step has started, instead of failing with Fault::Busy.
  bool wait = false;
};

struct JobPage {
  // The controller's clock.
  Instant now;
  std::vector<JobView> jobs;
  // With `with_steps`: the steps of this page's jobs, each job's together, the batch step first.
  std::vector<Step> steps;
  // On the last page: ids that the filter names and that were never given out.
  std::vector<JobId> unknown;
  // Of a queue listing.
  std::string cluster_name;
};

// The queue, by rising id. Without states in the filter: the jobs that have not ended. Only running steps.
struct ListJobs {
  using Reply = JobPage;
  JobFilter filter;
  bool with_steps = false;
  ViewDetail detail;
  // Only higher ids.
  JobId after{};
};

// The store: every job ever acknowledged, by rising id and attempt, with every step. Only JobView::job is
// set.
struct ListHistory {
  using Reply = JobPage;
  JobFilter filter;
  bool with_steps = false;
  // Otherwise only the latest.
  bool all_attempts = false;
  // Jobs submitted by `until` that had not ended before `since`.
  Instant since;
  Instant until = kNever;
  // Only higher ids.
  JobId after{};
};

struct Ending {
  // Counts of tasks.
  std::uint64_t total = 0;
  std::uint64_t failed = 0;
  // The task with the worst exit among those that failed; any task if none did.
  Job worst;
};

// Answers when the job, the whole array or the named tasks have ended, at once if that was long ago.
struct AwaitJob {
  using Reply = Ending;
  JobRef job;
};

// Answers with the job at once and again at each change of state, until it has ended.
struct WatchJob {
  using Reply = JobView;
  JobId job{};
  // The caller is the allocation's client: when this connection closes, the job is cancelled.
  bool attach = false;
};

struct JobTexts {
  std::string script;
  std::string environment;
};

struct FetchTexts {
  using Reply = JobTexts;
  JobId job{};
};

struct ClusterInfo {
  ClusterView cluster;
  Instant now;
  Instant controller_started;
  std::string controller_host;
  std::string controller_version;
  std::string config_path;
  User controller_user;
  // Whom the controller takes the caller for.
  User caller;
  bool caller_is_operator = false;
  std::vector<std::string> caller_groups;
};

struct DescribeCluster {
  using Reply = ClusterInfo;
  bool with_nodes = true;
};

// What a process needs to act as a user.
struct UserLogin {
  std::string home;
  std::string shell;
  std::vector<std::uint32_t> groups;
};

struct FoundUsers {
  // One for each that was asked for; without a uid if the system does not know it.
  std::vector<User> users;
  // With `with_logins`, one for each of them.
  std::vector<UserLogin> logins;
};

// By name or uid; for "@GROUP" only the group is filled in. Commands are static programs, which cannot ask
// the system's name services themselves.
struct FindUsers {
  using Reply = FoundUsers;
  std::vector<std::string> users;
  bool with_logins = false;
};

// Reads `gangway.yaml` again. A bad file is the error, and leaves the old policy in force.
struct Reload {
  using Reply = Done;
};

// For an array, of its first task that waits.
struct ExplainJob {
  using Reply = Explanation;
  JobRef job;
};

struct Shares {
  // Depth first: an account, its users, then the accounts in it, each by name.
  std::vector<Share> rows;
};

struct ListShares {
  using Reply = Shares;
};

struct LocatedSteps {
  std::vector<StartedStep> steps;
};

// Where a job's running steps can be reached, the batch step too. For its owner and the operators.
struct LocateSteps {
  using Reply = LocatedSteps;
  JobId job{};
};

struct Invitation {
  std::string token;
  // HOST:PORT.
  std::string address;
  Instant expires;
  // With a credential: the controllers that may lead after this one.
  std::vector<std::string> others;
};

// A token with which any number of hosts may join in this role, for a while.
struct InviteHosts {
  using Reply = Invitation;
  Role role = Role::Compute;
  Duration life{};
};

// Ends the hosts' certificates, and every token that has been given out.
struct RevokeHosts {
  using Reply = Done;
  std::vector<std::string> names;
};

// A credential, with which compute nodes of these names may join at every boot until it is revoked. Asking
// again with the same name and nodes gives the same one.
struct ProvisionHosts {
  using Reply = Invitation;
  std::string name;
  // Single names.
  std::vector<std::string> nodes;
};

// Also ends the certificates of the hosts that joined by it.
struct RevokeCredential {
  using Reply = Done;
  std::string name;
};

struct HostView {
  Enrolment enrolment;
  bool connected = false;
  std::string address;
};

struct Hosts {
  std::vector<HostView> hosts;
  std::vector<Enrolment> credentials;
};

struct ListHosts {
  using Reply = Hosts;
};

// What every attempt held from `since` to `until`, running and pruned ones too. Of the filter it takes users,
// groups, accounts, partitions and priority classes. In the reports an account stands for those below it too.
struct ReportUsage {
  using Reply = UsageReport;
  JobFilter filter;
  Instant since;
  Instant until = kNever;
  std::vector<UsageKey> by;
  Period period{};
};

// These two are of the attempts that ended from `since` to `until`.
struct ReportEfficiency {
  using Reply = EfficiencyReport;
  JobFilter filter;
  Instant since;
  Instant until = kNever;
  std::uint32_t most_rows = 20;
};

// States in the filter are those that count as failures.
struct ReportFailures {
  using Reply = FailureReport;
  JobFilter filter;
  Instant since;
  Instant until = kNever;
  std::uint32_t most_rows = 20;
};

struct ReportAudit {
  using Reply = AuditReport;
  // Names or uids.
  std::vector<std::string> users;
  Instant since;
  Instant until = kNever;
  // Only the entries that name this job, that name this node, and that have these words.
  JobId job{};
  std::string node;
  std::string words;
  bool newest_first = false;
  std::uint32_t most_rows = 1000;
  // From the answer before.
  std::string cursor;
};

// The positions are sent: add at the end.
using Call =
    std::variant<Submit, ControlJobs, RunStep, ReleaseAllocation, ControlNodes, ListJobs, ListHistory,
                 AwaitJob, WatchJob, FetchTexts, DescribeCluster, FindUsers, Reload, EditPolicy, ExplainJob,
                 ListShares, LocateSteps, InviteHosts, RevokeHosts, ListHosts, SubmitAll, IssueToken,
                 ListTokens, RevokeTokens, DescribeCaller, ReadEvents, ReadVitals, ReportUsage,
                 ReportEfficiency, ReportFailures, ReportAudit, ProvisionHosts, RevokeCredential>;

struct ClientMessage {
  std::uint32_t version = kProtocolVersion;
  CallKey key;
  Call call;
  // The call is then its bearer's, whoever has connected.
  std::optional<std::string> token;
};

// With both `error` and `more`, it says only why the call has no answer yet.
template <class Reply>
struct Answer {
  std::optional<Error> error;
  bool more = false;
  Reply reply;
  // From the site's submit hook, for the user.
  std::vector<std::string> notices;
};

}  // namespace gangway::wire
