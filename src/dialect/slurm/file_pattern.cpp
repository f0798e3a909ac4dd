#include "dialect/slurm/file_pattern.h"

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "dialect/slurm/typed_pattern.h"

namespace gangway::slurm {
namespace {

// What Slurm writes for %a where there is no index.
constexpr std::uint64_t kNoIndex = 4294967294;
constexpr std::size_t kWidestPadding = 10;
constexpr std::string_view kDigits = "0123456789";

std::string padded(std::uint64_t value, std::size_t width) {
  std::string text = std::to_string(value);
  if (text.size() < width) text.insert(0, width - text.size(), '0');
  return text;
}

std::uint64_t array_index(const Job& job) {
  return job.array->is_task ? job.array->indices.front() : kNoIndex;
}

std::optional<std::string> replacement(char letter, std::size_t width, const Job& job,
                                       const TaskPlace& place) {
  const bool batch = place.step == kBatchStep;
  switch (letter) {
    case '%': return "%";
    case 'A': return padded(number(submission_id(job)), width);
    case 'a': return padded(array_index(job), width);
    case 'b': return padded(array_index(job) % 10, width);
    case 'J': return padded(number(job.id), width) + (batch ? "" : "." + std::to_string(number(place.step)));
    case 'j': return padded(number(job.id), width);
    case 'N': return place.node.empty() ? std::nullopt : std::optional{std::string{place.node}};
    case 'n': return padded(place.node_index, width);
    case 'r': return padded(restart_count(job), width);
    case 's': return batch ? "batch" : padded(number(place.step), width);
    case 't': return padded(place.rank, width);
    case 'u': return job.user->name;
    case 'x': return job.name;
    default: return std::nullopt;
  }
}

// Calls `literal(text)` and `specifier(letter, width, text)` for the parts of a pattern in turn.
template <class Literal, class Specifier>
void scan(std::string_view pattern, const Literal& literal, const Specifier& specifier) {
  while (!pattern.empty()) {
    const std::size_t percent = pattern.find('%');
    const std::size_t letter =
        percent == std::string_view::npos ? percent : pattern.find_first_not_of(kDigits, percent + 1);
    if (letter == std::string_view::npos) return literal(pattern);
    literal(pattern.substr(0, percent));
    const std::string_view digits = pattern.substr(percent + 1, letter - percent - 1);
    const std::size_t width = digits.empty() ? 0 : parse_number<std::size_t>(digits).value_or(kWidestPadding);
    specifier(pattern[letter], std::min(width, kWidestPadding),
              pattern.substr(percent, letter - percent + 1));
    pattern.remove_prefix(letter + 1);
  }
}

bool is_escaped(std::string_view pattern) { return pattern.find('\\') != std::string_view::npos; }

std::string without_escapes(std::string_view pattern) {
  std::string name;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '\\') ++i;
    if (i < pattern.size()) name += pattern[i];
  }
  return name;
}

bool differs_by_place(std::string_view pattern) {
  if (is_escaped(pattern)) return false;
  bool differs = false;
  scan(
      pattern, [](std::string_view) {},
      [&](char letter, std::size_t, std::string_view) {
        differs = differs || letter == 't' || letter == 'n' || letter == 'N';
      });
  return differs;
}

std::string under(const std::string& directory, const std::string& name) {
  if (name.starts_with('/')) return name;
  return directory + (directory.ends_with('/') ? "" : "/") + name;
}

}  // namespace

std::string expand_file_pattern(std::string_view pattern, const Job& job, const TaskPlace& place) {
  // qsub writes its paths as patterns too, and there a backslash is a character like any other.
  const bool is_from_qsub = job.program->dialect == Dialect::Pbs && place.step == kBatchStep;
  if (is_escaped(pattern) && !is_from_qsub) return without_escapes(pattern);
  std::string name;
  scan(
      pattern, [&](std::string_view text) { name += text; },
      [&](char letter, std::size_t width, std::string_view text) {
        name += replacement(letter, width, job, place).value_or(std::string{text});
      });
  return name;
}

std::string batch_file(const Job& job, Stream stream) {
  std::string_view pattern = typed_pattern(*job.program, stream);
  if (equal_ignoring_case(pattern, "none") || (pattern.empty() && stream == Stream::Input))
    return "/dev/null";
  if (pattern.empty()) pattern = job.array.is_set() ? "slurm-%A_%a.out" : "slurm-%j.out";
  TaskPlace place;
  if (!job.run->slots.empty()) place.node = job.run->slots.front().node;
  return under(job.program->work_dir, expand_file_pattern(pattern, job, place));
}

StreamRoute route_stream(const Job& job, const Program& step, Stream stream, const TaskPlace& place) {
  using enum StreamRoute::Kind;
  if (step.record.find(kTerminalKey)) return {.kind = place.rank == 0 ? Srun : Nowhere};
  const std::string& pattern = typed_pattern(step, stream);
  if (pattern.empty() || equal_ignoring_case(pattern, "all")) return {.kind = Srun};
  if (equal_ignoring_case(pattern, "none") || pattern == "/dev/null") return {.kind = Nowhere};
  if (const auto rank = parse_number<std::uint32_t>(pattern))
    return {.kind = *rank == place.rank ? Srun : Nowhere};
  // Only srun can put labels on lines.
  const bool labelled = stream != Stream::Input && step.record.find(kLabelKey);
  return {.kind = differs_by_place(pattern) && !labelled ? FileAtNode : FileAtSrun,
          .path = under(step.work_dir, expand_file_pattern(pattern, job, place))};
}

}  // namespace gangway::slurm
