#include "cluster/explanation.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/spoken.h"
#include "base/text.h"
#include "cluster/advice.h"
#include "cluster/hooks.h"
#include "cluster/prospects.h"
#include "cluster/queries.h"
#include "cluster/waiting.h"
#include "model/member_clusters.h"
#include "sched/diagnosis.h"
#include "sched/job_pods.h"
#include "sched/platform.h"

namespace gangway::cluster {
namespace {

constexpr std::size_t kMostNamed = 8;

// "a", "a and b", "a, b and c", and past a few "and 12 more".
std::string listed(std::vector<std::string> names, std::string_view conjunction = "and") {
  if (names.size() > kMostNamed) {
    const std::size_t more = names.size() - kMostNamed + 1;
    names.resize(kMostNamed);
    names.back() = fmt::format("{} more", more);
  }
  if (names.size() < 2) return join(names, "");
  const std::string last = std::move(names.back());
  names.pop_back();
  return fmt::format("{} {} {}", join(names, ", "), conjunction, last);
}

std::string wanted_of(const Dependency& term) {
  if (term.kind == DependencyKind::Singleton) return "its owner's earlier jobs of the same name to end";
  const std::string target = to_string(JobRef{term.target, term.index ? IndexSet{*term.index} : IndexSet{}});
  switch (term.kind) {
    case DependencyKind::Started:
      return term.delay == Duration{}
                 ? fmt::format("job {} to start", target)
                 : fmt::format("{} to pass after job {} starts", spoken(term.delay), target);
    case DependencyKind::Succeeded: return fmt::format("job {} to succeed", target);
    case DependencyKind::Failed: return fmt::format("job {} to fail", target);
    case DependencyKind::SameIndexSucceeded:
      return fmt::format("the task with its index in array {} to succeed", target);
    default: return fmt::format("job {} to end", target);
  }
}

std::string terms_with(const Job& job, DependencyStatus status) {
  std::vector<std::string> terms;
  for (const Dependency& term : job.dependencies->terms) {
    if (term.status == status) terms.push_back(wanted_of(term));
  }
  if (const std::uint32_t awaited = job.dependencies->awaited;
      awaited > 0 && status == DependencyStatus::Unfulfilled)
    terms.push_back(counted(awaited, "more job") + " to be submitted ahead of it");
  if (const JobId rival = job.dependencies->running_rival;
      rival != JobId{} && status == DependencyStatus::Unfulfilled)
    terms.push_back(fmt::format("job {}, which runs in its place, to be put back", number(rival)));
  return listed(std::move(terms), job.dependencies->any_is_enough ? "or" : "and");
}

std::string about_started(const Job& job, Instant now) {
  if (has_ended(job.state)) {
    const std::string& detail = job.outcome->detail;
    return fmt::format("It does not wait: it has ended as {}{}{}.", state_name(job.state),
                       detail.empty() ? "" : ", ", detail);
  }
  const std::string nodes = fold_host_list(node_names(job.run->slots)) +
                            (job.run->cluster.empty() ? "" : " in cluster " + job.run->cluster);
  const std::optional<Displacement>& displacement = job.run->displacement;
  if (job.run->epilog_has_begun) return fmt::format("It has ended, and the site's epilog runs on {}.", nodes);
  if (runs_in_pods(job) && job.state == State::Completing)
    return fmt::format("It is ending, and keeps its room until the pods {} are gone.", nodes);
  if (runs_in_pods(job) && job.run->is_preparing)
    return fmt::format("It has its room, and starts when the pods {} have; `kubectl describe` shows them.",
                       nodes);
  if (job.run->is_preparing && job.state != State::Suspended) {
    return fmt::format("It has {}, and {} until the health check and the site's prolog there have ended.",
                       nodes, job.state == State::Completing ? "keeps them" : "does not start");
  }
  if (job.state == State::Completing)
    return fmt::format("It is ending, and some of its processes on {} have yet to exit.", nodes);
  if (job.state == State::Suspended) {
    return displacement ? fmt::format("It is suspended: {}. It goes on when its CPUs are free again.",
                                      displacement->why)
                        : "An operator has suspended it.";
  }
  if (displacement)
    return fmt::format("It runs on {}, but is to be stopped in {}: {}.", nodes,
                       spoken(displacement->due - now), displacement->why);
  return fmt::format("It does not wait: it has been running on {} for {}.", nodes,
                     spoken(run_time(job, now)));
}

std::string about_reservation(const sched::Findings& findings, Instant now, bool is_own) {
  const std::string& name = findings.reservation;
  if (findings.reservation_start == kNever)
    return fmt::format("Its reservation {} is over or was removed.", name);
  if (findings.never_has_gap)
    return fmt::format(
        "Reservation {} never leaves its nodes free for as long as its time limit, so it will not start as "
        "it is.",
        name);
  const std::string until = spoken(std::max(Duration{}, findings.reservation_start - now));
  if (is_own) return fmt::format("Its reservation {} begins in {}.", name, until);
  return findings.reservation_start <= now
             ? fmt::format("Reservation {} has the nodes that it needs.", name)
             : fmt::format("With its time limit it would run into reservation {}, which begins in {}.", name,
                           until);
}

std::string about_misfit_of_pods(const ClusterState& state, const Job& job, const sched::Findings& findings) {
  std::string message =
      fmt::format("It does not fit the nodes that there are, even when idle: {}.", findings.why_not.problem);
  for (const Group& group : job.request->groups) {
    const std::string others =
        state.platform == nullptr ? "" : state.platform->ruled_out(group.filter, findings.partition);
    if (!others.empty()) return fmt::format("{} {}.", message, others);
  }
  return message;
}

// Sentences, each with a space before it. Pods get more, since their events have no table of nodes.
std::string what_is_lacking(const Job& job, const sched::Findings& findings) {
  std::string lack = findings.stays_in_one_set ? " All its nodes must be in one placement set." : "";
  int sentences_left = job.kind == JobKind::Pods ? 4 : 1;
  for (const NodeVerdict& verdict : findings.nodes) {
    const bool is_about_room = contains(std::array{"cpus", "memory", "devices", "not_alone", "neighbours",
                                                   "kept_for_job", "kept_for_partition"},
                                        verdict.code);
    if (is_about_room && sentences_left-- > 0)
      lack += fmt::format(" On {}: {}.",
                          verdict.count > kMostNamed ? counted(verdict.count, "node") : verdict.nodes,
                          verdict.text);
  }
  return lack;
}

std::string about_resources(const Explanation& explanation, const sched::Findings& findings) {
  const std::string lack = what_is_lacking(explanation.view.job, findings);
  if (explanation.view.reason == WaitReason::Priority) {
    const std::uint64_t ahead = findings.ahead_count;
    if (ahead == 0) return "It waits for room." + lack;
    return fmt::format("{} ahead of it, first job {} of {}.{}",
                       ahead == 1 ? "1 job is" : fmt::format("{} jobs are", ahead),
                       job_label(findings.ahead.front()), findings.ahead.front().user->name, lack);
  }
  if (explanation.promised_start == Instant{})
    return "It is next, and waits for jobs that have no time limit to end; no later job may take the room "
           "that they leave." +
           lack;
  return fmt::format(
      "It is next, and waits for running jobs to end. By their limits it starts within {}, unless a job gets "
      "ahead of it in the order.{}",
      spoken(explanation.promised_start - explanation.now), lack);
}

std::string about_waiting(const ClusterState& state, const Explanation& explanation,
                          const sched::Findings& findings) {
  const JobView& view = explanation.view;
  const Job& job = view.job;
  switch (view.reason) {
    case WaitReason::None: return "It has just arrived or changed, and is about to be looked at.";
    case WaitReason::Priority:
    case WaitReason::Resources: return about_resources(explanation, findings);
    case WaitReason::Dependency:
      return fmt::format("It waits for {}.", terms_with(job, DependencyStatus::Unfulfilled));
    case WaitReason::DependencyNeverSatisfied:
      return fmt::format(
          "It waits for {}, which can no longer happen. It stays until it is changed or cancelled.",
          terms_with(job, DependencyStatus::Failed));
    case WaitReason::HeldByUser:
      if (const auto failed = state.pod_failures.find(submission_id(job)); failed != state.pod_failures.end())
        return fmt::format("Its pods do not start, so it is held until its owner releases it: {}.",
                           failed->second);
      if (const auto failed = state.prolog_failures.find(submission_id(job));
          failed != state.prolog_failures.end()) {
        return fmt::format(
            "The site's prolog has failed for it on {}, so it is held until its owner releases it; "
            "`gangway nodes` has the errors.",
            counted(failed->second, "node"));
      }
      if (job.false_starts >= kFalseStartsToHold) {
        return fmt::format(
            "It is held, until its owner releases it. Its start has been called off {} times, as happens "
            "when a "
            "process outside the job, such as one that the site's prolog starts, takes its devices each "
            "time.",
            job.false_starts);
      }
      return "It is held, until its owner releases it.";
    case WaitReason::HeldByOperator: return "An operator has held it, and only an operator can release it.";
    case WaitReason::BeginTime:
      if (job.retries_used > 0) {
        return fmt::format("It has failed, and retry {} of {} is {} away.", job.retries_used,
                           job.rules->retries, spoken(job.not_before - state.now));
      }
      return fmt::format("Its begin time is {} away.", spoken(job.not_before - state.now));
    case WaitReason::ArrayThrottle:
      return fmt::format("Its array may run only {} at once.", counted(job.array->throttle, "task"));
    case WaitReason::NodesUnavailable:
      if (job.kind == JobKind::Pods && view.nodes_in_question.empty())
        return "Other schedulers' pods have the room that it needs." + what_is_lacking(job, findings);
      return fmt::format("It needs nodes that are down, drained or not connected: {}.",
                         view.nodes_in_question);
    case WaitReason::NodesStarting:
      return fmt::format("Nodes are starting for it: {}.", view.nodes_in_question);
    case WaitReason::StrayProcess: return "It needs devices that processes outside jobs hold.";
    case WaitReason::UserLookup:
      return fmt::format(
          "It has its nodes, and goes on when the user directory tells {} who {} is and in which groups.",
          view.nodes_in_question, job.user->name);
    case WaitReason::PartitionDown:
      return fmt::format("Partition {} starts no jobs at present.", findings.partition);
    case WaitReason::Unsatisfiable:
      if (job.kind == JobKind::Pods) return about_misfit_of_pods(state, job, findings);
      return fmt::format("The cluster no longer has what it asks for: {}.", findings.why_not.text());
    case WaitReason::Limit: return fmt::format("A limit holds it: {}.", to_string(*view.limit));
    case WaitReason::Reservation: return about_reservation(findings, state.now, true);
    case WaitReason::NodesReserved: return about_reservation(findings, state.now, false);
    case WaitReason::Pool:
      return fmt::format("It needs {} of {}, and {} free.", findings.pool_wanted.count,
                         findings.pool_wanted.name,
                         findings.pool_free == 1 ? "1 is" : fmt::format("{} are", findings.pool_free));
    case WaitReason::Preempting: {
      std::vector<std::string> names;
      for (const JobId id : findings.victims) {
        if (const Record* victim = state.jobs.find(id)) names.push_back(job_label(victim->job));
      }
      return fmt::format("It starts as soon as the jobs that it displaces have stopped: {}.",
                         listed(std::move(names)));
    }
    case WaitReason::Platform:
      return state.platform == nullptr ? "It belongs to Kubernetes, which only `gangway kube` serves."
                                       : state.platform->why_held(job.id);
    case WaitReason::PreferredNodes:
      return fmt::format("It waits for the nodes that hold its data, for at most another {}.",
                         spoken(patient_until(state, job) - state.now));
  }
  return {};
}

// Sentences, each with a space before it, on the clusters that it runs in or may go to.
std::string about_clusters(const Policy& policy, const Job& job) {
  if (policy.clusters.empty() || has_ended(job.state) || job.holds.any()) return {};
  const std::vector<std::string>& wanted = job.request->groups.front().clusters;
  std::vector<std::string> names;
  std::string troubles;
  for (const MemberCluster& cluster : all_clusters(policy)) {
    if (job.run.is_set() ? job.run->cluster != cluster.name : !allows_cluster(wanted, cluster.name)) continue;
    names.push_back(cluster.name);
    if (!cluster.trouble.empty()) troubles += fmt::format(" Cluster {} {}.", cluster.name, cluster.trouble);
  }
  if (job.run.is_set() || wanted.empty() || names.empty()) return troubles;
  return fmt::format(" It may go only to cluster {}.{}", listed(std::move(names), "or"), troubles);
}

// Sentences, each with a space before it.
std::string about_strays(const ClusterState& state, WaitReason reason, const sched::Findings& findings) {
  using enum WaitReason;
  if (!contains(std::array{StrayProcess, NodesUnavailable, Resources, Priority}, reason)) return {};
  std::string sentences;
  std::size_t count = 0;
  for (const std::string& name : findings.withholding) {
    for (const Stray& stray : state.nodes.at(name).node.spec.strays) {
      if (count++ < kMostNamed) sentences += fmt::format(" On {}, {}.", name, to_string(stray));
    }
  }
  return count > kMostNamed ? sentences + " `gangway nodes` has the others." : sentences;
}

}  // namespace

Explanation explain_briefly(ClusterState& state, const Record& record) {
  Explanation explanation{.now = state.now, .view = view(state, record, {.priority_parts = true})};
  if (explanation.view.reason == WaitReason::UserLookup) {
    explanation.message = about_waiting(state, explanation, {});
    return explanation;
  }
  if (record.job.state != State::Pending) {
    explanation.message = about_started(record.job, state.now) + about_clusters(state.policy, record.job);
    return explanation;
  }
  sched::Findings findings;
  if (record.queueing == Queueing::InLine) {
    if (explanation.view.reason != WaitReason::Reservation &&
        explanation.view.reason != WaitReason::NodesStarting)
      explanation.promised_start = explanation.view.expected_start;
    findings = sched::investigate(state.scheduler.state(), record.ticket);
  }
  explanation.message = about_waiting(state, explanation, findings) +
                        about_strays(state, explanation.view.reason, findings) +
                        about_clusters(state.policy, record.job);
  explanation.nodes = std::move(findings.nodes);
  explanation.ahead_count = findings.ahead_count;
  explanation.ahead = std::move(findings.ahead);
  explain_prospect(state, record, explanation);
  return explanation;
}

Result<Explanation> explain(ClusterState& state, const JobRef& ref) {
  const std::vector<const Record*> records = records_named(state, ref);
  if (records.empty()) return fail(why_unknown(state, ref));
  const Record& record = **std::ranges::min_element(records, {}, [](const Record* one) {
    const Job& job = one->job;
    return std::tuple{job.state != State::Pending, has_ended(job.state),
                      job.array.is_set() ? job.array->indices.front() : 0};
  });
  Explanation explanation = explain_briefly(state, record);
  if (record.job.state != State::Pending) return explanation;
  explanation.view = view(state, record, {.estimates = true, .priority_parts = true});
  // Its changes are ones that only a command could make.
  if (record.job.kind != JobKind::Pods)
    explanation.advice = advice_for(state, record.job, explanation.view.reason);
  return explanation;
}

}  // namespace gangway::cluster
