#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <map>

#include "base/text.h"
#include "cli/common/job_list.h"
#include "cli/common/terminal.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/scancel_options.h"
#include "cli/slurm/slurm_errors.h"
#include "dialect/slurm/display.h"
#include "dialect/slurm/job_values.h"
#include "model/member_clusters.h"
#include "model/names.h"

namespace gangway::cli {
namespace {

using scancel::Settings;

// Slurm's scancel exits with the low byte of its largest error number.
constexpr int kDeniedStatus = 210;
constexpr int kStepDeniedStatus = 218;
constexpr int kUnknownStepStatus = 225;
constexpr int kNoScriptStatus = 227;
constexpr int kNotNowStatus = 228;

// A record that is to be cancelled or signalled.
struct Target {
  Job job;
  std::optional<StepId> step;

  [[nodiscard]] JobRef ref() const {
    JobRef named = ref_to_record(job);
    named.step = step;
    return named;
  }
};

bool confirm(const Target& target) {
  while (true) {
    print(printable(fmt::format("Cancel {}_id={}{} name={} partition={} [y/n]? ",
                                target.step ? "step" : "job", slurm::job_id_text(target.job),
                                target.step ? '.' + step_id_text(*target.step) : "", target.job.name,
                                slurm::partition_text(target.job))));
    flush_output();
    const int first = std::getchar();
    for (int c = first; c != EOF && c != '\n';) c = std::getchar();
    if (first == 'y' || first == 'Y') return true;
    if (first == 'n' || first == 'N' || first == EOF) return false;
  }
}

class Cancellation {
 public:
  explicit Cancellation(Settings settings) : settings_{std::move(settings)} {}

  int run() {
    if (!check_cluster() || !find_user()) return 1;
    if (needs_records()) {
      act_on_records(chosen_records());
    } else {
      act(settings_.filter, action_for(State::Running, false));
    }
    return status_;
  }

 private:
  bool check_cluster() {
    if (!settings_.clusters || *settings_.clusters == "all") return true;
    const auto info = client_.call(wire::DescribeCluster{.with_nodes = false});
    if (!info) {
      report_failure("scancel", "", info.error());
      return false;
    }
    const Policy& policy = info->cluster.policy;
    const std::vector<std::string> list = parse_cluster_list(*settings_.clusters);
    const auto chosen = chosen_clusters(list, cluster_names(policy));
    if (chosen && settings_.filter.jobs.empty()) settings_.filter.clusters = as_recorded(*chosen, policy);
    if (!policy.clusters.empty()) {
      if (!chosen) print_slurm_error("scancel", chosen.error().text());
      return chosen.has_value();
    }
    for (const std::string& name : list) {
      if (chosen_clusters({name}, cluster_names(policy))) continue;
      print_slurm_error("scancel", fmt::format("No cluster '{}' known by database.", name));
      print_slurm_error("scancel",
                        fmt::format("'{}' can't be reached now, or it is an invalid entry for --cluster.  "
                                    "Use 'sacctmgr list clusters' to see available clusters.",
                                    name));
      break;
    }
    return chosen.has_value();
  }

  bool find_user() {
    std::vector<std::string>& users = settings_.filter.users;
    if (settings_.only_mine) users = {std::to_string(::geteuid())};
    if (settings_.only_mine || users.empty()) return true;
    const auto found = client_.call(wire::FindUsers{.users = users});
    if (!found) {
      report_failure("scancel", "", found.error());
    } else if (!found->users.front().uid) {
      print_slurm_error("scancel", "Invalid user name: " + users.front());
    }
    return found && found->users.front().uid;
  }

  // Where this holds and ids are given, Slurm too looks the jobs up first, and fails for one that has ended.
  [[nodiscard]] bool needs_records() const {
    const std::vector<JobRef>& refs = settings_.filter.jobs;
    // The controller does not know a job that names no QOS by the name that Slurm's commands show for it.
    if (settings_.interactive || settings_.batch || settings_.signal || settings_.wckey ||
        !settings_.filter.priority_classes.empty())
      return true;
    if (refs.empty()) return settings_.verbose;
    return settings_.has_conditions() ||
           std::ranges::any_of(refs, [](const JobRef& ref) { return ref.step.has_value(); });
  }

