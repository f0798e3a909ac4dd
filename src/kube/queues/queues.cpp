#include "kube/queues/queues.h"

#include "kube/queues/kueue.h"
#include "kube/queues/volcano_queues.h"
#include "kube/queues/yunikorn.h"

namespace gangway::kube {
namespace {

enum class System : std::uint8_t { None, Kueue, Volcano, YuniKorn };

System system_of(std::string_view account) {
  if (account.starts_with(Kueue::kPrefix)) return System::Kueue;
  if (account.starts_with(VolcanoQueues::kPrefix)) return System::Volcano;
  return account.starts_with(YuniKorn::kPrefix) ? System::YuniKorn : System::None;
}

}  // namespace

struct Queues::Parts {
  std::uint64_t revision = 0;
  Kueue kueue{revision};
  VolcanoQueues volcano{revision};
  YuniKorn yunikorn{revision};
};

std::span<const WatchedKind> Queues::kinds() {
  static const std::array kWatched{WatchedKind{&kResourceFlavor},
                                   WatchedKind{&kClusterQueue},
                                   WatchedKind{&kCohort},
                                   WatchedKind{&kLocalQueue},
                                   WatchedKind{&kWorkloadPriorityClass},
                                   WatchedKind{&kAdmissionCheck},
                                   WatchedKind{&kMultiKueueConfig},
                                   WatchedKind{&kVolcanoQueue},
                                   WatchedKind{&kConfigMap,
                                               {std::string{YuniKorn::kNamespaceName},
                                                "metadata.name=" + std::string{YuniKorn::kConfigName}}}};
  return kWatched;
}

Queues::Queues() : parts_{std::make_unique<Parts>()} {}
Queues::~Queues() = default;

std::vector<Notice> Queues::set(const Kind& kind, JsonView object) {
  if (&kind == &kConfigMap) return parts_->yunikorn.set(object);
  return &kind == &kVolcanoQueue ? parts_->volcano.set(object) : parts_->kueue.set(kind, object);
}

void Queues::remove(const ObjectRef& object) {
  if (object.kind == &kConfigMap) return parts_->yunikorn.remove(object);
  if (object.kind == &kVolcanoQueue) return parts_->volcano.remove(object);
  parts_->kueue.remove(object);
}

void Queues::set_capacity(Needs capacity) { parts_->volcano.set_capacity(std::move(capacity)); }

std::uint64_t Queues::revision() const { return parts_->revision; }

Queueing Queues::place(const Applicant& applicant) {
  parts_->yunikorn.note_in_force();
  if (!label(applicant.labels, kQueueLabel).empty()) return parts_->kueue.place(applicant);
  if (applicant.volcano_queue) return parts_->volcano.place(*applicant.volcano_queue, applicant.needs);
  if (applicant.scheduler == "volcano")
    return parts_->volcano.place(label(applicant.annotations, "scheduling.volcano.sh/queue-name"),
                                 applicant.needs);
  return applicant.scheduler == "yunikorn" ? parts_->yunikorn.place(applicant) : Queueing{};
}

std::set<std::string> Queues::dispatching_queues() const { return parts_->kueue.dispatching_queues(); }

void Queues::extend(Policy& policy) const {
  parts_->kueue.extend(policy);
  parts_->volcano.extend(policy);
  parts_->yunikorn.extend(policy);
}

Displacing Queues::displacing(Party by, Party victim) const {
  const System own = system_of(by.account);
  const System other = system_of(victim.account);
  if (own == System::Kueue && other == System::Kueue) return parts_->kueue.displacing(by, victim);
  const bool is_reclaimable = other != System::Volcano || parts_->volcano.is_reclaimable(victim.account);
  if (own == System::Volcano && other == System::Volcano)
    return {.by_priority = by.account == victim.account, .by_guarantee = is_reclaimable};
  // Between systems it goes by priority, as between any pods. One system's guarantee binds no other.
  Displacing allowed{.by_priority = true, .by_guarantee = is_reclaimable && victim.priority <= by.priority};
  if (own == System::YuniKorn || other == System::YuniKorn) allowed = parts_->yunikorn.displacing(by, victim);
  if (own != System::None && own != other) allowed.by_guarantee = false;
  return allowed;
}

std::string Queues::why_not_inqueue(const std::string& queue, const Needs& needs) const {
  return parts_->volcano.why_not_inqueue(queue, needs);
}

std::vector<Call> Queues::status_changes(const std::vector<QueuedJob>& jobs, Instant now,
                                         const Division& division) {
  parts_->yunikorn.note_in_force();
  parts_->kueue.keep_only(jobs);
  parts_->volcano.keep_only(jobs);
  parts_->yunikorn.keep_only(jobs);
  std::vector<Call> calls;
  parts_->kueue.add_status_changes(jobs, now, division, calls);
  if (!division.volcano_has_groups) parts_->volcano.add_status_changes(jobs, calls);
  return calls;
}

}  // namespace gangway::kube
