// Jobs from a scheduler's accounts: Slurm's as sacct exports them, or Gangway's own.

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <set>

#include "base/text.h"
#include "base/unit_syntax.h"
#include "dialect/slurm/time_syntax.h"
#include "sim/readers.h"

namespace gangway::sim {
namespace {

using Column = std::optional<std::size_t>;

constexpr std::string_view kExportCommand =
    "export with: sacct -aXP -S START -o "
    "JobID,User,Account,Partition,QOS,Submit,Eligible,Start,End,Timelimit,NNodes,NCPUS,ReqTRES";
constexpr std::int64_t kMostTasks = 1'000'000;

class SacctReader {
 public:
  explicit SacctReader(LogFile& file) : file_{file}, table_{file} {}

  Result<Workload> run() && {
    for (const auto& [column, name] :
         {std::pair{submit_, "Submit"}, std::pair{start_, "Start"}, std::pair{end_ ? end_ : elapsed_, "End"},
          std::pair{cpus_ ? cpus_ : resources_, "NCPUS"}}) {
      if (!column)
        return file_.damage(fmt::format("there is no column '{}'", name), std::string{kExportCommand});
    }
    for (;;) {
      const auto has_row = table_.next_row();
      if (!has_row) return fail(has_row.error());
      if (!*has_row) break;
      if (table_.cell(id_).find('.') != std::string_view::npos) continue;
      if (auto added = add_row(); !added) return fail(added.error());
    }
    workload_.sort_by_arrival();
    if (!workload_.jobs.empty()) workload_.origin = workload_.jobs.front().submitted;
    workload_.nodes = like_nodes(1, peak_use());
    return std::move(workload_);
  }

