#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/job.h"
#include "sched/host.h"

namespace gangway::sched {

// The pods near each node as they are, and those that one placement has added so far.
class Trial {
 public:
  virtual ~Trial() = default;
  // Null if a pod under that filter may join the node; else what forbids it, such as "a host port is taken".
  virtual const char* objection(const std::string& filter, const std::string& node) = 0;
  virtual void add(const std::string& filter, const std::string& node) = 0;
};

// For what one job may displace another.
struct Grounds {
  bool by_level = false;
  bool by_guarantee = false;
  // `by_level` holds only while the victim's account has more than its guarantee.
  bool only_if_borrowed = false;
};

// What only Kubernetes' objects can say about pods. Like the core it does no I/O, and its driver tells the
// cluster when an answer may have changed.
class Platform {
 public:
  virtual ~Platform() = default;

  // For each host, whether Group::filter allows it in that partition, whatever runs there.
  [[nodiscard]] virtual std::vector<bool> allowed(const std::string& filter, const std::string& partition,
                                                  const std::vector<Host>& hosts) const = 0;
  // "3 nodes have the taint gpu, which it does not tolerate"; empty if it allows all.
  [[nodiscard]] virtual std::string ruled_out(const std::string& filter,
                                              const std::string& partition) const = 0;
  // Whether other pods' places matter to it, so that no refusal can be remembered.
  [[nodiscard]] virtual bool minds_neighbours(const std::string& filter) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Trial> trial() const = 0;
  // The filter of the pods in which that partition runs jobs of other kinds; empty if it runs none so.
  [[nodiscard]] virtual std::string filter_for_agents(const std::string& partition) const = 0;
  // Where either is JobKind::Pods.
  [[nodiscard]] virtual Grounds grounds(const Job& by, const Job& victim) const = 0;
  // Those of the victims that a disruption budget protects once the ones before them are stopped.
  [[nodiscard]] virtual std::vector<JobId> over_budget(const std::vector<JobId>& victims) const = 0;
  // For Holds::by_platform, in whole sentences.
  [[nodiscard]] virtual std::string why_held(JobId job) const = 0;
  // At once, so that the next trial of the same pass sees its pods.
  virtual void started(const Job& job) = 0;
};

}  // namespace gangway::sched
