#pragma once

// From a controller's host to whichever controller leads, before the host has an agent to carry calls.

#include <string>

#include "client/client.h"
#include "os/cluster_directory.h"
#include "os/pid_file.h"

namespace gangway::cli {

inline bool stands_by(const os::ClusterDirectory& directory) {
  return os::pid_file_holder(directory.pid_file("standby")).has_value();
}

// The encoded answer.
Result<std::string> ask_other_leader(const os::ClusterDirectory& directory, wire::Call call);

template <class Call>
Result<typename Call::Reply> call_leader(const os::ClusterDirectory& directory, Call call) {
  using Reply = typename Call::Reply;
  if (!stands_by(directory)) return Client{directory.command_socket()}.call(std::move(call));
  return ask_other_leader(directory, std::move(call))
      .and_then(wire::decode<wire::Answer<Reply>>)
      .and_then([](wire::Answer<Reply> answer) -> Result<Reply> {
        if (answer.error) return fail(*answer.error);
        return std::move(answer.reply);
      });
}

// Takes the cluster's certificate authority from a shared store that has one, and then returns the leader's
// gangway.yaml. Empty otherwise.
Result<std::string> adopt_cluster(const os::ClusterDirectory& directory);

}  // namespace gangway::cli
