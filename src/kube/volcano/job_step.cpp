#include "kube/volcano/job_step.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "kube/api/timestamps.h"
#include "kube/volcano/job_objects.h"

namespace gangway::kube::vcjob {
namespace {

// In the order of PodPhase.
constexpr std::array<std::string_view, 5> kPodPhases{"Pending", "Running", "Succeeded", "Failed", "Unknown"};
// Volcano's CRD drops fields that it does not know, but this map of the status takes any key.
constexpr std::string_view kRecords = "controlledResources";
constexpr std::string_view kSupplied = "gangway/supplied";
// While Restarting: "task/NAME" or "pod/NAME", unless all pods are replaced.
constexpr std::string_view kRestarting = "gangway/restarting";
constexpr std::size_t kMostConditions = 20;

bool has_ended(const Member& member) {
  return member.phase == PodPhase::Succeeded || member.phase == PodPhase::Failed;
}

bool is_one_of(std::string_view phase, std::initializer_list<std::string_view> phases) {
  return contains(phases, phase);
}

struct Tally {
  // Without those that are terminating: a kubelet marks an evicted pod Failed before it goes.
  std::array<int, kPodPhases.size()> by_phase{};
  int terminating = 0;
  int ready = 0;
  int restarts = 0;
  Instant latest;

  void add(const Member& member) {
    if (member.is_terminating) {
      ++terminating;
      return;
    }
    ++by_phase.at(static_cast<std::size_t>(member.phase));
    ready += member.is_ready ? 1 : 0;
    restarts += has_ended(member) ? 0 : member.restarts;
    latest = std::max(latest, member.since);
  }
  int operator[](PodPhase phase) const { return by_phase.at(static_cast<std::size_t>(phase)); }
  [[nodiscard]] int ended() const { return (*this)[PodPhase::Succeeded] + (*this)[PodPhase::Failed]; }
  [[nodiscard]] int unfinished() const {
    return (*this)[PodPhase::Pending] + (*this)[PodPhase::Running] + (*this)[PodPhase::Unknown] + terminating;
  }
};

// An event that still holds.
struct Happening {
  Event event;
  Instant since;
  const Task* task = nullptr;
  const Members::value_type* pod = nullptr;

  [[nodiscard]] bool triggers(const Policy& policy) const {
    if (policy.exit_code)
      return event == Event::PodFailed && contains(pod->second.exit_codes, *policy.exit_code);
    if (event == Event::PodPending && !policy.timeout) return false;
    return contains(policy.events, event) || contains(policy.events, Event::Any);
  }
  [[nodiscard]] std::string text() const {
    if (task == nullptr) return std::string{name_of(event)};
    return fmt::format("{} of {}", name_of(event), pod == nullptr ? task->name : pod->first);
  }
};

class Stepper {
 public:
  Stepper(const Spec& spec, JsonView status, const Situation& situation, Instant now)
      : spec_{spec}, old_{status}, situation_{situation}, now_{now}, phase_{status.at("state.phase").text()} {
    step_.status = status.is_object() ? Json{status} : Json::object();
    for (const Task& task : spec.tasks) tasks_[task.name].task = &task;
    for (const auto& [name, member] : situation.members) {
      if (member.is_gone) continue;
      all_.add(member);
      if (task_of(member) != nullptr) tasks_.at(member.task).tally.add(member);
    }
  }

  Step take() && {
    write_counts();
    if (situation_.order) obey(*situation_.order);
    if (!step_.new_phase) advance();
    if (!step_.new_phase) return std::move(step_);
    return {std::move(step_.status), std::move(step_.to_forget), std::move(step_.new_phase)};
  }

 private:
  struct TaskState {
    const Task* task = nullptr;
    Tally tally;
  };

  [[nodiscard]] bool is_active() const { return is_one_of(phase_, {"Pending", "Running"}); }
  [[nodiscard]] bool is_final() const {
    return is_one_of(phase_, {"Completed", "Failed", "Terminated", "Aborted"});
  }
  [[nodiscard]] const Tally& tally(const std::string& task) const { return tasks_.at(task).tally; }

  // Null for a pod that the spec has no place for.
  [[nodiscard]] const Task* task_of(const Member& member) const {
    const auto found = tasks_.find(member.task);
    return found != tasks_.end() && member.index < found->second.task->replicas ? found->second.task
                                                                                : nullptr;
  }

  void advance() {
    if (is_active()) return run();
    if (phase_ == "Restarting") return restart();
    if (is_final()) return rest();
    if (!is_one_of(phase_, {"Completing", "Terminating", "Aborting"})) return enter("Pending", "");
    dismiss([](const Member& member) { return !has_ended(member); });
    if (all_.unfinished() == 0)
      enter(fmt::format("{}ed", phase_.substr(0, phase_.size() - 3)), old_.at("state.message").string());
  }

