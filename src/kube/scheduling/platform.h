#pragma once

#include "kube/scheduling/world.h"
#include "sched/platform.h"

namespace gangway::kube {

// Answers the core's questions from what the driver knows.
class KubePlatform final : public sched::Platform {
 public:
  explicit KubePlatform(World& world) : world_{world} {}

  [[nodiscard]] std::vector<bool> allowed(const std::string& filter, const std::string& partition,
                                          const std::vector<sched::Host>& hosts) const override;
  [[nodiscard]] std::string ruled_out(const std::string& filter,
                                      const std::string& partition) const override {
    return world_.filters.ruled_out(filter, partition);
  }
  [[nodiscard]] bool minds_neighbours(const std::string& filter) const override {
    return world_.filters.minds_neighbours(filter);
  }
  [[nodiscard]] std::unique_ptr<sched::Trial> trial() const override { return world_.filters.trial(); }
  [[nodiscard]] std::string filter_for_agents(const std::string& partition) const override;
  [[nodiscard]] sched::Grounds grounds(const Job& by, const Job& victim) const override;
  [[nodiscard]] std::vector<JobId> over_budget(const std::vector<JobId>& victims) const override;
  [[nodiscard]] std::string why_held(JobId job) const override;
  void started(const Job& job) override;

 private:
  World& world_;
};

}  // namespace gangway::kube
