#pragma once

// Between an agent and its node's keeper, one message a frame. The keeper speaks first, with an Inventory.
// A keeper outlives upgrades of its agent, so fields and alternatives are only ever added, at the end.

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/device_number.h"
#include "model/node_orders.h"

namespace gangway::wire {

inline constexpr std::uint32_t kKeeperProtocolVersion = 1;

struct Credentials {
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  std::vector<std::uint32_t> groups;
};

struct TaskStream {
  enum class Kind : std::uint8_t {
    Null,
    // The task opens `path`, as its user.
    File,
    // The rest lead to the step's client.
    Pipe,
    // For output: a terminal that changes no byte, so that programs flush each line.
    BareTerminal,
    // For all three streams at once: the task's controlling terminal.
    Terminal,
  };
  Kind kind = Kind::Null;
  std::string path;
};

// Blanks in texts for users, which only the keeper can fill in.
inline constexpr std::string_view kPidBlank = "<pid>";
inline constexpr std::string_view kKillsBlank = "<kills>";
inline constexpr std::string_view kPeakBlank = "<peak MiB>";
inline constexpr std::string_view kRunBlank = "<seconds run>";
inline constexpr std::string_view kLimitBlank = "<seconds allowed>";
inline constexpr std::string_view kUsedBlank = "<used>";
inline constexpr std::string_view kAllowedBlank = "<allowed>";

struct TaskLaunch {
  std::uint32_t rank = 0;
  // Empty takes the step's.
  std::vector<std::string> command;
  // Added to the step's.
  std::string environment;
  TaskStream input;
  TaskStream output;
  TaskStream error;
  // By the kernel's numbers. Empty binds it to none.
  IndexSet cpus;
  IndexSet memory_nodes;
  bool only_prefers_memory = false;
  // Written to its standard error before it runs, with kPidBlank filled in.
  std::string greeting;
};

// What a step's standard error is told when it is stopped: the opening, the local time, then the closing.
struct StopNotice {
  // Empty tells it nothing.
  std::string opening;
  // By StopCause.
  std::vector<std::string> closings;
  // In place of those at the job's time limit, with kRunBlank and kLimitBlank filled in.
  std::string at_time_limit;
  // Likewise, in seconds and in KiB, with kUsedBlank and kAllowedBlank filled in.
  std::string at_cpu_time_limit;
  std::string at_address_space_limit;
};

struct Limits {
  Duration job_time_left = kUnlimited;
  Duration step_time = kUnlimited;
  Duration kill_grace{};
  // Zero is no warning.
  std::uint32_t warning_signal = 0;
  Duration warning_lead{};
  bool warn_whole_tree = false;
  // The moment for it came before this step began.
  bool warned = false;
  // It is not sent sooner than this after the launch.
  Duration warning_hold{};
  // For all the job's steps on the node together; zero is no limit.
  Duration cpu_time{};
  Bytes address_space;
  // By steps that had ended before this one began.
  Duration cpu_time_used{};
};

// How to learn the variables that the user would have after logging in.
struct Login {
  // Empty asks for none.
  std::string shell;
  std::string home;
  // What the shell starts with.
  std::string environment;
  // A folder to put first on the PATH that results, so that the job finds the cluster's commands.
  std::string commands;
};

// As for setrlimit. It is cut down to the node's hard limit.
struct SoftLimit {
  std::uint32_t resource = 0;
  std::uint64_t value = 0;
};

// What all of a job's processes on the node are kept to. Empty or zero is no bound.
struct JobBounds {
  IndexSet cpus;
  Bytes memory;
  std::vector<DeviceNumber> hidden_devices;
};

// Begins the name of the directory in which a keeper makes jobs' own.
inline constexpr std::string_view kScratchPrefix = "gangway-tmp.";

// What a job's steps on the node share. The first step's bounds stand.
struct EnclosureOrder {
  // Empty makes no cgroup.
  std::optional<JobBounds> bounds;
  // TMPDIR becomes the job's own directory under this place, then the suffix. An empty place leaves it be.
  std::string tmp_place;
  std::string tmp_suffix;
  // It goes when no step runs in it. Otherwise it waits for a CloseJob too.
  bool ends_with_steps = false;
  // Follows kScratchPrefix if that name is free, so that a job's TMPDIR has one path on all its hosts.
  std::string tmp_tag;
};

// An X display on the node, which leads to that of the step's client.
struct DisplayOrder {
  std::uint32_t screen = 0;
  // For the directory that holds its cookie, as in EnclosureOrder.
  std::string tmp_place;
  std::string tmp_tag;
};

struct KeeperLaunch {
  StepKey key;
  Credentials user;
  // The program, which is looked up on the environment's PATH unless it has a slash, and its arguments.
  std::vector<std::string> command;
  std::string environment;
  // The name under which each task is told its process id.
  std::string pid_variable;
  std::string work_dir;
  std::uint32_t umask = 022;
  bool append = false;
  std::vector<TaskLaunch> tasks;
  // A client will attach (wire/stream_messages.h), and the step is stopped without one.
  bool has_client = false;
  std::uint16_t terminal_rows = 0;
  std::uint16_t terminal_columns = 0;
  Limits limits;
  // Begins each line in which a task's standard error is told why it could not start.
  std::string error_prefix;
  StopNotice notice;
  // The keeper only hands it back, in the inventory.
  std::string spooled_script;
  // If not empty, nothing is run and this is the step's start error.
  std::string refusal;
  // Its variables lie under `environment`.
  Login login;
  std::vector<SoftLimit> soft_limits;
  // These run as the user around each task: absolute paths of programs, in order, and one command.
  std::vector<std::string> task_prologs;
  std::vector<std::string> task_epilog;
  // The client has files to open, so the tasks run only once it has attached without stopping them.
  bool waits_for_client = false;
  // What a client must show if an agent has relayed it, and how long such a one is waited for after a break.
  std::string ticket;
  Duration relay_patience{};
  // What gangway-pmi needs to know of the step. Empty serves no PMI.
  std::string pmi;
  std::optional<EnclosureOrder> enclosure;
  // For its standard error, with kKillsBlank and kPeakBlank filled in: if the job has reached its own limit,
  // and if it has not.
  std::string out_of_memory_notice;
  std::string full_node_notice;
  // Their use counts as the step's.
  IndexSet gpus;
  // It runs as the user when all else of the step has ended, and every notice is written.
  std::vector<std::string> last_command;
  std::optional<DisplayOrder> display;
};

// Until the job ends, its user's logins on the node become part of it.
struct OpenJob {
  CloseJob key;
  // As its user names it.
  std::string label;
  Instant start;
  // Without groups.
  Credentials user;
  EnclosureOrder enclosure;
  std::string environment;
};

struct GpuSample {
  // Since the last sample.
  Duration busy{};
  Bytes memory;
};

struct GpuSamples {
  // By the GPUs' numbers.
  std::vector<GpuSample> gpus;
};

using ToKeeper =
    std::variant<KeeperLaunch, StopStep, SignalStep, AdjustStep, ForgetStep, CloseJob, GpuSamples, OpenJob>;

struct KeptStep {
  StepKey key;
  std::string spooled_script;
  bool has_gpus = false;
};

// Why the keeper cannot keep jobs to each of these. Empty if it can.
struct Unenforced {
  std::string cpus;
  std::string memory;
  std::string devices;
};

// It covers every order that any earlier connection carried.
struct Inventory {
  std::uint32_t version = kKeeperProtocolVersion;
  std::string spool_id;
  std::vector<KeptStep> running;
  std::vector<StepExited> exited;
  std::vector<CloseJob> open_jobs;
  // Keepers without cgroups leave it out.
  std::optional<Unenforced> unenforced;
};

// Sent again each kBetweenAlarms for as long as it is so.
struct Unkillable {
  static constexpr Duration kBetweenAlarms = std::chrono::seconds{1};

  JobId job{};
  // The first few.
  IndexSet pids;
};

using FromKeeper = std::variant<Inventory, StepExited, Unkillable>;

}  // namespace gangway::wire
