#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gangway {

enum class Dialect : std::uint8_t { Slurm, Kubernetes, Pbs };

// What a dialect wants back later and the core never reads. The Slurm dialect uses long option names as keys.
struct DialectRecord {
  struct Entry {
    std::string key;
    std::string value;

    auto operator<=>(const Entry&) const = default;
  };
  std::vector<Entry> entries;

  [[nodiscard]] std::optional<std::string_view> find(std::string_view key) const;
  void set(std::string_view key, std::string_view value);
  auto operator<=>(const DialectRecord&) const = default;
};

// What a job or a step runs, and how. Scripts and environments are in the store, under their digests.
struct Program {
  Dialect dialect = Dialect::Slurm;
  // The script's path as typed; empty if it came another way.
  std::string command;
  // For a script, the words after it; for a step, the whole command line.
  std::vector<std::string> arguments;
  // Absolute.
  std::string work_dir;
  // File name patterns in the dialect's syntax, as typed; empty takes the dialect's default.
  std::string input;
  std::string output;
  std::string error;
  bool append = false;
  std::uint32_t umask = 022;
  // Start from what the user would have after logging in on the node, under the submitted variables.
  bool login_environment = false;
  std::string submit_dir;
  std::string submit_host;
  std::string submit_line;
  std::string comment;
  DialectRecord record;
  // Set by the controller, whatever a client sends.
  std::string script_digest;
  std::string environment_digest;
  // For a step: where other hosts reach the host of its client. Empty if the cluster has only one.
  std::string launch_address;

  auto operator<=>(const Program&) const = default;
};

}  // namespace gangway
