#include "sim/workload.h"

#include <algorithm>

namespace gangway::sim {

void Workload::add(LoggedJob job, const std::string& user, Request request) {
  const auto [known_user, is_new_user] =
      user_places_.try_emplace(user, static_cast<std::uint32_t>(users.size()));
  // A log has no access lists, so its users may use the accounts that it shows them using.
  if (is_new_user) users.push_back({.user = {.name = user}, .is_administrator = true});
  const auto [known_request, is_new] =
      request_places_.try_emplace(std::move(request), static_cast<std::uint32_t>(requests.size()));
  if (is_new) requests.push_back(known_request->first);
  job.user = known_user->second;
  job.request = known_request->second;
  job.run = std::min(job.run, job.limit);
  jobs.push_back(std::move(job));
}

void Workload::sort_by_arrival() { std::ranges::stable_sort(jobs, {}, &LoggedJob::submitted); }

std::vector<NodeSpec> like_nodes(std::uint32_t count, const Resources& each) {
  std::vector<NodeSpec> nodes;
  nodes.reserve(count);
  for (std::uint32_t index = 1; index <= count; ++index)
    nodes.push_back({.name = "n" + std::to_string(index), .capacity = each});
  return nodes;
}

}  // namespace gangway::sim
