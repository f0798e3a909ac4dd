#include "cli/pbs/job_listing.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "cli/common/job_list.h"
#include "cli/common/step_usage.h"
#include "os/clock.h"

namespace gangway::pbs {
namespace {

// PBS's own default. A job that is named is found however long ago it ended.
constexpr Duration kHistoryListed = std::chrono::days{14};
constexpr Duration kTimeForNodes = std::chrono::seconds{1};

}  // namespace

Checked<JobListing::Records*> JobListing::fetch(wire::Call listing) {
  Result<wire::JobPage> page = cli::fetch_jobs(server_->client, std::move(listing));
  if (!page) return refuse(page.error());
  now = page->now;
  server_name = std::move(page->cluster_name);
  return &records_.emplace_back(std::move(page->jobs));
}

Checked<> JobListing::add_history(Records& live, wire::ListHistory query) {
  std::set<JobId> records;
  std::map<JobId, IndexSet> unfinished;
  for (const JobView& view : live) {
    records.insert(view.job.id);
    if (view.job.array.is_set()) {
      IndexSet& indices = unfinished[view.job.array->array];
      indices = indices | view.job.array->indices;
    }
  }
  const Result<> read = server_->client.each_page(std::move(query), [&](wire::JobPage& page) {
    for (JobView& view : page.jobs) {
      const Job& job = view.job;
      // A task may have left its range since, and is then known already.
      const auto array = unfinished.find(submission_id(job));
      const bool is_known = array != unfinished.end() &&
                            (!has_ended(job.state) || !(array->second & job.array->indices).empty());
      if (!is_known && !records.contains(job.id)) live.push_back(std::move(view));
    }
  });
  return read ? Checked<>{} : refuse(read.error());
}

void JobListing::measure(Job& job) {
  if (has_waited_) return;
  // Only its owner and the operators may ask.
  const auto located = server_->call(wire::LocateSteps{job.id});
  if (!located) return;
  job.run.edit([&](Attempt& run) {
    for (const StartedStep& step : located->steps) {
      if (has_waited_ || is_hook(step.step.key.step)) continue;
      const Duration before = os::monotonic_now();
      const cli::Measurement measured = cli::measure_step(step, kTimeForNodes);
      run.usage += measured.usage;
      has_waited_ = !measured.left_out.empty() && os::monotonic_now() - before >= kTimeForNodes / 2;
    }
  });
}

void JobListing::add_entries(const Records& records, const IndexSet& indices) {
  const auto first = static_cast<std::ptrdiff_t>(entries.size());
  std::map<JobId, ArrayTally*> arrays;
  std::set<JobId> unlisted;
  for (const JobView& view : records) {
    if (has_ended(view.job.state) && view.job.program->record.find(kUnlistedKey))
      unlisted.insert(submission_id(view.job));
  }
  for (const JobView& view : records) {
    const Job& job = view.job;
    if (has_ended(job.state) && unlisted.contains(submission_id(job))) continue;
    if (!job.array.is_set()) {
      entries.push_back({&view});
      continue;
    }
    ArrayTally*& tally = arrays[job.array->array];
    if (tally == nullptr) tally = &tallies_.emplace_back();
    tally->add(view);
    if (!scope_.subjobs && indices.empty()) continue;
    (indices.empty() ? job.array->indices : job.array->indices & indices)
        .for_each([&](IndexSet::Index index) { entries.push_back({&view, tally, index}); });
  }
  for (const auto& [id, tally] : arrays) {
    if (indices.empty()) entries.push_back({tally->view, tally});
  }
  const auto place = [](const Entry& entry) { return std::pair{submission_id(entry.job()), entry.index}; };
  if (!arrays.empty() || scope_.history) std::ranges::sort(entries.begin() + first, entries.end(), {}, place);
}

Checked<> JobListing::add_queue(std::string_view destination, const std::function<void(const Entry&)>& take) {
  const Checked<Destination> queue = server_->destination(destination);
  if (!queue) return refuse(queue.error());
  JobFilter filter{.users = scope_.users};
  if (!queue->reservation.empty()) filter.reservations = {queue->reservation};
  if (!queue->partition.empty()) {
    const auto info = server_->info();
    if (info && find_named((*info)->cluster.policy.partitions, queue->partition) == nullptr)
      return refuse(Status::UnknownQueue, fmt::format("Unknown queue destination {}", destination),
                    "`qstat -Q` lists them");
    filter.partitions = {queue->partition};
  }
  const auto is_elsewhere = [&](const JobView& view) {
    return !queue->partition.empty() && !view.job.request->reservation.empty();
  };
  Records& records = records_.emplace_back();
  const Result<> read = server_->client.each_page(
      wire::ListJobs{.filter = filter, .detail = {.estimates = scope_.estimates}}, [&](wire::JobPage& page) {
        now = page.now;
        server_name = std::move(page.cluster_name);
        for (JobView& view : page.jobs) {
          if (!take || view.job.array.is_set()) {
            records.push_back(std::move(view));
          } else if (!is_elsewhere(view)) {
            take({&view});
          }
        }
      });
  if (!read) return refuse(read.error());
  if (scope_.subjobs && !scope_.history) {
    std::set<JobId> arrays;
    for (const JobView& view : records) {
      if (view.job.array.is_set() && arrays.insert(view.job.array->array).second)
        filter.jobs.push_back({view.job.array->array});
    }
  }
  if (scope_.history || !filter.jobs.empty()) {
    const Instant since = scope_.history ? now - kHistoryListed : Instant{};
    if (auto added = add_history(records, {.filter = filter, .since = since}); !added) return added;
  }
  std::erase_if(records, is_elsewhere);
  add_entries(records, {});
  return {};
}

Checked<> JobListing::add_job(std::string_view id) {
  const std::optional<JobName> name = parse_job_name(id);
  if (!name) return server_->job_named(id).map([](const JobName&) {});
  const Checked<Records*> fetched =
      fetch(wire::ListJobs{.filter = {.jobs = {{name->ref.id}}}, .detail = {.estimates = scope_.estimates}});
  if (!fetched) return refuse(fetched.error());
  Records& records = **fetched;
  if (!names_server(name->server, server_name)) return server_->job_named(id).map([](const JobName&) {});
  const IndexSet& indices = name->ref.indices;
  for (JobView& view : records) {
    const bool is_meant = !view.job.array.is_set() || indices.contains(view.job.array->indices.front());
    if (scope_.live_usage && is_meant && view.job.state == State::Running) measure(view.job);
  }
  if (records.empty() || (records.front().job.array.is_set() && (scope_.subjobs || !indices.empty()))) {
    if (auto added = add_history(records, {.filter = {.jobs = {name->ref}}}); !added) return added;
  }
  // An array's tasks have numbers of their own, which are no ids of PBS's.
  std::erase_if(records, [&](const JobView& view) {
    return submission_id(view.job) != name->ref.id || (!indices.empty() && !view.job.array.is_set());
  });
  const std::size_t before = entries.size();
  add_entries(records, indices);
  const std::string text = to_string(*name, server_name);
  if (entries.size() == before) return refuse(Status::UnknownJob, "Unknown Job Id " + text);
  if (scope_.history || state_letter(entries[before], now) != 'F') return {};
  entries.resize(before);
  return refuse(Status::Finished,
                text + " Job has finished, use -x or -H to obtain historical job information");
}

std::vector<std::string> user_names(std::string_view list) {
  std::vector<std::string> names = split_list(list);
  for (std::string& name : names) name = name.substr(0, name.find('@'));
  return names;
}

}  // namespace gangway::pbs
