// The files that administrators write or export.

#include <algorithm>
#include <fstream>

#include "base/text.h"
#include "config/config.h"
#include "config/document.h"
#include "fuzz/targets/targets.h"
#include "importer/pbs/import.h"
#include "importer/slurm/import.h"
#include "sim/readers.h"
#include "store/scratch.h"

namespace gangway::fuzz {
namespace {

// Several files in one input, with a form feed between them.
class Files {
 public:
  explicit Files(std::string_view input) : parts_{split(input, '\f')} {}

  std::optional<sim::LogFile> take() {
    const std::string_view text = take_text();
    return text.empty() ? std::nullopt : std::optional{sim::LogFile{"export", std::string{text}}};
  }

  // Returns its path. The folder is the same each time.
  std::string take_as(std::string_view name) {
    static const Scratch kScratch;
    std::string path = kScratch.path() + '/' + std::string{name};
    const std::string_view text = take_text();
    std::filesystem::remove(path);
    if (!text.empty()) std::ofstream{path} << text;
    return path;
  }

 private:
  std::string_view take_text() { return next_ < parts_.size() ? parts_[next_++] : ""; }

  std::vector<std::string_view> parts_;
  std::size_t next_ = 0;
};

void check_written(importer::Site& site) {
  site.ledger.close();
  const auto document = config::parse_document(policy_text(site));
  require(document.has_value(),
          "an import writes well-formed YAML: " + (document ? "" : document.error().text()));
}

void check_workload(const Result<sim::Workload>& workload) {
  if (!is_accepted(workload)) return;
  require(std::ranges::is_sorted(workload->jobs, {}, &sim::LoggedJob::submitted),
          "jobs are in order of arrival");
  for (const sim::LoggedJob& job : workload->jobs)
    require(job.run > Duration{} && job.run <= job.limit, "a job runs for some time within its limit");
}

}  // namespace

void config_file(std::string_view input) {
  if (has_long_range(input)) return;
  const Result<Policy> policy = config::parse_policy(input, "file");
  if (!is_accepted(policy)) return require(policy.error().place.size() > 5, "a refusal names its line");
  if (contains(input, '\r') || contains(input, '\0')) return;
  std::string from_windows;
  for (const char letter : input) from_windows.append(letter == '\n' ? "\r" : "") += letter;
  // yaml-cpp tells UTF-16 by its first bytes.
  require(
      input.starts_with("\xFF") || input.starts_with("\xFE") || config::parse_policy(from_windows, "file"),
      "Windows' line ends do no harm");
}

// Also the openb trace.
void swf(std::string_view input) {
  sim::LogFile file{"log", std::string{input}};
  sim::LogFile nodes = file;
  if (format_of(file) != sim::LogFormat::Openb) return check_workload(read_swf(file));
  check_workload(read_openb_pods(file, false));
  is_accepted(read_openb_nodes(nodes));
}

// Also sshare's export.
void sacct(std::string_view input) {
  if (has_long_range(input)) return;
  const sim::LogFile file{"export", std::string{input}};
  sim::LogFile copy = file;
  check_workload(read_sacct(copy));
  importer::Site site;
  is_accepted(read_slurm_jobs(site, copy = file, [](const Job&) { return Result<>{}; }));
  is_accepted(read_slurm_usage(site, copy = file, kNow));
}

void slurm_import(std::string_view input) {
  // With no slash, an Include reads nothing outside the scratch folder.
  if (has_long_range(input) ||
      (contains(input, '/') && lower_case(input).find("include") != std::string::npos))
    return;
  Files files{input};
  importer::SlurmExports exports{files.take_as("slurm.conf"), files.take(), files.take(), files.take(), kNow};
  files.take_as("gres.conf");
  files.take_as("topology.conf");
  importer::Site site;
  if (is_accepted(import_slurm(site, exports))) check_written(site);
}

void pbs_import(std::string_view input) {
  Files files{input};
  std::optional<sim::LogFile> server = files.take();
  if (!server || has_long_range(input)) return;
  importer::PbsExports exports{std::move(*server), files.take(), files.take_as("sched_config"), kNow};
  if (!std::filesystem::exists(exports.sched_config)) exports.sched_config.clear();
  files.take_as("resource_group");
  files.take_as("dedicated_time");
  importer::Site site;
  if (is_accepted(import_pbs(site, exports))) check_written(site);
}

}  // namespace gangway::fuzz
