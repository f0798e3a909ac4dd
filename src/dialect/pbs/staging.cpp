#include "dialect/pbs/staging.h"

#include <fmt/core.h>

#include "base/text.h"
#include "dialect/pbs/job_files.h"
#include "dialect/pbs/values.h"

namespace gangway::pbs {
namespace {

std::vector<StagedFile> staged_files(const Job& job, std::string_view key, std::string_view home) {
  auto files =
      parse_staged_files(job.program->record.find(key).value_or("")).value_or(std::vector<StagedFile>{});
  for (StagedFile& file : files) {
    if (!file.stored.starts_with('/')) file.stored = fmt::format("{}/{}", home, file.stored);
    for (std::string* path : {&file.local, &file.stored}) *path = with_index(*path, job);
  }
  return files;
}

}  // namespace

std::optional<std::vector<StagedFile>> parse_staged_files(std::string_view list) {
  std::vector<StagedFile> files;
  for (const std::string& part : split_list(list)) {
    const std::string_view text = trim(part);
    const std::size_t at = text.find('@');
    const std::size_t colon = text.find(':', at);
    if (at == 0 || colon == std::string_view::npos || colon + 1 == text.size()) return std::nullopt;
    files.push_back({std::string{text.substr(0, at)}, std::string{text.substr(colon + 1)}});
  }
  return files;
}

std::string sandbox_of(const Job& job, std::string_view home, std::string_view server) {
  if (!equal_ignoring_case(job.program->record.find(kSandboxKey).value_or(""), "private")) return {};
  return fmt::format("{}/pbs.{}.x8z", home, job_id_text(job, server));
}

std::vector<std::string> staging_words(const Job& job, std::string_view home, std::string_view server,
                                       bool is_spooled) {
  std::vector<std::string> words;
  if (const std::string sandbox = sandbox_of(job, home, server); !sandbox.empty())
    words = {"sandbox", sandbox, "-"};
  for (const auto& [local, stored] : staged_files(job, kStageInKey, home))
    words.insert(words.end(), {"in", stored, local});
  for (const auto& [local, stored] : staged_files(job, kStageOutKey, home))
    words.insert(words.end(), {"out", local, stored});
  if (job.kind != JobKind::Batch) return words;
  const std::string_view removed = job.program->record.find(kRemoveKey).value_or("");
  const std::string_view join = job.program->record.find(kJoinKey).value_or("n");
  for (const auto& [stream, letter] : {std::pair{Stream::Output, 'o'}, {Stream::Error, 'e'}}) {
    // A stream that is joined to the other has no file of its own.
    if (!contains(removed, letter) || join.ends_with(letter)) continue;
    const std::string spool = is_spooled ? spool_file(job, stream) : "";
    words.insert(words.end(), {"remove", spool.empty() ? slurm::batch_file(job, stream) : spool, "-"});
  }
  return words;
}

std::vector<std::string> delivery_words(const Job& job) {
  std::vector<std::string> words;
  // Whoever waits for the output file then finds both.
  for (const Stream stream : {Stream::Error, Stream::Output}) {
    const std::string spool = spool_file(job, stream);
    if (spool.empty() || contains(words, spool)) continue;
    words.insert(words.end(),
                 {restart_count(job) > 0 ? "append" : "deliver", spool, slurm::batch_file(job, stream)});
  }
  return words;
}

}  // namespace gangway::pbs