 private:
  // Instant{} for a time that has not come.
  [[nodiscard]] Result<Instant> instant(Column column) const {
    const std::string text{table_.cell(column)};
    if (text.empty() || text == "Unknown" || text == "None") return Instant{};
    if (const auto seconds = parse_number<std::uint32_t>(text))
      return Instant{std::chrono::seconds{*seconds}};
    for (const char* format : {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M"}) {
      std::tm fields{.tm_isdst = -1};
      const char* end = ::strptime(text.c_str(), format, &fields);
      const int day = fields.tm_mday;
      if (end == nullptr || *end != '\0') continue;
      const Instant moment{std::chrono::seconds{std::mktime(&fields)}};
      if (fields.tm_mday == day) return moment;
    }
    return table_.bad_cell(*column, "a time like 2030-01-31T08:00:00");
  }

  // `raw` counts in `unit`.
  [[nodiscard]] Result<Duration> length(Column column, Column raw, Duration unit) const {
    const std::string_view text = table_.cell(column);
    if (text.empty() || text == "Partition_Limit" || text == "INVALID" || text == "UNLIMITED")
      return kUnlimited;
    if (column == raw) return table_.count(column).map([&](std::int64_t count) { return count * unit; });
    const auto parsed = slurm::parse_duration(text);
    return parsed ? parsed : table_.bad_cell(*column, "a length like 1-12:00:00");
  }

  // "cpu=4,mem=16G,node=1,gres/gpu=2".
  [[nodiscard]] Result<> read_resources(Resources& total, std::int64_t& nodes) const {
    std::int64_t gpus = 0;
    std::int64_t gpus_by_model = 0;
    for (const std::string& entry : split_list(table_.cell(resources_))) {
      const std::size_t equals = std::min(entry.find('='), entry.size() - 1);
      const std::string_view name = std::string_view{entry}.substr(0, equals);
      const std::string_view value = std::string_view{entry}.substr(equals + 1);
      if (name == "mem") {
        const auto size =
            parse_size(parse_number<double>(value) ? fmt::format("{}M", value) : std::string{value});
        if (!size) return table_.bad_cell(*resources_, "a list like cpu=4,mem=16G");
        total.memory = *size;
      } else if (name == "cpu" || name == "node" || name == "gres/gpu" || name.starts_with("gres/gpu:")) {
        const auto count = parse_number<std::uint32_t>(value);
        if (!count) return table_.bad_cell(*resources_, "a list like cpu=4,mem=16G");
        if (name == "cpu") total.cpus = Quantity::of(*count);
        if (name == "node") nodes = *count;
        if (name.starts_with("gres/gpu")) (name == "gres/gpu" ? gpus : gpus_by_model) += *count;
      }
    }
    if (gpus + gpus_by_model > 0)
      total.devices = {{std::string{kGpu}, {}, Quantity::of(std::max(gpus, gpus_by_model))}};
    return {};
  }

  // sacct writes large counts as "1K".
  [[nodiscard]] Result<std::int64_t> count(Column column) const {
    const std::string_view text = table_.cell(column);
    const auto thousands =
        text.ends_with('K') ? parse_number<double>(text.substr(0, text.size() - 1)) : std::nullopt;
    return thousands && *thousands > 0 && *thousands < 1e6 ? static_cast<std::int64_t>(*thousands * 1024)
                                                           : table_.count(column, 0);
  }

  Result<> add_row() {
    const auto submitted = instant(submit_);
    const auto eligible = instant(eligible_);
    const auto start = instant(start_);
    const auto end = instant(end_);
    const auto elapsed =
        length(end_ ? Column{} : elapsed_, table_.column({"ElapsedRaw"}), std::chrono::seconds{1});
    const auto limit = length(limit_, table_.column({"TimelimitRaw"}), std::chrono::minutes{1});
    const auto cpus = count(cpus_);
    auto nodes = count(nodes_);
    std::optional<Error> error;
    const auto note = [&](const auto&... results) {
      ((error = error || results ? error : results.error()), ...);
    };
    note(submitted, eligible, start, end, elapsed, limit, cpus, nodes);
    if (error) return fail(std::move(*error));
    Resources total;
    if (auto read = read_resources(total, *nodes); !read) return read;
    if (*cpus > 0) total.cpus = Quantity::of(*cpus);

    // Clocks that go back in autumn can make up to an hour of this.
    if (*end != Instant{} && *end + std::chrono::hours{1} < *start)
      return file_.damage("its End is before its Start");
    const Duration run = end_ ? *end - *start : *elapsed;
    if (*submitted == Instant{} || *start == Instant{} || run <= Duration{} || run == kUnlimited ||
        total.cpus.whole() == 0 || total.cpus.whole() > kMostTasks) {
      workload_.skip("never ran or had not ended");
      return {};
    }
    // sacct lists a job in every period that it overlaps, and exports are joined.
    if (id_ && !runs_.emplace(table_.cell(id_), *start).second) {
      workload_.skip("repeated an earlier line's run");
      return {};
    }
    const auto tasks = static_cast<std::uint32_t>(total.cpus.whole());
    // Whether it fitted on one node is all that survives a replay on other hardware.
    Group group{.tasks = {.min = tasks},
                .nodes = {.max = *nodes == 1 ? 1U : 0U},
                .total = {.devices = total.devices},
                .memory_per_cpu = {total.memory.count / tasks}};
    total.memory.count = group.memory_per_cpu.count * tasks;
    changes_.emplace_back(*start, 1, total);
    changes_.emplace_back(*start + run, -1, total);
    workload_.add({std::string{table_.cell(id_)}, std::max(*submitted, std::min(*eligible, *start)), run,
                   *limit == Duration{} ? kUnlimited : *limit},
                  std::string{table_.cell(user_)},
                  {.groups = {std::move(group)},
                   .partitions = split_list(table_.cell(partition_)),
                   .account = std::string{table_.cell(account_)},
                   .priority_class = std::string{table_.cell(class_)}});
    return {};
  }

  // The most that the jobs ever held together, which is the least that the machine had.
  Resources peak_use() {
    std::ranges::sort(changes_);
    std::array<std::int64_t, 3> held{};
    std::array<std::int64_t, 3> peak{};
    for (const auto& [when, sign, size] : changes_) {
      const std::array amounts{size.cpus.thousandths, static_cast<std::int64_t>(size.memory.count),
                               size.devices_of(kGpu).thousandths};
      for (std::size_t index = 0; index < held.size(); ++index)
        peak.at(index) = std::max(peak.at(index), held.at(index) += sign * amounts.at(index));
    }
    Resources most{.cpus = {peak[0]}, .memory = {static_cast<std::uint64_t>(peak[1])}};
    if (peak[2] > 0) most.devices = {{std::string{kGpu}, {}, {peak[2]}}};
    return most;
  }

  LogFile& file_;
  LogTable table_;
  Column id_ = table_.column({"JobID", "JobIDRaw"});
  Column user_ = table_.column({"User", "UID"});
  Column account_ = table_.column({"Account"});
  Column partition_ = table_.column({"Partition"});
  Column class_ = table_.column({"QOS"});
  Column submit_ = table_.column({"Submit"});
  Column eligible_ = table_.column({"Eligible"});
  Column start_ = table_.column({"Start"});
  Column end_ = table_.column({"End"});
  Column elapsed_ = table_.column({"Elapsed", "ElapsedRaw"});
  Column limit_ = table_.column({"Timelimit", "TimelimitRaw"});
  Column cpus_ = table_.column({"NCPUS", "AllocCPUS", "ReqCPUS"});
  Column nodes_ = table_.column({"NNodes", "AllocNodes", "ReqNodes"});
  Column resources_ = table_.column({"AllocTRES", "ReqTRES"});
  Workload workload_;
  std::set<std::pair<std::string, Instant>> runs_;
  std::vector<std::tuple<Instant, int, Resources>> changes_;
};

}  // namespace

Result<Workload> read_sacct(LogFile& file) { return SacctReader{file}.run(); }

void add_from_history(Workload& workload, const Job& job) {
  if (!has_ended(job.state) || !job.run.is_set()) return workload.skip("never ran or had not ended");
  Request request = *job.request;
  request.time_limit.reset();
  request.account = job.terms->account;
  // Its reservation is long over.
  request.reservation.clear();
  const Duration run = std::max(Duration{1}, run_time(job, job.outcome->end));
  workload.add({job_label(job), std::max(job.submitted, job.eligible), run,
                job.request->time_limit.value_or(job.terms->time_limit)},
               job.user->name, std::move(request));
}

}  // namespace gangway::sim
