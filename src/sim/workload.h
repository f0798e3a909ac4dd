#pragma once

// Jobs to replay, and the machine that they ran on.

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/node.h"
#include "model/request.h"
#include "model/user.h"

namespace gangway::sim {

struct LoggedJob {
  // As the log calls it.
  std::string name;
  Instant submitted;
  // At most its limit.
  Duration run{};
  Duration limit = kUnlimited;
  // Places in the workload's lists.
  std::uint32_t user = 0;
  std::uint32_t request = 0;
};

class Workload {
 public:
  // The request's own time limit is left out, so that like jobs share one.
  void add(LoggedJob job, const std::string& user, Request request);
  void skip(const std::string& why) { ++skipped[why]; }
  // Stable, so that the log's order decides among jobs of one instant.
  void sort_by_arrival();

  std::vector<LoggedJob> jobs;
  std::vector<Caller> users;
  std::vector<Request> requests;
  // Empty where the log does not say.
  std::vector<NodeSpec> nodes;
  // The zero of the log's own clock.
  Instant origin;
  // Records that are no job to replay, by the cause.
  std::map<std::string, std::uint64_t> skipped;

 private:
  std::unordered_map<std::string, std::uint32_t> user_places_;
  std::map<Request, std::uint32_t> request_places_;
};

// For logs whose clock starts at zero. It is a Monday, at midnight in UTC.
inline constexpr Instant kDefaultOrigin = std::chrono::sys_days{std::chrono::year{2001} / 1 / 1};

// "n1" to "nN".
std::vector<NodeSpec> like_nodes(std::uint32_t count, const Resources& each);

}  // namespace gangway::sim
