#pragma once

#include <span>

#include "cli/common/command.h"

// The commands that set up and check a host of a cluster of several. They need TLS, so they are in gangwayd.
namespace gangway::cli {

std::span<const Command> host_commands();

int init_main(int argc, char** argv);
int join_main(int argc, char** argv);
int doctor_main(int argc, char** argv);
int store_main(int argc, char** argv);
int kube_main(int argc, char** argv);
// The agent in a pod that was made for a job.
int pod_main(int argc, char** argv);
// What `gangway up` does on a host that has joined.
int start_host_main(int argc, char** argv);

}  // namespace gangway::cli
