#include "kube/volcano/jobs.h"

#include <unordered_map>

#include "controller/worker.h"
#include "kube/volcano/job_objects.h"
#include "kube/volcano/job_runner.h"

namespace gangway::kube {
namespace {

// What `vcctl job suspend` and `vcctl job resume` make.
constexpr Kind kCommand{"bus.volcano.sh", {"v1alpha1"}, "Command", "commands"};

// With the namespace, since anyone can write any uid into a reference.
std::string job_key(std::string_view name_space, std::string_view uid) {
  return std::string{name_space}.append("/").append(uid);
}

}  // namespace

// Takes what the watches tell to the runner of the Job that it is about.
class VolcanoJobs::Inner {
 public:
  Inner(net::Loop& loop, Client& client, std::function<bool(const std::string&)> serves)
      : around_{loop, client,
                [this, serves = std::move(serves)](const std::string& name_space) {
                  return are_pods_listed_ && unlisted_ == 0 && serves(name_space);
                },
                std::bind_front(&Inner::make_keys, this)} {
    const auto on_listed = [this] {
      --unlisted_;
      wake_all();
    };
    client.watch(kVolcanoJob, {std::bind_front(&Inner::job_changed, this),
                               std::bind_front(&Inner::removed, this), on_listed});
    client.watch(kVolcanoPodGroup, {std::bind_front(&Inner::group_changed, this),
                                    std::bind_front(&Inner::removed, this), on_listed});
    client.watch(kCommand, {.on_object = std::bind_front(&Inner::command_came, this)});
  }

  void pod_changed(JsonView pod) {
    if (vcjob::Runner* owner = owner_of(pod)) owner->pod_changed(pod);
  }

  void removed(const ObjectRef& object) {
    const auto owner = owners_.extract(object.uid);
    if (!owner) return;
    vcjob::Runner& told = runner(owner.mapped());
    if (object.kind == &kVolcanoJob) {
      told.job_removed();
    } else if (object.kind == &kVolcanoPodGroup) {
      told.group_removed();
    } else {
      told.pod_removed(object);
    }
    if (told.is_empty()) runners_.erase(owner.mapped());
  }

  void review_all() {
    are_pods_listed_ = true;
    wake_all();
  }

 private:
  void wake_all() {
    for (const auto& [key, each] : runners_) each->wake();
  }

  vcjob::Runner& runner(const std::string& key) {
    std::shared_ptr<vcjob::Runner>& found = runners_[key];
    if (!found) found = std::make_shared<vcjob::Runner>(around_);
    return *found;
  }

  vcjob::Runner& link(JsonView object, std::string_view job_uid) {
    const JsonView metadata = object["metadata"];
    return runner(owners_[metadata["uid"].string()] = job_key(metadata["namespace"].text(), job_uid));
  }

  vcjob::Runner* owner_of(JsonView object) {
    const std::string_view uid = vcjob::controlling_job(object);
    return uid.empty() ? nullptr : &link(object, uid);
  }

  void job_changed(JsonView job) { link(job, job["metadata"]["uid"].text()).job_changed(job); }

  void group_changed(JsonView group) {
    if (!group["metadata"]["name"].text().ends_with(vcjob::controlling_job(group))) return;
    if (vcjob::Runner* owner = owner_of(group)) owner->group_changed(group);
  }

  void command_came(JsonView object) {
    ObjectRef command = ObjectRef::of(kCommand, object);
    const JsonView target = object["target"];
    if (target["kind"].text() != kVolcanoJob.name) return;
    vcjob::Runner& told = runner(job_key(command.name_space, target["uid"].text()));
    told.command_came(std::move(command), vcjob::action_named(object["action"].text()));
  }

  void make_keys(const std::string& name_space, std::function<void(Result<vcjob::SshKeys>)> done) {
    if (!key_maker_) key_maker_.emplace(around_.loop, "ssh-keys");
    key_maker_->run(std::hash<std::string>{}(name_space), &vcjob::make_ssh_keys, std::move(done));
  }

  vcjob::Surroundings around_;
  bool are_pods_listed_ = false;
  int unlisted_ = 2;
  std::unordered_map<std::string, std::shared_ptr<vcjob::Runner>> runners_;
  // From the uid of a Job, a pod or a PodGroup to its runner's key.
  std::unordered_map<std::string, std::string> owners_;
  std::optional<controller::Worker> key_maker_;
};

VolcanoJobs::VolcanoJobs(net::Loop& loop, Client& client, std::function<bool(const std::string&)> serves)
    : inner_{std::make_unique<Inner>(loop, client, std::move(serves))} {}
VolcanoJobs::~VolcanoJobs() = default;

void VolcanoJobs::pod_changed(JsonView pod) { inner_->pod_changed(pod); }
void VolcanoJobs::pod_removed(const ObjectRef& pod) { inner_->removed(pod); }
void VolcanoJobs::review_all() { inner_->review_all(); }

}  // namespace gangway::kube
