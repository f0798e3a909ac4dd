#pragma once

// What serves a step's MPI libraries: the agent's plan, and what gangway-pmi on each node says to srun, which
// is their hub. Fields and alternatives are only ever added, at the end.

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "base/index_set.h"

namespace gangway::wire::pmi {

// KeeperLaunch::pmi holds one.
struct Plan {
  // The path of gangway-pmi.
  std::string program;
  // Tells this step from every other of the cluster.
  std::string name;
  std::vector<std::string> nodes;
  // By node.
  std::vector<IndexSet> ranks;
  // This node's place among them.
  std::uint32_t slot = 0;
  // Each task inherits a socket for PMI-1 and PMI-2.
  bool gives_sockets = false;
  // The user wants no MPI job made of the tasks. The listener is then for PMI-1, not PMIx, and is there only
  // to say so to those that ask.
  bool keeps_tasks_apart = false;
  // In their container, the tasks take themselves for root.
  bool tasks_seem_root = false;
  // With another of the step's nodes, as under `gangway up --nodes`.
  bool shares_machine = false;

  [[nodiscard]] std::uint32_t task_count() const;
};

inline constexpr const char* kPmixServerName = "gangway-pmi";

// The one byte of each message in which the keeper hands descriptors to gangway-pmi. The plan, in a file, and
// the listener come first, then the tasks' sockets in order of rank. What gangway-pmi sends back is text for
// the user.
enum class Handover : char { Plan = 'p', Listener = 'l', Tasks = 't', Hub = 'h' };

// A rank initialises MPI, or finalises it.
struct Join {
  std::uint32_t rank = 0;
};
struct Leave {
  std::uint32_t rank = 0;
};

// It is answered only if the step is spared.
struct Abort {
  std::uint32_t rank = 0;
  std::int32_t code = 0;
  std::string text;
};

// A barrier. When every node with one of these ranks has come, each is sent all their payloads, joined.
struct Gather {
  IndexSet ranks;
};

// The hub passes it on to the rank's node, whose answer has what the rank has put as its payload.
struct Fetch {
  std::uint32_t rank = 0;
};

struct Name {
  std::string key;
  std::string value;
  std::uint32_t publisher = 0;
  // The first look-up takes it away.
  bool is_read_once = false;
};
struct Publish {
  std::vector<Name> names;
};
struct Lookup {
  std::vector<std::string> keys;
  // Until all have been published.
  bool waits = false;
};
// No keys is all of the publisher's.
struct Unpublish {
  std::vector<std::string> keys;
  std::uint32_t publisher = 0;
};

struct Answer {
  bool ok = false;
  std::vector<Name> names;
};

// Part of the payload of the next message of another kind. A payload may be too long for one frame.
struct Piece {
  std::string bytes;
};

using Body = std::variant<Piece, Answer, Join, Leave, Abort, Gather, Fetch, Publish, Lookup, Unpublish>;

struct Message {
  // Chosen by whoever asks, and repeated in the Answer.
  std::uint64_t id = 0;
  Body body;
};

}  // namespace gangway::wire::pmi
