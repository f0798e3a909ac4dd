#include "dialect/pbs/job_files.h"

#include <fmt/core.h>

#include "base/text.h"

namespace gangway::pbs {
namespace {

constexpr std::string_view kIndexMark = "^array_index^";

std::string replaced(std::string text, std::string_view old, std::string_view fresh) {
  for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += fresh.size())
    text.replace(at, old.size(), fresh);
  return text;
}

std::string literal(std::string_view text) { return replaced(std::string{text}, "%", "%%"); }

std::string in_directory(std::string_view directory, std::string_view pattern) {
  return fmt::format("{}{}{}", literal(directory), directory.ends_with('/') ? "" : "/", pattern);
}

std::string with_index_mark(std::string_view pattern) {
  std::string marked;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const std::string_view part = pattern.substr(at, pattern[at] == '%' ? 2 : 1);
    marked += part == "%a" ? kIndexMark : part;
    at += part.size() - 1;
  }
  return marked;
}

}  // namespace

std::string_view path_key(Stream stream) { return stream == Stream::Output ? "Output_Path" : "Error_Path"; }

std::string default_pattern(std::string_view directory, Stream stream, const FileNaming& naming) {
  const std::string_view index = naming.is_torque_array ? "-%a" : naming.is_array ? ".%a" : "";
  return in_directory(directory, fmt::format("{}.{}%A{}", literal(naming.job_name),
                                             stream == Stream::Output ? 'o' : 'e', index));
}

std::string directory_pattern(std::string_view directory, Stream stream, const FileNaming& naming,
                              std::string_view server) {
  return in_directory(directory, fmt::format("%A{}.{}.{}", naming.is_array ? "[%a]" : "", literal(server),
                                             stream == Stream::Output ? "OU" : "ER"));
}

std::string file_pattern(std::string_view path, const FileNaming& naming) {
  if (!naming.is_array || path.starts_with("/dev/")) return literal(path);
  const bool needs_index = naming.is_torque_array && path.find(kIndexMark) == std::string_view::npos;
  return replaced(literal(path), kIndexMark, "%a") + (needs_index ? "-%a" : "");
}

std::string with_index(const std::string& path, const Job& job) {
  return job.array.is_set() ? replaced(path, kIndexMark, std::to_string(job.array->indices.front())) : path;
}

std::string spool_file(const Job& job, Stream stream) {
  // With the rest, a name stays within what file systems allow.
  constexpr std::size_t kMostOfName = 200;
  if (job.program->dialect != Dialect::Pbs || job.kind != JobKind::Batch) return {};
  const std::string path = slurm::batch_file(job, stream);
  const std::string_view kept = job.program->record.find(kKeepKey).value_or("");
  const auto is_kept_as = [&](Stream one, char letter) {
    return contains(kept, letter) && slurm::batch_file(job, one) == path;
  };
  if (path.starts_with("/dev/") || kept == "d" || is_kept_as(Stream::Output, 'o') ||
      is_kept_as(Stream::Error, 'e'))
    return {};
  const std::size_t name = path.rfind('/') + 1;
  const bool is_own_error = path != slurm::batch_file(job, Stream::Output);
  return fmt::format("{}.{}.{}.{}", path.substr(0, name), path.substr(name, kMostOfName), number(job.id),
                     is_own_error ? "ER" : "OU");
}

void route_streams(Program& program) {
  const std::string_view join = program.record.find(kJoinKey).value_or("n");
  const auto pattern_of = [&](Stream stream) { return program.record.find(path_key(stream)).value_or(""); };
  program.output = pattern_of(join == "eo" ? Stream::Error : Stream::Output);
  program.error = pattern_of(join == "oe" ? Stream::Output : Stream::Error);
}

std::string path_text(const Job& job, Stream stream) {
  const Program& program = *job.program;
  const auto recorded = program.record.find(path_key(stream));
  if (!recorded) return program.submit_host + ':' + slurm::batch_file(job, stream);
  const std::string pattern = job.array->is_task ? std::string{*recorded} : with_index_mark(*recorded);
  return program.submit_host + ':' + slurm::expand_file_pattern(pattern, job, {});
}

}  // namespace gangway::pbs
