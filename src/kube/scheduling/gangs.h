#pragma once

#include <string>
#include <vector>

#include "kube/scheduling/world.h"

// What the four ways to declare a gang come to, and what a workload or a single pod does.
namespace gangway::kube {

// Pods that do not exist yet.
struct Placeholders {
  PodSpec pod;
  std::uint32_t count = 0;
  // Nothing is known of where they may run, so they have the first pod's constraints.
  bool are_guessed = false;
};

// What must start together.
struct Gang {
  // Those that are placed or have succeeded count towards it.
  std::uint32_t minimum = 1;
  std::uint32_t present = 0;
  // Waiting members that make up the rest.
  std::vector<Pod*> founders;
  std::vector<Placeholders> placeholders;
  bool keeps_room = false;
  // When room that is still kept is given back, counted from the start; and whether its pods go one by one
  // or fail when it has waited that long for nodes.
  Duration patience = kUnlimited;
  bool is_soft = false;
  // Not empty if it cannot start as it stands, as a sentence.
  std::string obstacle;
};

Gang gang_of(const Unit& unit);
// Of a PodGroup: `minResources`.
Result<Needs> least_resources(const PodGroup& group);
// All that a workload's pods need at once.
Needs needs_of(const QueuedObject& queued);

}  // namespace gangway::kube
