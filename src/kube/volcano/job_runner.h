#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kube/api/client.h"
#include "kube/api/server.h"
#include "kube/volcano/job_step.h"
#include "kube/volcano/ssh_keys.h"

namespace gangway::kube::vcjob {

// What all runners share.
struct Surroundings {
  net::Loop& loop;
  Client& client;
  // False also until all that there is has been told.
  std::function<bool(const std::string& name_space)> may_act;
  std::function<void(const std::string& name_space, std::function<void(Result<SshKeys>)> done)> make_keys;
};

// Takes one Job's steps, one at a time: the next waits until the calls of the last have ended and the watches
// have shown their effects. Its pods and its PodGroup may be told of before the Job is.
class Runner : public std::enable_shared_from_this<Runner> {
 public:
  explicit Runner(Surroundings& surroundings) : around_{surroundings}, alarm_{surroundings.loop} {}

  void job_changed(JsonView job);
  void job_removed();
  void pod_changed(JsonView pod);
  void pod_removed(const ObjectRef& pod);
  void group_changed(JsonView group);
  void group_removed();
  void command_came(ObjectRef command, std::optional<Action> action);
  void wake();
  [[nodiscard]] bool is_empty() const { return !exists() && situation_.members.empty() && !group_; }

 private:
  using Done = std::function<void(const Reply&)>;
  // After a call that the server has refused.
  struct Pause {
    Backoff backoff;
    Instant until;
  };
  struct Group {
    ObjectRef object;
    Json spec;
  };

  [[nodiscard]] bool exists() const { return object_.kind != nullptr; }
  void forget_gone_pods();
  void look_after(Duration delay);
  void review();
  void take_command();
  void take_step(Instant now);
  void make(const Step& step);

  void send(Call call, Done done);
  void end_call();
  void complain(Pause& pause, std::string_view verb, const ObjectRef& object, const std::string& why);
  void write_status(const Step& step);
  void create_watched(Call call);
  void remove(const ObjectRef& object, std::function<void(bool has_gone)> then);
  void dismiss(const std::string& pod);
  void keep_group();
  void supply();
  void supply_with(const SshKeys& keys);
  void take_over(const Call& creation, const std::function<void()>& done);
  void release();

  Surroundings& around_;
  net::Timer alarm_;
  bool is_due_ = false;

  ObjectRef object_;
  std::int64_t generation_ = -1;
  std::string resource_version_;
  Json status_;
  bool is_leaving_ = false;
  // The last that was good.
  std::optional<Spec> spec_;
  std::vector<Notice> remarks_;
  std::vector<std::pair<ObjectRef, std::optional<Action>>> commands_;
  std::optional<Group> group_;
  // For which the PodGroup is known to be right.
  std::int64_t group_generation_ = -1;
  Situation situation_;
  bool is_recovered_ = false;

  int calls_ = 0;
  std::set<std::pair<const Kind*, std::string>> awaited_;
  Instant awaited_until_;
  // Apart, so that a Job whose pods are refused still follows its policies.
  Pause making_;
  Pause changing_;
};

}  // namespace gangway::kube::vcjob
