#pragma once

// The options of `gangway map` and `gangway retry`.

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "cli/map/messages.h"
#include "cli/native/submit_options.h"

namespace gangway::cli::map {

struct InputFormat {
  // Empty is a line end of any system.
  std::optional<char> separator;
  // A regular expression.
  std::string column_separator;
  // Quotes may hide the separator, which is then one character.
  bool is_csv = false;
  bool has_header = false;
  bool keeps_empty = false;
  // "l", "r", both or "n": from which ends blanks are taken. Empty keeps them too, with a warning.
  std::string trimmed_ends;
  // The sources go side by side, not in every combination.
  bool links_sources = false;
  // Zero reads one and passes none.
  std::uint32_t rows_per_task = 1;
  Words files;
};

struct Halt {
  enum class When : std::uint8_t { Never, Soon, Now } when = When::Never;
  enum class Counts : std::uint8_t { Failed, Succeeded, Ended } counts = Counts::Failed;
  std::uint64_t limit = 1;
  bool is_percentage = false;
};

struct Settings {
  InputFormat input;
  std::string whole = "{}";
  bool is_literal = false;
  bool resumes = false;
  bool resumes_failed = false;
  bool forgets_output = false;

  // Of tasks at once. Zeros take what is free.
  CountRange at_once;
  bool keeps_order = false;
  bool prints_lines_at_once = false;
  bool prints_commands = false;
  // Empty with --tag.
  std::optional<std::string> tag;
  Halt halt;
  Duration timeout{};
  Duration delay{};
  std::uint32_t tries = 1;
  std::string job_log;
  // Empty leaves it to whether standard error is a terminal.
  std::optional<bool> shows_progress;
  bool wants_new_job = false;
  bool dry_run = false;
  bool reruns_script = false;
  bool help = false;

  // As `gangway submit` reads them, so memory is in `per_node` and GPUs are in `total`.
  submit::Settings job;

  [[nodiscard]] Resources per_task() const;
};

struct Typed {
  std::vector<TypedOption> options;
  Words operands;
};

Result<Typed> scan_map(int argc, char** argv);
Result<Typed> scan_retry(int argc, char** argv);
// The later of two wins.
Result<> apply_options(const std::vector<TypedOption>& options, Settings& settings);
// It describes the job, so that it means something for a batch job too.
bool is_job_option(std::string_view name);

std::string map_help();
std::string retry_help();

}  // namespace gangway::cli::map
