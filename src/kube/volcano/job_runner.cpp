#include "kube/volcano/job_runner.h"

#include <fmt/core.h>

#include "kube/volcano/job_objects.h"
#include "kube/workloads/documents.h"
#include "os/clock.h"

namespace gangway::kube::vcjob {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kPodsPerStep = 200;
constexpr std::size_t kMostRemarks = 10;
constexpr Duration kLongestPause = 15s;
// An object that came and went during a gap in the watch is never told of.
constexpr Duration kPatienceForWatch = 30s;

Call deletion(const ObjectRef& object) {
  Json options = Json::object({{"propagationPolicy", "Background"}});
  options.set({"preconditions", "uid"}, object.uid);
  return {Verb::Delete, object, {}, std::move(options)};
}

Json object_in(const Reply& reply) { return reply.ok() ? Json::parse(reply.body).value_or(Json{}) : Json{}; }

// Calls `last` when it has itself been called so many times.
std::function<void()> countdown(std::size_t count, std::function<void()> last) {
  if (count == 0) last();
  return [left = std::make_shared<std::size_t>(count), last = std::move(last)] {
    if (--*left == 0) last();
  };
}

}  // namespace

void Runner::job_changed(JsonView job) {
  const JsonView metadata = job["metadata"];
  object_ = ObjectRef::of(kVolcanoJob, job);
  status_ = job["status"];
  is_leaving_ = static_cast<bool>(metadata["deletionTimestamp"]);
  if (resource_version_ != metadata["resourceVersion"].text()) awaited_.erase({&kVolcanoJob, object_.name});
  resource_version_ = metadata["resourceVersion"].text();
  wake();

  const std::int64_t generation = metadata["generation"].integer().value_or(0);
  if (std::exchange(generation_, generation) == generation) return;
  remarks_.clear();
  making_ = {};
  Result<Spec> spec = read_spec(job);
  if (!spec) return remarks_.push_back({object_, "InvalidField", spec.error().text()});
  for (const std::string& remark : spec->ignored) {
    if (remarks_.size() < kMostRemarks) remarks_.push_back({object_, "FieldWithoutEffect", remark});
  }
  spec_ = std::move(*spec);
}

// Its objects are left to the garbage collector, which knows whether they are to be orphaned.
void Runner::job_removed() {
  object_ = {};
  forget_gone_pods();
}

void Runner::pod_changed(JsonView pod) {
  const Instant now = os::now();
  Member member = Member::of(pod, now);
  const std::string name = pod["metadata"]["name"].string();
  Member& known = situation_.members[name];
  // The pod's own times are whole seconds and by other clocks, so they serve only for what was not seen.
  if (is_recovered_) member.since = now;
  if (is_recovered_ && member.evicted) member.evicted = known.evicted.value_or(now);
  if (known.uid == member.uid) {
    member.is_dismissed = known.is_dismissed;
    if (known.phase == member.phase && known.restarts == member.restarts) member.since = known.since;
  }
  if (awaited_.erase({&kPod, name}) == 0 && known == member) return;
  known = std::move(member);
  wake();
}

void Runner::pod_removed(const ObjectRef& pod) {
  const auto found = situation_.members.find(pod.name);
  if (found == situation_.members.end() || found->second.uid != pod.uid) return;
  Member& member = found->second;
  member.is_gone = true;
  member.evicted = member.evicted.value_or(os::now());
  if (member.is_dismissed || !exists()) situation_.members.erase(found);
  wake();
}

void Runner::group_changed(JsonView group) {
  group_ = {ObjectRef::of(kVolcanoPodGroup, group), group["spec"]};
  awaited_.erase({&kVolcanoPodGroup, group_->object.name});
  const std::string_view phase = group.at("status.phase").text();
  if (situation_.group_phase != phase) situation_.group_since = os::now();
  situation_.group_phase = phase;
  wake();
}

void Runner::group_removed() {
  group_.reset();
  situation_.group_phase.clear();
  wake();
}

void Runner::command_came(ObjectRef command, std::optional<Action> action) {
  commands_.emplace_back(std::move(command), action);
  wake();
}

void Runner::forget_gone_pods() {
  std::erase_if(situation_.members, [](const auto& pod) { return pod.second.is_gone; });
}

void Runner::wake() {
  if (!std::exchange(is_due_, true)) look_after({});
}

void Runner::look_after(Duration delay) {
  alarm_.after(delay, [this] {
    is_due_ = false;
    review();
  });
}

