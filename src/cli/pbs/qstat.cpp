#include "cli/pbs/qstat.h"

#include <algorithm>
#include <array>
#include <deque>
#include <set>

#include "base/text.h"
#include "cli/common/job_list.h"
#include "cli/common/terminal.h"
#include "cli/pbs/commands.h"
#include "cli/pbs/layouts.h"
#include "dialect/pbs/job_files.h"
#include "os/files.h"

namespace gangway::pbs {
namespace {

constexpr auto kFlags = std::to_array<Flag>({
    {{nullptr, 'f', "", "every attribute, one to a line"}},
    kFormatFlag,
    kDelimiterFlag,
    {{nullptr, 'x', "", "also the jobs that finished in the last two weeks, or any that is named"}},
    {{nullptr, 't', "", "also each subjob of an array"}},
    {{nullptr, 'J', "", "only arrays, or with -t only subjobs"}},
    {{nullptr, 'p', "", "the part that is done, in place of the CPU time"}},
    {{nullptr, 'w', "", "wider columns, and long lines unbroken"}},
    {{nullptr, 'E', "", "by rising id, whatever the order in which they are named"}},
    {{nullptr, 'a', "", "the alternate layout, with what each job asks for"}},
    {{nullptr, 'u', "USERS", "only these users' jobs, in the alternate layout"}},
    {{nullptr, 'i', "", "only waiting jobs, in the alternate layout"}},
    {{nullptr, 'r', "", "only running and suspended jobs, in the alternate layout"}},
    {{nullptr, 'H', "", "only finished jobs, in the alternate layout"}},
    {{nullptr, 'n', "", "each job's nodes too"}},
    {{nullptr, 's', "", "each job's comment too, which says why it waits"}},
    {{nullptr, '1', "", "those on the job's own line"}},
    {{nullptr, 'T', "", "when each waiting job is expected to start, the earliest first"}},
    {{nullptr, 'G', "", "memory in gigabytes"}},
    {{nullptr, 'M', "", "memory in megawords of 8 bytes"}},
    {{nullptr, 'Q', "", "list queues"}},
    {{nullptr, 'q', "", "list queues with their limits"}},
    {{nullptr, 'B', "", "show the server"}},
});

bool is_job_id(std::string_view operand) {
  return !operand.empty() && operand.front() >= '0' && operand.front() <= '9';
}

// Empty for all. A job that is named is shown in any state.
std::string_view states_wanted(const Invocation& invocation) {
  return invocation.has('H') ? "F" : invocation.has('r') ? "RSBE" : invocation.has('i') ? "QHW" : "";
}

void keep_states(JobListing& listing, std::size_t first, std::string_view states) {
  if (states.empty()) return;
  const auto rest =
      std::remove_if(listing.entries.begin() + static_cast<std::ptrdiff_t>(first), listing.entries.end(),
                     [&](const Entry& entry) { return !contains(states, state_letter(entry, listing.now)); });
  listing.entries.erase(rest, listing.entries.end());
}

// A table's rows that were made while their jobs arrived, by rising id.
using EarlyRows = std::deque<std::pair<JobId, std::string>>;

void print_table(const JobTable& table, const JobListing& listing, const EarlyRows& early) {
  if (listing.entries.empty() && early.empty()) return;
  cli::print(table.headings(listing.server_name));
  auto next = early.begin();
  for (const Entry& entry : listing.entries) {
    for (; next != early.end() && next->first < submission_id(entry.job()); ++next)
      cli::print_line(next->second);
    cli::print_line(table.row(entry, listing));
  }
  for (; next != early.end(); ++next) cli::print_line(next->second);
}

void arrange(JobListing& listing, const Invocation& invocation, const Scope& scope) {
  std::vector<Entry>& entries = listing.entries;
  if (invocation.has('J'))
    std::erase_if(entries,
                  [&](const Entry& entry) { return scope.subjobs ? !entry.index : entry.array == nullptr; });
  if (invocation.has('E'))
    std::ranges::stable_sort(entries, {}, [](const Entry& entry) { return submission_id(entry.job()); });
  if (!invocation.has('T')) return;
  std::ranges::stable_sort(entries, {}, [](const Entry& entry) {
    const Instant start = entry.has_run() ? entry.job().run->start : entry.view->expected_start;
    return std::pair{!entry.has_run(), start == Instant{} ? kNever : start};
  });
}

// Only a job's owner and the operators may see its variables. Like jobs have the same.
class Environments {
 public:
  explicit Environments(Server& server) : server_{&server} {}

