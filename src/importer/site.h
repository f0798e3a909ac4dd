#pragma once

// What an importer makes of another scheduler's set-up.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/ids.h"
#include "importer/ledger.h"
#include "model/policy.h"

namespace gangway::importer {

using Names = std::vector<std::string>;

struct Site {
  // "Slurm" or "PBS".
  std::string scheduler;
  Policy policy;
  Ledger ledger;
  // Comments above entries of lists, under such as "partitions/debug". Those of nodes go by the first name.
  std::map<std::string, std::string> remarks;
  JobId next_job{};
  // Of the policy's placement sets: their names, and the places of those that hold each node.
  std::set<std::string> set_names;
  std::map<std::string, std::vector<std::size_t>> sets_of_node;
};

// One node, before like ones are put together.
struct NodeEntry {
  NodeSettings settings;
  // In words, as the old scheduler had it.
  std::string size;
};
using NodeEntries = std::map<std::string, NodeEntry>;

void set_nodes(Site& site, const NodeEntries& nodes);
// Adds it unless it only partly overlaps an earlier one, and gives `source` its verdict.
void add_placement_set(Site& site, PlacementSet set, Setting& source);
// Leaves exactly one default, and no default time beyond the most.
void finish_partitions(Site& site, std::vector<Partition> partitions);
// In the order of node lists, and each once.
Names sorted_hosts(Names names);
void add_once(Names& names, const std::string& name);
// Replaces any amount of the same resource.
void set_amount(Amounts& amounts, Amount amount);

// The text of gangway.yaml, with comments that say where each part came from.
std::string policy_text(const Site& site);

}  // namespace gangway::importer
