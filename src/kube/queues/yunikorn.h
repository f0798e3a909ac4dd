#pragma once

#include <map>
#include <string>
#include <vector>

#include "kube/queues/applications.h"
#include "kube/queues/queues.h"
#include "kube/queues/yunikorn_config.h"

namespace gangway::kube {

// YuniKorn's part of Queues.
class YuniKorn {
 public:
  static constexpr std::string_view kPrefix = "yunikorn.";
  static constexpr std::string_view kNamespaceName = "yunikorn";
  static constexpr std::string_view kConfigName = "yunikorn-configs";

  explicit YuniKorn(std::uint64_t& revision);

  std::vector<Notice> set(JsonView object);
  void remove(const ObjectRef& object);
  // Until this is called, a malformed configuration has no good one before it, and so holds every pod.
  void note_in_force() { is_in_force_ = true; }
  Queueing place(const Applicant& applicant);
  // Forgets the applications that have ended, and the made queues that are idle once there are many.
  void keep_only(const std::vector<QueuedJob>& jobs);
  void extend(Policy& policy) const;
  // One of the two, at least, is in a queue of these.
  [[nodiscard]] Displacing displacing(Party by, Party victim) const;

 private:
  // A queue's full name, or else why there is none.
  struct Proposal {
    std::string path;
    std::string refusal;
  };

  void adopt(yunikorn::Config config);
  [[nodiscard]] const yunikorn::Queue* find(std::string_view path) const;
  // The queue itself, or else the nearest above it that exists.
  [[nodiscard]] std::string_view nearest(std::string_view path) const;
  [[nodiscard]] Proposal propose(std::span<const yunikorn::Step> rule, const Applicant& applicant,
                                 const yunikorn::Caller& caller) const;
  [[nodiscard]] std::string refusal(const std::string& path, const yunikorn::Caller& caller) const;
  void make(const std::string& path);
  // For a queue that was made for the applicant's namespace. Returns the obstacle, if there is one.
  std::string follow_namespace(const std::string& path, const Applicant& applicant);
  [[nodiscard]] std::vector<Applications::Cap> caps_over(std::string_view path, const std::string& user,
                                                         std::string_view group) const;
  // Of the queue and those above it, nearest first.
  [[nodiscard]] std::vector<const yunikorn::Limit*> limits_over(std::string_view path) const;
  // The nearest queue, from this one up, that has the policy; empty if none has.
  [[nodiscard]] std::string_view nearest_with(std::string_view path,
                                              yunikorn::Settings::Preemption policy) const;

  std::uint64_t* revision_;
  Json latest_;
  std::string good_text_;
  // While no configuration has been good.
  std::string fault_;
  bool is_in_force_ = false;
  // With the queues that rules have made.
  yunikorn::Config config_;
  std::vector<std::string> made_;
  Applications applications_;
};

}  // namespace gangway::kube