  void run() {
    follow_policies();
    if (step_.new_phase) return;
    dismiss([this](const Member& member) { return task_of(member) == nullptr; });
    find_missing();
    judge();
    step_.needs_group = true;
    const bool is_admitted =
        !is_one_of(situation_.group_phase, {"", "Pending"}) || !situation_.members.empty();
    step_.needs_supplies = is_admitted && situation_.supplied != spec_.generation;
    if (!is_admitted || step_.needs_supplies) step_.to_create.clear();
  }

  void find_missing() {
    for (const Task& task : spec_.tasks) {
      const auto is_ready = [this](const std::string& name) {
        return tally(name).ready >= tasks_.at(name).task->min_available;
      };
      const bool may_start = task.depends_on_any && !task.depends_on.empty()
                                 ? std::ranges::any_of(task.depends_on, is_ready)
                                 : std::ranges::all_of(task.depends_on, is_ready);
      const Tally& present = tally(task.name);
      if (!may_start || present.ended() + present.unfinished() == task.replicas) continue;
      for (int index = 0; index < task.replicas; ++index) {
        const auto found = situation_.members.find(spec_.pod_name(task, index));
        if (found == situation_.members.end()) {
          step_.to_create.push_back({&task, index});
        } else if (found->second.is_gone) {
          step_.to_create.push_back({&task, index, found->second.evicted});
        }
      }
    }
  }

  void judge() {
    const int replicas = spec_.replicas();
    const int succeeded = all_[PodPhase::Succeeded];
    if (replicas == 0 || !step_.to_delete.empty()) return;
    if (spec_.min_success && succeeded >= *spec_.min_success) return enter("Completed", "");
    if (all_.unfinished() == 0 && step_.to_create.empty()) {
      const std::string shortfall = this->shortfall();
      return enter(shortfall.empty() ? "Completed" : "Failed", shortfall);
    }
    const int started = all_[PodPhase::Running] + all_.ended();
    if (phase_ == "Pending" && started >= std::max(spec_.min_available, 1)) return enter("Running", "");
    if (phase_ == "Running" && all_[PodPhase::Pending] > replicas - spec_.min_available)
      enter("Pending", "pods have been made again, and wait");
  }

  // Why a Job whose pods have all ended has failed, if it has.
  [[nodiscard]] std::string shortfall() const {
    const bool has_minimums = spec_.covers_task_minimums();
    for (const Task& task : spec_.tasks) {
      const int succeeded = tally(task.name)[PodPhase::Succeeded];
      if (has_minimums && succeeded < task.min_available)
        return fmt::format("{} of the {} pods that task {} needs have succeeded", succeeded,
                           task.min_available, task.name);
    }
    const int needed = std::max(spec_.min_available, spec_.min_success.value_or(0));
    if (all_[PodPhase::Succeeded] < needed)
      return fmt::format("{} of the {} pods that it needs have succeeded", all_[PodPhase::Succeeded], needed);
    return all_.ended() < spec_.replicas() ? "a task cannot start, since one that it depends on has failed"
                                           : "";
  }

  [[nodiscard]] std::vector<Happening> happenings() const {
    std::vector<Happening> all;
    for (const auto& pod : situation_.members) {
      const Member& member = pod.second;
      const Task* task = task_of(member);
      if (task == nullptr || member.is_dismissed) continue;
      if (member.evicted) all.push_back({Event::PodEvicted, *member.evicted, task, &pod});
      if (member.is_terminating || member.is_gone) continue;
      if (member.phase == PodPhase::Failed) all.push_back({Event::PodFailed, member.since, task, &pod});
      if (member.phase == PodPhase::Pending) all.push_back({Event::PodPending, member.since, task, &pod});
    }
    for (const Task& task : spec_.tasks) {
      const Tally& own = tally(task.name);
      if (task.replicas > 0 && own[PodPhase::Succeeded] == task.replicas)
        all.push_back({Event::TaskCompleted, own.latest, &task});
      if (task.max_retry > 0 && own.restarts >= task.max_retry)
        all.push_back({Event::TaskFailed, own.latest, &task});
    }
    if (situation_.group_phase == "Unknown" && all_[PodPhase::Running] > 0)
      all.push_back({Event::Unknown, situation_.group_since});
    return all;
  }

