#pragma once

// Between a step's client and the keeper of one of its nodes, one message a frame. The client speaks first,
// with an Attach. Fields and alternatives are only ever added, at the end.
//
// The keeper's frames form one sequence for the life of the step, and an offset counts their bytes, headers
// included. Each side keeps what the other has not taken and sends no more than a window ahead, so memory is
// bounded and a new connection carries on where the last one broke.

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>

#include "base/result.h"
#include "model/node_orders.h"

namespace gangway::wire::stream {

inline constexpr std::uint32_t kVersion = 1;
inline constexpr std::size_t kWindowBytes = std::size_t{256} << 10U;

// It may come before the launch does.
struct Attach {
  std::uint32_t version = kVersion;
  StepKey key;
  std::uint64_t offset = 0;
  // To measure, a client gets one Measured, and leaves the step's own client in place. So does one that
  // exchanges, which is handed to gangway-pmi and carries only Segments, and one for a display.
  enum class Purpose : std::uint8_t { Streams, Measure, Exchange, Display } purpose = Purpose::Streams;
  std::string ticket;
  // Set by the agent that relays it. The socket then names that agent, so only the ticket counts.
  bool is_relayed = false;
  // For a display: as DisplayWanted had it.
  std::uint64_t x_client = 0;
};

// Whether a client whose socket names `uid` may reach a step with this owner and ticket.
bool is_admitted(const Attach& attach, std::uint32_t uid, std::uint32_t owner, std::string_view ticket);

struct OutputTaken {
  std::uint64_t offset = 0;
};

// For every task whose input comes from the client. This offset counts the bytes of input alone.
struct Input {
  std::uint64_t offset = 0;
  std::string bytes;
  bool is_last = false;
};

struct Signal {
  std::uint32_t signal = 0;
};

struct Stop {
  bool without_grace = false;
};

struct Resize {
  std::uint16_t rows = 0;
  std::uint16_t columns = 0;
};

// From a relay: the client itself has hung up, which is no break of the network.
struct Left {};

// Either way, on a connection for the exchange: part of a stream of frames of wire/pmi_messages.h. On one for
// a display: part of an X client's connection.
struct Segment {
  std::uint64_t offset = 0;
  std::string bytes;
  // How much of the opposite stream has come.
  std::uint64_t taken = 0;
  bool is_last = false;
};

using FromClient = std::variant<Attach, OutputTaken, Input, Signal, Stop, Resize, Left, Segment>;

// Outside the sequence. The connection closes after it.
struct Refused {
  Error error;
};

// Always the first.
struct Begun {};

struct Output {
  std::uint32_t rank = 0;
  bool is_error = false;
  std::string bytes;
};

struct InputTaken {
  std::uint64_t offset = 0;
  // No task reads any more.
  bool is_closed = false;
};

// It follows all that the task wrote.
struct TaskEnded {
  std::uint32_t rank = 0;
  ExitStatus exit;
};

struct Stopping {
  StopCause cause = StopCause::None;
  // Until SIGKILL.
  Duration grace{};
};

// Always the last.
struct Finished {
  bool ran_out_of_memory = false;
};

// Outside the sequence. The connection closes after it.
struct Measured {
  Usage usage;
};

// A task has begun to use MPI, so the client must connect to every node for the exchange.
struct ExchangeWanted {};

// An X client has shown the step's cookie, so the step's client must make a connection for it.
struct DisplayWanted {
  std::uint64_t x_client = 0;
  // What it said before the cookie: its byte order and its version of the protocol.
  std::string greeting;
};

using ToClient = std::variant<Refused, Begun, Output, InputTaken, TaskEnded, Stopping, Finished, Measured,
                              ExchangeWanted, Segment, DisplayWanted>;

}  // namespace gangway::wire::stream
