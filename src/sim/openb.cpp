#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "sim/readers.h"

namespace gangway::sim {
namespace {

template <std::size_t kCount>
Result<std::array<std::size_t, kCount>> columns_of(const LogTable& table, const LogFile& file,
                                                   const std::array<std::string_view, kCount>& headings) {
  std::array<std::size_t, kCount> columns{};
  for (std::size_t index = 0; index < kCount; ++index) {
    const auto column = table.column({headings[index]});
    if (!column)
      return file.damage(fmt::format("there is no column '{}'", headings[index]),
                         "use the trace's file with its headings");
    columns[index] = *column;
  }
  return columns;
}

template <std::size_t kCount>
Result<std::array<std::int64_t, kCount>> counts_of(const LogTable& table,
                                                   const std::array<std::size_t, kCount>& columns) {
  std::array<std::int64_t, kCount> counts{};
  for (std::size_t index = 0; index < kCount; ++index) {
    const auto count = table.count(columns[index]);
    if (!count) return fail(count.error());
    counts[index] = *count;
  }
  return counts;
}

Bytes from_mib(std::int64_t mib) { return Bytes::from_mib(static_cast<std::uint64_t>(mib)); }

}  // namespace

Result<Workload> read_openb_pods(LogFile& file, bool all) {
  using std::chrono::seconds;
  LogTable table{file};
  const auto columns = columns_of<6>(
      table, file, {"cpu_milli", "memory_mib", "num_gpu", "gpu_milli", "creation_time", "deletion_time"});
  if (!columns) return fail(columns.error());
  const auto name = table.column({"name"});
  const auto models = table.column({"gpu_spec"});
  const auto scheduled = table.column({"scheduled_time"});
  Workload workload;
  workload.origin = kDefaultOrigin;
  for (;;) {
    const auto has_row = table.next_row();
    if (!has_row) return fail(has_row.error());
    if (!*has_row) break;
    const auto counts = counts_of(table, *columns);
    if (!counts) return fail(counts.error());
    const auto [cpus, memory, gpus, gpu_part, created, deleted] = *counts;
    const auto started = table.count(scheduled, scheduled ? deleted : created);
    if (!started) return fail(started.error());
    if (*started >= deleted && !all) {
      workload.skip("never ran");
      continue;
    }
    Group group{.per_task = {.cpus = {std::max<std::int64_t>(cpus, 1)}, .memory = from_mib(memory)}};
    // Of a choice of models, only a single one can be asked for.
    const std::string_view model =
        table.cell(models).find('|') == std::string_view::npos ? table.cell(models) : "";
    if (gpus > 0)
      group.per_task.devices = {
          {std::string{kGpu}, std::string{model}, gpus == 1 ? Quantity{gpu_part} : Quantity::of(gpus)}};
    workload.add(
        {std::string{table.cell(name)}, workload.origin + seconds{created}, seconds{deleted - *started}},
        "openb", {.groups = {std::move(group)}});
  }
  workload.sort_by_arrival();
  return workload;
}

Result<std::vector<NodeSpec>> read_openb_nodes(LogFile& file) {
  file.skip_title_above("cpu_milli");
  if (file.peek().empty()) return file.damage("it is empty", "name the trace's list of nodes");
  LogTable table{file};
  const auto columns = columns_of<3>(table, file, {"cpu_milli", "memory_mib", "gpu"});
  if (!columns) return fail(columns.error());
  const auto name = columns_of<1>(table, file, {"sn"});
  if (!name) return fail(name.error());
  const auto model = table.column({"model"});
  std::vector<NodeSpec> nodes;
  for (;;) {
    const auto has_row = table.next_row();
    if (!has_row) return fail(has_row.error());
    if (!*has_row) return nodes;
    const auto counts = counts_of(table, *columns);
    if (!counts) return fail(counts.error());
    const auto [cpus, memory, gpus] = *counts;
    NodeSpec& node = nodes.emplace_back(NodeSpec{.name = std::string{table.cell(name->front())},
                                                 .capacity = {.cpus = {cpus}, .memory = from_mib(memory)}});
    if (gpus > 0)
      node.capacity.devices = {{std::string{kGpu}, std::string{table.cell(model)}, Quantity::of(gpus)}};
  }
}

}  // namespace gangway::sim
