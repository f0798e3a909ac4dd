#include "dashboard/source.h"

#include <fmt/core.h>

#include "base/text.h"
#include "dialect/slurm/display.h"
#include "dialect/slurm/job_values.h"

namespace gangway::dashboard {
namespace {

template <class Wanted>
Result<Listing> list(Client& client, wire::Call call, std::size_t most, const Wanted& is_wanted) {
  Listing listing;
  const Result<> listed = client.each_page(std::move(call), [&](wire::JobPage& page) {
    listing.now = page.now;
    for (JobView& view : page.jobs) {
      if (is_wanted(view)) listing.jobs.emplace_back(std::move(view));
      if (listing.jobs.size() > most) listing.jobs.pop_front();
    }
  });
  if (!listed) return fail(listed.error());
  return listing;
}

}  // namespace

Listed::Listed(JobView job_view)
    : view{std::move(job_view)},
      label{job_label(view.job)},
      partition{slurm::partition_text(view.job)},
      size{slurm::current_tres(view.job).resources},
      words{lower_case(fmt::format("{} {} {} {} {} {} {}", label, view.job.name, view.job.user->name,
                                   view.job.terms->account, partition, state_name(view.job.state),
                                   view.job.program->comment))} {}

Source::Source(const std::string& socket_path) : client_{socket_path} {
  client_.set_patience(std::chrono::seconds{5});
}

Result<const wire::ClusterInfo*> Source::cluster() {
  return cluster_.get([&] { return client_.call(wire::DescribeCluster{}); });
}

Result<const Listing*> Source::queue() {
  return queue_.get(
      [&] { return list(client_, wire::ListJobs{}, SIZE_MAX, [](const JobView&) { return true; }); });
}

Result<const Listing*> Source::plan() {
  return plan_.get([&] {
    return list(client_, wire::ListJobs{.detail = {.estimates = true}}, SIZE_MAX, [](const JobView& view) {
      return view.job.state != State::Pending ||
             (view.expected_start != Instant{} && view.expected_start != kNever);
    });
  });
}

Result<const Listing*> Source::ended() {
  return ended_.get([&] {
    wire::ListHistory history{.since = os::now() - std::chrono::days{7}};
    for (const State state : slurm::all_states()) {
      if (has_ended(state)) history.filter.states.push_back(state);
    }
    return list(client_, std::move(history), 100'000, [](const JobView&) { return true; });
  });
}

void Source::forget_the_present() {
  cluster_.forget();
  queue_.forget();
  plan_.forget();
}

}  // namespace gangway::dashboard
