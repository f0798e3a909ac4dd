#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "sim/readers.h"

namespace gangway::sim {
namespace {

// The fields that are read, counted from 0, and how many a line has.
enum Field : std::uint8_t {
  Number = 0,
  Submit = 1,
  Run = 3,
  Allocated = 4,
  Requested = 7,
  Limit = 8,
  UserId = 11,
  Count = 18
};
using Fields = std::array<std::int64_t, Count>;

constexpr double kLargestValue = 1e13;
constexpr std::int64_t kMostProcessors = 1'000'000;

std::optional<std::int64_t> header_value(std::string_view line, std::string_view key) {
  line = trim(line.substr(1));
  if (!line.starts_with(key)) return std::nullopt;
  line = trim(line.substr(key.size()));
  return parse_number<std::int64_t>(line.substr(0, line.find_first_of(" \t")));
}

Result<Fields> fields_of(std::string_view line, const LogFile& file) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
  Fields fields{};
  std::size_t count = 0;
  for (const auto* at = line.begin(); at != line.end(); ++count) {
    const std::string_view word{at, std::find_if(at, line.end(), is_blank)};
    at = std::find_if_not(word.end(), line.end(), is_blank);
    const auto whole = parse_number<std::int64_t>(word);
    const auto value = whole ? std::optional{static_cast<double>(*whole)} : parse_number<double>(word);
    if (!value || !(std::abs(*value) < kLargestValue))
      return file.damage(fmt::format("field {} is '{:.60}', which is not a usable number", count + 1, word));
    if (count < Count) fields[count] = static_cast<std::int64_t>(*value);
  }
  if (count != Count)
    return file.damage(
        fmt::format("it has {} fields, and a line of an SWF log has {}", count, std::size_t{Count}));
  return fields;
}

}  // namespace

LogFormat format_of(LogFile& file) {
  file.skip_title_above("Submit");
  file.skip_title_above("cpu_milli");
  const std::string first = lower_case(file.peek());
  if (first.starts_with(';')) return LogFormat::Swf;
  if (first.find("cpu_milli") != std::string::npos) return LogFormat::Openb;
  const bool is_from_spreadsheet =
      first.find("submit") != std::string::npos && first.find_first_of(",;\t") != std::string::npos;
  return contains(first, '|') || is_from_spreadsheet ? LogFormat::Sacct : LogFormat::Swf;
}

Result<Workload> read_swf(LogFile& file) {
  using std::chrono::seconds;
  Workload workload;
  workload.origin = kDefaultOrigin;
  std::optional<std::int64_t> processors;
  std::vector<Fields> records;
  while (const auto line = file.next()) {
    if (line->starts_with(';')) {
      if (const auto count = header_value(*line, "MaxProcs:"); count > 0) processors = count;
      if (const auto count = header_value(*line, "MaxNodes:"); count > 0 && !processors) processors = count;
      if (const auto start = header_value(*line, "UnixStartTime:"); start > 0 && start < 1e11)
        workload.origin = Instant{seconds{*start}};
      continue;
    }
    const auto fields = fields_of(*line, file);
    if (!fields && records.empty() && !processors && line->find_first_of("0123456789") != 0)
      return file.damage("it begins as no known kind of log",
                         "give an SWF log, the output of `sacct --parsable2`, or the openb list of pods");
    if (!fields) return fail(fields.error());
    records.push_back(*fields);
  }
  std::ranges::stable_sort(records, {},
                           [](const Fields& fields) { return std::pair{fields[Submit], fields[Number]}; });

  for (const Fields& fields : records) {
    const std::int64_t width = fields[Requested] > 0 ? fields[Requested] : fields[Allocated];
    if (fields[Run] <= 0) {
      workload.skip("never ran");
    } else if (width <= 0 || width > kMostProcessors || fields[Limit] <= 0 || fields[Submit] < 0) {
      workload.skip("had no usable width, limit or submit time");
    } else {
      workload.add({std::to_string(fields[Number]), workload.origin + seconds{fields[Submit]},
                    seconds{fields[Run]}, seconds{fields[Limit]}},
                   std::to_string(fields[UserId]),
                   {.groups = {{.tasks = {.min = static_cast<std::uint32_t>(width)}}}});
    }
  }
  if (processors && *processors <= kMostProcessors)
    workload.nodes = like_nodes(1, {.cpus = Quantity::of(*processors)});
  return workload;
}

}  // namespace gangway::sim
