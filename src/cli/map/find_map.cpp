#include "cli/map/find_map.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cli/native/job_choice.h"
#include "dialect/pbs/values.h"
#include "model/retry.h"

namespace gangway::cli::map {

Result<std::vector<FoundMap>> maps_in(Client& client, const JobRef& ref, const Job& job) {
  std::vector<FoundMap> maps;
  if (const auto record = job.program->record.find(kMapKey)) {
    maps.push_back({job_label(job), std::string{*record}, job});
    return maps;
  }
  const wire::ListHistory listing{.filter = {.jobs = {{ref.id, ref.indices}}}, .with_steps = true};
  const Result<> listed = client.each_page(listing, [&](const wire::JobPage& page) {
    for (const Step& step : page.steps) {
      const auto record = step.spec->program.record.find(kMapKey);
      if (!record || step.key.job != job.id || step.key.step != ref.step.value_or(step.key.step)) continue;
      // A retry inside the same job is another step of the same map.
      if (std::ranges::find(maps, *record, &FoundMap::record) != maps.end()) continue;
      maps.push_back(
          {fmt::format("{}.{}", job_label(job), number(step.key.step)), std::string{*record}, job});
    }
  });
  if (!listed) return fail(listed.error());
  return maps;
}

Result<Job> find_own_job(Client& client, const JobRef& ref) {
  const Result<wire::JobPage> page =
      client.call(wire::ListHistory{.filter = {.jobs = {{ref.id, ref.indices}}}});
  if (!page) return fail(page.error());
  if (page->jobs.empty()) return fail(no_such_job(ref));
  const Job& job = page->jobs.front().job;
  if (job.user->uid == ::geteuid()) return job;
  return fail(Fault::Denied, fmt::format("job {} belongs to {}", to_string(ref), job.user->name),
              "run this command as that user");
}

Result<JobRef> one_job_in(const std::vector<std::string>& operands) {
  const auto refs = parse_job_refs(operands);
  if (!refs) {
    // As qsub printed it.
    const auto name = operands.size() == 1 ? pbs::parse_job_name(operands.front()) : std::nullopt;
    if (!name) return fail(refs.error());
    if (name->server.empty()) return name->ref;
    const auto info = Client{}.call(wire::DescribeCluster{.with_nodes = false});
    if (!info) return fail(info.error());
    if (!pbs::names_server(name->server, info->cluster.policy.cluster_name)) return fail(refs.error());
    return name->ref;
  }
  if (refs->size() != 1) return fail(Fault::Invalid, "it takes exactly one job", "give its id, such as 12");
  return refs->front();
}

}  // namespace gangway::cli::map
