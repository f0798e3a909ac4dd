#include "controller/reports.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "model/accounts_below.h"
#include "os/clock.h"
#include "report/attempt_walk.h"
#include "report/audit_search.h"
#include "report/efficiency_tally.h"
#include "report/failure_tally.h"
#include "report/usage_tally.h"

namespace gangway::controller {

class Reports::Making {
 public:
  virtual ~Making() = default;
  // Works for a short while, and gives the next page.
  virtual Result<std::string> next_frame(store::Reader& reader) = 0;

  bool is_sent = false;
  std::shared_ptr<const int> ticket;
};

namespace {

constexpr Duration kTurn{20};
constexpr long kMostReportsOfOneUser = 8;
constexpr std::size_t kRowsInPage = 2000;
constexpr std::size_t kMostPageBytes = std::size_t{4} << 20U;
constexpr std::uint32_t kMostListedRows = 100'000;

// A source has `advance(reader)`, `at_end()` and `finish()`.
template <class Source>
class Paged final : public Reports::Making {
  using Reply = decltype(std::declval<Source>().finish());

 public:
  Paged(Source source, Instant now) : source_{std::move(source)}, now_{now} {}

  Result<std::string> next_frame(store::Reader& reader) override {
    for (const Duration end = os::monotonic_now() + kTurn; !source_.at_end();) {
      if (os::monotonic_now() >= end) return answer_frame(Reply{}, true);
      if (auto read = source_.advance(reader); !read) return fail(read.error());
    }
    if (!summary_) {
      summary_ = std::move(source_).finish();
      rows_ = std::exchange(summary_->rows, {});
    }
    if (sent_ < rows_.size()) return page_of_rows();
    is_sent = true;
    summary_->now = now_;
    summary_->first_row = std::exchange(rows_, {}).size();
    return answer_frame(std::move(*summary_));
  }

 private:
  std::string page_of_rows() {
    const auto first = rows_.begin() + static_cast<std::ptrdiff_t>(sent_);
    // Names may be long.
    for (std::size_t count = std::min(kRowsInPage, rows_.size() - sent_);; count /= 2) {
      std::string frame = answer_frame(
          Reply{.first_row = sent_, .rows = {first, first + static_cast<std::ptrdiff_t>(count)}}, true);
      if (frame.size() > kMostPageBytes && count > 1) continue;
      sent_ += count;
      return frame;
    }
  }

  Source source_;
  Instant now_;
  std::optional<Reply> summary_;
  decltype(Reply::rows) rows_;
  std::size_t sent_ = 0;
};

template <class Source>
std::shared_ptr<Reports::Making> paged(Source source, Instant now = os::now()) {
  return std::make_shared<Paged<Source>>(std::move(source), now);
}

template <class Tally>
struct OfEndedJobs {
  Result<> advance(store::Reader& reader) {
    return walk.advance(reader, [&](const Job& job) { tally.add(job); }, [](const RunRecord& /*pruned*/) {});
  }
  [[nodiscard]] bool at_end() const { return walk.at_end(); }
  auto finish() && { return std::move(tally).finish(); }

  report::AttemptWalk walk;
  Tally tally;
};

struct OfRuns {
  Result<> advance(store::Reader& reader) {
    const auto add = [&](const auto& run) { tally.add(run); };
    return walk.advance(reader, add, add).and_then([&] { return tally.check(); });
  }
  [[nodiscard]] bool at_end() const { return walk.at_end(); }
  UsageReport finish() && {
    UsageReport report = std::move(tally).finish();
    report.capacity = capacity;
    report.node_count = node_count;
    return report;
  }

