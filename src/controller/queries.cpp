#include "controller/queries.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "controller/pages.h"
#include "os/clock.h"
#include "store/history.h"
#include "store/outcomes.h"

namespace gangway::controller {
namespace {

// A query that matches little still gives up its turn, and shows its client that it is alive.
constexpr int kMostJobsReadPerPage = 4000;

tl::unexpected<Error> no_such_job(const JobRef& ref) {
  return fail(Fault::UnknownJob,
              fmt::format("there is no job {:.200} in the queue or the history", to_string(ref)));
}

// Its start was stored before its nodes were asked whether they are fit. Their answers can share the commit
// of the step, which is what srun replies with.
bool awaits_only_step(const Job& job) {
  return job.kind == JobKind::SingleStep && job.state == State::Running && job.next_step == 0;
}

Result<Job> stored_job(store::Reader& reader, JobId id) {
  Result<std::optional<Job>> found = reader.job(id);
  if (!found) return fail(found.error());
  if (!*found) return no_such_job({.id = id});
  return std::move(**found);
}

Result<wire::JobTexts> texts_of(store::Reader& reader, const Program& program) {
  Result<std::string> script = reader.text(program.script_digest);
  if (!script) return fail(script.error());
  Result<std::string> environment = reader.text(program.environment_digest);
  if (!environment) return fail(environment.error());
  return wire::JobTexts{std::move(*script), std::move(*environment)};
}

}  // namespace

struct Queries::QueueListing {
  wire::ListJobs call;
  std::vector<JobId> ids;
  std::size_t next = 0;
  // As they stood at the start. A task that leaves its range later gets an id that is not in `ids`.
  std::map<JobId, JobView> ranges;
};

struct Queries::HistoryListing {
  store::HistoryCursor cursor;
  std::vector<JobId> unknown;
};

std::vector<JobId> Queries::unknown_ids(const JobFilter& filter) const {
  std::vector<JobId> unknown;
  for (const JobRef& ref : filter.jobs) {
    if (!context_.cluster->has_issued(ref.id)) unknown.push_back(ref.id);
  }
  return unknown;
}

void Queries::answer(const Peer& peer, wire::ListJobs call) {
  const auto listing = std::make_shared<QueueListing>();
  listing->ids = context_.cluster.as_of_now().select(call.filter);
  listing->ids.erase(listing->ids.begin(), std::ranges::upper_bound(listing->ids, call.after));
  listing->call = std::move(call);
  for (const JobId id : listing->ids) {
    const Shared<ArrayPart>& array = context_.cluster->find(id)->array;
    if (array.is_set() && !array->is_task)
      listing->ranges.emplace(id, *context_.cluster->view(id, listing->call.detail));
  }
  send_page(peer, listing);
}

void Queries::send_page(const Peer& peer, const std::shared_ptr<QueueListing>& listing) {
  const JobFilter& filter = listing->call.filter;
  PageWriter page{os::now(), context_.cluster->policy().cluster_name};
  while (listing->next < listing->ids.size() && !page.is_full()) {
    const JobId id = listing->ids[listing->next++];
    auto range = listing->ranges.extract(id);
    std::optional<JobView> view =
        range ? std::move(range.mapped()) : context_.cluster->view(id, listing->call.detail);
    // It may have moved on since the listing began.
    if (!view ||
        (filter.states.empty() ? has_ended(view->job.state) : !contains(filter.states, view->job.state))) {
      continue;
    }
    if (range) view->job = narrowed_to(filter.jobs, std::move(view->job));
    const bool has_steps = listing->call.with_steps && holds_resources(view->job.state);
    page.add(std::move(*view), has_steps ? context_.cluster->steps_of(id) : std::vector<Step>{});
  }
  if (listing->next == listing->ids.size())
    return peer->finish(std::move(page).last_frames(unknown_ids(filter)));
  peer->send(std::move(page).frames_with_more());
  peer->when_drained([this, peer, listing] { send_page(peer, listing); });
}

void Queries::answer(const Peer& peer, wire::ListHistory call) {
  std::vector<JobId> unknown = unknown_ids(call.filter);
  const auto listing = std::make_shared<HistoryListing>(
      HistoryListing{store::HistoryCursor{std::move(call)}, std::move(unknown)});
  // So that it is never behind what the queue has shown.
  context_.cluster.hold(Hold::Read, [this, peer, listing] { send_page(peer, listing); });
}

void Queries::send_page(const Peer& peer, const std::shared_ptr<HistoryListing>& listing) {
  if (!peer->is_open()) return;
  const auto read_page = [listing](store::Reader& reader) -> Result<std::string> {
    store::HistoryCursor& cursor = listing->cursor;
    PageWriter page{os::now()};
    const store::HistoryCursor::Visit add = [&](Job job, std::vector<Step> steps) {
      const std::uint32_t priority = job.run.is_set() ? job.run->priority : job.fixed_priority;
      page.add({.job = std::move(job), .priority = priority}, std::move(steps));
    };
    for (int count = 0; count < kMostJobsReadPerPage && !page.is_full() && !cursor.at_end(); ++count) {
      if (auto read = cursor.advance(reader, add); !read) return fail(read.error());
    }
    return cursor.at_end() ? std::move(page).last_frames(listing->unknown)
                           : std::move(page).frames_with_more();
  };
  context_.history.run(peer->uid(), read_page, [this, peer, listing](const Result<std::string>& frames) {
    if (!frames) return peer->refuse(frames.error());
    if (listing->cursor.at_end()) return peer->finish(*frames);
    peer->send(*frames);
    peer->when_drained([this, peer, listing] { send_page(peer, listing); });
  });
}

void Queries::answer(const Peer& peer, const wire::AwaitJob& call) {
  waiting_.wait(peer, call.job.id, [this, peer, ref = call.job] {
    if (const auto progress = context_.cluster->progress(ref); progress && progress->unfinished > 0)
      return false;
    context_.cluster.hold(Hold::Prompt, [this, peer, ref] { send_ending(peer, ref); });
    return true;
  });
}

// From the store, since the core may have forgotten an array's first tasks.
void Queries::send_ending(const Peer& peer, const JobRef& ref) {
  const auto read = [ref](store::Reader& reader) -> Result<wire::Ending> {
    Result<std::optional<wire::Ending>> ending = store::ending_of(reader, ref);
    if (!ending) return fail(ending.error());
    if (!*ending) return no_such_job(ref);
    return std::move(**ending);
  };
  context_.history.run(peer->uid(), read, [this, peer, ref](Result<wire::Ending> ending) {
    // Its client asks again, for as long as it takes.
    if (!ending && ending.error().fault == Fault::Unreachable) return peer->close();
    // It has been requeued since.
    if (ending && !has_ended(ending->worst.state) && context_.cluster->progress(ref)) {
      if (peer->is_open()) answer(peer, wire::AwaitJob{ref});
      return;
    }
    peer->finish(result_frame(std::move(ending)));
  });
}

void Queries::answer(const Peer& peer, wire::WatchJob call) {
  const JobId id = call.job;
  const Job* job = context_.cluster->find(id);
  if (job == nullptr) return send_forgotten(peer, id);
  const bool attaches = call.attach && has_client(job->kind);
  if (attaches) {
    if (auto allowed = context_.cluster->authorise(peer->caller(), *job->user); !allowed) {
      return peer->refuse(allowed.error());
    }
  }
  const auto report = [this, peer, id, awaits_start = call.attach,
                       told = std::optional<std::pair<State, std::uint32_t>>{}]() mutable {
    std::optional<JobView> view = context_.cluster->view(id);
    if (!view) {
      send_forgotten(peer, id);
      return true;
    }
    const std::pair stands{view->job.state, view->job.attempt};
    const bool is_over = has_ended(stands.first);
    // An allocation's client hears of its start only when that can no longer be called off.
    if (awaits_start && !is_over && view->job.run->is_preparing) return false;
    if (std::exchange(told, stands) == stands) return is_over;
    if (awaits_start && awaits_only_step(view->job)) {
      peer->send(answer_frame(std::move(*view), true));
    } else {
      context_.cluster.hold(Hold::Prompt, [peer, is_over, frame = answer_frame(std::move(*view), !is_over)] {
        is_over ? peer->finish(frame) : peer->send(frame);
      });
    }
    return is_over;
  };
  const auto on_gone = [this, id, connection = peer.get()] {
    if (connection->close_is_final()) return commands_.client_gone(id);
    // Its client may have come back by another connection before this one was found broken.
    if (!waiting_.has_attached(id)) commands_.expect_client(id, context_.cluster->policy().node_timeout);
  };
  if (!attaches) {
    waiting_.wait(peer, id, report);
  } else if (waiting_.wait(peer, id, report, on_gone)) {
    commands_.client_attached(id);
  } else {
    // Its client is there, and will try again.
    commands_.expect_client(id);
  }
}

void Queries::send_forgotten(const Peer& peer, JobId id) {
  const auto read = [id](store::Reader& reader) {
    return result_frame(stored_job(reader, id).map([](Job job) { return JobView{.job = std::move(job)}; }));
  };
  context_.cluster.hold(Hold::Prompt, [this, peer, read] {
    context_.lookups.run(peer->uid(), read, [peer](const std::string& frame) { peer->finish(frame); });
  });
}

void Queries::answer(const Peer& peer, wire::FetchTexts call) {
  const auto send_texts = [this, peer](const Result<Job>& job) {
    const Result<> allowed = job.and_then(
        [&](const Job& found) { return context_.cluster->authorise(peer->caller(), *found.user); });
    if (!allowed) return peer->refuse(allowed.error());
    context_.lookups.run(
        peer->uid(),
        [program = job->program](store::Reader& reader) { return result_frame(texts_of(reader, *program)); },
        [peer](const std::string& frame) { peer->finish(frame); });
  };
  context_.cluster.hold(Hold::Read, [this, peer, id = call.job, send_texts] {
    context_.lookups.run(
        peer->uid(), [id](store::Reader& reader) { return stored_job(reader, id); }, send_texts);
  });
}

void Queries::answer(const Peer& peer, const wire::ExplainJob& call) {
  if (!context_.cluster->has_issued(call.job.id)) return peer->refuse(no_such_job(call.job).value());
  Result<Explanation> explanation = context_.cluster.as_of_now().explain(call.job);
  // The core knows only that the partitions are down.
  if (explanation && explanation->view.reason == WaitReason::PartitionDown && context_.cluster.disk_is_full())
    explanation->message += " No job starts while the controller's disk is full.";
  peer->finish(result_frame(std::move(explanation)));
}

void Queries::answer(const Peer& peer, wire::LocateSteps call) {
  Result<std::vector<StartedStep>> steps = context_.cluster->locate_steps(peer->caller(), call.job);
  if (!steps) return peer->refuse(steps.error());
  for (StartedStep& located : *steps) located.ticket = context_.hosts.ticket_for(located.step.key);
  peer->finish(answer_frame(wire::LocatedSteps{std::move(*steps)}));
}

void Queries::answer(const Peer& peer, wire::ListShares /*call*/) {
  peer->finish(answer_frame(wire::Shares{context_.cluster.as_of_now().shares()}));
}

}  // namespace gangway::controller