  const std::string* of(const Job& job) {
    const auto info = server_->info();
    if (!info || job.program->environment_digest.empty() ||
        !((*info)->caller_is_operator || (*info)->caller.uid == job.user->uid))
      return nullptr;
    if (std::exchange(digest_, job.program->environment_digest) != job.program->environment_digest)
      text_ = server_->call(wire::FetchTexts{job.id}).value_or(wire::JobTexts{}).environment;
    return &text_;
  }

 private:
  Server* server_;
  std::string digest_;
  std::string text_;
};

// Spool files that no running job will move into place: its node failed, or their place was not to be had.
std::string undelivered_output(const Job& job) {
  if (holds_resources(job.state) || (!job.run.is_set() && restart_count(job) == 0)) return {};
  std::vector<std::string> files;
  for (const Stream stream : {Stream::Output, Stream::Error}) {
    std::string spool = spool_file(job, stream);
    if (!spool.empty() && !contains(files, spool) && os::exists(spool)) files.push_back(std::move(spool));
  }
  return join(files, ",");
}

void print_in_full(const JobListing& listing, BlockPrinter& printer, Server& server, bool explains) {
  Environments environments{server};
  std::set<std::string> printed;
  printer.begin(listing.server_name, listing.now);
  for (const Entry& entry : listing.entries) {
    const std::string id = id_text(entry, listing.server_name);
    if (!printed.insert(id).second) continue;
    const Job& job = entry.job();
    const bool is_in_line = state_letter(entry, listing.now) == 'Q' && !entry.index;
    const Checked<Explanation> why =
        explains && is_in_line ? server.call(wire::ExplainJob{{submission_id(job)}}) : refuse(Refusal{});
    Attributes attributes =
        attributes_of(entry, {listing.server_name, listing.now, environments.of(job), why ? &*why : nullptr});
    if (explains) attributes.add("Undelivered_Output", undelivered_output(job));
    printer.print(id, attributes);
  }
  printer.end();
}

Checked<int> qstat(const Invocation& invocation) {
  if (invocation.has('F') && !invocation.has('f')) return refuse_usage(kQstat, "-F needs -f");
  if (invocation.has('B')) return show_server(invocation);
  if (invocation.has_any("Qq")) return show_queues(invocation);
  Checked<BlockPrinter> printer = BlockPrinter::make(
      invocation, {.title = "Job Id: ", .key = "Jobs", .wraps = !invocation.has_any("w1")});
  if (!printer) return refuse(printer.error());
  const bool names_jobs = !invocation.operands.empty() && std::ranges::all_of(invocation.operands, is_job_id);
  const bool is_detailed = names_jobs && invocation.has('f');
  const Scope scope{.users = user_names(invocation.find('u').value_or("")),
                    .history = invocation.has_any("xH"),
                    .subjobs = invocation.has('t'),
                    .estimates = invocation.has('T'),
                    .live_usage = invocation.has('f') || shows_sessions(invocation)};
  Server server;
  JobListing listing{server, scope};
  const std::vector<std::string> operands =
      invocation.operands.empty() ? std::vector<std::string>(1) : invocation.operands;
  const JobTable table = job_table(invocation);
  const std::string_view states = states_wanted(invocation);
  EarlyRows early;
  std::function<void(const Entry&)> make_row;
  if (operands.size() == 1 && !invocation.has_any("fxHJT")) {
    make_row = [&](const Entry& entry) {
      if (states.empty() || contains(states, state_letter(entry, listing.now)))
        early.emplace_back(entry.job().id, table.row(entry, listing));
    };
  }
  const int status = for_each_operand(invocation, operands, [&](const std::string& operand) {
    if (is_job_id(operand)) return listing.add_job(operand);
    const std::size_t first = listing.entries.size();
    return listing.add_queue(operand, make_row).map([&] { keep_states(listing, first, states); });
  });
  if (listing.server_name.empty()) return status;
  arrange(listing, invocation, scope);
  invocation.has('f') ? print_in_full(listing, *printer, server, is_detailed)
                      : print_table(table, listing, early);
  return status;
}

}  // namespace

constexpr Manual kQstat{"qstat", "list jobs, queues and the server", "[OPTION...] [JOB | QUEUE]...", kFlags,
                        qstat};

}  // namespace gangway::pbs
