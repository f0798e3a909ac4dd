#pragma once

// Hidden subcommands of `gangway`, which run as a job's user.
//
// A step has one container on each node. The runtime starts only a process that holds it open, and each task
// then joins that one's namespaces and becomes its command. So a task keeps its process id, streams, signals,
// limits and cgroup, and MPI's ranks can share memory.

#include <string_view>

namespace gangway::container {

// `run-in-container OPTION=VALUE... -- COMMAND...`, with the options of a program's record, and `runtime` and
// `script`.
inline constexpr std::string_view kLaunchCommand = "run-in-container";
int launch_main(int argc, char** argv);

// `hold-container [UID GID]`, which the runtime starts: `gangway` is static, so it runs in any image. With
// the ids, it makes the container's root seem to be that user.
inline constexpr std::string_view kHoldCommand = "hold-container";
int hold_main(int argc, char** argv);

// `leave-container [COMMAND...]`, after each task. The last removes the container. Then it becomes the
// command.
inline constexpr std::string_view kLeaveCommand = "leave-container";
int leave_main(int argc, char** argv);

}  // namespace gangway::container
