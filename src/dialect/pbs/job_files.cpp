#include "dialect/pbs/job_files.h"

#include <fmt/core.h>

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