  report::AttemptWalk walk;
  report::UsageTally tally;
  Resources capacity;
  std::uint32_t node_count = 0;
};

}  // namespace

Result<> Reports::prepare(JobFilter& filter) const {
  for (const JobRef& ref : filter.jobs) {
    if (!context_.cluster->has_issued(ref.id))
      return fail(Fault::UnknownJob, fmt::format("there is no job {:.200}", to_string(ref)),
                  "see gangway jobs --all");
  }
  if (contains(filter.accounts, kRootAccount)) filter.accounts.clear();
  const auto all = with_accounts_below(filter.accounts, context_.cluster->policy().accounts);
  filter.accounts.assign(all.begin(), all.end());
  return {};
}

void Reports::answer(const Peer& peer, wire::ReportUsage call) {
  call.filter.jobs.clear();
  if (auto prepared = prepare(call.filter); !prepared) return peer->refuse(prepared.error());
  if (call.period > Period::Year || call.by.size() > number(UsageKey::Cluster) + 1U ||
      std::ranges::any_of(call.by, [](UsageKey key) { return key > UsageKey::Cluster; })) {
    return peer->refuse({.problem = "this controller cannot divide usage in that way",
                         .fix = "use the same version on both sides"});
  }
  const Policy& policy = context_.cluster->policy();
  const Instant now = os::now();
  OfRuns runs{{call.filter, call.since, call.until}, {call, policy.zone, policy.cluster_name, now}};
  const auto is_wanted = [&](const std::string& partition) {
    return contains(call.filter.partitions, partition);
  };
  for (const NodeView& view : context_.cluster.as_of_now().describe().nodes) {
    if (view.node.pod_of != JobId{}) continue;
    if (!call.filter.partitions.empty() && std::ranges::none_of(view.partitions, is_wanted)) continue;
    runs.capacity += view.node.spec.capacity;
    ++runs.node_count;
  }
  begin(peer, paged(std::move(runs), now));
}

void Reports::answer(const Peer& peer, wire::ReportEfficiency call) {
  if (auto prepared = prepare(call.filter); !prepared) return peer->refuse(prepared.error());
  call.most_rows = std::min(call.most_rows, kMostListedRows);
  begin(peer, paged(OfEndedJobs<report::EfficiencyTally>{{call.filter, call.since, call.until},
                                                         report::EfficiencyTally{call}}));
}

void Reports::answer(const Peer& peer, wire::ReportFailures call) {
  if (auto prepared = prepare(call.filter); !prepared) return peer->refuse(prepared.error());
  call.most_rows = std::min(call.most_rows, kMostListedRows);
  begin(peer, paged(OfEndedJobs<report::FailureTally>{{call.filter, call.since, call.until},
                                                      report::FailureTally{call}}));
}

void Reports::answer(const Peer& peer, wire::ReportAudit call) {
  call.most_rows = std::min(call.most_rows, kMostListedRows);
  const Caller& caller = peer->caller();
  auto search =
      report::AuditSearch::begin(std::move(call), context_.cluster->is_operator(caller)
                                                      ? std::nullopt
                                                      : std::optional{caller.user.uid.value_or(peer->uid())});
  if (!search) return peer->refuse(search.error());
  begin(peer, paged(std::move(*search)));
}

void Reports::begin(const Peer& peer, const std::shared_ptr<Making>& making) {
  std::shared_ptr<const int>& ticket = tickets_[peer->caller().user.uid.value_or(peer->uid())];
  if (!ticket) ticket = std::make_shared<const int>();
  if (ticket.use_count() > kMostReportsOfOneUser) {
    return peer->refuse({.fault = Fault::Busy,
                         .problem = fmt::format("{} reports are being made for you", kMostReportsOfOneUser),
                         .fix = "ask again when one has ended"});
  }
  making->ticket = ticket;
  // So that it is never behind what the queue has shown.
  context_.cluster.hold(Hold::Read, [this, peer, making] { take_turn(peer, making); });
}

void Reports::take_turn(const Peer& peer, const std::shared_ptr<Making>& making) {
  if (!peer->is_open()) return;
  context_.history.run(
      peer->uid(), [making](store::Reader& reader) { return making->next_frame(reader); },
      [this, peer, making](const Result<std::string>& frame) {
        if (!frame) return peer->refuse(frame.error());
        if (making->is_sent) return peer->finish(*frame);
        peer->send(*frame);
        peer->when_drained([this, peer, making] { take_turn(peer, making); });
      });
}

}  // namespace gangway::controller
