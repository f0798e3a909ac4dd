#include "cli/native/resubmission.h"

#include <fmt/core.h>

#include "cli/native/job_choice.h"
#include "model/retry.h"

namespace gangway::cli {

Result<wire::Submit> resubmission(Client& client, const JobRef& ref) {
  const auto cluster = client.call(wire::DescribeCluster{.with_nodes = false});
  if (!cluster) return fail(cluster.error());
  std::optional<Job> named;
  Result<> listed = client.each_page(wire::ListHistory{.filter = {.jobs = {{ref.id, ref.indices}}}},
                                     [&](const wire::JobPage& page) {
                                       if (!named && !page.jobs.empty()) named = page.jobs.front().job;
                                     });
  if (!listed) return fail(listed.error());
  if (!named) return fail(no_such_job(ref));
  if (named->user->name != cluster->caller.name) {
    return fail(Fault::Denied, fmt::format("job {} belongs to {}", to_string(ref), named->user->name),
                "a retry runs as whoever asks for it, so ask as that user");
  }
  if (named->program->record.find(kMapKey)) {
    return fail(Fault::NotRequeueable,
                fmt::format("job {} is a map, which needs a command to feed it", to_string(ref)),
                fmt::format("run gangway retry {}", to_string(ref)));
  }
  RetryTally tally{ref, *named};
  for (const JobFilter& filter : {tally.first_submission(), tally.later_submissions()}) {
    listed = client.each_page(wire::ListHistory{.filter = filter}, [&](const wire::JobPage& page) {
      for (const JobView& view : page.jobs) tally.add(view.job);
    });
    if (!listed) return fail(listed.error());
  }
  Result<JobSpec> spec = tally.spec();
  if (!spec) return fail(spec.error());
  Result<wire::JobTexts> texts = client.call(wire::FetchTexts{tally.model().id});
  if (!texts) return fail(texts.error());
  return wire::Submit{.command = {.spec = std::move(*spec)},
                      .script = std::move(texts->script),
                      .environment = std::move(texts->environment)};
}

}  // namespace gangway::cli