  [[nodiscard]] const Policy* policy_for(const Happening& happening) const {
    const auto first_in = [&happening](const std::vector<Policy>& policies) {
      const auto found =
          std::ranges::find_if(policies, [&](const Policy& each) { return happening.triggers(each); });
      return found == policies.end() ? nullptr : &*found;
    };
    const Policy* own = happening.task == nullptr ? nullptr : first_in(happening.task->policies);
    return own == nullptr ? first_in(spec_.policies) : own;
  }

  // The one that fell due first.
  void follow_policies() {
    std::optional<std::pair<Happening, Action>> first;
    for (const Happening& happening : happenings()) {
      const Policy* policy = policy_for(happening);
      if (policy == nullptr || policy->action == Action::ResumeJob) continue;
      const Instant due =
          policy->timeout ? after(happening.since, *policy->timeout) : std::min(happening.since, now_);
      if (due >= step_.look_again) continue;
      step_.look_again = due;
      first = {happening, policy->action};
    }
    if (!first || step_.look_again > now_) return;
    const auto& [happening, action] = *first;
    std::string scope;
    if (is_partial(action) && happening.task != nullptr) scope = "task/" + happening.task->name;
    if (action == Action::RestartPod && happening.pod != nullptr) scope = "pod/" + happening.pod->first;
    act(action, scope, fmt::format("{} after {}", name_of(action), happening.text()));
  }

  static bool is_partial(Action action) {
    return action == Action::RestartTask || action == Action::RestartPod;
  }

  void obey(Action action) {
    const bool applies = action == Action::ResumeJob
                             ? is_one_of(phase_, {"Aborting", "Aborted"})
                             : is_active() || phase_ == "Restarting" || phase_.empty();
    if (applies && !is_partial(action)) act(action, "", fmt::format("{} by a Command", name_of(action)));
  }

  void act(Action action, const std::string& scope, const std::string& why) {
    if (action == Action::AbortJob) return enter("Aborting", why);
    if (action == Action::TerminateJob) return enter("Terminating", why);
    if (action == Action::CompleteJob) return enter("Completing", why);
    const std::int64_t retries = old_["retryCount"].integer().value_or(0) + 1;
    step_.status.set({"retryCount"}, retries);
    // Straight to Failed, which keeps the pods that have ended, and so their logs.
    if (retries >= spec_.max_retry)
      return enter("Failed", fmt::format("{}, but maxRetry ({}) is reached", why, spec_.max_retry));
    step_.status.set({"version"}, old_["version"].integer().value_or(0) + 1);
    enter("Restarting", why);
    if (!scope.empty()) step_.status.set({kRecords, kRestarting}, scope);
  }

  void restart() {
    const std::string_view scope = old_[kRecords][kRestarting].text();
    bool is_clear = true;
    for (const auto& [name, member] : situation_.members) {
      if (!scope.empty() && scope != "task/" + member.task && scope != "pod/" + name) continue;
      is_clear = is_clear && member.is_gone;
      if (member.is_gone) {
        step_.to_forget.push_back(name);
      } else if (!member.is_terminating && !member.is_dismissed) {
        step_.to_delete.push_back(name);
      }
    }
    if (is_clear) enter("Pending", old_.at("state.message").string());
  }

  void rest() {
    dismiss([](const Member& member) { return !has_ended(member); });
    step_.is_over = all_.unfinished() == 0;
    if (!spec_.time_to_live || phase_ == "Aborted") return;
    const std::optional<Instant> ended = parse_timestamp(old_.at("state.lastTransitionTime").text());
    if (!ended) return step_.status.set({"state", "lastTransitionTime"}, timestamp_text(now_));
    step_.has_expired = *ended + *spec_.time_to_live <= now_;
    if (!step_.has_expired) step_.look_again = *ended + *spec_.time_to_live;
  }

  void dismiss(const auto& test) {
    for (const auto& [name, member] : situation_.members) {
      if (!member.is_terminating && !member.is_gone && !member.is_dismissed && test(member))
        step_.to_delete.push_back(name);
    }
  }

  void enter(const std::string& phase, const std::string& why) {
    const std::string time = timestamp_text(now_);
    Json& status = step_.status;
    status.set({"state"}, Json::object({{"phase", phase}, {"lastTransitionTime", time}}));
    if (!why.empty()) status.set({"state", "message"}, why);
    status.erase({kRecords, kRestarting});
    status.erase({"conditions"});
    const std::vector<JsonView> conditions = old_["conditions"].items();
    for (std::size_t each = conditions.size() - std::min(conditions.size(), kMostConditions - 1);
         each < conditions.size(); ++each)
      status.append({"conditions"}, conditions[each]);
    status.append({"conditions"}, Json::object({{"status", phase}, {"lastTransitionTime", time}}));
    step_.new_phase = {spec_.object, phase,
                       fmt::format("the Job is {}{}{}", phase, why.empty() ? "" : ": ", why),
                       is_one_of(phase, {"Restarting", "Failed"})};
  }