void Runner::review() {
  if (!exists() || is_leaving_ || calls_ > 0) return;
  if (!around_.may_act(object_.name_space)) {
    // What happens meanwhile is another controller's doing.
    is_recovered_ = false;
    return forget_gone_pods();
  }
  const Instant now = os::now();
  if (!awaited_.empty() && now < awaited_until_) return look_after(awaited_until_ - now);
  awaited_.clear();
  for (Notice& remark : std::exchange(remarks_, {})) around_.client.announce(std::move(remark));
  if (!spec_) return;
  if (!std::exchange(is_recovered_, true)) recover(*spec_, status_.view(), situation_, now);
  if (now < changing_.until) return look_after(changing_.until - now);
  if (!commands_.empty() && !situation_.order) return take_command();
  take_step(now);
}

// It is deleted first, so that it is never obeyed twice.
void Runner::take_command() {
  const auto command = commands_.front();
  commands_.erase(commands_.begin());
  send(deletion(command.first), [this, action = command.second](const Reply& reply) {
    if (reply.ok()) situation_.order = action;
  });
}

void Runner::take_step(Instant now) {
  const Step step = next_step(*spec_, status_.view(), situation_, now);
  const bool may_make = now >= making_.until;
  look_after((may_make ? step.look_again : std::min(step.look_again, making_.until)) - now);
  for (const std::string& name : step.to_forget) situation_.members.erase(name);
  if (step.status.view() != status_.view()) write_status(step);
  if (step.new_phase) return;
  if (std::exchange(situation_.order, std::nullopt)) wake();
  if (step.has_expired) return remove(object_, [this](bool has_gone) { is_leaving_ = has_gone; });
  for (const std::string& name : step.to_delete) dismiss(name);
  if (step.is_over) release();
  if (may_make) make(step);
  if (calls_ > 0) return;
  changing_ = {};
  if (may_make) making_ = {};
}

void Runner::make(const Step& step) {
  if (step.needs_group) keep_group();
  if (step.needs_supplies) supply();
  std::size_t count = 0;
  const Task* previous = nullptr;
  for (const Step::Missing& missing : step.to_create) {
    // After a refusal, one pod of each task shows whether the rest would be taken.
    if (std::exchange(previous, missing.task) == missing.task && making_.backoff.tries() > 0) continue;
    if (++count > kPodsPerStep) break;
    create_watched(
        pod(*spec_, *missing.task, missing.index, status_["version"].integer().value_or(0), missing.evicted));
  }
}

void Runner::send(Call call, Done done) {
  ++calls_;
  around_.client.send(std::move(call), Urgency::Change,
                      [self = shared_from_this(), done = std::move(done)](const Reply& reply) {
                        if (self->exists()) done(reply);
                        self->end_call();
                      });
}

void Runner::end_call() {
  awaited_until_ = os::now() + kPatienceForWatch;
  if (--calls_ == 0) wake();
}

void Runner::complain(Pause& pause, std::string_view verb, const ObjectRef& object, const std::string& why) {
  const Instant now = os::now();
  if (now < pause.until) return;
  pause.until = now + pause.backoff.next(kLongestPause);
  around_.client.announce({object_, fmt::format("Failed{}", verb),
                           fmt::format("{} {}: {}; trying again", object.kind->name, object.name, why)});
}

void Runner::write_status(const Step& step) {
  Json patch = Json::object({{"status", merge_patch(status_.view(), step.status.view())}});
  patch.set({"metadata", "resourceVersion"}, resource_version_);
  awaited_.emplace(&kVolcanoJob, object_.name);
  send(
      {Verb::MergePatch, object_, "status", std::move(patch)},
      [this, notice = step.new_phase, status = step.status, version = resource_version_](const Reply& reply) {
        // After a conflict too, the watch brings a newer version.
        if (reply.status == 409 || reply.status == 404) return;
        if (!reply.ok()) {
          awaited_.erase({&kVolcanoJob, object_.name});
          return complain(changing_, "Update", object_, reply.message());
        }
        if (object_in(reply).view().at("metadata.resourceVersion").text() == version) {
          // The CRD's schema has dropped all that was new.
          awaited_.erase({&kVolcanoJob, object_.name});
          status_ = status;
        }
        if (!notice) return;
        around_.client.announce(*notice);
        situation_.order.reset();
      });
}

void Runner::create_watched(Call call) {
  const ObjectRef object = call.object;
  awaited_.emplace(object.kind, object.name);
  send(std::move(call), [this, object](const Reply& reply) {
    if (reply.ok()) {
      if (os::now() >= making_.until) making_.backoff.reset();
    } else if (awaited_.erase({object.kind, object.name}) != 0) {
      const bool lacks_crd = reply.status == 404 && object.kind == &kVolcanoPodGroup;
      complain(making_, "Create", object,
               lacks_crd ? "install the CRD podgroups.scheduling.volcano.sh" : reply.message());
    }
  });
}

