#pragma once

// What a job from qsub finds on its node.

#include <cstdint>
#include <string>
#include <string_view>

#include "model/job.h"

namespace gangway::pbs {

// Keys in Program::record that the nodes read. The others are the names of PBS's attributes.
inline constexpr std::string_view kShellKey = "Shell_Path_List";
// Set for a script with no #! line, which its user's shell then reads.
inline constexpr std::string_view kNeedsShellKey = "needs_shell";
// Set where Program::work_dir was asked for. Otherwise that only stands for the home directory on the node.
inline constexpr std::string_view kDirectoryKey = "init_work_dir";
// Set for an interactive job, and for the step that is its session.
inline constexpr std::string_view kInteractiveKey = "interactive";

// Where a job runs, and as whom.
struct Host {
  std::string_view cluster;
  std::string_view node;
  std::string_view home;
  std::string_view shell;
  // The path of `node_file_text`.
  std::string_view node_file;
  // Where pbs_tmrsh is.
  std::string_view commands;
};

// A line for each rank, and at least one.
std::string node_file_text(const Job& job);
// What -S names for this node, or else the user's own.
std::string shell_of(const Job& job, const Host& host);

// For the script, or an interactive session: `submitted`, less what describes another job, plus this job's.
std::string job_environment(std::string_view submitted, const Job& job, const Host& host);
// For pbsdsh's tasks, which inherit the job's variables: those that depend on the node. Each task also gets
// kTaskVariable, and kLineVariable, which counts on from the inherited one.
std::string step_environment(std::string_view inherited, const Job& job, std::string_view node);
inline constexpr std::string_view kTaskVariable = "PBS_TASKNUM";
inline constexpr std::string_view kLineVariable = "PBS_VNODENUM";

}  // namespace gangway::pbs
