#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "model/resources.h"

namespace gangway {

// Zero means "not asked": {2, 0} is two or more, and {2, 2} is exactly two.
struct CountRange {
  std::uint32_t min = 0;
  std::uint32_t max = 0;

  auto operator<=>(const CountRange&) const = default;
};

enum class Sharing : std::uint8_t {
  Shared,
  // Every CPU and device of each node.
  Exclusive,
  // Only the same user's jobs may run on its nodes.
  SameUser,
};

// Like tasks and the nodes that they may run on, as asked: what was left out stays zero or empty.
// With no count of tasks there is one per node (or `tasks_per_node`); with no CPUs a task gets one.
struct Group {
  CountRange tasks;
  CountRange nodes;
  // Exact without a count of tasks, and a maximum with one.
  std::uint32_t tasks_per_node = 0;
  Resources per_task;
  // Its CPUs are a least number, not an addition to the tasks'.
  Resources per_node;
  // Devices spread over the group's nodes.
  Resources total;
  Bytes memory_per_cpu;
  Bytes memory_per_gpu;
  std::uint32_t cpus_per_gpu = 0;
  std::uint32_t tasks_per_gpu = 0;
  // All the memory of each node.
  bool all_memory = false;
  // Any number of tasks on a node share one task's CPUs.
  bool overcommit = false;
  // Over as many nodes as there are tasks, where that many are free.
  bool spread = false;
  Sharing sharing = Sharing::Shared;
  // Expressions over node labels, with & | ! and brackets.
  std::string constraint;
  std::string preference;
  // Single names, not host lists.
  std::vector<std::string> required_nodes;
  std::vector<std::string> excluded_nodes;
  // Set for pods: names the rules by which their platform allows a node. They may ask for no CPU at all.
  std::string filter;
  // It shares no node with the job's other groups.
  bool apart = false;
  // NAME, where all the job's nodes must have one and the same label NAME=VALUE. The first group's counts.
  std::string alike_in;
  // The clusters that it may go to, or with a '-' before them, may not. Empty is all. The first group's
  // count.
  std::vector<std::string> clusters;

  auto operator<=>(const Group&) const = default;
};

// Everything that decides where and when a job runs, as asked.
struct Request {
  std::vector<Group> groups;
  // Any one of them will do.
  std::vector<std::string> partitions;
  std::string account;
  std::string priority_class;
  std::string reservation;
  // kUnlimited asks for no limit; empty takes the partition's default.
  std::optional<Duration> time_limit;
  std::optional<Duration> min_time;
  std::vector<PoolCount> pools;
  std::int32_t nice = 0;

  auto operator<=>(const Request&) const = default;
};

// What the site's defaults made of the request's blanks when the job was admitted.
struct Terms {
  std::vector<std::string> partitions;
  std::string account;
  std::string priority_class;
  Duration time_limit = kUnlimited;
  // For groups that name no memory.
  Bytes default_memory_per_cpu;

  auto operator<=>(const Terms&) const = default;
};

// The least that a request can be granted, as far as that is known without looking at any node.
struct LeastSize {
  std::uint32_t nodes = 0;
  std::uint32_t tasks = 0;
  Resources resources;
};
LeastSize least_size(const Group& group, Bytes default_memory_per_cpu);
LeastSize least_size(const Request& request, const Terms& terms);

bool names_memory(const Group& group);
Quantity cpus_per_task(const Group& group);

}  // namespace gangway
