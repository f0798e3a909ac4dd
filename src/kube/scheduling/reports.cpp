#include "kube/scheduling/reports.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/host_list.h"
#include "kube/api/timestamps.h"
#include "kube/scheduling/gangs.h"
#include "os/clock.h"

namespace gangway::kube {
namespace {

// Most jobs have started by then.
constexpr Duration kFirstPause{200};
constexpr Duration kLongestPause = std::chrono::minutes{10};
constexpr Duration kRetryPause = std::chrono::seconds{30};
constexpr Duration kBetweenRepeats = std::chrono::minutes{1};

// Autoscalers add nodes for pods that are Unschedulable, which would not help one that waits for a quota.
bool lacks_nodes(WaitReason reason) {
  using enum WaitReason;
  return reason == Priority || reason == Resources || reason == NodesUnavailable || reason == Unsatisfiable ||
         reason == Preempting;
}

void tell_pod(World& world, const Pod& pod, const Explanation& explanation, const std::string& message,
              std::string_view nominated) {
  // The condition of a gated pod is the API server's.
  if (pod.facts.complaint == message || !pod.facts.own_gates.empty() || !pod.facts.other_gate.empty()) return;
  Call call{Verb::StrategicPatch, pod.facts.object, "status"};
  // So that it cannot land after a binding.
  call.body.set({"metadata", "resourceVersion"}, pod.facts.version);
  Json condition =
      Json::object({{"type", "PodScheduled"},
                    {"status", "False"},
                    {"reason", lacks_nodes(explanation.view.reason) ? "Unschedulable" : "Waiting"},
                    {"message", message}});
  if (pod.facts.complaint.empty()) condition.set({"lastTransitionTime"}, timestamp_text(world.now));
  call.body.append({"status", "conditions"}, std::move(condition));
  call.body.set({"status", "nominatedNodeName"}, nominated.empty() ? Json{} : Json{nominated});
  world.client.send(std::move(call), Urgency::Report);
}

void say_why(World& world, Unit& unit) {
  const Explanation explanation = world.cluster.as_of_now().explain_briefly(unit.job);
  const WaitReason reason = explanation.view.reason;
  if (reason == WaitReason::None) return;
  const std::string message =
      fmt::format("Job {} waits. {}{}", number(unit.job), explanation.message,
                  unit.dispatch && reason != WaitReason::Platform ? unit.dispatch->ruled_out : "");
  // Times and places in the line change all along, and are no news.
  const bool is_news = std::exchange(unit.said, reason) != reason || reason == WaitReason::Platform;
  if (is_news && unit.group) unit.said_message = message;
  const std::vector<std::string> nominated =
      reason == WaitReason::Preempting
          ? expand_host_list(explanation.view.nodes_in_question).value_or(std::vector<std::string>{})
          : std::vector<std::string>{};
  std::size_t told = 0;
  for (const Pod* pod : unit.members) {
    if (!pod->waits()) continue;
    tell_pod(world, *pod, explanation, message,
             nominated.empty() ? "" : nominated[told++ % nominated.size()]);
    if (is_news && pod->facts.other_gate.empty())
      world.client.announce({pod->facts.object, "FailedScheduling", message});
  }
  if (is_news && unit.queued) world.client.announce({unit.queued->ref, "Pending", message});
  if (is_news && unit.group) world.client.announce({unit.group->object, "Unschedulable", message});
}

struct Census {
  std::uint32_t running = 0;
  std::uint32_t succeeded = 0;
  std::uint32_t failed = 0;
  std::uint32_t placed = 0;
  std::uint32_t all = 0;
};

Census census_of(const Unit& unit) {
  Census census;
  for (const Pod* pod : pods_of(unit)) {
    census.running += pod->facts.phase == Phase::Running ? 1 : 0;
    census.succeeded += pod->facts.phase == Phase::Succeeded ? 1 : 0;
    census.failed += pod->facts.phase == Phase::Failed ? 1 : 0;
    census.placed += pod->facts.node.empty() ? 0 : 1;
    ++census.all;
  }
  return census;
}

// It may set why a Volcano PodGroup stays Pending.
std::string_view phase_of(World& world, const Unit& unit, const Census& census, std::string& obstacle) {
  const PodGroup& group = *unit.group;
  const std::int64_t minimum = std::max<std::int64_t>(group.spec["minMember"].integer().value_or(1), 1);
  const bool has_ended = census.all >= minimum && census.succeeded + census.failed == census.all;
  if (unit.form == Unit::Form::PluginsGroup) {
    if (census.succeeded >= minimum) return "Finished";
    if (census.failed > 0 && census.failed + census.running + census.succeeded >= minimum) return "Failed";
    return census.running + census.succeeded >= minimum ? "Running"
           : census.all >= minimum                      ? "Scheduling"
                                                        : "Pending";
  }
  if (has_ended) return "Completed";
  if (census.placed >= minimum) return "Running";
  const Result<Needs> least = least_resources(group);
  const std::string queue = group.spec["queue"].string();
  obstacle = least ? world.queues.why_not_inqueue(queue.empty() ? "default" : queue, *least)
                   : fmt::format("spec.minResources.{}", least.error().text());
  if (obstacle.empty()) return "Inqueue";
  world.client.announce({group.object, least ? "Unschedulable" : "InvalidField", obstacle});
  return "Pending";
}

// Volcano's. Null if there is nothing to say.
Json condition_of(const Unit& unit, std::string_view phase, const std::string& obstacle) {
  if (phase == "Running" || phase == "Completed")
    return Json::object({{"type", "Scheduled"},
                         {"status", "True"},
                         {"reason", "tasks in gang are ready to be scheduled"},
                         {"message", ""}});
  const std::string& why = obstacle.empty() ? unit.said_message : obstacle;
  if (why.empty()) return {};
  return Json::object(
      {{"type", "Unschedulable"}, {"status", "True"}, {"reason", "NotEnoughResources"}, {"message", why}});
}

Division division_of(const World& world) {
  if (world.options.namespaces.requirements.empty()) return {};
  const auto is_volcanos = [&](const auto& entry) {
    const Unit& unit = entry.second;
    return unit.form == Unit::Form::VolcanoGroup && unit.group && !world.serves(unit.name_space);
  };
  return {[&world](const std::string& name_space) { return world.serves(name_space); },
          std::ranges::any_of(world.units, is_volcanos)};
}

// The old scheduler writes its own view back at once, and the two must not take turns without a pause.
bool was_sent_lately(World& world, const Call& call) {
  const std::string status = call.body.serialize();
  auto& [last, when] = world.statuses_sent[call.object.uid];
  if (std::exchange(last, status) == status) return true;
  when = world.now;
  return false;
}

}  // namespace

void report_waiting(World& world, Unit& unit, bool has_news) {
  if (has_news || unit.word_at == Instant{}) {
    unit.word_pause = kFirstPause;
    if (unit.word_at == Instant{}) unit.said = WaitReason::None;
    if (unit.word_at <= world.now || unit.word_at > world.now + kFirstPause)
      unit.word_at = world.now + kFirstPause;
  } else if (world.now >= unit.word_at) {
    say_why(world, unit);
    unit.word_pause = std::min(kLongestPause, 4 * unit.word_pause);
    unit.word_at = world.now + unit.word_pause;
  }
  world.wake(unit, unit.word_at);
}

void report_claim(World& world, JobId job) {
  const auto found = world.by_job.find(job);
  if (found == world.by_job.end() || found->second->said == WaitReason::Preempting) return;
  found->second->word_at = world.now;
  world.wake(*found->second, world.now);
}

void report_group(World& world, Unit& unit) {
  if (unit.status_is_under_way || !world.serves(unit.name_space) ||
      (unit.form == Unit::Form::PluginsGroup && unit.members.empty() && unit.offshoots.empty()))
    return;
  const Census census = census_of(unit);
  std::string obstacle;
  const std::string_view phase = phase_of(world, unit, census, obstacle);
  Json status = Json::object({{"phase", phase},
                              {"running", census.running},
                              {"succeeded", census.succeeded},
                              {"failed", census.failed}});
  const Json& known = unit.group->status;
  const auto is_known = [&](std::string_view count) {
    return known[count].integer().value_or(0) == status[count].integer();
  };
  bool is_condition_known = true;
  if (unit.form == Unit::Form::VolcanoGroup) {
    Json condition = condition_of(unit, phase, obstacle);
    const std::vector<JsonView> before = known["conditions"].items();
    const JsonView last = before.empty() ? JsonView{} : before.back();
    const bool is_same_type = last["type"].text() == condition["type"].text();
    is_condition_known = is_same_type && last["message"].text() == condition["message"].text();
    if (condition.view())
      condition.set({"lastTransitionTime"},
                    is_same_type ? Json{last["lastTransitionTime"]} : Json{timestamp_text(world.now)});
    status.set({"conditions"}, condition.view() ? Json::list({condition}) : Json{});
  }
  if (known["phase"].text() == phase && is_known("running") && is_known("succeeded") && is_known("failed") &&
      is_condition_known)
    return;
  unit.status_is_under_way = true;
  // Operators make no pods until it is Inqueue.
  const Urgency urgency =
      known["phase"].text("Pending") == "Pending" && census.all == 0 ? Urgency::Change : Urgency::Report;
  world.client.send({Verb::MergePatch, unit.group->object, "status", Json::object({{"status", status}})},
                    urgency, [&world, key = unit.key, status](const Reply& reply) {
                      Unit* still = world.find_unit(key);
                      if (still == nullptr) return;
                      still->status_is_under_way = false;
                      if (still->group && reply.ok()) still->group->status = status;
                      world.wake(*still, os::now() + (reply.ok() ? Duration{} : kRetryPause));
                    });
}

void report_queues(World& world) {
  std::vector<QueuedJob> jobs;
  for (const auto& [key, unit] : world.units) {
    const Job* job = world.job_of(unit);
    const PodSpec* lead = unit.members.empty() ? nullptr : &unit.members.front()->facts.spec;
    const Labels* labels = unit.queued ? &unit.queued->labels : lead != nullptr ? &lead->labels : nullptr;
    const std::string_view local_queue = labels == nullptr ? "" : label(*labels, kQueueLabel);
    if (job == nullptr || (unit.account.empty() && local_queue.empty())) continue;
    QueuedJob& queued = jobs.emplace_back(QueuedJob{unit.account, unit.name_space, std::string{local_queue}});
    queued.application = unit.application;
    queued.is_pending = unit.group && unit.group->status["phase"].text("Pending") == "Pending";
    if (job->state == State::Pending) continue;
    queued.partition = job->run->partition;
    if (unit.queued && job->state == State::Running) {
      queued.needs = needs_of(*unit.queued);
      continue;
    }
    for (const Pod* pod : unit.members) add_to(queued.needs, pod->facts.spec.needs, pod->is_seated ? 1 : 0);
  }
  const Division division = division_of(world);
  std::erase_if(world.statuses_sent,
                [&](const auto& entry) { return entry.second.second + kBetweenRepeats < world.now; });
  for (Call& call : world.queues.status_changes(jobs, world.now, division)) {
    if (!division.serves || !was_sent_lately(world, call))
      world.client.send(std::move(call), Urgency::Report);
  }
}

}  // namespace gangway::kube