  [[nodiscard]] bool meets_conditions(const Job& job, const JobFilter& all_but_qos) const {
    const std::vector<std::string>& qos = settings_.filter.priority_classes;
    return matches_attributes(all_but_qos, job) && (qos.empty() || contains(qos, slurm::qos_text(job))) &&
           (!settings_.wckey || slurm::recorded(job, "wckey") == *settings_.wckey);
  }

  [[nodiscard]] std::string conditions_text() const {
    const JobFilter& filter = settings_.filter;
    std::string text;
    const auto add = [&](std::string_view key, const std::vector<std::string>& values) {
      if (!values.empty()) text += fmt::format("{}={} ", key, join(values, ","));
    };
    add("account", filter.accounts);
    add("job_name", filter.names);
    add("nodelist", filter.nodes);
    add("partition", filter.partitions);
    add("qos", filter.priority_classes);
    add("reservation", filter.reservations);
    if (!filter.states.empty()) add("state", {std::string{slurm::state_text(filter.states.front())}});
    add("user_name", filter.users);
    if (settings_.wckey) add("wckey", {*settings_.wckey});
    return text;
  }

  std::vector<Target> named_records(const std::vector<JobView>& views) {
    std::multimap<JobId, const Job*> by_id;
    for (const JobView& view : views) {
      by_id.emplace(view.job.id, &view.job);
      if (submission_id(view.job) != view.job.id) by_id.emplace(submission_id(view.job), &view.job);
    }
    std::vector<Target> targets;
    for (const JobRef& ref : settings_.filter.jobs) {
      const std::size_t before = targets.size();
      for (auto [entry, end] = by_id.equal_range(ref.id); entry != end; ++entry) {
        if (refers_to(ref, *entry->second)) targets.push_back({narrowed_to({ref}, *entry->second), ref.step});
      }
      if (targets.size() > before) continue;
      status_ = std::max(status_, 1);
      if (!settings_.quiet)
        complain(to_string(ref),
                 {.fault = Fault::UnknownJob, .problem = "no such job is waiting or running"});
    }
    return targets;
  }

  std::vector<Target> chosen_records() {
    JobFilter conditions = settings_.filter;
    conditions.priority_classes.clear();
    const bool by_id = !conditions.jobs.empty();
    JobFilter asked = by_id ? JobFilter{.jobs = conditions.jobs} : conditions;
    asked.states.clear();
    const auto found = fetch_jobs(client_, wire::ListJobs{.filter = std::move(asked)});
    if (!found) {
      report_failure("scancel", "slurm_load_jobs error", found.error());
      status_ = 1;
      return {};
    }
    std::vector<Target> targets;
    if (by_id) {
      targets = named_records(found->jobs);
    } else {
      for (const JobView& view : found->jobs) targets.push_back({view.job});
    }
    std::erase_if(targets, [&](const Target& target) {
      const State state = target.job.state;
      return !meets_conditions(target.job, conditions) || state == State::Completing ||
             (target.step && state == State::Pending);
    });
    if (targets.empty() && settings_.verbose && settings_.has_conditions())
      print_slurm_error("scancel", "No active jobs match ALL job filters, including: " + conditions_text());
    return targets;
  }

  [[nodiscard]] std::uint32_t signal() const { return settings_.signal.value_or(SIGKILL); }

  // To Slurm, SIGKILL for a whole job means to cancel it, grace period and all.
  [[nodiscard]] JobAction action_for(State state, bool of_step) const {
    const bool shell_only = settings_.batch && !settings_.full && state != State::Pending;
    if (of_step ? !settings_.signal : signal() == SIGKILL && !shell_only) return action::Cancel{};
    if (settings_.full) return action::Signal{signal(), SignalTarget::Everything};
    return action::Signal{signal(), shell_only ? SignalTarget::Script : SignalTarget::Steps};
  }

