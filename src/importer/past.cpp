#include "importer/past.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/spoken.h"
#include "os/clock.h"
#include "os/pid_file.h"
#include "store/location.h"

namespace gangway::importer {
namespace {

constexpr std::size_t kJobsPerCommit = 10'000;
constexpr std::size_t kRunsKept = 32;
// In the record of each job that was imported.
constexpr std::string_view kImported = "imported";

template <class Named>
std::int64_t move_new(std::vector<Named>& from, std::vector<Named>& to) {
  std::set<std::string> names;
  for (const Named& one : to) names.insert(one.name);
  for (Named& one : std::exchange(from, {})) {
    one.owner = Owner::Command;
    if (!names.contains(one.name)) to.push_back(std::move(one));
  }
  return static_cast<std::int64_t>(to.size() - names.size());
}

}  // namespace

Result<PastWriter> PastWriter::open(const os::ClusterDirectory& directory) {
  auto lock = os::claim_pid_file(directory.pid_file("controller"));
  if (!lock && lock.error().fault == Fault::Busy) {
    return fail({.fault = Fault::Busy,
                 .place = directory.root,
                 .problem = "its controller is running",
                 .fix = "stop the controller, which harms no job, and start it again afterwards"});
  }
  if (!lock) return fail(lock.error());
  auto store = store::Location::of(directory).and_then(store::open_store);
  if (!store) return fail(store.error());
  auto before = (*store)->load(os::now());
  if (!before) return fail(before.error());
  auto reader = (*store)->open_reader();
  if (!reader) return fail(reader.error());
  PastWriter writer;
  writer.lock_ = std::move(*lock);
  writer.place_ = directory.root;
  writer.store_ = std::move(*store);
  writer.reader_ = std::move(*reader);
  writer.before_ = std::move(*before);
  return writer;
}

Result<> PastWriter::add(Job job) {
  for (const JobId id : {job.array->array, job.id}) {
    if (id == JobId{} || id >= before_.next_job) continue;
    const auto stored = reader_->job(id);
    if (!stored) return fail(stored.error());
    if (!*stored) continue;
    if (!(*stored)->program->record.find(kImported)) {
      clashes_.push_back(job.id);
      return {};
    }
    if (id == job.id && (*stored)->outcome->end >= job.outcome->end) {
      ++known_jobs_;
      return {};
    }
  }
  job.program.edit([](Program& program) { program.record.set(kImported, ""); });
  const bool ran_its_course =
      job.state == State::Completed || job.state == State::Failed || job.state == State::TimedOut;
  if (job.run.is_set() && ran_its_course) {
    auto& runs = runs_[job.user->name];
    runs.emplace(job.outcome->end,
                 PastRun{job.terms->time_limit, least_size(*job.request, *job.terms).resources.cpus,
                         std::max(run_time(job, job.outcome->end), Duration{1})});
    if (runs.size() > kRunsKept) runs.erase(runs.begin());
  }
  ++new_jobs_;
  changes_.jobs.push_back(std::move(job));
  return changes_.jobs.size() < kJobsPerCommit ? Result<>{} : commit();
}

void PastWriter::add(std::vector<UsageRecord> usage, bool file_has_accounts) {
  std::map<std::pair<std::string, std::string>, UsageRecord> fresh;
  for (UsageRecord& record : usage) {
    if (!file_has_accounts && before_.additions.accounts.empty()) record.account = kRootAccount;
    const auto [sum, is_new] = fresh.try_emplace({record.account, record.user}, record);
    for (const auto part : {&UsageRecord::decayed, &UsageRecord::total, &UsageRecord::in_month,
                            &UsageRecord::in_quarter, &UsageRecord::in_year})
      sum->second.*part += is_new ? 0 : record.*part;
  }
  std::int64_t kept = 0;
  for (const UsageRecord& own : before_.usage)
    kept += static_cast<std::int64_t>(fresh.erase({own.account, own.user}));
  for (const auto& [payer, record] : fresh) changes_.usage.push_back(record);
  done_.push_back(fmt::format("Stored the usage of {}{}.", counted(std::ssize(fresh), "member"),
                              kept == 0 ? "" : fmt::format("; {} had some already, and keep that", kept)));
}

void PastWriter::take_accounts(Policy& policy) {
  Additions& additions = before_.additions;
  const std::int64_t accounts = move_new(policy.accounts, additions.accounts);
  const std::int64_t classes = move_new(policy.priority_classes, additions.priority_classes);
  ++additions.revision;
  changes_.additions = additions;
  done_.push_back(
      fmt::format("Stored {} and {} QOS, which sacctmgr may change.", counted(accounts, "account"), classes));
}

Result<> PastWriter::commit() {
  store::Batch batch;
  batch.changes.push_back(std::exchange(changes_, {}));
  return store_->check_room().and_then([&] { return store_->commit(batch); });
}

Result<Names> PastWriter::finish(Site& site) {
  for (const RunHistory& own : before_.histories) runs_.erase(own.user);
  for (const auto& [user, runs] : runs_) {
    RunHistory& history = changes_.histories.emplace_back(RunHistory{user});
    for (const auto& [end, run] : runs) history.runs.push_back(run);
  }
  const JobId next = changes_.next_job = std::max(site.next_job, before_.next_job);
  if (auto committed = commit(); !committed) return fail(committed.error());
  if (!clashes_.empty()) {
    site.ledger
        .add(place_, {},
             fmt::format("{}, from number {}", counted(std::ssize(clashes_), "past job"),
                         number(std::ranges::min(clashes_))))
        .unsupported("they are left out, since this cluster has given their numbers to jobs of its own");
  }
  if (new_jobs_ + known_jobs_ > 0) {
    done_.push_back(
        fmt::format("Stored {}{}.", counted(new_jobs_, "past job"),
                    known_jobs_ == 0 ? "" : fmt::format("; {} more had been stored before", known_jobs_)));
  }
  done_.push_back(fmt::format("The next job will be number {}.", number(next)));
  return std::move(done_);
}

}  // namespace gangway::importer
