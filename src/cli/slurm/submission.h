#pragma once

// What the options of sbatch, salloc and srun have said, and how they are read.

#include <cstdint>
#include <list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/common/options.h"
#include "cli/slurm/submit_refusal.h"
#include "dialect/slurm/directives.h"
#include "dialect/slurm/resource_syntax.h"
#include "model/job.h"
#include "model/job_filter.h"

namespace gangway::cli {

// Bits, so that an option can name the commands that have it.
enum Submitter : std::uint8_t { Sbatch = 1, Salloc = 2, Srun = 4 };
std::string_view command_name(Submitter command);

// Later ones win.
enum class Origin : std::uint8_t { Directive, Variable, CommandLine };

enum class Handling : std::uint8_t {
  Applied,
  // Also kept with the job as typed, for listings and the job's environment.
  Recorded,
  // Recorded and warned about, and nothing more.
  NoEffect,
  // Its `apply` says why.
  Refused,
};

struct Submission;
struct Given;

struct SubmitOption : OptionName {
  unsigned commands = 0;
  // Null takes any value.
  Checked<> (*apply)(Submission&, const Given&) = nullptr;
  // Its input variables, between blanks; the last wins. "*" is SBATCH, SALLOC or, for srun, SLURM.
  // One that begins with "!" counts when it is false.
  std::string_view variables;
  Handling handling = Handling::Applied;
  // Values, between blanks, that ask for what Gangway does anyway and so earn no warning.
  std::string_view harmless;
  // Added after Slurm 22.05. It must be spelled out, so that older abbreviations keep their meaning.
  bool is_later = false;
};

std::span<const SubmitOption> submit_options();

struct Given {
  const SubmitOption* option = nullptr;
  // Its data() is null if it was left out.
  std::string_view value;
  Origin origin = Origin::CommandLine;
};

// Counts of zero and empty texts were not asked for. Texts point into the arguments, the environment or the
// script's directives, and are those that Slurm checks only when the job is submitted.
struct Submission {
  Submitter command = Sbatch;
  // In the order applied.
  std::vector<Given> given;
  // For options whose repeats add up.
  std::list<std::string> joined_values;

  // The size.
  CountRange nodes;
  std::uint32_t tasks = 0;
  std::uint32_t tasks_per_node = 0;
  std::uint32_t tasks_per_gpu = 0;
  std::uint32_t cpus_per_task = 0;
  std::uint32_t cpus_per_gpu = 0;
  std::uint32_t least_cpus_per_node = 0;
  std::uint32_t sockets_per_node = 0;
  std::optional<Bytes> memory;
  std::optional<Bytes> memory_per_cpu;
  std::optional<Bytes> memory_per_gpu;
  std::string_view gres;
  std::string_view gpus;
  std::string_view gpus_per_node;
  std::string_view gpus_per_socket;
  std::string_view gpus_per_task;
  std::string_view task_resources;
  std::string_view licenses;

  // The place.
  std::string_view partitions;
  std::string_view account;
  std::string_view qos;
  std::string_view reservation;
  std::string_view clusters;
  std::string_view constraint;
  std::string_view preference;
  std::string_view node_list;
  std::string_view node_file;
  std::string_view excluded;
  slurm::TaskLayout layout;
  Sharing sharing = Sharing::Shared;
  bool overcommit = false;
  bool spread = false;
  bool fewest_nodes = false;

  // The time.
  std::optional<Duration> time_limit;
  std::optional<Duration> min_time;
  Instant begin;
  Instant deadline;
  std::string_view dependency;
  std::string_view array;
  std::int32_t nice = 0;
  bool hold = false;
  bool cancel_if_dependency_fails = false;
  std::optional<bool> may_requeue;
  std::uint32_t retries = 0;
  Duration retry_delay = Rules{}.retry_delay;
  std::optional<Warning> warning;

  // The program.
  std::string_view name;
  std::string_view comment;
  std::string_view directory;
  std::string_view input;
  std::string_view output;
  std::string_view error;
  bool append = false;
  std::string_view exported;
  std::string_view export_file;
  bool login_environment = false;
  std::string_view user;
  std::string_view group;

  // The command itself.
  bool quiet = false;
  bool test_only = false;
  bool parsable = false;
  bool wait_for_end = false;
  bool ignore_foreign_directives = false;
  std::string_view wrap;
  // Seconds to wait for resources.
  std::optional<std::uint32_t> immediate;
  bool no_shell = false;
  std::optional<bool> bell;
  // Zero is the usual one.
  std::optional<std::uint32_t> kill_signal;

  // A step.
  JobRef job;
  std::uint32_t relative_node = 0;
  bool exact = false;
  bool whole = false;
  bool overlap = false;
  bool label = false;
  bool unbuffered = false;
  bool pty = false;
  bool multi_prog = false;
  bool kill_on_bad_exit = false;
  bool disable_status = false;
  bool quit_on_interrupt = false;
  std::uint32_t seconds_after_first_exit = 0;
  std::string_view prolog;
  std::string_view epilog;

  // By long name: the one that counts, or null.
  [[nodiscard]] const Given* find(std::string_view option) const;
  [[nodiscard]] bool has(std::string_view option, Origin origin) const;
};

struct Arguments {
  std::vector<Given> options;
  std::vector<std::string> operands;
};

// Refuses with status 0 when it has answered --help, --usage or --version.
Checked<Arguments> scan_arguments(Submitter command, int argc, char** argv);
// Whether a variable with this value turns on an option that takes none.
bool switches_on(std::string_view value);
// The options that the process's input variables give.
std::vector<Given> scan_variables(Submitter command);

Checked<> apply_options(Submission& submission, std::span<const Given> options);
// `words` must outlive the submission. `file` is for advice.
Checked<> apply_directives(Submission& submission, std::vector<slurm::DirectiveWord>& words,
                           std::string_view file);

// "command: text" on standard error, unless --quiet was given.
void inform(const Submission& submission, std::string_view text);
void warn_of_idle_options(const Submission& submission);

}  // namespace gangway::cli
