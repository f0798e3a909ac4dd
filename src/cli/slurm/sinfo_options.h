#pragma once

// sinfo's command line and variables, and the nodes that they select.

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "cli/slurm/listing.h"
#include "dialect/slurm/node_values.h"

namespace gangway::cli {

struct NodeOptions : ListingOptions {
  Typed nodes, partitions, states;
  bool only_dead = false;
  bool only_responding = false;

  // At most one of the formats is set.
  Typed letter_format, named_format, sort, interval;
  bool each_node = false;
  bool exact = false;
  bool is_long = false;
  bool no_convert = false;
  bool summarize = false;
  bool wants_reasons = false;
  bool wants_reservations = false;
};

Result<NodeOptions> read_node_options(int argc, char** argv);

class NodeSelection {
 public:
  static Result<NodeSelection> parse(const NodeOptions& options);

  [[nodiscard]] bool wants(const Partition& partition) const;
  [[nodiscard]] bool wants(const NodeView& node) const;

 private:
  struct StateTest {
    bool (*holds)(slurm::NodeState) = nullptr;
    bool negated = false;
  };
  Result<> read_states(std::string_view list);

  std::optional<std::vector<std::string>> partitions_;
  std::optional<std::unordered_set<std::string>> nodes_;
  std::optional<std::vector<StateTest>> states_;
  bool needs_all_states_ = false;
  bool only_dead_ = false;
  bool only_responding_ = false;
};

}  // namespace gangway::cli