void Runner::remove(const ObjectRef& object, std::function<void(bool)> then) {
  send(deletion(object), [this, object, then = std::move(then)](const Reply& reply) {
    const bool has_gone = reply.ok() || reply.status == 404 || reply.status == 409;
    if (!has_gone) complain(changing_, "Delete", object, reply.message());
    then(has_gone);
  });
}

void Runner::dismiss(const std::string& pod) {
  Member& member = situation_.members.at(pod);
  member.is_dismissed = true;
  remove({&kPod, object_.name_space, pod, member.uid}, [this, pod](bool has_gone) {
    const auto found = situation_.members.find(pod);
    if (!has_gone && found != situation_.members.end()) found->second.is_dismissed = false;
  });
}

void Runner::keep_group() {
  if (group_ && group_generation_ == spec_->generation) return;
  Call wanted = pod_group(*spec_);
  if (!group_) return create_watched(std::move(wanted));
  group_generation_ = spec_->generation;
  if (group_->spec.view() == wanted.body["spec"]) return;
  Json patch = Json::object({{"spec", merge_patch(group_->spec.view(), wanted.body["spec"])}});
  send({Verb::MergePatch, group_->object, {}, std::move(patch)},
       [this, object = group_->object](const Reply& reply) {
         if (reply.ok()) return;
         group_generation_ = -1;
         complain(making_, "Update", object, reply.message());
       });
}

void Runner::supply() {
  const auto ssh = spec_->plugins.find("ssh");
  if (ssh == spec_->plugins.end() || status_["controlledResources"]["plugin-ssh"]) return supply_with({});
  const SshKeys given{ssh->second.at("ssh-private-key"), ssh->second.at("ssh-public-key")};
  if (!given.private_key.empty()) return supply_with(given);
  ++calls_;
  around_.make_keys(object_.name_space,
                    [this, self = shared_from_this(), generation = generation_](Result<SshKeys> keys) {
                      if (exists() && keys && generation == generation_) supply_with(*keys);
                      if (exists() && !keys) complain(making_, "Create", object_, keys.error().text());
                      end_call();
                    });
}

void Runner::supply_with(const SshKeys& keys) {
  std::vector<Call> calls = supplies(*spec_, keys);
  // Running pods hold the keys that were made first.
  if (keys.private_key.empty())
    std::erase_if(calls, [](const Call& call) { return call.object.kind == &kSecret; });
  const auto one_done = countdown(calls.size(), [this, generation = spec_->generation] {
    situation_.supplied = generation;
    wake();
  });
  for (const Call& call : calls) {
    send(call, [this, call, one_done](const Reply& reply) {
      if (reply.ok()) return one_done();
      if (reply.status == 409) return take_over(call, one_done);
      if (reply.status != 403 || call.object.kind != &kNetworkPolicy)
        return complain(making_, "Create", call.object, reply.message());
      around_.client.announce({object_, "FailedCreate", "its pods get no NetworkPolicy: " + reply.message()});
      one_done();
    });
  }
}

// What exists already may be somebody's own, or be about to go with an earlier Job of this name.
void Runner::take_over(const Call& creation, const std::function<void()>& done) {
  send({Verb::Get, creation.object}, [this, creation, done](const Reply& reply) {
    const ObjectRef& object = creation.object;
    if (!reply.ok()) return complain(making_, "Create", object, reply.message());
    const Json found = object_in(reply);
    if (controlling_job(found.view()) != object_.uid)
      return complain(making_, "Create", object, "one of that name exists that is not this Job's");
    if (object.kind != &kConfigMap || found["data"] == creation.body["data"]) return done();
    Json patch = Json::object({{"data", merge_patch(found["data"], creation.body["data"])}});
    send({Verb::MergePatch, object, {}, std::move(patch)}, [this, object, done](const Reply& patched) {
      if (patched.ok()) return done();
      complain(making_, "Update", object, patched.message());
    });
  });
}

// Claims stay for as long as the Job does, since they hold its results.
void Runner::release() {
  if (group_) {
    remove(group_->object, [this](bool has_gone) {
      if (has_gone) group_removed();
    });
  }
  if (!situation_.supplied) return;
  situation_.supplied.reset();
  wake();
  for (const Call& call : supplies(*spec_, {})) {
    if (call.object.kind == &kClaim) continue;
    send({Verb::Get, call.object}, [this, kind = call.object.kind](const Reply& reply) {
      const Json found = object_in(reply);
      if (controlling_job(found.view()) == object_.uid)
        remove(ObjectRef::of(*kind, found.view()), [](bool) {});
    });
  }
}

}  // namespace gangway::kube::vcjob
