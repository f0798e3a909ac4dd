#pragma once

#include <set>
#include <string>
#include <unordered_map>

#include "controller/durable_cluster.h"
#include "controller/notice_queue.h"

namespace gangway::controller {

// Tells jobs' owners and the site's hook of starts and ends, each at most once and after its commit.
class Notifier {
 public:
  Notifier(net::Loop& loop, DurableCluster& cluster, const std::string& command_socket);

  void on_changes(const Changes& changes);
  // Call it after the policy has changed. What has happened until then is not told.
  void adopt_policy();

 private:
  // What is known of a job's latest attempt, or of an array.
  struct Told {
    std::uint32_t attempt = 0;
    std::uint32_t percentage = 0;
    bool has_begun = false;
    bool has_invalid_dependency = false;
    Instant end;
    // Its entry in `due_`, if any.
    Instant due = kNever;
  };

  void look_at(const Job& job, bool is_news);
  void tell(const Job& job, Occasion occasion, std::uint32_t percentage = 0);
  void look_at_array(const Job& task, bool is_news);
  void watch_limit(const Job& job, Told& told, bool is_news);
  void set_timer();
  void post(NoticeQueue& queue, Notice notice);
  [[nodiscard]] bool is_long_gone(JobId id, Instant end) const;

  DurableCluster& cluster_;
  std::string environment_;
  // Null while there is no program to run.
  std::shared_ptr<const NoticeSite> site_;
  std::unordered_map<JobId, Told> jobs_;
  std::unordered_map<JobId, Told> arrays_;
  std::size_t sweep_at_ = 0;
  // When jobs come near their limits.
  std::set<std::pair<Instant, JobId>> due_;
  net::Timer timer_;
  NoticeQueue mail_;
  NoticeQueue hook_;
};

}  // namespace gangway::controller