  void write_counts() {
    Json& status = step_.status;
    if (situation_.supplied == spec_.generation) {
      status.set({kRecords, kSupplied}, std::to_string(spec_.generation));
      // Volcano's own marks, so that it can take the Job back.
      for (const auto& [name, options] : spec_.plugins) status.set({kRecords, "plugin-" + name}, name);
    } else if (!situation_.supplied && old_[kRecords][kSupplied]) {
      status.erase({kRecords});
    }
    // The last counts of a Job stay when its pods are cleared away.
    const auto had = [this](const char* key) { return old_[key].integer().value_or(0) > 0; };
    if (is_final() && !had("pending") && !had("running") && !had("unknown") && !had("terminating")) return;
    status.set({"minAvailable"}, spec_.min_available);
    status.set({"terminating"}, all_.terminating);
    if (!old_["retryCount"]) status.set({"retryCount"}, 0);
    status.erase({"taskStatusCount"});
    for (std::size_t phase = 0; phase < kPodPhases.size(); ++phase) {
      status.set({lower_case(kPodPhases.at(phase))}, all_.by_phase.at(phase));
      for (const auto& [name, state] : tasks_) {
        const int count = state.tally.by_phase.at(phase);
        if (count > 0) status.set({"taskStatusCount", name, "phase", kPodPhases.at(phase)}, count);
      }
    }
  }

  const Spec& spec_;
  JsonView old_;
  const Situation& situation_;
  Instant now_;
  std::string_view phase_;
  Tally all_;
  std::map<std::string, TaskState> tasks_;
  Step step_;
};

}  // namespace

Member Member::of(JsonView pod, Instant now) {
  const JsonView metadata = pod["metadata"];
  const JsonView status = pod["status"];
  const std::string_view name = metadata["name"].text();
  Member member{
      .uid = metadata["uid"].string(),
      .task = metadata["annotations"][kTaskMark].string(),
      .index = static_cast<int>(parse_number<unsigned>(name.substr(name.rfind('-') + 1)).value_or(0))};
  const auto* const phase = std::ranges::find(kPodPhases, status["phase"].text());
  if (phase != kPodPhases.end()) member.phase = static_cast<PodPhase>(phase - kPodPhases.begin());

  std::string_view since = has_ended(member) ? "" : metadata["creationTimestamp"].text();
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const JsonView container : status[list].items()) {
      member.restarts += static_cast<int>(container["restartCount"].integer().value_or(0));
      const JsonView end = container["state"]["terminated"];
      if (!end || !has_ended(member)) continue;
      member.exit_codes.push_back(static_cast<int>(end["exitCode"].integer().value_or(0)));
      since = std::max(since, end["finishedAt"].text());
    }
  }
  member.since = parse_timestamp(since).value_or(now);
  member.is_ready = member.phase == PodPhase::Succeeded ||
                    (member.phase == PodPhase::Running &&
                     std::ranges::all_of(status["containerStatuses"].items(),
                                         [](JsonView container) { return container["ready"].is_true(); }));
  if (member.phase == PodPhase::Pending)
    member.evicted = parse_timestamp(metadata["annotations"][kEvictedAnnotation].text());
  if (const std::optional<Instant> deadline = parse_timestamp(metadata["deletionTimestamp"].text())) {
    member.is_terminating = true;
    const std::chrono::seconds grace{metadata["deletionGracePeriodSeconds"].integer().value_or(0)};
    member.evicted = member.evicted.value_or(*deadline - grace);
  }
  return member;
}

Step next_step(const Spec& spec, JsonView status, const Situation& situation, Instant now) {
  return Stepper{spec, status, situation, now}.take();
}

void recover(const Spec& spec, JsonView status, Situation& situation, Instant now) {
  situation.supplied = parse_number<std::int64_t>(status[kRecords][kSupplied].text());
  if (!is_one_of(status.at("state.phase").text(), {"Pending", "Running"})) return;
  for (const Task& task : spec.tasks) {
    std::int64_t counted = 0;
    for (const auto& [phase, count] : status["taskStatusCount"][task.name]["phase"].members())
      counted += count.integer().value_or(0);
    // The counts do not say which pods there were, unless there were all.
    for (int index = 0; counted == task.replicas && index < task.replicas; ++index) {
      situation.members.try_emplace(
          spec.pod_name(task, index),
          Member{.task = task.name, .index = index, .evicted = now, .is_gone = true});
    }
  }
}

}  // namespace gangway::kube::vcjob
