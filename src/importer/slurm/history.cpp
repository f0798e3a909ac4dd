// Past jobs from sacct, and usage from sshare.

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "base/host_list.h"
#include "base/spoken.h"
#include "base/text.h"
#include "base/unit_syntax.h"
#include "dialect/slurm/display.h"
#include "dialect/slurm/time_syntax.h"
#include "importer/slurm/parts.h"
#include "model/job_filter.h"

namespace gangway::importer {
namespace {

// Trackable resources, as in "billing=3,cpu=3,gres/gpu:a100=1,gres/gpu=1,mem=3000M,node=2".
struct Holding {
  Resources resources;
  std::uint32_t nodes = 0;
  std::int64_t billing = 0;
  std::vector<PoolCount> pools;
};

std::optional<Holding> parse_holding(std::string_view text) {
  Holding all;
  std::vector<DeviceCount>& devices = all.resources.devices;
  for (const std::string& part : split_list(text)) {
    const std::vector<std::string_view> sides = split(part, '=');
    if (sides.size() != 2) return std::nullopt;
    const std::string_view name = sides[0];
    // sacct scales large counts as it does sizes.
    const auto plain = parse_number<std::uint64_t>(sides[1]);
    const auto scaled = plain ? Bytes{name == "mem" ? *plain << 20U : *plain} : parse_size(sides[1]);
    if (!scaled || (name != "mem" && name != "energy" && scaled->count > UINT64_MAX / 10'000))
      return std::nullopt;
    const auto count = static_cast<std::int64_t>(name == "mem" || name == "energy" ? 0 : scaled->count);
    if (name == "mem") all.resources.memory = *scaled;
    if (name == "cpu") all.resources.cpus = Quantity::of(count);
    if (name == "node") all.nodes = static_cast<std::uint32_t>(count);
    if (name == "billing") all.billing = Quantity::of(count).thousandths;
    if (name.starts_with("license/")) all.pools.push_back({std::string{name.substr(8)}, scaled->count});
    if (!name.starts_with("gres/")) continue;
    const std::vector<std::string_view> device = split(name.substr(5), ':');
    devices.push_back(
        {std::string{device[0]}, std::string{device.size() > 1 ? device[1] : ""}, Quantity::of(count)});
  }
  // The count with no model is the sum.
  for (DeviceCount& sum : devices) {
    for (const DeviceCount& part : devices) {
      if (sum.model.empty() && !part.model.empty() && part.kind == sum.kind)
        sum.count.thousandths -= part.count.thousandths;
    }
  }
  std::erase_if(devices, [](const DeviceCount& device) { return device.count.thousandths <= 0; });
  return all;
}

// sacct has only sums, so each node gets an equal part.
std::vector<Slot> slots_of(const Names& nodes, const Resources& total) {
  std::vector<Slot> slots;
  for (const std::string& node : nodes) {
    const auto part = [&](std::uint64_t whole) {
      return whole / nodes.size() + (slots.size() < whole % nodes.size() ? 1 : 0);
    };
    const auto units = [&](Quantity whole) {
      return Quantity::of(static_cast<std::int64_t>(part(static_cast<std::uint64_t>(whole.whole()))));
    };
    Resources own{units(total.cpus), Bytes::from_mib(part(total.memory.mib()))};
    for (const DeviceCount& device : total.devices)
      own.devices.push_back({device.kind, device.model, units(device.count)});
    slots.push_back({.node = node, .tasks = 1, .resources = std::move(own)});
  }
  return slots;
}

// Keeps the first fault, so that each cell can be read as if there were none.
class JobRow {
 public:
  explicit JobRow(const ParsableTable& row) : row_{row} {}

  Result<Job> read() && {
    Job job{.id = JobId{count("JobIDRaw").value_or(0)}, .name = text("JobName").substr(0, kMaxJobNameBytes)};
    if (job.id == JobId{}) refuse("JobIDRaw", "a job's number");
    job.user = User{text("User"), count("UID"), text("Group"), count("GID")};
    job.submitted = instant("Submit");
    job.eligible = instant("Eligible");
    job.program = Program{.work_dir = text("WorkDir")};
    job.rules = Rules{.may_requeue = false};
    read_array(job);
    const Holding asked = holding(row_["ReqTRES"].empty() ? "AllocTRES" : "ReqTRES");
    read_request(job, asked);
    read_outcome(job);
    if (has_ended(job.state) && (job.submitted == Instant{} || job.outcome->end == Instant{}))
      refuse(job.submitted == Instant{} ? "Submit" : "End", "the time of a job that has ended");
    read_run(job);
    if (fault_) return fail(std::move(*fault_));
    return job;
  }

 private:
  void refuse(std::string_view heading, std::string_view expected) {
    if (!fault_)
      fault_ = {.problem = fmt::format("{} is '{:.60}', which is not {}", heading, row_[heading], expected)};
  }

  [[nodiscard]] std::string text(std::string_view heading) const { return std::string{row_[heading]}; }

  std::optional<std::uint32_t> count(std::string_view heading) {
    const auto number = parse_number<std::uint32_t>(row_[heading]);
    if (!number && !row_[heading].empty()) refuse(heading, "a whole number");
    return number;
  }

  Instant instant(std::string_view heading) {
    std::string cell = text(heading);
    if (cell.empty() || cell == "Unknown" || cell == "None") return {};
    if (const auto seconds = parse_number<std::uint32_t>(cell))
      return Instant{std::chrono::seconds{*seconds}};
    std::ranges::replace(cell, ' ', 'T');
    std::tm parts{.tm_isdst = -1};
    const char* end = ::strptime(cell.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
    const int day = parts.tm_mday;
    const Instant moment{std::chrono::seconds{std::mktime(&parts)}};
    if (end == nullptr || *end != '\0' || parts.tm_mday != day)
      refuse(heading, "a time like 2030-01-31T08:00:00");
    return moment;
  }

  std::optional<Duration> length(std::string_view heading) {
    if (row_[heading].empty() || row_[heading] == "Partition_Limit" || row_[heading] == "INVALID")
      return std::nullopt;
    const auto parsed = slurm::parse_duration(row_[heading]);
    if (!parsed) refuse(heading, "a length like 1-12:00:00");
    return parsed.value_or(Duration{});
  }

  Holding holding(std::string_view heading) {
    auto parsed = parse_holding(row_[heading]);
    if (!parsed) refuse(heading, "a list like cpu=4,mem=16G");
    return std::move(parsed).value_or(Holding{});
  }

  // A part of a heterogeneous job, such as 12+1, is a job by itself.
  void read_array(Job& job) {
    std::string label = text("JobID");
    if (!contains(label, '_')) return;
    // What is left of a cancelled array has its throttle, and may be cut short.
    const bool is_range = contains(label, '[');
    if (label.find("...") != std::string::npos) label = label.substr(0, label.rfind(',')) + ']';
    if (contains(label, '%')) label = label.substr(0, label.find('%')) + ']';
    const auto ref = parse_job_ref(label);
    if (!ref || ref->indices.empty()) return refuse("JobID", "an id like 12, 12_3 or 12_[4-9]");
    job.array = ArrayPart{.array = ref->id,
                          .indices = ref->indices,
                          .is_task = !is_range,
                          .count = static_cast<std::uint32_t>(ref->indices.size()),
                          .min = ref->indices.front(),
                          .max = ref->indices.back()};
  }

  void read_request(Job& job, const Holding& asked) {
    const std::uint32_t nodes = std::max(asked.nodes, 1U);
    const Group group{
        .tasks = {.min = std::max(static_cast<std::uint32_t>(asked.resources.cpus.whole()), nodes)},
        .nodes = {nodes, nodes},
        .per_node = {.memory = {asked.resources.memory.count / nodes}},
        .total = {.devices = asked.resources.devices}};
    const Request request{.groups = {group},
                          .partitions = split_list(row_["Partition"]),
                          .account = text("Account"),
                          .priority_class = text("QOS"),
                          .time_limit = length("Timelimit"),
                          .pools = asked.pools};
    job.terms = Terms{request.partitions, request.account, request.priority_class,
                      request.time_limit.value_or(kUnlimited)};
    job.request = request;
  }

  void read_outcome(Job& job) {
    const Names words = words_of(row_["State"]);
    const std::string name = words.empty() ? "" : words.front();
    const auto states = slurm::states_named(name == "BOOT_FAIL" ? "NODE_FAIL"
                                            : name == "REVOKED" ? "CANCELLED"
                                                                : name);
    if (!states) refuse("State", "a job's state");
    if (!states || states->empty() || !has_ended(states->back()) || states->back() == State::Requeued) return;
    job.state = states->back();
    Outcome outcome{.state = job.state, .end = instant("End")};
    if (words.size() == 3) outcome.cancelled_by_uid = parse_number<std::uint32_t>(words[2]);
    const std::vector<std::string_view> exit =
        split(row_["ExitCode"].empty() ? "0:0" : row_["ExitCode"], ':');
    const auto code = parse_number<std::uint32_t>(exit.front());
    const auto signal = parse_number<std::uint32_t>(exit.back());
    if (exit.size() != 2 || !code || !signal) refuse("ExitCode", "like 0:0");
    outcome.exit = {code.value_or(0), signal.value_or(0)};
    job.outcome = std::move(outcome);
  }

  void read_run(Job& job) {
    const Instant start = instant("Start");
    if (start == Instant{} || row_["NodeList"] == "None assigned") return;
    const auto nodes = expand_host_list(row_["NodeList"]);
    if (!nodes || nodes->empty()) return refuse("NodeList", "a list of nodes");
    const Holding held = holding("AllocTRES");
    job.run = Attempt{.partition = text("Partition"),
                      .start = start,
                      .slots = slots_of(*nodes, held.resources),
                      .suspended_for = length("Suspended").value_or(Duration{}),
                      .billing = held.billing};
  }

  const ParsableTable& row_;
  std::optional<Error> fault_;
};

}  // namespace

Result<> read_slurm_jobs(Site& site, sim::LogFile& file, const std::function<Result<>(Job)>& keep) {
  auto table =
      ParsableTable::open(site.ledger, file, "JobIDRaw JobID User State Submit Start End NodeList AllocTRES",
                          fmt::format("sacct -aXP -S START -E now -s {} -o {}", kSacctStates, kSacctColumns));
  if (!table) return fail(table.error());
  std::int64_t steps = 0;
  std::int64_t unfinished = 0;
  while (table->next_row()) {
    if (contains((*table)["JobID"], '.')) {
      ++steps;
      continue;
    }
    Result<Job> job = JobRow{*table}.read();
    if (!job) {
      site.ledger.unreadable(place_in(file), table->line(), job.error().text());
      continue;
    }
    site.next_job = std::max(site.next_job, JobId{std::max(number(job->id), number(job->array->array)) + 1});
    if (!has_ended(job->state)) {
      ++unfinished;
    } else if (auto kept = keep(std::move(*job)); !kept) {
      return kept;
    }
  }
  if (steps > 0)
    site.ledger.add(file.name(), {}, counted(steps, "step")).unsupported("only whole jobs are imported");
  if (unfinished > 0)
    site.ledger.add(file.name(), {}, counted(unfinished, "unfinished job"))
        .unsupported("they stay with Slurm; import again when they have ended");
  for (const std::string& heading : table->headings()) {
    const auto is_it = [&](std::string_view known) { return equal_ignoring_case(known, heading); };
    if (!heading.empty() && std::ranges::none_of(split(kSacctColumns, ','), is_it))
      site.ledger.add(file.name(), {}, "the column " + heading).unsupported("it is not read");
  }
  return {};
}

Result<std::vector<UsageRecord>> read_slurm_usage(Site& site, sim::LogFile& file, Instant now) {
  auto table = ParsableTable::open(site.ledger, file, "Account User RawUsage", "sshare -aP");
  if (!table) return fail(table.error());
  // A user has a row for each partition that has an association of its own.
  std::map<std::pair<std::string, std::string>, std::int64_t> sums;
  while (table->next_row()) {
    const ParsableTable& row = *table;
    if (row["User"].empty()) continue;
    const auto seconds = parse_number<std::int64_t>(row["RawUsage"]);
    if (!seconds || *seconds < 0 || *seconds > INT64_MAX / 1'000'000) {
      site.ledger.unreadable(
          place_in(file), row.line(),
          fmt::format("RawUsage is '{:.40}', which is not a number of seconds", row["RawUsage"]));
    } else if (*seconds > 0) {
      sums[{lower_case(row["Account"]), std::string{row["User"]}}] += *seconds * 1000;
    }
  }
  std::vector<UsageRecord> usage;
  usage.reserve(sums.size());
  for (const auto& [payer, billed] : sums)
    usage.push_back({payer.first, payer.second, now, billed, billed, billed, billed, billed});
  return usage;
}

}  // namespace gangway::importer