  void act_on_records(const std::vector<Target>& targets) {
    JobFilter to_cancel;
    JobFilter to_signal;
    for (const Target& target : targets) {
      if (settings_.interactive && !confirm(target)) continue;
      if (settings_.batch && !settings_.full && !target.step && target.job.run.is_set() &&
          target.job.kind != JobKind::Batch) {
        status_ = std::max(status_, kNoScriptStatus);
        complain(job_label(target.job), {}, "Job script not specified");
        continue;
      }
      const bool cancels =
          std::holds_alternative<action::Cancel>(action_for(target.job.state, target.step.has_value()));
      (cancels ? to_cancel : to_signal).jobs.push_back(target.ref());
    }
    // A job that was chosen for waiting may have started since.
    to_cancel.states = to_signal.states = settings_.filter.states;
    if (!to_cancel.jobs.empty()) act(std::move(to_cancel), action::Cancel{});
    if (to_signal.jobs.empty()) return;
    const JobAction action = action_for(State::Running, false);
    act(std::move(to_signal),
        std::holds_alternative<action::Signal>(action) ? action : action::Signal{signal()});
  }

  void announce(const JobRef& ref, const JobAction& action) const {
    const std::string_view job = settings_.batch ? "batch job" : settings_.full ? "full job" : "job";
    const bool ends = std::holds_alternative<action::Cancel>(action) || signal() == SIGKILL;
    print_error(fmt::format("scancel: {} {} {}", ends ? "Terminating" : fmt::format("Signal {} to", signal()),
                            ref.step ? "step" : job, to_string(ref)));
  }

  void act(JobFilter filter, const JobAction& action) {
    if (settings_.verbose) {
      for (const JobRef& ref : filter.jobs) announce(ref, action);
    }
    const std::string first = filter.jobs.empty() ? "" : to_string(filter.jobs.front());
    const Result<Controlled> done = client_.call(ControlJobs{std::move(filter), action});
    if (done) {
      for (const JobFailure& failure : done->failures) report(failure);
      return;
    }
    report_failure("scancel", first.empty() ? "slurm_load_jobs error" : "Kill job error on job id " + first,
                   done.error());
    status_ = std::max(status_, 1);
  }

  void report(const JobFailure& failure) {
    const bool of_step = contains(failure.job, '.');
    int status = 1;
    std::string_view words;
    switch (failure.error.fault) {
      case Fault::UnknownJob:
      case Fault::JobEnded: status = 0; break;
      case Fault::UnknownStep: status = settings_.signal ? 0 : kUnknownStepStatus; break;
      case Fault::Denied:
        status = of_step ? kStepDeniedStatus : kDeniedStatus;
        if (of_step) words = "Invalid user id";
        break;
      case Fault::JobPending:
        status = kNotNowStatus;
        words = "Job can not be altered now, try again later";
        break;
      default: break;
    }
    status_ = std::max(status_, status);
    if (status != 0 || settings_.verbose) {
      complain(failure.job, failure.error, words);
    } else if (!settings_.quiet) {
      advise("scancel", fmt::format("{}: {}", failure.job, failure.error.text()));
    }
  }

  static void complain(std::string_view job, const Error& error, std::string_view words = {}) {
    print_slurm_error("scancel",
                      fmt::format("Kill job error on job {}id {}: {}", contains(job, '.') ? "step " : "", job,
                                  words.empty() ? slurm_words(error) : std::string{words}));
    if (error.fault != Fault::UnknownJob && error.fault != Fault::JobEnded) advise_on("scancel", error);
  }

  Settings settings_;
  Client client_;
  int status_ = 0;
};

}  // namespace

int scancel_main(int argc, char** argv) {
  Result<Settings> settings = scancel::read_settings(argc, argv);
  if (!settings) return 1;
  if (settings->answer.empty()) return Cancellation{std::move(*settings)}.run();
  print(settings->answer);
  return 0;
}

}  // namespace gangway::cli
